"""Weighted sums of distances from some rows to others, by running sums along each column.

Each distinct value of a column has a *slot*. The sources' weights are gathered by slot, a running
sum turns those into each slot's summed term, and a target adds up the slots of its values. A
mismatch is a capped gap between codes, and an arc is twice the gap capped at half a turn, less the
whole gap. So one formula serves numbers, categories and circles.
"""

import itertools
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import formula_for
from polars_gower.metric.formula import Shape
from polars_gower.metric.metric import Field
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import Array, Floats, Offsets, offsets_of
from polars_gower.runtime.jit import compiled, inline, unsigned
from polars_gower.runtime.tasks import Runner


def splits_by_column(table: Table) -> bool:
    """Whether a distance is a sum of capped gaps, over a weight that only the nulls decide."""
    formula = formula_for(table, table)
    has_gaps_only = np.isin(formula.gaps["shape"], (Shape.LINEAR, Shape.UNEQUAL, Shape.ARC)).all()
    is_reshaped = formula.is_squared or formula.skips_absences
    return bool(has_gaps_only and len(formula.parts) == 1 and not is_reshaped)


class Slots(NamedTuple):
    of_rows: Array  # row, column
    positions: Floats  # Of each slot along its column, in units of the column's weighted term.
    columns: Offsets  # Each column's slots. The last of them is for its nulls.
    caps: Floats  # Each column's greatest term.
    signs: Floats  # Whether its terms are added or taken away.

    @staticmethod
    def of(table: Table, runner: Runner) -> "Slots":
        by_place = runner.map(_columns_for, (table,), table.metric.fields, local=True)
        slots, positions, caps, signs = zip(*itertools.chain(*by_place), strict=True)
        columns = offsets_of(np.array(list(map(len, positions))))
        of_rows = np.stack(slots, axis=1)
        of_rows += columns[:-1].astype(np.uint32)
        return Slots(of_rows, np.concatenate(positions), columns, np.array(caps), np.array(signs))

    def summed_terms(self, sources: slice, weights: Floats, targets: slice) -> Floats:
        """For each target, the sum over the sources of their weight times the pair's terms."""
        by_slot, terms = np.zeros((2, len(self.positions)))
        below = np.empty((2, np.diff(self.columns).max()))
        out = np.empty(targets.stop - targets.start)
        _gather_weights(self.of_rows[sources], weights, by_slot)
        _sum_along_columns(self, by_slot, below, terms)
        _add_up_slots(self.of_rows[targets], terms, out)
        return out


class _Column(NamedTuple):
    slots: Array  # Of the rows.
    positions: Floats
    cap: float
    sign: float = 1.0

    @staticmethod
    def of_labels(slots: Array, count: int, weight: float) -> "_Column":
        return _Column(slots, np.arange(count + 1.0) * (2 * weight), weight)

    @staticmethod
    def of_gaps(slots: Array, values: Floats, cap: float, scale: float) -> "_Column":
        # A step beyond the cap changes no term, and shortening it keeps outliers out of the sums.
        with np.errstate(over="ignore"):
            steps = np.minimum(np.diff(values, prepend=values[:1]), cap)
        positions = np.cumsum(steps) * scale
        return _Column(slots, np.append(positions, 0), min(cap * scale, positions.max(initial=0)))


def _columns_for(table: Table, field: Field) -> list[_Column]:
    """Those whose terms add up to the field's."""
    if field.is_category:
        codes = table.column(field)
        count = int(codes.max())
        slots = np.where(codes == MISSING, count, codes - 1).astype(np.uint32)
        return [_Column.of_labels(slots, count, field.weight)]

    values, inverse = np.unique(table.column(field), return_inverse=True)
    values, slots = values[~np.isnan(values)], inverse.astype(np.uint32)
    if field.shape == Shape.UNEQUAL:
        return [_Column.of_labels(slots, len(values), field.weight)]
    if field.shape == Shape.LINEAR:
        return [_Column.of_gaps(slots, values, field.cap, field.scale)]
    doubled = _Column.of_gaps(slots, values, field.unit / 2, 2 * field.scale)
    return [doubled, _Column.of_gaps(slots, values, np.inf, field.scale)._replace(sign=-1.0)]


@compiled
def _gather_weights(slots: Array, weights: Floats, out: Floats) -> None:
    for row in range(len(slots)):
        weight = weights[row]
        if weight != 0:
            for column in range(slots.shape[1]):
                out[slots[row, column]] += weight


@compiled
def _add_up_slots(slots: Array, terms: Floats, out: Floats) -> None:
    for row in range(len(slots)):
        total = 0.0
        for column in range(slots.shape[1]):
            total += terms[slots[row, column]]
        out[row] = total


@compiled
def _sum_along_columns(slots: Slots, by_slot: Floats, below: Floats, out: Floats) -> None:
    for column in range(len(slots.caps)):
        start, stop = slots.columns[column], slots.columns[column + 1] - 1
        positions, weights = slots.positions[start:stop], by_slot[start:stop]
        _sum_along(positions, weights, slots.caps[column], below, out[start:stop])
        for at in range(start, stop):
            out[at] *= slots.signs[column]


@inline
def _sum_along(positions: Floats, weights: Floats, cap: float, below: Floats, out: Floats) -> None:
    """Slots from `low` to `high` lie within the cap of this one. All others count as the cap."""
    count, mass, moment = unsigned(len(positions)), below[0], below[1]
    mass[0] = moment[0] = 0.0
    for at in range(len(positions)):
        mass[at + 1] = mass[at] + weights[at]
        moment[at + 1] = moment[at] + weights[at] * positions[at]

    low = high = 0
    for at, here in enumerate(positions):
        while low < at and positions[low] <= here - cap:
            low += 1
        high = max(high, at + 1)
        while high < len(positions) and positions[high] < here + cap:
            high += 1
        to_lower = here * (mass[at] - mass[low]) - (moment[at] - moment[low])
        to_higher = (moment[high] - moment[at + 1]) - here * (mass[high] - mass[at + 1])
        out[at] = to_lower + to_higher + cap * (mass[low] + (mass[count] - mass[high]))

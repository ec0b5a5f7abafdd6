"""Weighted sums of distances from some rows to others, by running sums along each column.

Each distinct value of a column has a *slot*. The sources' weights are gathered by slot, a running
sum turns those into each slot's summed term, and a target adds up the slots of its values. A
mismatch is a capped gap between codes, so one formula serves numbers and categories.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import formula_for
from polars_gower.metric.formula import Shape
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import Array, Floats, Offsets, offsets_of
from polars_gower.runtime.jit import compiled, inline, unsigned
from polars_gower.runtime.tasks import Runner


def splits_by_column(table: Table) -> bool:
    """Whether a distance is a sum of capped gaps, over a weight that only the nulls decide."""
    formula = formula_for(table, table)
    has_gaps_only = np.isin(formula.gaps["shape"], (Shape.LINEAR, Shape.UNEQUAL)).all()
    is_reshaped = formula.is_squared or formula.is_filled or formula.skips_absences
    return bool(has_gaps_only and len(formula.parts) == 1 and not is_reshaped)


class Slots(NamedTuple):
    of_rows: Array  # row, column
    positions: Floats  # Of each slot along its column, in units of the column's weighted term.
    columns: Offsets  # Each column's slots. The last of them is for its nulls.
    caps: Floats  # Each column's greatest term.

    @staticmethod
    def of(table: Table, runner: Runner) -> "Slots":
        width = len(table.metric.columns)
        found = list(runner.map(_slots_of_column, (table,), range(width), local=True))
        columns = offsets_of(np.array([len(positions) for _, positions, _ in found]))
        of_rows = np.stack([slots for slots, _, _ in found], axis=1)
        of_rows += columns[:-1].astype(np.uint32)
        positions = np.concatenate([positions for _, positions, _ in found])
        return Slots(of_rows, positions, columns, np.array([cap for _, _, cap in found]))

    def summed_terms(self, sources: slice, weights: Floats, targets: slice) -> Floats:
        """For each target, the sum over the sources of their weight times the pair's terms."""
        by_slot, terms = np.zeros((2, len(self.positions)))
        below = np.empty((2, np.diff(self.columns).max()))
        out = np.empty(targets.stop - targets.start)
        _gather_weights(self.of_rows[sources], weights, by_slot)
        _sum_along_columns(self, by_slot, below, terms)
        _add_up_slots(self.of_rows[targets], terms, out)
        return out


def _slots_of_column(table: Table, place: int) -> tuple[Array, Floats, float]:
    """The rows' slots, the slots' positions and the cap. `place` is among the codes."""
    metric, weight = table.metric, table.metric.weights[place]
    if place not in metric.codes_of_numbers:
        codes = table.rows.codes[:, place]
        count = int(codes.max())
        slots = np.where(codes == MISSING, count, codes - 1)
        return slots.astype(np.uint32), 2 * weight * np.arange(count + 1, dtype=np.float64), weight

    number = metric.codes_of_numbers.index(place)
    gap, values = metric.formula.gaps[number], table.rows.numbers[:, number]
    distinct, slots = np.unique(values, return_inverse=True)
    distinct = distinct[~np.isnan(distinct)]
    # A step beyond the cap changes no term, and shortening it keeps outliers out of the sums.
    with np.errstate(over="ignore"):
        steps = np.diff(distinct, prepend=distinct[:1])
    if gap["shape"] == Shape.UNEQUAL:
        positions, cap = 2 * weight * np.arange(len(distinct)), weight
    else:
        positions = np.cumsum(np.minimum(steps, gap["cap"])) * gap["scale"]
        cap = min(gap["cap"] * gap["scale"], positions.max(initial=0))
    return slots.astype(np.uint32), np.append(positions, 0.0), cap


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

"""A distance's definition, and its translation into the kernel's formula."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_gower.metric.formula import GAP, PART, RUN, Formula, Shape
from polars_gower.metric.terms import Arc, Gap, Lookup, Mismatch, WeightedTerm
from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.runtime.arrays import Array

# What one pair costs, as measured, in columns.
_COST_OF_FINISHING = 8  # The division, and writing or comparing the result.
_COST_OF_A_LOOKUP = 32
_COST_OF_FETCHING = 40  # From a large matrix.


class _RunKey(NamedTuple):
    """Columns sort by this, and equal ones make a run."""

    part: int
    is_category: bool
    skips_absences: bool
    weight: float


@dataclass(frozen=True)
class Metric:
    columns: tuple[WeightedTerm, ...]  # Each with a positive weight.
    is_summed: bool = False
    min_coverage: float = 0.0
    fill: float = math.nan  # The distance of the pairs that would have none.
    is_squared: bool = False

    @property
    def cost(self) -> int:
        """Roughly what one pair costs, in columns."""
        return len(self.columns) + _COST_OF_FINISHING + _COST_OF_A_LOOKUP * len(self.lookups)

    @property
    def is_expensive(self) -> bool:
        """Whether a distance costs more to compute again than to fetch from a matrix."""
        return self.cost > _COST_OF_FETCHING

    @functools.cached_property
    def code_order(self) -> list[int]:
        """The columns in the order of a row's codes, of which every column has one."""
        return sorted(range(len(self.columns)), key=self._run_of)

    @functools.cached_property
    def number_order(self) -> list[int]:
        """The columns in the order of a row's numbers."""
        gaps = [at for at in self.code_order if not isinstance(self.columns[at].term, Mismatch)]
        return sorted(gaps, key=lambda at: (self.columns[at].part, not is_linear(self.columns[at])))

    @functools.cached_property
    def codes_of_numbers(self) -> list[int]:
        """For each of a row's numbers, the place of its column among the codes."""
        places = {column: place for place, column in enumerate(self.code_order)}
        return [places[column] for column in self.number_order]

    @functools.cached_property
    def lookups(self) -> dict[int, Lookup]:
        """The terms that are looked up, by their place among a row's numbers."""
        terms = [self.columns[at].term for at in self.number_order]
        return {place: term for place, term in enumerate(terms) if isinstance(term, Lookup)}

    @functools.cached_property
    def weights(self) -> list[float]:
        """The weights in the order of the codes, divided by a power of two to be near 1."""
        exponent = math.frexp(max(column.weight for column in self.columns))[1]
        return [math.ldexp(self.columns[at].weight, -exponent) for at in self.code_order]

    @functools.cached_property
    def formula(self) -> Formula:
        """The formula that assumes nothing about the rows, and has no lookups yet."""
        weight_of = dict(zip(self.code_order, self.weights, strict=True))
        gaps = [_gap(self.columns[at], weight_of[at]) for at in self.number_order]
        runs, parts = self._runs_and_parts()
        total_weight = sum(run["weight"] * (run["stop"] - run["start"]) for run in runs)
        total_weight *= self.columns[self.code_order[0]].weight / self.weights[0]
        ceiling = total_weight if self.is_summed else len(parts)
        # Even without `min_coverage`, a pair must share a column.
        wanted_coverage = (self.min_coverage - TOLERANCE) * sum(self.weights)
        return Formula(
            gaps=np.array(gaps, GAP),
            runs=runs,
            parts=parts,
            nullable=np.ones(len(self.columns), np.bool_),
            lookups=np.empty(0),
            is_plain=False,
            skips_absences=bool(runs["skips_absences"].any()),
            is_summed=self.is_summed,
            total_weight=float(total_weight),
            ceiling=float(ceiling) if all(map(_is_bounded, self.columns)) else math.inf,
            least_shared_weight=max(wanted_coverage, min(self.weights) / 2),
            is_filled=not math.isnan(self.fill),
            fill=float(self.fill),
            is_squared=self.is_squared,
        )

    def _run_of(self, index: int) -> _RunKey:
        term, weight, part = self.columns[index]
        return _RunKey(
            part, isinstance(term, Mismatch), term == Mismatch(skips_absences=True), weight
        )

    def _runs_and_parts(self) -> tuple[Array, Array]:
        runs: list[tuple[int, int, float, bool]] = []
        parts, codes, numbers = [], 0, 0  # The counts of the columns so far.
        keys = map(self._run_of, self.code_order)
        for part, keys_in_part in itertools.groupby(keys, key=lambda key: key.part):
            linear_start = numbers
            number_runs_start = len(runs)
            category_runs_start = len(runs)
            weight = 0.0
            for key, columns_in_run in itertools.groupby(keys_in_part):
                count = len(list(columns_in_run))
                runs.append((codes, codes + count, self.weights[codes], key.skips_absences))
                weight += count * self.weights[codes]  # As the kernel adds them, to the bit.
                codes += count
                if not key.is_category:
                    numbers, category_runs_start = numbers + count, len(runs)
            linear = sum(column.part == part and is_linear(column) for column in self.columns)
            gaps = (linear_start, linear_start + linear, numbers)
            parts.append((*gaps, number_runs_start, category_runs_start, len(runs), weight))
        return np.array(runs, RUN), np.array(parts, PART)


def is_linear(column: WeightedTerm) -> bool:
    return isinstance(column.term, Gap) and column.term.power == 1 and column.term.span != 0


def _gap(column: WeightedTerm, weight: float) -> tuple[float, ...]:
    """A `GAP` record."""
    shape, scale, cap, unit, power = Shape.SKIPPED, weight, math.inf, 1.0, 1.0
    match column.term:
        case Gap(span=0):
            shape = Shape.UNEQUAL
        case Gap(span=span, power=1):
            shape = Shape.LINEAR
            if span is not None:
                scale, cap = _per(weight, span), span
        case Gap(span=span, power=power):
            shape = Shape.POWER
            if span is not None:
                cap = unit = span
        case Arc(period=unit):
            shape, scale = Shape.ARC, _per(weight, unit / 2)
    return scale, cap, unit, power, shape, True, 0, 0


def _per(weight: float, span: float) -> float:
    """`weight / span`, rounded so that a whole span earns the whole weight."""
    scale = weight / span
    return scale if scale * span >= weight else math.nextafter(scale, math.inf)


def _is_bounded(column: WeightedTerm) -> bool:
    if isinstance(column.term, Gap):
        return column.term.span is not None
    return not isinstance(column.term, Lookup) or column.term.bounded

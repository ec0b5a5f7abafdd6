"""A distance's definition, and its translation into the kernel's formula."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_gower.metric.formula import GAP, PART, RUN, Formula, Shape
from polars_gower.metric.terms import Arc, Gap, Lookup, Mismatch, Term, WeightedTerm
from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.runtime.arrays import NOT_FOUND, Array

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


class Field(NamedTuple):
    """One column: where an encoded row has it, and how a gap in it becomes a weighted term."""

    position: int  # Among the metric's terms.
    term: Term
    part: int
    weight: float  # Divided by a power of two, to be near 1.
    code: int  # Its place among a row's codes. Every column has one.
    number: int  # Its place among a row's numbers, or `NOT_FOUND` for a category.
    # As in `GAP`.
    shape: Shape
    scale: float
    cap: float
    unit: float
    power: float

    @property
    def is_category(self) -> bool:
        return self.number == NOT_FOUND


@dataclass(frozen=True)
class Metric:
    terms: tuple[WeightedTerm, ...]  # Each with a positive weight.
    is_summed: bool = False
    min_coverage: float = 0.0
    fill: float = math.nan  # The distance of the pairs that would have none.
    is_squared: bool = False

    @property
    def cost(self) -> int:
        """Roughly what one pair costs, in columns."""
        return len(self.terms) + _COST_OF_FINISHING + _COST_OF_A_LOOKUP * len(self.lookups)

    @property
    def is_expensive(self) -> bool:
        """Whether a distance costs more to compute again than to fetch from a matrix."""
        return self.cost > _COST_OF_FETCHING

    @functools.cached_property
    def fields(self) -> list[Field]:
        """In the order of a row's codes."""
        terms, exponent = self.terms, math.frexp(max(each.weight for each in self.terms))[1]
        by_code = sorted(range(len(terms)), key=lambda at: _run_of(terms[at]))
        gaps = [at for at in by_code if not isinstance(terms[at].term, Mismatch)]
        gaps.sort(key=lambda at: (terms[at].part, _gap(terms[at].term, 1)[0] != Shape.LINEAR))
        number_of, fields = {at: number for number, at in enumerate(gaps)}, []
        for code, at in enumerate(by_code):
            term, weight, part = terms[at]
            weight, number = math.ldexp(weight, -exponent), number_of.get(at, NOT_FOUND)
            fields.append(Field(at, term, part, weight, code, number, *_gap(term, weight)))
        return fields

    @functools.cached_property
    def numbers(self) -> list[Field]:
        """The fields that are no categories, in the order of a row's numbers."""
        numbers = (field for field in self.fields if not field.is_category)
        return sorted(numbers, key=lambda field: field.number)

    @functools.cached_property
    def categories(self) -> list[Field]:
        return [field for field in self.fields if field.is_category]

    @functools.cached_property
    def lookups(self) -> dict[int, Lookup]:
        """The terms that are looked up, by their place among a row's numbers."""
        return {each.number: each.term for each in self.numbers if isinstance(each.term, Lookup)}

    @functools.cached_property
    def weights(self) -> list[float]:
        return [field.weight for field in self.fields]

    @functools.cached_property
    def formula(self) -> Formula:
        """The formula that assumes nothing about the rows, and has no lookups yet."""
        gaps = [(f.scale, f.cap, f.unit, f.power, f.shape, True, 0, 0) for f in self.numbers]
        runs, parts = self._runs_and_parts()
        total_weight = sum(run["weight"] * (run["stop"] - run["start"]) for run in runs)
        total_weight *= self.terms[self.fields[0].position].weight / self.weights[0]
        ceiling = total_weight if self.is_summed else len(parts)
        # Even without `min_coverage`, a pair must share a column.
        wanted_coverage = (self.min_coverage - TOLERANCE) * sum(self.weights)
        return Formula(
            gaps=np.array(gaps, GAP),
            runs=runs,
            parts=parts,
            nullable=np.ones(len(self.terms), np.bool_),
            lookups=np.empty(0),
            is_plain=False,
            skips_absences=bool(runs["skips_absences"].any()),
            is_summed=self.is_summed,
            total_weight=float(total_weight),
            ceiling=float(ceiling) if all(map(_is_bounded, self.terms)) else math.inf,
            least_shared_weight=max(wanted_coverage, min(self.weights) / 2),
            is_filled=not math.isnan(self.fill),
            fill=float(self.fill),
            is_squared=self.is_squared,
        )

    def _runs_and_parts(self) -> tuple[Array, Array]:
        runs: list[tuple[int, int, float, bool]] = []
        parts, codes, numbers = [], 0, 0  # The counts of the columns so far.
        keys = (_run_of(self.terms[field.position]) for field in self.fields)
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
            linear = sum(each.part == part and each.shape == Shape.LINEAR for each in self.numbers)
            gaps = (linear_start, linear_start + linear, numbers)
            parts.append((*gaps, number_runs_start, category_runs_start, len(runs), weight))
        return np.array(runs, RUN), np.array(parts, PART)


def _run_of(column: WeightedTerm) -> _RunKey:
    term, weight, part = column
    return _RunKey(part, isinstance(term, Mismatch), term == Mismatch(skips_absences=True), weight)


def _gap(term: Term, weight: float) -> tuple[Shape, float, float, float, float]:
    """The last five entries of a `Field`."""
    shape, scale, cap, unit, power = Shape.SKIPPED, weight, math.inf, 1.0, 1.0
    match term:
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
    return shape, scale, cap, unit, power


def _per(weight: float, span: float) -> float:
    """`weight / span`, rounded so that a whole span earns the whole weight."""
    scale = weight / span
    return scale if scale * span >= weight else math.nextafter(scale, math.inf)


def _is_bounded(column: WeightedTerm) -> bool:
    if isinstance(column.term, Gap):
        return column.term.span is not None
    return not isinstance(column.term, Lookup) or column.term.bounded

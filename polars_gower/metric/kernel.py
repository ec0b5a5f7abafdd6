"""The kernel: Gower's distance (Biometrics 27, 1971) from one row to a block of rows.

Every distance between two rows comes from `distance_block`; only the sums by column in `sums/` add
up distances without it.

Its operations and their order do not depend on which row is the query or on which
shortcuts apply, so a pair always gets the same bits.

The same code bounds the distance to a block of boxes from below. A box has a `low` and a `high`
corner, and its closest point stands for it. For rows, `high` is None.
"""

from typing import NamedTuple, Protocol

import numpy as np

from polars_gower.metric.formula import Formula, Shape
from polars_gower.metric.layout import Blocks, Rows
from polars_gower.metric.terms import ABSENT, MISSING
from polars_gower.runtime.arrays import Record
from polars_gower.runtime.jit import compiled_protocol, inline
from polars_gower.runtime.simd import (
    Lanes,
    as_counts,
    as_floats,
    gather,
    greater,
    lesser,
    load,
    magnitude,
    multiply_add,
    where,
)

# What the terms must guard against. The compiler drops the guards that are not asked for.
# These are NumPy scalars, because Numba would compile a function anew for each Python constant.
_NO_GUARDS, _GUARD_NULLS, _ALL_GUARDS = np.arange(3, dtype=np.int8)
_COUNT_ABSENCES, _SKIP_ABSENCES = np.False_, np.True_


@compiled_protocol
class Measure(Protocol):
    """What a search of the tree computes. Another class may stand in for the distance."""

    def to_rows(
        self, formula: Formula, rows: Rows, row: int, blocks: Blocks, block: int, least: float
    ) -> Lanes:
        """`least` is the weight that two rows must share."""

    def to_boxes(
        self,
        formula: Formula,
        rows: Rows,
        row: int,
        low: Blocks,
        high: Blocks,
        block: int,
        least: float,
    ) -> Lanes:
        """No row in a box measures less than this. NaN where none of them has a distance."""


class Distance(NamedTuple):
    """The `Measure` that is the distance itself."""

    placeholder: bool = False  # Numba cannot tell empty tuples apart.

    def to_rows(
        self, formula: Formula, rows: Rows, row: int, blocks: Blocks, block: int, least: float
    ) -> Lanes:
        return distance_block(formula, rows, row, blocks, block, least)

    def to_boxes(
        self,
        formula: Formula,
        rows: Rows,
        row: int,
        low: Blocks,
        high: Blocks,
        block: int,
        least: float,
    ) -> Lanes:
        bounds = _distances(formula, rows, row, low, high, block, least)
        if formula.is_filled:
            return lesser(
                formula.fill * formula.fill if formula.is_squared else formula.fill, bounds
            )
        return bounds


@inline
def distance_block(
    formula: Formula, rows: Rows, row: int, blocks: Blocks, block: int, least_shared_weight: float
) -> Lanes:
    """The distances from a row to a block's rows. Those that share too little weight get NaN."""
    return _distances(formula, rows, row, blocks, None, block, least_shared_weight)


@inline
def shared_weight(formula: Formula, rows: Rows, row: int, blocks: Blocks, block: int) -> Lanes:
    """The weight of the columns that a row and each of a block's rows both have values for."""
    weight = as_floats(0.0)
    for part in formula.parts:
        if rows.complete[row] and blocks.complete[block]:
            weight = weight + part["weight"]
        else:
            weight = weight + _weight(formula, part, rows, row, blocks, block, _COUNT_ABSENCES)
    return weight


@inline
def null_difference(
    formula: Formula, rows: Rows, row: int, low: Blocks, high: Blocks, block: int
) -> Lanes:
    """The weight of the columns that just one of two rows lacks; for a box, the least of it."""
    weight = as_floats(0.0)
    if rows.complete[row] and high.complete[block]:
        return weight
    for run in formula.runs:
        differing = as_counts(0)
        for column in range(run["start"], run["stop"]):
            if rows.codes[row, column] == MISSING:
                differing = differing + (load(low.codes, (block, column)) != MISSING)
            elif formula.nullable[column]:
                differing = differing + (load(high.codes, (block, column)) == MISSING)
        weight = weight + as_floats(differing) * run["weight"]
    return weight


@inline
def _distances(
    formula: Formula,
    rows: Rows,
    row: int,
    low: Blocks,
    high: Blocks | None,
    block: int,
    least_shared_weight: float,
) -> Lanes:
    # A box has a value in a column if any of its rows has, which its high corner shows.
    fullest = low if high is None else high
    is_complete = rows.complete[row] and fullest.complete[block]
    if is_complete and formula.is_plain:
        part = formula.parts[0]
        terms = _terms(formula, part, rows, row, low, high, block, _NO_GUARDS)
        distance = _average(formula, terms, as_floats(part["weight"]))
    elif formula.is_plain:
        part = formula.parts[0]
        weight = _weight(formula, part, rows, row, fullest, block, _COUNT_ABSENCES)
        terms = _terms(formula, part, rows, row, low, high, block, _GUARD_NULLS)
        distance = _average(formula, terms, where(weight >= least_shared_weight, weight, np.nan))
    else:
        distance = coverage = as_floats(0.0)
        for part in formula.parts:
            weight = as_floats(part["weight"])
            if not is_complete:
                weight = _weight(formula, part, rows, row, fullest, block, _COUNT_ABSENCES)
            coverage = coverage + weight
            if formula.skips_absences:
                weight = _weight(formula, part, rows, row, fullest, block, _SKIP_ABSENCES)
            terms = _terms(formula, part, rows, row, low, high, block, _ALL_GUARDS)
            distance = distance + _average(formula, terms, where(weight > 0.0, weight, 1.0))
        distance = where(coverage >= least_shared_weight, distance, np.nan)

    distance = lesser(formula.ceiling, distance)  # Rounding can pass it by one bit.
    if formula.is_filled:
        distance = where(distance == distance, distance, formula.fill)
    return distance * distance if formula.is_squared else distance


@inline
def _terms(
    formula: Formula,
    part: Record,
    rows: Rows,
    row: int,
    low: Blocks,
    high: Blocks | None,
    block: int,
    guards: np.int8,
) -> Lanes:
    """The weighted sum of a part's terms. A column that is missing in either row adds 0."""
    terms = as_floats(0.0)
    for column in range(part["linear_start"], part["shaped_start"]):
        gap = formula.gaps[column]
        term = _gaps_to(rows.numbers[row, column], low, high, block, column)
        if guards != _NO_GUARDS and gap["has_nulls"]:
            term = nan_to_zero(term)
        if guards == _ALL_GUARDS:
            term = lesser(term, gap["cap"])
        terms = multiply_add(term, gap["scale"], terms)

    if guards == _ALL_GUARDS:
        for column in range(part["shaped_start"], part["gaps_stop"]):
            gap, value = formula.gaps[column], rows.numbers[row, column]
            if gap["shape"] == Shape.LOOKUP and high is None and not np.isnan(value):
                term = _looked_up(formula, gap, value, load(low.numbers, (block, column)))
            elif gap["shape"] < Shape.ARC or (gap["shape"] == Shape.ARC and high is None):
                term = _shaped(gap, nan_to_zero(_gaps_to(value, low, high, block, column)))
            else:  # A box says nothing of terms that do not grow with the gap.
                continue
            terms = multiply_add(term, gap["scale"], terms)

    for index in range(part["category_runs_start"], part["runs_stop"]):
        run, mismatches = formula.runs[index], as_counts(0)
        for column in range(run["start"], run["stop"]):
            ours, theirs = rows.codes[row, column], load(low.codes, (block, column))
            if high is not None:
                theirs = lesser(load(high.codes, (block, column)), greater(theirs, ours))
            if guards == _NO_GUARDS or not formula.nullable[column]:
                mismatches = mismatches + (theirs != ours)
            elif ours != MISSING:
                mismatches = mismatches + (theirs != ours) - (theirs == MISSING)
        terms = multiply_add(as_floats(mismatches), run["weight"], terms)
    return terms


@inline
def _gaps_to(value: float, low: Blocks, high: Blocks | None, block: int, column: int) -> Lanes:
    others = load(low.numbers, (block, column))
    if high is not None:
        others = lesser(load(high.numbers, (block, column)), greater(others, value))
    return magnitude(value - others)


@inline
def nan_to_zero(values: Lanes) -> Lanes:
    """For values that are not negative, in one instruction."""
    return greater(values, 0.0)


@inline
def _looked_up(formula: Formula, gap: Record, ours: float, theirs: Lanes) -> Lanes:
    start = gap["lookup_start"] + int(ours) * gap["lookup_width"]
    return where(theirs == theirs, gather(formula.lookups, start, nan_to_zero(theirs)), 0.0)


@inline
def _shaped(gap: Record, gaps: Lanes) -> Lanes:
    if gap["shape"] == Shape.UNEQUAL:
        return where(gaps > 0.0, 1.0, 0.0)
    if gap["shape"] == Shape.ARC:
        return lesser(gaps, gap["unit"] - gaps)
    scaled = lesser(gaps, gap["cap"]) / gap["unit"]
    return scaled * scaled if gap["power"] == 2 else scaled ** gap["power"]


@inline
def _weight(
    formula: Formula,
    part: Record,
    rows: Rows,
    row: int,
    blocks: Blocks,
    block: int,
    skips_absences: np.bool_,
) -> Lanes:
    """The weight of the columns that both rows have values for, less shared absences if asked."""
    weight = as_floats(0.0)
    for index in range(part["number_runs_start"], part["runs_stop"]):
        run, shared, never_null = formula.runs[index], as_counts(0), 0
        for column in range(run["start"], run["stop"]):
            ours = rows.codes[row, column]
            # The other row's code must exceed this for the column to count.
            too_low = MISSING
            if skips_absences and run["skips_absences"] and ours == ABSENT:
                too_low = ABSENT
            if too_low == MISSING and not formula.nullable[column]:
                never_null += 1
            elif ours != MISSING:
                shared = shared + (load(blocks.codes, (block, column)) > too_low)
        weight = weight + as_floats(shared + never_null) * run["weight"]
    return weight


@inline
def _average(formula: Formula, terms: Lanes, weight: Lanes) -> Lanes:
    return terms * (formula.total_weight / weight) if formula.is_summed else terms / weight

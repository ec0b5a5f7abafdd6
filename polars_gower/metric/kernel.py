"""Gower's distance (Biometrics 27, 1971) from one row to a block of rows.

Every distance in the package comes from `score`. Its operations and their order do not depend
on which row is the query or on which shortcuts apply, so a pair always gets the same bits.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.lanes import (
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
from polars_gower.metric.layout import Blocks, Rows
from polars_gower.metric.terms import ABSENT, MISSING
from polars_gower.runtime.arrays import Array, Flags, Floats, Record
from polars_gower.runtime.jit import inline

TOLERANCE = 1e-12

# How a gap becomes a term.
LINEAR, UNEQUAL, POWER, ARC, LOOKUP, SKIPPED = range(6)

# NumPy scalars, because Numba would compile a function anew for each Python constant.
_UNGUARDED, _NULLS, _EVERYTHING = np.arange(3, dtype=np.int8)

GAP = np.dtype(
    {
        "names": ["scale", "cap", "unit", "power", "shape", "offset", "width"],
        "formats": ["f8", "f8", "f8", "f8", "i8", "i8", "i8"],
    }
)
# Neighbouring marks of one weight, which are counted as integers and weighed once.
RUN = np.dtype([("start", "u4"), ("stop", "u4"), ("weight", "f8"), ("skips_absences", "i8")])
# Linear gaps come before shaped ones, and runs of numbers before runs of codes.
PART = np.dtype(
    {
        "names": ["gaps", "shaped_gaps", "gaps_stop", "runs", "code_runs", "runs_stop", "weight"],
        "formats": ["u4", "u4", "u4", "u4", "u4", "u4", "f8"],
    }
)


class Formula(NamedTuple):
    gaps: Array
    runs: Array
    parts: Array
    nullable: Flags
    lookups: Floats
    plain: bool  # One part, of mismatches and of linear gaps that stay within their spans.
    skips_absences: bool
    summed_weight: float  # What a mean is multiplied by to make a sum, or 0 for the mean.
    ceiling: float
    least_coverage: float
    fill: float
    squared: bool


@inline
def score(formula: Formula, rows: Rows, row: int, blocks: Blocks, block: int) -> Lanes:
    """The distances from a row to a block's rows; NaN where there is none."""
    return _distances(formula, rows, row, blocks, None, block, formula.least_coverage)


@inline
def score_candidates(
    formula: Formula, rows: Rows, row: int, blocks: Blocks, block: int, least_coverage: float
) -> Lanes:
    """As `score`, and NaN for the rows that share less than this weight with the row."""
    return _distances(formula, rows, row, blocks, None, block, least_coverage)


@inline
def bound(
    formula: Formula,
    rows: Rows,
    row: int,
    low: Blocks,
    high: Blocks,
    block: int,
    least_coverage: float,
) -> Lanes:
    """Lower bounds for a block of boxes: the distance to the closest point of each."""
    fill = formula.fill * formula.fill if formula.squared else formula.fill
    return lesser(fill, _distances(formula, rows, row, low, high, block, least_coverage))


@inline
def shared_weight(formula: Formula, rows: Rows, row: int, blocks: Blocks, block: int) -> Lanes:
    """The weight of the columns that a row and each of a block's rows both have values for."""
    weight = as_floats(0.0)
    for part in formula.parts:
        weight = weight + _weight(formula, part, rows, row, blocks, block, np.bool_(False))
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
            if rows.marks[row, column] == MISSING:
                differing = differing + (load(low.marks, (block, column)) != MISSING)
            elif formula.nullable[column]:
                differing = differing + (load(high.marks, (block, column)) == MISSING)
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
    least_coverage: float,
) -> Lanes:
    top = low if high is None else high
    complete = rows.complete[row] and top.complete[block]
    if complete and formula.plain:
        part = formula.parts[0]
        terms = _terms(formula, part, rows, row, low, high, block, _UNGUARDED)
        distance = _average(formula, terms, as_floats(part["weight"]))
    elif formula.plain:
        part = formula.parts[0]
        weight = _weight(formula, part, rows, row, top, block, np.bool_(False))
        terms = _terms(formula, part, rows, row, low, high, block, _NULLS)
        distance = _average(formula, terms, where(weight >= least_coverage, weight, np.nan))
    else:
        distance = coverage = as_floats(0.0)
        for part in formula.parts:
            weight = as_floats(part["weight"])
            if not complete:
                weight = _weight(formula, part, rows, row, top, block, np.bool_(False))
            coverage = coverage + weight
            if formula.skips_absences:
                weight = _weight(formula, part, rows, row, top, block, np.bool_(True))
            terms = _terms(formula, part, rows, row, low, high, block, _EVERYTHING)
            distance = distance + _average(formula, terms, where(weight > 0.0, weight, 1.0))
        distance = where(coverage >= least_coverage, distance, np.nan)
    distance = lesser(formula.ceiling, distance)  # Rounding can pass it by one bit.
    if formula.fill >= 0:
        distance = where(distance >= 0.0, distance, formula.fill)
    return distance * distance if formula.squared else distance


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
    """The weighted sum of a part's terms. The compiler drops the guards that are not asked for."""
    terms = as_floats(0.0)
    for column in range(part["gaps"], part["shaped_gaps"]):
        gap = formula.gaps[column]
        term = _gaps(rows.numbers[row, column], low, high, block, column)
        if guards != _UNGUARDED:
            term = greater(term, 0.0)  # NaN becomes 0.
        if guards == _EVERYTHING:
            term = lesser(term, gap["cap"])
        terms = multiply_add(term, gap["scale"], terms)

    if guards == _EVERYTHING:
        for column in range(part["shaped_gaps"], part["gaps_stop"]):
            gap, value = formula.gaps[column], rows.numbers[row, column]
            if gap["shape"] == LOOKUP and high is None and value >= 0:
                codes = load(low.numbers, (block, column))
                start = gap["offset"] + int(value) * gap["width"]
                term = where(codes >= 0.0, gather(formula.lookups, start, greater(codes, 0.0)), 0.0)
            elif gap["shape"] < ARC or (gap["shape"] == ARC and high is None):
                term = _shaped(gap, greater(_gaps(value, low, high, block, column), 0.0))
            else:  # A box says nothing of terms that do not grow with the gap.
                continue
            terms = multiply_add(term, gap["scale"], terms)

    for index in range(part["code_runs"], part["runs_stop"]):
        run, mismatches = formula.runs[index], as_counts(0)
        for column in range(run["start"], run["stop"]):
            code, codes = rows.marks[row, column], load(low.marks, (block, column))
            if high is not None:
                codes = lesser(load(high.marks, (block, column)), greater(codes, code))
            if guards == _UNGUARDED:
                mismatches = mismatches + (codes != code)
            elif code != MISSING:
                mismatches = mismatches + (codes != code) - (codes == MISSING)
        terms = multiply_add(as_floats(mismatches), run["weight"], terms)
    return terms


@inline
def _gaps(value: float, low: Blocks, high: Blocks | None, block: int, column: int) -> Lanes:
    others = load(low.numbers, (block, column))
    if high is not None:
        others = lesser(load(high.numbers, (block, column)), greater(others, value))
    return magnitude(value - others)


@inline
def _shaped(gap: Record, gaps: Lanes) -> Lanes:
    if gap["shape"] == UNEQUAL:
        return where(gaps > 0.0, 1.0, 0.0)
    if gap["shape"] == ARC:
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
    for index in range(part["runs"], part["runs_stop"]):
        run, shared, certain = formula.runs[index], as_counts(0), 0
        for column in range(run["start"], run["stop"]):
            code = rows.marks[row, column]
            least = (
                ABSENT if skips_absences and run["skips_absences"] and code == ABSENT else MISSING
            )
            if least == MISSING and not formula.nullable[column]:
                certain += 1
            elif code != MISSING:
                shared = shared + (load(blocks.marks, (block, column)) > least)
        weight = weight + as_floats(shared + certain) * run["weight"]
    return weight


@inline
def _average(formula: Formula, terms: Lanes, weight: Lanes) -> Lanes:
    return terms * (formula.summed_weight / weight) if formula.summed_weight else terms / weight


@inline
def slack(distance: float, tolerance: float) -> float:
    """How far another distance may lie from this one and still tie with it."""
    return tolerance * min(max(distance, 1.0), 1e300)


def inclusive(limit: float | Floats) -> Floats:
    """Widen a bound so that rounding cannot drop what lies on it."""
    return np.asarray(limit + TOLERANCE * np.maximum(limit, 1.0))

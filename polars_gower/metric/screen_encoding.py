"""Turning two tables into the 16-bit steps that the screen reads."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.formula import Shape
from polars_gower.metric.layout import aligned_zeros
from polars_gower.metric.screen import BAND, BUCKETS, COUNTED, FULL_SCALE, NULL, Screen
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING, LetterBound, Letters
from polars_gower.runtime.arrays import Array, Floats
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.simd import LANES

_MOST_COLUMNS = 4096  # Beyond this, a column has too few steps to tell anything.
_FINEST = 1e-100  # Scaling up smaller distances could overflow.
_SLACK = 2  # Steps, for rounding the limit and the scaled values.
_LONGEST = FULL_SCALE // 2 - 1  # Two lengths must add up within 16 bits.
_MOST_EDITS = 32.0  # The screen tells apart limits of up to so many edits.
_ROUNDING = 1 - 1e-6  # More than single precision loses in a few operations.


class _Sort(IntEnum):
    SURE_NUMBER = 0
    SURE_CATEGORY = 1
    GUARDED_NUMBER = 2
    GUARDED_CATEGORY = 3


class _Column(NamedTuple):
    sort: _Sort
    place: int  # Among a row's numbers, or among its codes.
    weight: float
    greatest: float  # The most that it adds to the weighted sum of terms.
    scale: float = 0.0  # For one unit of a gap.


def screen_of(comparison: Comparison) -> Screen:
    left, right, formula = comparison.left, comparison.right, comparison.formula
    weights, columns = right.metric.weights, _columns_of(comparison)
    # Resident terms are quicker to look up than to bound.
    lookups = {} if comparison.is_resident else right.metric.lookups
    bounds = {at: term.letter_bound for at, term in lookups.items() if term.letter_bound}

    terms = [column.greatest / column.weight for column in columns]
    terms += [1.0 if bound.is_scaled else _MOST_EDITS for bound in bounds.values()]
    greatest_term = max(terms, default=0.0)
    if len(weights) > _MOST_COLUMNS or min(greatest_term, formula.multiplier) < _FINEST:
        return Screen.none()

    # The weights fill the scale, and so would the greatest term in every column. Each column
    # leaves room for rounding its weight up, and for its step of slack.
    per_weight = (FULL_SCALE - 2 * len(weights) - _SLACK) / sum(weights)
    per_term = per_weight / greatest_term
    caps = np.array([int(column.greatest * per_term) for column in columns], np.uint16)
    sorts = np.array([column.sort for column in columns], np.int64)
    caps[sorts == _Sort.SURE_CATEGORY] //= 2
    steps = np.array([math.ceil(column.weight * per_weight) for column in columns], np.uint16)
    all_steps = sum(math.ceil(weight * per_weight) for weight in weights)

    def encoded(table: Table) -> Array:
        counts = [_letter_counts(table, place) for place in bounds]
        return _encoded(table, columns, caps, counts, right, per_term)

    targets, count = encoded(right), len(right)
    queries = targets[:, :count] if left is right else encoded(left)[:, : len(left)]
    return Screen(
        queries=queries.T.copy(),
        targets=targets,
        stops=np.searchsorted(sorts, list(_Sort), "right").astype(np.uint16),
        caps=caps,
        weights=steps,
        counted=_counted(bounds, formula.gaps["scale"] * per_term, len(columns)),
        fixed_weight=all_steps - int(steps[sorts >= _Sort.GUARDED_NUMBER].sum()),
        slack=int(np.isin(sorts, [_Sort.SURE_NUMBER, _Sort.GUARDED_NUMBER]).sum()) + _SLACK,
        is_squared=formula.is_squared,
        limit_per_distance=(FULL_SCALE + 1) / (formula.multiplier * greatest_term),
        fill=formula.fill * _ROUNDING if formula.is_filled else math.inf,
    )


def _columns_of(comparison: Comparison) -> list[_Column]:
    """The categories and the linear gaps, sorted as the screen wants them."""
    table, formula, columns = comparison.right, comparison.formula, []
    for field in table.metric.categories:
        sort = _Sort.GUARDED_CATEGORY if formula.nullable[field.code] else _Sort.SURE_CATEGORY
        columns.append(_Column(sort, field.code, field.weight, field.weight))
    for field in table.metric.numbers:
        spread = float(table.high[field.number]) - float(table.low[field.number])
        greatest = min(spread, field.cap) * field.scale
        if field.shape == Shape.LINEAR and 0 < greatest < math.inf:
            is_sure = not formula.nullable[field.code] and spread <= field.cap
            sort = _Sort.SURE_NUMBER if is_sure else _Sort.GUARDED_NUMBER
            columns.append(_Column(sort, field.number, field.weight, greatest, field.scale))
    return sorted(column for column in columns if column.weight > 0)


def _encoded(
    table: Table,
    columns: list[_Column],
    caps: Array,
    counts: list[Array],
    right: Table,
    per_term: float,
) -> Array:
    """A row of steps for each column. Clipping numbers to the targets' range widens no gap."""
    # An odd number of cache lines, so that the columns do not crowd into the same cache sets.
    lines = (len(table) + BAND) // LANES + 1
    width = (lines + (lines % 2 == 0)) * LANES
    padded = aligned_zeros((len(columns) + sum(map(len, counts)) + 1, width), np.uint16)
    steps = padded[:, : len(table)]
    for at, (sort, place, _, _, scale) in enumerate(columns):
        if sort in (_Sort.SURE_CATEGORY, _Sort.GUARDED_CATEGORY):
            codes = table.rows.codes[:, place]
            steps[at] = np.where(codes == MISSING, NULL, 1 + codes % FULL_SCALE)
        else:
            low, high = right.low[place], right.high[place]
            with np.errstate(over="ignore"):
                scaled = (table.rows.numbers[:, place].clip(low, high) - low) * scale * per_term
            steps[at] = np.nan_to_num(1 + scaled.clip(max=FULL_SCALE - 1), nan=NULL)
        if sort <= _Sort.SURE_CATEGORY:
            steps[-1] += steps[at] if sort == _Sort.SURE_NUMBER else caps[at]
    if counts:
        steps[len(columns) : -1] = np.concatenate(counts)
    return padded


def _counted(bounds: dict[int, LetterBound], scales: Floats, first_place: int) -> Array:
    counted = np.zeros(len(bounds), COUNTED)
    for at, (column, (by_longer, factor, is_scaled)) in enumerate(bounds.items()):
        # The screen works with twice the length and twice the letters without a match.
        scale = scales[column] * factor * _ROUNDING / (1 if is_scaled else 2)
        place = first_place + at * (1 + BUCKETS)
        counted[at] = place, by_longer, scale, math.inf if is_scaled else 1
    return counted


def _letter_counts(table: Table, column: int) -> Array:
    """Each row's length, from 1, and its letters in each bucket. A null has only zeros."""
    vocabulary = table.vocabularies[column]
    counts = np.zeros((len(vocabulary) + 1, 1 + BUCKETS), np.uint16)
    _count(table.metric.lookups[column].letters(vocabulary), counts)
    positions = np.nan_to_num(table.rows.numbers[:, column], nan=len(vocabulary))
    return counts[positions.astype(np.int64)].T


@compiled
def _count(letters: Letters, out: Array) -> None:
    """A value that is too long to count is left like a null, and so is not bounded."""
    for value in range(len(letters.offsets) - 1):
        codes = letters.codes[letters.offsets[value] : letters.offsets[value + 1]]
        if len(codes) <= _LONGEST:
            out[value, 0] = 1 + len(codes)
            for code in codes:
                out[value, 1 + code % BUCKETS] += 1

"""Ordering rows so that near ones lie together: the splits of a k-d tree.

The choice of a split only changes how quick a search is, so it is made by rules of thumb.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.formula import Shape
from polars_gower.metric.layout import Rows
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Array,
    Ints,
    Offsets,
    Record,
    owners_of,
    sorted_runs,
)
from polars_gower.runtime.jit import compiled, inline, signed
from polars_gower.runtime.simd import LANES

MOST_CHILDREN = LANES  # Of a node of the tree, which is one block. A leaf's children are rows.

_UNSPLIT = 1 << 30  # Deeper than any split.
_NULL = np.inf  # Nulls sort beyond every value, so that this pivot parts them from the rest.
_BELOW_NULL = np.finfo(np.float64).max
_TINY_GAIN = 1e-300  # Lets a column that varies win over none, even if its weight underflows.

# A split is chosen from one row in 16, but from no fewer and no more than these.
_ROWS_PER_SAMPLED_ROW, _SMALLEST_SAMPLE, _LARGEST_SAMPLE = 16, 24, 1024
# Three or more codes can be split evenly, whichever is the commonest; count on this share.
_SHARE_OF_A_CODE_SPLIT = 1 / 4
# Nulls in under this share of so many rows go apart at once, or they would loosen many boxes.
_FEW_NULLS, _MANY_ROWS = 1 / 16, 1 << 14
# Rows that span a sixteenth of a column's codes, with under 8 rows to a code, already mismatch
# most queries. Splitting them further gains almost nothing.
_NARROW_CODES, _ROWS_PER_RARE_CODE, _GAIN_OF_RARE_CODES = 16, 8, 1e-3

# A column that a box can bound.
_AXIS = np.dtype(
    [
        ("place", "i8"),  # Among a row's numbers, or among its codes.
        ("is_category", "i8"),
        ("weight", "f8"),  # What its whole span adds to a distance.
        ("span", "f8"),  # For a category, its greatest code.
    ]
)


class Splits(NamedTuple):
    order: Ints
    depths: Ints  # How deep in the tree the split before each position lies.


def kd_splits(table: Table, groups: Offsets) -> Splits:
    """Split each group of rows, again and again, on the column that separates them most."""
    splits = Splits(np.arange(len(table)), np.full(len(table) + 1, _UNSPLIT))
    splits.depths[groups] = 0
    _split_all(table.rows, _axes_of(table), splits, np.empty(len(table), np.int64))
    return splits


def splits_within_cells(table: Table, groups: Offsets, cells: Ints) -> Splits:
    """Rows part first by their cell, of which they have a number for each of some columns."""
    order, runs = sorted_runs([owners_of(groups), *cells.T])
    splits = kd_splits(table.take(order), runs)
    return splits._replace(order=order[splits.order])


def _axes_of(table: Table) -> Array:
    axes, greatest_codes = [], table.rows.codes.max(axis=0, initial=1)
    for field in table.metric.numbers:
        span = min(field.cap, table.high[field.number] - table.low[field.number])
        if field.shape < Shape.ARC and span > 0:
            unit = field.weight / field.scale if field.shape == Shape.LINEAR else field.unit
            axes.append((field.number, False, field.weight * (span / unit) ** field.power, span))
    for field in table.metric.categories:
        axes.append((field.code, True, field.weight, greatest_codes[field.code]))
    return np.array(axes, _AXIS)


@compiled
def _split_all(rows: Rows, axes: Array, splits: Splits, scratch: Ints) -> None:
    """Rows before `start` are in leaves, and `start .. stop` is the next run without a split."""
    order, depths = splits
    start = stop = signed(0)
    while start < len(order):
        if stop == start:
            stop += 1
            while depths[stop] == _UNSPLIT:
                stop += 1
        if stop - start <= MOST_CHILDREN:
            start = stop
            continue
        members = order[start:stop]
        sample = min(max(len(members) // _ROWS_PER_SAMPLED_ROW, _SMALLEST_SAMPLE), _LARGEST_SAMPLE)
        axis, pivot = _best_split(rows, axes, members, sample)
        if axis == NOT_FOUND:  # The sample may have missed a rare value.
            axis, pivot = _best_split(rows, axes, members, len(members))
        if axis == NOT_FOUND:  # Nothing tells them apart, so halve them into full leaves.
            kept = (len(members) // MOST_CHILDREN + 1) // 2 * MOST_CHILDREN
        else:
            kept = _divide(rows, axes[axis], pivot, members, scratch)
        depths[start + kept] = max(depths[start], depths[stop]) + 1
        stop = start + kept


@inline
def _value(rows: Rows, row: int, axis: Record) -> float:
    if axis["is_category"]:
        code = rows.codes[row, axis["place"]]
        return _NULL if code == MISSING else float(code)
    number = rows.numbers[row, axis["place"]]
    return _NULL if np.isnan(number) else float(number)


@inline
def _best_split(rows: Rows, axes: Array, members: Ints, sample: int) -> tuple[int, float]:
    """The axis along which a sample of the members spreads most by weight, and where to cut it."""
    best, best_gain, best_pivot, stride = NOT_FOUND, 0.0, 0.0, len(members) // sample
    for at, axis in enumerate(axes):
        low, high, mean, nulls = np.inf, -np.inf, 0.0, 0
        for drawn in range(sample):
            value = _value(rows, members[drawn * stride], axis)
            if value == _NULL:
                nulls += 1
            else:
                low, high, mean = min(low, value), max(high, value), mean + value / sample
        if nulls == sample or (nulls == 0 and low == high):
            continue

        # How many rows the split parts from the rest or, for numbers, their summed deviation.
        spread = float(nulls)
        if nulls == 0:
            for drawn in range(sample):
                value = _value(rows, members[drawn * stride], axis)
                gap = (value != low) if axis["is_category"] else abs(value - mean) / axis["span"]
                spread += min(gap, 1.0)
        if nulls or axis["is_category"]:
            even_split = sample * _SHARE_OF_A_CODE_SPLIT if high - low > 1 else 0.0
            spread = max(min(spread, sample - spread), even_split)
        if 0 < nulls < sample * _FEW_NULLS and len(members) > _MANY_ROWS:
            spread = sample

        gain, width = axis["weight"] * spread + _TINY_GAIN, high - low
        is_narrow = axis["is_category"] and _NARROW_CODES < width < axis["span"] / _NARROW_CODES
        if is_narrow and len(members) < _ROWS_PER_RARE_CODE * width:
            gain *= _GAIN_OF_RARE_CODES
        if gain > best_gain:
            middle = mean if low <= mean < high else low
            # Nulls go apart first, because a box that holds one cannot bound the column.
            best, best_gain, best_pivot = at, gain, _BELOW_NULL if nulls else middle
    return best, best_pivot


@inline
def _divide(rows: Rows, axis: Record, pivot: float, members: Ints, scratch: Ints) -> int:
    """Move the rows up to the pivot to the front, keeping their order, and count them."""
    kept = moved = 0
    for row in members:
        stays = _value(rows, row, axis) <= pivot
        members[kept] = scratch[moved] = row  # Writing both places saves a branch.
        kept += stays
        moved += not stays
    for at in range(moved):
        members[kept + at] = scratch[at]
    return kept

"""Square distance matrices, one for each group of rows, as the merging algorithms use them.

A merge rewrites one row and no column, because a column strides through memory. Instead, each
row replays the merges that it has missed when it is next read.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.dendrogram import merge_offsets
from polars_gower.hierarchy.lance_williams import lance_williams, ward_factor
from polars_gower.hierarchy.methods import MERGE, Method
from polars_gower.metric.layout import FLOATS_PER_CACHE_LINE
from polars_gower.runtime.arrays import Array, Floats, Ints, Offsets, offsets_of, owners_of
from polars_gower.runtime.jit import compiled, inline, inline_view, unsigned
from polars_gower.runtime.simd import LANES, bits, load, lowest_bit, smallest, touch, where


class Matrix(NamedTuple):
    """A cluster lives in the slot of one of its rows. Slots are numbered across the groups."""

    distances: Floats
    offsets: Ints  # Where each slot's row starts.
    sizes: Floats
    replayed: Ints  # How many of the merges each row reflects.
    groups: Offsets
    merges: Array
    merge_count: Ints  # One number each, in arrays so that compiled code can change them.
    current_group: Ints

    @staticmethod
    def of(distances: Floats, sizes: Floats, groups: Offsets) -> "Matrix":
        owners = owners_of(groups)
        offsets = offsets_of(np.diff(groups)[owners])[:-1]
        merges = np.empty(len(sizes) - len(groups) + 1, MERGE)
        replayed = merge_offsets(groups)[owners]  # The merges of earlier groups are no concern.
        counters = np.zeros((2, 1), np.int64)
        return Matrix(distances, offsets, sizes.copy(), replayed, groups, merges, *counters)

    def clear_diagonal(self) -> None:
        slots = np.arange(len(self.sizes))
        self.distances[self.offsets + slots - self.groups[owners_of(self.groups)]] = 0


@inline
def open_group(matrix: Matrix) -> tuple[int, int]:
    """The slots of the first group that still has merges to make."""
    group = matrix.current_group[0]
    while matrix.groups[group + 1] - group - 1 <= matrix.merge_count[0]:
        group += 1
    matrix.current_group[0] = group
    return matrix.groups[group], matrix.groups[group + 1]


@inline_view
def row_of(matrix: Matrix, slot: int, first: int, stop: int) -> Floats:
    return matrix.distances[matrix.offsets[slot] : matrix.offsets[slot] + stop - first]


@inline
def replay(matrix: Matrix, method: Method, slot: int, first: int, stop: int) -> None:
    """Make a row current: right for every live cluster, and infinite for the others."""
    row, size = row_of(matrix, slot, first, stop), matrix.sizes[slot]
    missed = matrix.merge_count[0] - matrix.replayed[slot]
    if LANES * missed > len(row):  # Most of the row will be read, and in order it comes quicker.
        for at in range(0, len(row), FLOATS_PER_CACHE_LINE):
            touch(row, at)
    for merge in matrix.merges[matrix.replayed[slot] : matrix.merge_count[0]]:
        a, b = unsigned(merge["a"] - first), unsigned(merge["b"] - first)
        row[a] = lance_williams(
            method, row[a], row[b], merge["height"], merge["size_a"], merge["size_b"], size
        )
        row[b] = np.inf
    matrix.replayed[slot] = matrix.merge_count[0]


@inline
def record(matrix: Matrix, a: int, b: int, height: float) -> None:
    merge = matrix.merges[matrix.merge_count[0]]
    merge["a"], merge["b"], merge["height"] = a, b, height
    merge["size_a"], merge["size_b"] = matrix.sizes[a], matrix.sizes[b]
    matrix.merge_count[0] += 1


@inline
def merge_rows(
    matrix: Matrix, method: Method, a: int, b: int, height: float, first: int, stop: int
) -> None:
    """Merge cluster b into a."""
    for slot in (a, b):
        replay(matrix, method, slot, first, stop)
    kept, gone = row_of(matrix, a, first, stop), row_of(matrix, b, first, stop)
    size_a, size_b, sizes = matrix.sizes[a], matrix.sizes[b], matrix.sizes[first:stop]
    for at in range(len(kept)):
        kept[at] = lance_williams(method, kept[at], gone[at], height, size_a, size_b, sizes[at])
    kept[b - first] = np.inf
    record(matrix, a, b, height)
    matrix.sizes[a], matrix.replayed[a] = size_a + size_b, matrix.merge_count[0]


@inline
def argmin(values: Floats, births: Floats | None, before: float) -> tuple[int, float]:
    """The first position of the least value, among those born `before` if `births` is given."""
    position, best, whole = 0, np.inf, len(values) // LANES * LANES
    for start in range(0, whole, LANES):
        lanes = load(values, start)
        if births is not None:
            lanes = where(load(births, start) < before, lanes, np.inf)
        if bits(lanes < best):
            best = smallest(lanes)
            position = start + lowest_bit(bits(lanes == best))
    for at in range(whole, len(values)):
        if values[at] < best and (births is None or births[at] < before):
            position, best = at, values[at]
    return position, best


@compiled
def weigh_copies_for_ward(matrix: Matrix) -> None:
    for group in range(len(matrix.groups) - 1):
        first, stop = matrix.groups[group], matrix.groups[group + 1]
        sizes = matrix.sizes[first:stop]
        for slot in range(first, stop):
            row, size = row_of(matrix, slot, first, stop), matrix.sizes[slot]
            for at in range(len(row)):
                row[at] *= ward_factor(size, sizes[at])

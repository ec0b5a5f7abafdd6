"""Encoded rows in memory: row by row for queries, and in blocks of lanes for targets."""

import math
from typing import Any, NamedTuple

import numpy as np

from polars_gower.runtime.arrays import Array, Codes, Flags, Floats, Ints, Offsets
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.simd import LANES

_CACHE_LINE = 64
FLOATS_PER_CACHE_LINE = _CACHE_LINE // 8


class Rows(NamedTuple):
    numbers: Floats  # row, column of numbers
    codes: Codes  # row, column: its code, or 1 for a number; 0 where it is missing
    complete: Flags

    def take(self, rows: Ints | slice) -> "Rows":
        if isinstance(rows, slice):
            return Rows._make(array[rows] for array in self)
        return Rows._make(np.take(array, rows, axis=0) for array in self)


class Blocks(NamedTuple):
    numbers: Floats  # block, column of numbers, lane
    codes: Codes  # block, column, lane
    complete: Flags


def empty_blocks(rows: Rows, count: int) -> Blocks:
    return Blocks(
        aligned_zeros((count, rows.numbers.shape[1], LANES), np.float64),
        aligned_zeros((count, rows.codes.shape[1], LANES), np.int32),
        np.zeros(count, np.bool_),
    )


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> Array:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return np.ndarray(shape, dtype, raw, start)


def pack(rows: Rows, offsets: Offsets | None = None) -> Blocks:
    """Give each run of rows a block, by default `LANES` rows at a time."""
    if offsets is None:
        count = len(rows.complete)
        offsets = np.minimum(np.arange(0, count + LANES, LANES), count)
    blocks = empty_blocks(rows, len(offsets) - 1)
    _pack(rows, offsets, blocks)
    return blocks


@compiled
def _pack(rows: Rows, offsets: Offsets, blocks: Blocks) -> None:
    for block in range(len(offsets) - 1):
        for row in range(offsets[block], offsets[block + 1]):
            place(rows, row, blocks, block, row - offsets[block])


@inline
def place(rows: Rows, row: int, blocks: Blocks, block: int, lane: int) -> None:
    """Copy a row into a lane. A block is filled from lane 0 up."""
    for column in range(rows.numbers.shape[1]):
        blocks.numbers[block, column, lane] = rows.numbers[row, column]
    for column in range(rows.codes.shape[1]):
        blocks.codes[block, column, lane] = rows.codes[row, column]
    blocks.complete[block] = rows.complete[row] and (lane == 0 or blocks.complete[block])

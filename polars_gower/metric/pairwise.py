"""Writing distances out: every pair in a range of targets."""

from typing import Any, NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.layout import FLOATS_PER_CACHE_LINE
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.tiles import Tile
from polars_gower.runtime.arrays import Array, Floats, Ints, offsets_of, split_by_cost
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.simd import LANES, Lanes, store
from polars_gower.runtime.tasks import Runner

_ENTRIES_PER_TASK = 1 << 21
_STREAMS_OF_WRITES = 32  # More rows at a time are more than the processor prefetches for.


def all_distances(
    comparison: Comparison,
    ranges: Ranges,
    runner: Runner,
    rows: Ints | None = None,
    dtype: Any = np.float64,
    stage: str | None = None,
) -> Array:
    """The distances from left rows, by default all, to their ranges, laid end to end."""
    offsets = offsets_of(ranges.sizes)
    distances = np.empty(offsets[-1], dtype)
    tasks = comparison.tasks(ranges.sizes)
    items = [(task if rows is None else rows[task], ranges.take(task)) for task in tasks]
    outputs = [distances[offsets[task.start] : offsets[task.stop]] for task in tasks]
    runner.fill(distances_of, (comparison,), items, outputs, stage)
    return distances


def square_distances(
    comparison: Comparison, runner: Runner, dtype: Any = np.float64, stage: str | None = None
) -> Array:
    """The matrix from every left row to every right one."""
    shape = len(comparison.left), len(comparison.right)
    is_symmetric = comparison.left is comparison.right
    can_mirror = is_symmetric and runner.is_local and dtype == np.float64
    if not (can_mirror and comparison.left.metric.is_expensive):
        ranges = Ranges.everything(*shape)
        return all_distances(comparison, ranges, runner, dtype=dtype, stage=stage).reshape(shape)

    square, rows = np.empty(shape), np.arange(shape[0])
    upper = Ranges(rows, np.full_like(rows, len(rows)))

    def write(task: slice) -> None:
        _write(comparison, task, upper.take(task), rows[task] * len(rows), square.ravel())

    runner.run(write, (), comparison.tasks(upper.sizes), stage)
    mirror(square, runner)
    return square


def mirror(square: Floats, runner: Runner) -> None:
    """Copy what lies above the diagonal to below it."""
    tasks = split_by_cost(np.arange(len(square)), _ENTRIES_PER_TASK, least=LANES)
    runner.run(lambda task: _mirror(square, task.start, task.stop), (), tasks)


@compiled
def _mirror(square: Floats, start: int, stop: int) -> None:
    for first in range(0, stop, FLOATS_PER_CACHE_LINE):
        for row in range(max(start, first + 1), stop):
            for column in range(first, min(first + FLOATS_PER_CACHE_LINE, row)):
                square[row, column] = square[column, row]


def distances_of(
    comparison: Comparison, task: tuple[Ints | slice, Ranges], out: Array | None = None
) -> Array:
    """One task of `all_distances`."""
    rows, ranges = task
    offsets = offsets_of(ranges.sizes)
    distances = out if out is not None and out.dtype == np.float64 else np.empty(offsets[-1])
    _write(comparison, rows, ranges, offsets[:-1] - ranges.start, distances)
    if out is not None and out is not distances:
        out[:] = distances
    return distances


def _write(
    comparison: Comparison, rows: Ints | slice, ranges: Ranges, origins: Ints, out: Floats
) -> None:
    """A query's distance to target `t` goes to `out[origin + t]`."""
    comparison.reduce(rows, ranges, _Write(origins, out, np.empty(LANES)))


class _Write(NamedTuple):
    origins: Ints
    out: Floats
    scratch: Floats

    def rows_per_pass(self, tile: Tile) -> int:
        return _STREAMS_OF_WRITES

    def add_block(self, tile: Tile, row: int, block: int, distances: Lanes) -> None:
        start, stop, origin = tile.start[row], tile.stop[row], self.origins[tile.queries[row]]
        first = block * LANES
        if start <= first and first + LANES <= stop:
            store(self.out, origin + first, distances)
        else:
            store(self.scratch, 0, distances)
            for target in range(max(start, first), min(stop, first + LANES)):
                self.out[origin + target] = self.scratch[target - first]


def pair_names(ranges: Ranges, names: Array, other_names: Array, runner: Runner) -> Array:
    """The two sides of each pair, in the order of `all_distances`, by the rows' names."""
    offsets = offsets_of(ranges.sizes)
    sides = np.empty((2, offsets[-1]), names.dtype)

    def write(task: slice) -> None:
        _write_names(ranges.take(task), offsets[task], names[task], other_names, sides)

    runner.run(write, (), split_by_cost(ranges.sizes, _ENTRIES_PER_TASK))
    return sides


@compiled
def _write_names(
    ranges: Ranges, places: Ints, names: Array, other_names: Array, out: Array
) -> None:
    for query in range(len(names)):
        name, others = names[query], other_names[ranges.start[query] : ranges.stop[query]]
        left, right = out[0, places[query] :], out[1, places[query] :]
        for at in range(len(others)):
            left[at], right[at] = name, others[at]

"""Every row's nearest rows in its own table by brute force, measuring each pair once for both.

Rows are cut into chunks, and a task is a pair of chunks. Tasks that run together share no chunk,
so they can write to one `TopK`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.screen import Screen, limit_for, passing_blocks
from polars_gower.metric.tiles import Tile, reduce_tile
from polars_gower.runtime.arrays import Array, Floats, split_evenly
from polars_gower.runtime.simd import LANES, Lanes, bits, first_lanes, load, lowest_bit, store
from polars_gower.runtime.tasks import Runner
from polars_gower.search.top_k import Neighbours, TopK, key_of, offer, trim

_CHUNKS_PER_THREAD = 24  # Enough that the threads finish a wave at about the same time.


def neighbour_graph(comparison: Comparison, screen: Screen, k: int, runner: Runner) -> Neighbours:
    """Ties go to the next rows onward."""
    count = len(comparison.left)
    whole_blocks = count // (_CHUNKS_PER_THREAD * runner.width * LANES) * LANES
    chunks = split_evenly(count, max(runner.tuning.fewest_rows_per_chunk, whole_blocks))
    limits = np.full(count + LANES, np.inf)  # Padded, so that the last block's can be loaded.
    best = TopK.of(limits, np.arange(count), count, k)

    def scan(task: tuple[slice, slice]) -> float:
        rows, targets = task
        start = np.maximum(np.arange(rows.start, rows.stop) + 1, targets.start)
        ranges = Ranges(start, np.full_like(start, targets.stop))
        their_limits = screen.limits(best.worst[targets])
        reduction = _BothWays(
            best, screen, their_limits, rows.start, targets.start, np.empty(LANES)
        )
        for tile in comparison.tiles(rows, ranges):
            reduce_tile(screen.adapted(tile), reduction)
        return float(ranges.sizes.sum())

    runner.progress.begin("neighbours", count * (count - 1) / 2)
    for wave in _waves(chunks):
        for pairs in runner.map(scan, (), wave, local=True):
            runner.progress.advance(pairs)
    return best.neighbours()


def _waves(chunks: list[slice]) -> Iterator[list[tuple[slice, slice]]]:
    """All pairs of chunks, near ones first since they set tight limits. No wave has one twice."""
    yield [(chunk, chunk) for chunk in chunks]
    for gap in range(1, len(chunks)):
        for turn in (0, 1):
            firsts = [at for at in range(len(chunks) - gap) if at // gap % 2 == turn]
            yield [(chunks[at], chunks[at + gap]) for at in firsts]


class _BothWays(NamedTuple):
    best: TopK
    screen: Screen
    their_limits: Array  # As they were when the task began. They can only have fallen since.
    first_row: int
    first_target: int
    distances: Floats  # Of the current block, so that its lanes can be read one by one.

    def rows_per_pass(self, tile: Tile) -> int:
        return len(tile.queries)  # The targets' own lists stay in the cache with the strip.

    def wanted_blocks(self, tile: Tile, row: int, first: int, stop: int) -> int:
        query = self.first_row + tile.queries[row]
        limit = limit_for(self.screen, self.best.worst[query])
        theirs = self.their_limits[first * LANES - self.first_target :]
        return passing_blocks(self.screen, query, (first, stop), limit, theirs)

    def add_block(self, tile: Tile, row: int, block: int, distances: Lanes) -> None:
        best, query, first = self.best, self.first_row + tile.queries[row], block * LANES
        for_query = bits(distances <= best.worst[query])
        for_targets = bits(distances <= load(best.worst, first))
        if not for_query | for_targets:
            return
        store(self.distances, 0, distances)
        before_stop = bits(first_lanes(tile.stop[row] - first))
        in_range = before_stop & ~bits(first_lanes(tile.start[row] - first))

        for_query &= in_range
        while for_query:
            lane = lowest_bit(for_query)
            for_query &= for_query - 1
            offer(best, query, self.distances[lane], key_of(best, query, first + lane))
        trim(best, query)

        for_targets &= in_range
        while for_targets:
            lane = lowest_bit(for_targets)
            for_targets &= for_targets - 1
            offer(best, first + lane, self.distances[lane], key_of(best, first + lane, query))
            trim(best, first + lane)

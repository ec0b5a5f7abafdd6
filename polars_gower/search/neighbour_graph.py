"""Every row's nearest rows in its own table by brute force, measuring each pair once for both.

Rows are cut into chunks, and a task is a pair of chunks. A task locks its two chunks, so all can
write to one `TopK`, whose result does not depend on their order.
"""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.kernel import shared_weight
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.screen import Screen, limit_for, passing_blocks
from polars_gower.metric.tiles import Tile, reduce_tile
from polars_gower.metric.tolerance import TOLERANCE, inclusive, slacks
from polars_gower.runtime.arrays import Array, Floats, inverse_of, split_evenly
from polars_gower.runtime.jit import inline
from polars_gower.runtime.simd import LANES, Lanes, bits, first_lanes, load, lowest_bit, store
from polars_gower.runtime.tasks import Runner
from polars_gower.search.queries import Queries
from polars_gower.search.top_k import Neighbours, TopK, key_of, offer, reach_of, trim

_CHUNKS_PER_THREAD = 8  # Enough that threads seldom wait for a lock.


def is_symmetric(comparison: Comparison, queries: Queries) -> bool:
    """Whether every row of a table asks for its nearest among all the others, on like terms."""
    count = len(comparison.right)
    if comparison.left is not comparison.right or len(queries.rows) != count:
        return False
    has_preferences = queries.prefers_like_nulls or queries.draws_ties
    meets_all = (queries.ranges.sizes == count).all() and (queries.tags == queries.rows).all()
    return bool(meets_all and not has_preferences and not queries.windows.size)


def neighbour_graph(
    comparison: Comparison,
    screen: Screen,
    queries: Queries,
    k: int,
    is_sorted: bool,
    runner: Runner,
) -> Neighbours:
    """For queries that are symmetric."""
    count, in_order = len(queries.rows), inverse_of(queries.rows)
    whole_blocks = count // (_CHUNKS_PER_THREAD * runner.width * LANES) * LANES
    chunks = split_evenly(count, max(runner.tuning.fewest_rows_per_chunk, whole_blocks))
    limits = np.pad(queries.limits[in_order], (0, LANES))  # So that the last block's can be loaded.
    best = TopK.of(limits, queries.origins[in_order], count, k, TOLERANCE if is_sorted else 0.0)
    needed = np.empty(0)
    if queries.least_shared_weight.any():
        needed = np.pad(queries.least_shared_weight[in_order], (0, LANES))
    screen_limits = screen.limits(inclusive(best.worst))
    locks = [threading.RLock() for _ in chunks]

    def scan_locked(task: tuple[int, int]) -> float:
        with locks[task[0]], locks[task[1]]:
            return scan(chunks[task[0]], chunks[task[1]])

    def scan(rows: slice, targets: slice) -> float:
        start = np.maximum(np.arange(rows.start, rows.stop) + 1, targets.start)
        ranges = Ranges(start, np.full_like(start, targets.stop))
        reduction = _BothWays(best, screen, screen_limits, needed, rows.start, np.empty(LANES))
        for tile in comparison.tiles(rows, ranges):
            reduce_tile(screen.adapted(tile), reduction)
        return float(ranges.sizes.sum())

    runner.progress.begin("neighbours", count * (count - 1) / 2)
    for pairs in runner.map(scan_locked, (), list(_pairs_of_chunks(len(chunks))), local=True):
        runner.progress.advance(pairs)
    found = best.neighbours(is_sorted)
    if (in_order[1:] > in_order[:-1]).all():
        return found
    return Neighbours(found.distances[queries.rows], found.targets[queries.rows])


def _pairs_of_chunks(count: int) -> Iterator[tuple[int, int]]:
    """Near ones first, since they set tight limits. Those in a row seldom share a chunk."""
    for gap in range(count):
        for turn in (0, 1):
            firsts = (at for at in range(count - gap) if at // max(gap, 1) % 2 == turn)
            yield from ((first, first + gap) for first in firsts)


class _BothWays(NamedTuple):
    best: TopK
    screen: Screen
    limits: Array  # Each row's reach, as the screen takes it.
    needed: Floats  # The weight that each row's neighbours must share with it, if any must.
    first_row: int
    distances: Floats  # Of the current block, so that its lanes can be read one by one.

    def rows_per_pass(self, tile: Tile) -> int:
        return len(tile.queries)  # The targets' own lists stay in the cache with the strip.

    def wanted_blocks(self, tile: Tile, row: int, first: int, stop: int) -> int:
        query = self.first_row + tile.queries[row]
        return passing_blocks(self.screen, query, (first, stop), self.limits[query], self.limits)

    def add_block(self, tile: Tile, row: int, block: int, distances: Lanes) -> None:
        best, query, first = self.best, self.first_row + tile.queries[row], block * LANES
        for_query = bits(distances <= reach_of(best, query))
        their_worst = load(best.worst, first)
        for_targets = bits(distances <= their_worst + slacks(their_worst, best.tolerance))
        if len(self.needed) and for_query | for_targets:
            held = block - tile.first_block
            shared = shared_weight(tile.formula, tile.rows, row, tile.blocks, held)
            for_query &= bits(shared >= self.needed[query])
            for_targets &= bits(shared >= load(self.needed, first))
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
        _trim(self, query)

        for_targets &= in_range
        while for_targets:
            lane = lowest_bit(for_targets)
            for_targets &= for_targets - 1
            offer(best, first + lane, self.distances[lane], key_of(best, first + lane, query))
            _trim(self, first + lane)


@inline
def _trim(both_ways: _BothWays, row: int) -> None:
    if trim(both_ways.best, row):
        both_ways.limits[row] = limit_for(both_ways.screen, reach_of(both_ways.best, row))

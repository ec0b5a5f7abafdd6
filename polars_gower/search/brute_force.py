"""Searching by measuring every target, for tables on which a tree prunes too little."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.explicit_pairs import Pairs
from polars_gower.metric.kernel import null_difference
from polars_gower.metric.layout import aligned_zeros
from polars_gower.metric.pairwise import distances_of
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.screen import Screen, limit_for, passing_blocks
from polars_gower.metric.tiles import Tile, reduce_tile
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.runtime.jit import compiled, inline, signed, unsigned
from polars_gower.runtime.simd import (
    LANES,
    Lanes,
    bits,
    lane_numbers,
    load,
    lowest_bit,
    smallest,
    store,
    where,
)
from polars_gower.search.collectors import Collector
from polars_gower.search.queries import Queries, Traits, admits

_HEAD_START = 4 * LANES  # How far before the first origin a scan begins.
_FIRST_STRETCH, _STRETCH_GROWTH = 512, 4
_EVERY_TARGET = np.empty(0, np.int64)


def scan(
    comparison: Comparison,
    screen: Screen,
    queries: Queries,
    traits: Traits,
    collector: Collector,
) -> None:
    """Starting near the origins finds the likely neighbours first, so fewer are collected."""
    start, stop = queries.ranges
    origin = 0 if queries.draws_ties else queries.origins.min()
    middle = np.clip((origin - _HEAD_START) // LANES * LANES, start, stop)
    halves = [half for half in (Ranges(middle, stop), Ranges(start, middle)) if half.sizes.any()]
    scratch = aligned_zeros((2, LANES))

    def meet(met: Comparison, ranges: Ranges, screen: Screen, targets: Ints) -> None:
        reduction = _Scan(queries, screen, targets, traits, collector, *scratch)
        for tile in met.tiles(queries.rows, ranges):
            if collector.is_full():
                return
            reduce_tile(screen.adapted(tile), reduction)

    if comparison.is_resident or not screen.is_used:
        for ranges in halves:
            meet(comparison, ranges, screen, _EVERY_TARGET)
        return
    # Lookups are computed for whole tiles, so the survivors make a table of their own.
    for stretch in _stretches(halves):
        targets, _ = screen.survivors(queries.rows, stretch, collector.reach_of_each())
        survivors = comparison._replace(right=comparison.right.take(targets))
        meet(survivors, Ranges(*np.searchsorted(targets, stretch)), Screen.none(), targets)


def _stretches(parts: list[Ranges]) -> Iterator[Ranges]:
    """Ever longer pieces of the ranges. What one finds tightens the screen for the next."""
    length = _FIRST_STRETCH
    for start, stop in parts:
        while (start < stop).any():
            end = np.minimum(start + length, stop)
            yield Ranges(start, end)
            start, length = end, length * _STRETCH_GROWTH


class _Scan(NamedTuple):
    queries: Queries
    screen: Screen
    targets: Ints  # The rising positions of the tiles' targets, if they are only some of the table.
    traits: Traits
    collector: Collector
    distances: Floats  # Of the current block, so that its lanes can be read one by one.
    nulls: Floats

    def rows_per_pass(self, tile: Tile) -> int:
        return len(tile.queries)  # So that the few blocks that pass the screen are fetched once.

    def wanted_blocks(self, tile: Tile, row: int, first: int, stop: int) -> int:
        query = tile.queries[row]
        limit = limit_for(self.screen, self.collector.reach(query))
        return passing_blocks(self.screen, self.queries.rows[query], (first, stop), limit, None)

    def shared_weight_needed(self, tile: Tile, row: int) -> float:
        return float(
            max(
                tile.formula.least_shared_weight,
                self.queries.least_shared_weight[tile.queries[row]],
            )
        )

    def add_block(self, tile: Tile, row: int, block: int, distances: Lanes) -> None:
        query, collector = tile.queries[row], self.collector
        near = bits(distances <= collector.reach(query))
        if not near:
            return
        least_nulls = 0.0
        if self.queries.prefers_like_nulls:
            blocks, held = tile.blocks, block - tile.first_block
            nulls = null_difference(tile.formula, tile.rows, row, blocks, blocks, held)
            store(self.nulls, 0, nulls)
            least_nulls = smallest(nulls)

        # On a table full of ties, most blocks are within reach and yet lose every tie.
        start, stop, first = tile.start[row], tile.stop[row], block * LANES
        if self.queries.draws_ties and not len(self.targets):
            near &= collector.contenders(
                query, lane_numbers() + first, distances, load(self.nulls, 0)
            )
            if not near:
                return
        least = smallest(where(distances == distances, distances, np.inf))
        low, high = _position(self, first), _position(self, min(stop, first + LANES) - 1)
        if not collector.may_want(query, least, least_nulls, low, high):
            return

        store(self.distances, 0, distances)
        while near:
            lane = lowest_bit(near)
            near &= near - 1
            if start <= first + lane < stop:
                target = _position(self, first + lane)
                if admits(self.queries, query, self.traits, target):
                    collector.collect(query, target, self.distances[lane], self.nulls[lane])
        collector.end_block(query)


@inline
def _position(scan: _Scan, target: int) -> int:
    return int(scan.targets[target]) if len(scan.targets) else target


def filter_all_pairs(comparison: Comparison, queries: Queries) -> Pairs:
    """The pairs within the queries' limits, from all distances. They need no sorting then."""
    distances = distances_of(comparison, (queries.rows, queries.ranges))
    rows, others = np.empty((2, len(distances)), np.uint32)
    pairs = Pairs(rows, others, distances)
    count = _keep_close(queries, pairs)
    return pairs if count == len(distances) else Pairs._make(side[:count].copy() for side in pairs)


@compiled
def _keep_close(queries: Queries, pairs: Pairs) -> int:
    """Name the close pairs and move them to the front. Returns how many there are."""
    read = kept = signed(0)
    for query, row in enumerate(queries.rows):
        start, stop = queries.ranges.start[query], queries.ranges.stop[query]
        limit, skipped = queries.limits[query], queries.tags[query]
        met, close = pairs.distances[read : read + stop - start], 0
        rows, others = pairs.rows[kept:], pairs.others[kept:]
        for at in range(len(met)):  # As if all were close, which is quick and often so.
            rows[at], others[at] = row, start + at
            close += met[at] <= limit
        is_in_place = close == len(met) and kept == read and not start <= skipped < stop
        if close and not is_in_place:
            distances, close = pairs.distances[kept:], 0
            for at in range(len(met)):
                distance, place = met[at], unsigned(close)
                others[place], distances[place] = start + at, distance
                close += (distance <= limit) & (start + at != skipped)
        read, kept = read + len(met), kept + close
    return kept

"""Searching the k-d tree depth first, for a *packet* of queries at a time.

One query alone must wait for each node before it can choose the next. The queries of a packet are
independent, so the processor overlaps them, and like queries read the same blocks. Each visits its
own nearest child first, which gives it a tight reach. The other children follow in a shared order.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.formula import Formula
from polars_gower.metric.kernel import Measure, null_difference
from polars_gower.metric.layout import Rows, aligned_zeros
from polars_gower.runtime.arrays import Array, Floats, Ints
from polars_gower.runtime.jit import compiled, inline, signed, unsigned
from polars_gower.runtime.simd import (
    LANES,
    as_floats,
    bits,
    converter,
    first_lanes,
    lesser,
    load,
    lowest_bit,
    smallest,
    store,
    where,
)
from polars_gower.search.collectors import Collector
from polars_gower.search.kd_tree import Tree
from polars_gower.search.queries import Queries, Traits, admits

_PACKET = 32  # A set of its queries is an integer, with a bit for each.
_FARTHEST = np.finfo(np.float64).max
_as_words = converter(np.uint32)


class _Path(NamedTuple):
    """The nodes from the root, at depth 0, down to the one that is open."""

    first_children: Ints
    distances: Floats  # depth, query of the packet, child: a lower bound, or a row's own distance
    nulls: Floats
    # For each child, the queries that have yet to visit it as their nearest, and otherwise.
    leaders: Array
    followers: Array
    priorities: Floats  # For each child, its least bound to any query.


class _Search(NamedTuple):
    formula: Formula
    measure: Measure
    rows: Rows
    queries: Queries
    tree: Tree
    traits: Traits  # For each entry of the tree.
    collector: Collector
    path: _Path


def search_tree(
    comparison: Comparison, queries: Queries, tree: Tree, traits: Traits, collector: Collector
) -> int:
    """`traits` are of the tree's entries. Returns how many times a query opened a node."""
    depth = len(tree.levels) - 1
    distances, nulls = aligned_zeros((2, depth, _PACKET, LANES))
    leaders, followers = aligned_zeros((2, depth, LANES), np.uint32)
    priorities = aligned_zeros((depth, LANES))
    path = _Path(np.empty(depth, np.int64), distances, nulls, leaders, followers, priorities)
    formula, measure, rows = comparison.formula, comparison.measure, comparison.left.rows
    return _search(
        _Search(formula, measure, rows.take(queries.rows), queries, tree, traits, collector, path)
    )


@compiled
def _search(search: _Search) -> int:
    tree, count, opened = search.tree, len(search.queries.rows), 0
    size = search.path.distances.shape[1]
    for packet in range(0, count, size):
        depth, node = signed(0), len(tree.children) - 2
        visitors = (1 << min(size, count - packet)) - 1
        while visitors:
            if node >= tree.levels[1]:
                opened += _open_inner_node(search, packet, visitors, node, depth)
                depth += 1
            else:
                opened += _open_leaf(search, packet, visitors, node, depth)
            depth, node, visitors = _next_node(search, packet, depth)
        if search.collector.is_full():
            break
    return opened


@inline
def _open_inner_node(search: _Search, packet: int, visitors: int, node: int, depth: int) -> int:
    formula, measure, rows, queries, tree, _, collector, path = search
    low, high, block = tree.low, tree.high, node - tree.levels[1]
    first = path.first_children[depth] = tree.children[node]
    is_child = first_lanes(tree.children[node + 1] - first)
    leaders, followers, priorities, opened = _as_words(0), _as_words(0), as_floats(np.inf), 0
    while visitors:
        member = unsigned(lowest_bit(visitors))
        visitors &= visitors - 1
        query, bit = unsigned(packet) + member, 1 << signed(member)
        coverage = max(formula.least_shared_weight, queries.least_shared_weight[query])
        bounds = measure.to_boxes(formula, rows, signed(query), low, high, block, coverage)
        store(path.distances, (depth, member), bounds)
        if queries.prefers_like_nulls:
            store(
                path.nulls, (depth, member), null_difference(formula, rows, query, low, high, block)
            )

        is_near = (bounds <= min(collector.reach(query), _FARTHEST)) & is_child
        bounds = where(is_near, bounds, np.inf)
        is_nearest = is_near & (bounds == smallest(bounds))
        leaders = where(is_nearest, leaders | bit, leaders)
        followers = where(is_near, followers | bit, followers)
        priorities = lesser(bounds, priorities)
        opened += 1
    store(path.leaders, depth, leaders)
    store(path.followers, depth, followers - leaders)
    store(path.priorities, depth, priorities)
    return opened


@inline
def _open_leaf(search: _Search, packet: int, visitors: int, node: int, depth: int) -> int:
    formula, measure, rows, queries, tree, traits, collector, path = search
    first, leaves, opened = tree.children[node], tree.leaves, 0
    is_row = first_lanes(tree.children[node + 1] - first)
    while visitors:
        query = unsigned(packet + lowest_bit(visitors))
        visitors &= visitors - 1
        opened += 1
        coverage = max(formula.least_shared_weight, queries.least_shared_weight[query])
        distances = measure.to_rows(formula, rows, signed(query), leaves, node, coverage)
        near = bits((distances <= collector.reach(query)) & is_row)
        if not near:
            continue
        store(path.distances, depth, distances)
        if queries.prefers_like_nulls:
            store(path.nulls, depth, null_difference(formula, rows, query, leaves, leaves, node))
        if queries.draws_ties:
            targets = _as_words(load(tree.first_row, first))
            near &= collector.contenders(query, targets, distances, load(path.nulls, depth))
        start, stop = queries.ranges.start[query], queries.ranges.stop[query]
        while near:
            lane = unsigned(lowest_bit(near))
            near &= near - 1
            entry = unsigned(first) + lane
            target = tree.first_row[entry]
            if start <= target < stop and admits(queries, query, traits, entry):
                distance, nulls = path.distances[depth, 0, lane], path.nulls[depth, 0, lane]
                collector.collect(query, target, distance, nulls)
        collector.end_block(query)
    return opened


@inline
def _next_node(search: _Search, packet: int, depth: int) -> tuple[int, int, int]:
    """The depth, number and visitors of the next node above `depth` that is worth opening."""
    path = search.path
    while depth > 0:
        parent = depth - 1
        led, is_followed = bits(load(path.leaders, parent) != 0), load(path.followers, parent) != 0
        if led:
            lane = lowest_bit(led)
            waiting, path.leaders[parent, lane] = signed(path.leaders[parent, lane]), 0
        elif bits(is_followed):
            priorities = where(is_followed, load(path.priorities, parent), np.inf)
            lane = lowest_bit(bits(priorities == smallest(priorities)))
            waiting, path.followers[parent, lane] = signed(path.followers[parent, lane]), 0
        else:
            depth = parent
            continue
        visitors = _still_wanting(search, packet, waiting, parent, lane)
        if visitors:
            return depth, path.first_children[parent] + lane - search.tree.row_count, visitors
    return depth, 0, 0


@inline
def _still_wanting(search: _Search, packet: int, waiting: int, parent: int, lane: int) -> int:
    """Those of the waiting queries for which a child may hold a target."""
    _, _, _, queries, tree, traits, collector, path = search
    entry, visitors = path.first_children[parent] + lane, 0
    low, high = tree.first_row[entry], tree.last_row[entry]
    while waiting:
        member = unsigned(lowest_bit(waiting))
        waiting &= waiting - 1
        query = unsigned(packet) + member
        bound, nulls = path.distances[parent, member, lane], path.nulls[parent, member, lane]
        # Without branches, since they could not be predicted.
        is_wanted = (low < queries.ranges.stop[query]) & (high >= queries.ranges.start[query])
        is_wanted &= admits(queries, query, traits, entry) & (bound <= collector.reach(query))
        is_wanted &= collector.may_want(query, bound, nulls, low, high)
        visitors |= signed(is_wanted) << signed(member)
    return visitors

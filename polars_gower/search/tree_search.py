"""Searching the k-d tree: depth first, the nearest child first."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.formula import Formula
from polars_gower.metric.kernel import Measure, null_difference
from polars_gower.metric.layout import Rows, aligned_zeros
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.simd import (
    LANES,
    bits,
    first_lanes,
    load,
    lowest_bit,
    smallest,
    store,
    where,
)
from polars_gower.search.collectors import Collector
from polars_gower.search.kd_tree import Tree
from polars_gower.search.queries import Queries

_DONE = -1


class _Path(NamedTuple):
    """The nodes from the root, at depth 0, down to the one that is open."""

    first_children: Ints
    distances: Floats  # To each child: a lower bound, or a row's own. Infinite once it is visited.
    nulls: Floats


def search_tree(
    comparison: Comparison, queries: Queries, tree: Tree, tags: Ints, collector: Collector
) -> int:
    """`tags` has one for each entry of the tree. Returns how many nodes were opened."""
    depth = len(tree.levels) - 1
    path = _Path(np.empty(depth, np.int64), *aligned_zeros((2, depth, LANES)))
    rows = comparison.left.rows.take(queries.rows)
    return _search(
        comparison.formula, comparison.measure, rows, queries, tree, tags, collector, path
    )


@compiled
def _search(
    formula: Formula,
    measure: Measure,
    rows: Rows,
    queries: Queries,
    tree: Tree,
    tags: Ints,
    collector: Collector,
    path: _Path,
) -> int:
    leaf_count, root, opened = tree.levels[1], len(tree.children) - 2, 0
    for query in range(len(queries.rows)):
        coverage = max(formula.least_shared_weight, queries.least_shared_weight[query])
        start, stop = queries.ranges.start[query], queries.ranges.stop[query]
        depth, node = 0, root
        while node != _DONE:
            opened += 1
            first = path.first_children[depth] = tree.children[node]
            is_child = first_lanes(tree.children[node + 1] - first)
            if node >= leaf_count:
                low, high, block = tree.low, tree.high, node - leaf_count
                bounds = measure.to_boxes(formula, rows, query, low, high, block, coverage)
                store(path.distances, depth, where((bounds == bounds) & is_child, bounds, np.inf))
                if queries.prefers_like_nulls:
                    store(
                        path.nulls, depth, null_difference(formula, rows, query, low, high, block)
                    )
                depth += 1
            else:
                leaves = tree.leaves
                distances = measure.to_rows(formula, rows, query, leaves, node, coverage)
                store(path.distances, depth, distances)
                near = bits((distances <= collector.reach(query)) & is_child)
                if near and queries.prefers_like_nulls:
                    nulls = null_difference(formula, rows, query, leaves, leaves, node)
                    store(path.nulls, depth, nulls)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    target = tree.first_row[first + lane]
                    if start <= target < stop and tags[first + lane] != queries.tags[query]:
                        distance, nulls = path.distances[depth, lane], path.nulls[depth, lane]
                        collector.collect(query, target, distance, nulls)
                collector.end_block(query)
            depth, node = _next_node(queries, query, tree, tags, collector, path, depth)
        if collector.is_full():
            break
    return opened


@inline
def _next_node(
    queries: Queries,
    query: int,
    tree: Tree,
    tags: Ints,
    collector: Collector,
    path: _Path,
    depth: int,
) -> tuple[int, int]:
    """The depth and number of the nearest unvisited child above `depth` that is worth opening."""
    while depth > 0:
        parent = depth - 1
        bounds = load(path.distances, parent)
        least = smallest(bounds)
        if least > collector.reach(query) or least == np.inf:
            depth = parent
            continue
        lane = lowest_bit(bits(bounds == least))
        path.distances[parent, lane] = np.inf
        entry = path.first_children[parent] + lane
        low, high = tree.first_row[entry], tree.last_row[entry]
        is_in_range = low < queries.ranges.stop[query] and high >= queries.ranges.start[query]
        is_allowed = is_in_range and tags[entry] != queries.tags[query]
        if is_allowed and collector.may_want(query, least, path.nulls[parent, lane], low, high):
            return depth, entry - tree.row_count
    return depth, _DONE

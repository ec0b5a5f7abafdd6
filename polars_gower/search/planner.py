"""Choosing how a search reaches its targets: down the k-d tree, through the screen, or plainly.

Each way is tried on a few of the queries. All give the same answer.
"""

import functools
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.screen import Screen
from polars_gower.metric.screen_encoding import screen_of
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Ints, Offsets, evenly_spaced
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.brute_force import scan
from polars_gower.search.collectors import Collector, NearestK, WithinLimit
from polars_gower.search.kd_splits import Splits, kd_splits
from polars_gower.search.kd_tree import LazyTree, entry_tags
from polars_gower.search.queries import Queries
from polars_gower.search.tree_search import search_tree

_PROBES = 32
# Costs, as measured, in blocks of plain brute force.
_NODE_COST = 2.5  # Opening a node of the tree.
_HIT_COST = 0.5  # Putting one of the tree's hits in order.
_NEIGHBOUR_COST = 4.0  # Keeping one of the k nearest.
_SCREEN_COST = 0.12  # A block on the screen.
_SURVIVOR_COST = 1.5  # A block that passes it.
_PASSES_PER_NEIGHBOUR = 4  # More blocks pass while the reach is still closing in.
_LOOKUP_COST = 5.0  # A block whose lookups are computed for its tile.
_REMEASURING_COST = 2.0  # One pair whose lookups are computed after the tree found it.

_COLUMN_BLOCKS_PER_TREE_TASK = 1 << 21  # A few milliseconds.
_FEWEST_QUERIES_PER_TREE_TASK = 8
_FEWEST_QUERIES_WITH_LOOKUPS = 512  # With fewer, preparing a tile's text outweighs comparing it.
_SCREENED_QUERIES_PER_TASK = 256  # They share the fetching, or the looking up, of the survivors.


class Route(NamedTuple):
    """How tasks reach the targets: down the tree or, without one, by brute force."""

    tree: LazyTree | None
    screen: Screen
    tags: Ints  # Of the tree's entries, or of the targets.

    def visit(self, comparison: Comparison, queries: Queries, collector: Collector) -> int:
        """Returns how many of the tree's nodes were opened."""
        if self.tree is None:
            scan(comparison, self.screen, queries, self.tags, collector)
            return 0
        tree = self.tree.over(comparison.right)
        return search_tree(comparison, queries, tree, self.tags, collector)


class Plan(NamedTuple):
    route: Route
    queries_per_task: int


class Planner:
    """It builds a table's tree and its screen when a search might gain by them, and keeps them."""

    def __init__(
        self, targets: Table, groups: Offsets, tuning: Tuning, splits: Splits | None
    ) -> None:
        self._targets, self._groups, self._tuning, self._splits = targets, groups, tuning, splits
        self._tree: LazyTree | None = None
        self._screened: tuple[Comparison, Screen] | None = None

    def plan(
        self,
        comparison: Comparison,
        queries: Queries,
        k: int | None,
        target_tags: Ints | None = None,
        brute_force_share: float = 1,
    ) -> Plan:
        """Without k, the search is for all targets within the limits.

        `brute_force_share` is how much of the usual cost brute force would have.
        """
        tuning, count = self._tuning, len(queries.rows)
        pairs = int(queries.ranges.sizes.sum())
        tags = self._positions if target_tags is None else target_tags
        size = 2 * comparison.rows_per_task(pairs // max(count, 1))
        if not comparison.is_resident:
            size = max(size, _FEWEST_QUERIES_WITH_LOOKUPS)
        best = Plan(Route(None, Screen.none(), tags), size)
        if not pairs:
            return best

        probes = _probes_of(queries)
        blocks = brute_force_share * probes.ranges.sizes.sum() / LANES
        least_cost = blocks * (1 if comparison.is_resident else _LOOKUP_COST)
        pairs_per_target = pairs / len(self._targets)

        # The k nearest by a lower bound need not be the k nearest, but all within a limit are.
        can_prune = comparison.is_resident or k is None
        if can_prune and (pairs_per_target > tuning.pairs_per_target_for_a_tree or self._tree):
            route = self._by_tree(target_tags)
            cost = self._tree_cost(comparison, route, probes, k)
            if cost / tuning.most_tree_cost <= least_cost:
                blocks_per_query = cost / len(probes.rows) + _NEIGHBOUR_COST * (k or 1)
                most = _COLUMN_BLOCKS_PER_TREE_TASK / (blocks_per_query * self._targets.metric.cost)
                best = Plan(route, int(most) + _FEWEST_QUERIES_PER_TREE_TASK)
                least_cost = cost / tuning.most_tree_cost

        rows = len(comparison.left) + len(self._targets)
        is_large = pairs > tuning.pairs_per_row_for_a_screen * rows
        if is_large and comparison.is_exact and _SCREEN_COST * blocks < least_cost:
            route = Route(None, self._screen_for(comparison), tags)
            cost = _SCREEN_COST * blocks + self._survivor_cost(comparison, route, probes, k)
            if cost / tuning.most_screen_cost < least_cost:
                size = _SCREENED_QUERIES_PER_TASK
                best = Plan(
                    route,
                    max(size, 8 * comparison.rows_per_task(pairs // count))
                    if comparison.is_resident
                    else size,
                )
        return best

    def tree_cost(self, comparison: Comparison, queries: Queries, k: int) -> float:
        """What the tree would cost, as a share of plain brute force."""
        probes = _probes_of(queries)
        cost = self._tree_cost(comparison, self._by_tree(None), probes, k)
        return cost * LANES / float(probes.ranges.sizes.sum())

    def _tree_cost(
        self, comparison: Comparison, route: Route, probes: Queries, k: int | None
    ) -> float:
        if k is not None:
            nearest = NearestK.of(probes, self._targets, k, is_tolerant=False)
            return _NODE_COST * route.visit(comparison, probes, nearest)
        within = WithinLimit.of(probes, room=int(probes.ranges.sizes.sum()))
        cost = _NODE_COST * route.visit(comparison, probes, within)
        per_hit = _HIT_COST if comparison.is_resident else _HIT_COST + _REMEASURING_COST
        return float(cost + per_hit * within.hit_count[0])

    def _survivor_cost(
        self, comparison: Comparison, route: Route, probes: Queries, k: int | None
    ) -> float:
        if not route.screen.is_used:
            return np.inf
        reaches = probes.limits
        if k is not None:
            nearest = NearestK.of(probes, self._targets, k, is_tolerant=False)
            route.visit(comparison, probes, nearest)
            reaches = nearest.best.neighbours().distances[:, -1].copy()
        _, blocks = route.screen.survivors(probes.rows, probes.ranges, reaches)
        return _SURVIVOR_COST * blocks * (1 if k is None else _PASSES_PER_NEIGHBOUR)

    @functools.cached_property
    def _positions(self) -> Ints:
        return np.arange(len(self._targets))

    @functools.cached_property
    def _entry_positions(self) -> Ints:
        assert self._tree is not None
        return entry_tags(self._tree.over(self._targets), self._positions)

    def _by_tree(self, target_tags: Ints | None) -> Route:
        if self._tree is None:
            self._tree = LazyTree(self._splits or kd_splits(self._targets, self._groups))
        if target_tags is None:
            return Route(self._tree, Screen.none(), self._entry_positions)
        tags = entry_tags(self._tree.over(self._targets), target_tags)
        return Route(self._tree, Screen.none(), tags)

    def _screen_for(self, comparison: Comparison) -> Screen:
        if self._screened is None or self._screened[0] is not comparison:
            self._screened = comparison, screen_of(comparison)
        return self._screened[1]


def _probes_of(queries: Queries) -> Queries:
    return queries.take(evenly_spaced(len(queries.rows), _PROBES))

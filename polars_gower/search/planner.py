"""Choosing how a search reaches its targets: down the k-d tree, through the screen, or plainly.

Each way is tried on a few of the queries. All give the same answer.
"""

import copy
import functools
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.kernel import Distance
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.screen import Screen
from polars_gower.metric.screen_encoding import screen_of
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Codes, Ints, Offsets, evenly_spaced
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.brute_force import scan
from polars_gower.search.collectors import Collector, NearestK, WithinLimit
from polars_gower.search.kd_splits import Splits, kd_splits, splits_within_cells
from polars_gower.search.kd_tree import LazyTree, entry_traits
from polars_gower.search.queries import Queries, Traits
from polars_gower.search.tree_search import search_tree

_PROBES = 32
_QUERIES_OF_A_SMALL_CALL = 256  # Probing for so few would cost much of what searching does.
_USUAL_K = 5
# Costs, as measured, in blocks of plain brute force.
_NODE_COST, _NODE_COLUMNS = 1.3, 20  # Opening a node of the tree, and its fixed part in columns.
_HIT_COST = 0.5  # Putting one of the tree's hits in order.
_NEIGHBOUR_COST = 4.0  # Keeping one of the k nearest.
_SCREEN_COST = 0.25  # A block on the screen.
_SURVIVOR_COST = 1.2  # A block that passes it.
_OFFERS_PER_NEIGHBOUR = 7  # Brute force meets so many better candidates before the best.
_OFFER_COLUMNS = 32  # An offer costs as much as a block of so many columns.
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
    traits: Traits  # Of the tree's entries, or of the targets.

    def visit(self, comparison: Comparison, queries: Queries, collector: Collector) -> int:
        """Returns how many of the tree's nodes were opened."""
        if self.tree is None:
            scan(comparison, self.screen, queries, self.traits, collector)
            return 0
        tree = self.tree.over(comparison.right)
        return search_tree(comparison, queries, tree, self.traits, collector)


class Plan(NamedTuple):
    route: Route
    queries_per_task: int


class Planner:
    """It builds a table's tree and its screen when a search might gain by them, and keeps them.

    Threads may share it. At worst two of them build the same thing.
    """

    def __init__(
        self,
        targets: Table,
        groups: Offsets,
        traits: Traits,
        tuning: Tuning,
        tree: LazyTree,
        is_lasting: bool,
    ) -> None:
        """If it `is_lasting`, it serves many calls, and even the smallest gains by a tree."""
        self._targets, self._groups, self._traits = targets, groups, traits
        self._tuning, self._tree, self._is_lasting = tuning, tree, is_lasting
        self._tree_route: Route | None = None
        self._screens: WeakKeyDictionary[Table, Screen] = WeakKeyDictionary()  # By the left table.

    def tagged(self, tags: Ints) -> "Planner":
        """It shares the tree."""
        planner = copy.copy(self)
        planner._traits, planner._tree_route = self._traits._replace(tags=tags), None
        return planner

    def plan(
        self, comparison: Comparison, queries: Queries, k: int | None, brute_force_share: float = 1
    ) -> Plan:
        """Without k, the search is for all targets within the limits.

        `brute_force_share` is how much of the usual cost brute force would have.
        """
        tuning, traits, pairs = self._tuning, self._traits, int(queries.ranges.sizes.sum())
        # The k nearest by a lower bound need not be the k nearest, but all within a limit are.
        can_prune = comparison.is_resident or k is None
        is_small_call = self._is_lasting and pairs and len(queries.rows) <= _QUERIES_OF_A_SMALL_CALL
        if is_small_call and can_prune and self._suits_a_tree:
            return Plan(self._by_tree(queries), _QUERIES_OF_A_SMALL_CALL)
        best = _brute_force(comparison, queries, Route(None, Screen.none(), traits))
        if is_small_call or not pairs:
            return best
        probes = _probes_of(queries)
        blocks = brute_force_share * probes.ranges.sizes.sum() / LANES
        offers = _OFFERS_PER_NEIGHBOUR * (k or 0) * len(probes.rows)
        offering = offers * _OFFER_COLUMNS / self._targets.metric.cost
        least_cost = offering + blocks * (1 if comparison.is_resident else _LOOKUP_COST)

        repays_a_tree = pairs > tuning.pairs_per_target_for_a_tree * len(self._targets)
        needs_a_tree = not isinstance(comparison.measure, Distance)
        if needs_a_tree or (
            can_prune and (repays_a_tree or self._is_lasting or self._tree.is_built)
        ):
            route = self._by_tree(probes)
            cost = self._tree_cost(comparison, route, probes, k)
            if needs_a_tree or cost / tuning.most_tree_cost <= least_cost:
                blocks_per_query = cost / len(probes.rows) + _NEIGHBOUR_COST * (k or 1)
                most = _COLUMN_BLOCKS_PER_TREE_TASK / (blocks_per_query * self._targets.metric.cost)
                best = Plan(route, int(most) + _FEWEST_QUERIES_PER_TREE_TASK)
                least_cost = cost / tuning.most_tree_cost

        rows = len(comparison.left) + len(self._targets)
        repays_a_screen = pairs > tuning.pairs_per_row_for_a_screen * rows
        screening = offering + _SCREEN_COST * blocks
        if repays_a_screen and not needs_a_tree and screening < least_cost:
            route = Route(None, self._screen_for(comparison), traits)
            if route.screen.is_used:
                cost = screening + self._survivor_cost(comparison, route, probes, k)
                if cost / tuning.most_screen_cost < least_cost:
                    best = _brute_force(comparison, queries, route)
        return best

    def tree_cost(self, comparison: Comparison, queries: Queries, k: int) -> float:
        """What the tree would cost, as a share of plain brute force."""
        probes = _probes_of(queries)
        cost = self._tree_cost(comparison, self._by_tree(probes), probes, k)
        return cost * LANES / float(probes.ranges.sizes.sum())

    def _tree_cost(
        self, comparison: Comparison, route: Route, probes: Queries, k: int | None
    ) -> float:
        per_node = _NODE_COST + _NODE_COLUMNS / self._targets.metric.cost
        if k is not None:
            nearest = NearestK.of(probes, self._targets, k, is_tolerant=False)
            return per_node * route.visit(comparison, probes, nearest)
        within = WithinLimit.of(probes, room=int(probes.ranges.sizes.sum()))
        cost = per_node * route.visit(comparison, probes, within)
        per_hit = _HIT_COST if comparison.is_resident else _HIT_COST + _REMEASURING_COST
        return float(cost + per_hit * within.hit_count[0])

    def _survivor_cost(
        self, comparison: Comparison, route: Route, probes: Queries, k: int | None
    ) -> float:
        reaches = probes.limits
        if k is not None:
            nearest = NearestK.of(probes, self._targets, k, is_tolerant=False)
            route.visit(comparison, probes, nearest)
            reaches = nearest.best.neighbours().distances[:, -1].copy()
        _, blocks = route.screen.survivors(probes.rows, probes.ranges, reaches)
        return _SURVIVOR_COST * blocks * (1 if k is None else _OFFERS_PER_NEIGHBOUR)

    @functools.cached_property
    def _suits_a_tree(self) -> bool:
        """For queries that are like the targets."""
        rows = evenly_spaced(len(self._targets), _PROBES)
        probes = Queries.of(Ranges.within(self._groups).take(rows))
        comparison = Comparison.of(
            self._targets.take(rows).compacted(), self._targets, self._tuning
        )
        return self.tree_cost(comparison, probes, _USUAL_K) <= self._tuning.most_tree_cost

    def _by_tree(self, probes: Queries) -> Route:
        if self._tree_route is None:
            tree = self._tree.over(self._targets, lambda: self._splits_for(probes.windows))
            self._tree_route = Route(self._tree, Screen.none(), entry_traits(tree, self._traits))
        return self._tree_route

    def _splits_for(self, windows: Codes) -> Splits:
        """With cells about as wide as the windows, a query passes over all but a few of them."""
        if not windows.size:
            return kd_splits(self._targets, self._groups)
        ranks = self._traits.extents[:, :, 0]
        widths = np.median(windows[:, :, 1] - windows[:, :, 0], axis=0).astype(np.int64) + 1
        return splits_within_cells(self._targets, self._groups, ranks // widths)

    def _screen_for(self, comparison: Comparison) -> Screen:
        if comparison.left not in self._screens:
            self._screens[comparison.left] = screen_of(comparison)
        return self._screens[comparison.left]


def _brute_force(comparison: Comparison, queries: Queries, route: Route) -> Plan:
    if not comparison.is_resident and route.screen.is_used:
        return Plan(route, _SCREENED_QUERIES_PER_TASK)
    size = 2 * comparison.rows_per_task(
        int(queries.ranges.sizes.sum()) // max(len(queries.rows), 1)
    )
    if not comparison.is_resident:
        return Plan(route, max(size, _FEWEST_QUERIES_WITH_LOOKUPS))
    return Plan(route, max(4 * size, _SCREENED_QUERIES_PER_TASK) if route.screen.is_used else size)


def _probes_of(queries: Queries) -> Queries:
    meet_any = np.flatnonzero(queries.ranges.sizes)
    return queries.take(meet_any[evenly_spaced(len(meet_any), _PROBES)])

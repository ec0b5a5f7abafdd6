"""Exact searches among a table of targets: each query's k nearest, or all within a limit.

The index plans each search. It tries the k-d tree on a few queries, and falls back on brute force
if the tree prunes too little.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.explicit_pairs import Pairs, measure_pairs
from polars_gower.metric.table import Table
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import Ints, Offsets, inverse_of, split_evenly
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.brute_force import filter_all_pairs, scan
from polars_gower.search.collectors import Collector, NearestK, WithinLimit
from polars_gower.search.kd_splits import Splits, kd_splits
from polars_gower.search.kd_tree import LazyTree, entry_tags
from polars_gower.search.neighbour_graph import neighbour_graph
from polars_gower.search.queries import Queries
from polars_gower.search.top_k import Neighbours
from polars_gower.search.tree_search import search_tree

_PROBES = 32
# Costs, as measured, in blocks of brute force.
_NODE_COST = 2.5  # Opening a node of the tree.
_HIT_COST = 0.5  # Putting one of the tree's hits in order.
_NEIGHBOUR_COST = 4.0  # Keeping one of the k nearest.
_GRAPH_COST = 0.6  # A block that serves both rows of each pair.
_LOOKUP_COST = 5.0  # A block whose lookups are computed for its tile.
_REMEASURING_COST = 2.0  # One pair whose lookups are computed after the tree found it.

_COLUMN_BLOCKS_PER_TREE_TASK = 1 << 21  # A few milliseconds.
_FEWEST_QUERIES_PER_TREE_TASK = 8
_FEWEST_QUERIES_WITH_LOOKUPS = 512  # With fewer, preparing a tile's text outweighs comparing it.
_TASKS_PER_WORKER_AND_WAVE = 4


class _Route(NamedTuple):
    """How tasks reach the targets: down the tree or, without one, by brute force."""

    tree: LazyTree | None
    tags: Ints  # Of the tree's entries, or of the targets.

    def visit(self, comparison: Comparison, queries: Queries, collector: Collector) -> int:
        """Returns how many of the tree's nodes were opened."""
        if self.tree is None:
            scan(comparison, queries, self.tags, collector)
            return 0
        tree = self.tree.over(comparison.right)
        return search_tree(comparison, queries, tree, self.tags, collector)


class _Plan(NamedTuple):
    route: _Route
    queries_per_task: int


class Index:
    """A table of targets, sorted by group, that builds its tree when a search would gain."""

    def __init__(
        self, targets: Table, groups: Offsets, tuning: Tuning, splits: Splits | None = None
    ) -> None:
        self.targets = targets
        self._groups, self._tuning, self._splits = groups, tuning, splits
        self._tree_route: _Route | None = None

    def nearest(
        self,
        comparison: Comparison,
        queries: Queries,
        k: int,
        runner: Runner,
        *,
        is_sorted: bool = False,
        target_tags: Ints | None = None,
        stage: str | None = None,
    ) -> Neighbours:
        """`is_sorted` sorts each query's neighbours, and judges ties to the tolerance."""
        count = len(queries.rows)
        route, queries_per_task = self._plan(comparison, queries, k, target_tags)
        order = np.arange(count)
        if route.tree is not None and comparison.left is self.targets:
            # Queries that follow one another in the tree find its blocks in the cache.
            order = np.argsort(inverse_of(route.tree.over(self.targets).order)[queries.rows])
        parts = [order[task] for task in split_evenly(count, queries_per_task)]
        tasks = [(queries.take(part), k, is_sorted) for part in parts]
        result = Neighbours(np.empty((count, k)), np.empty((count, k), np.int32))
        found = runner.map(_nearest, (comparison, route), tasks, stage=stage)
        for neighbours, part in zip(found, parts, strict=True):
            result.distances[part], result.targets[part] = neighbours
        return result

    def nearest_to_each(self, comparison: Comparison, k: int, runner: Runner) -> Neighbours:
        """The targets' own neighbours, with ties going to the next rows onward."""
        queries = Queries.of_each(len(self.targets))
        if runner.is_local:
            plan = self._plan(comparison, queries, k, brute_force_cost=_GRAPH_COST)
            if plan.route.tree is None:
                return neighbour_graph(comparison, k, runner)
        return self.nearest(comparison, queries, k, runner, stage="neighbours")

    def within(self, comparison: Comparison, queries: Queries, runner: Runner) -> Iterator[Pairs]:
        """The pairs within each query's limit, in order, a bounded batch at a time."""
        queries = queries._replace(limits=inclusive(queries.limits))
        route, most_queries = self._plan(comparison, queries, k=None)
        shared = (comparison, route, max(self._tuning.most_hits_per_task, len(self.targets)))
        done, size = 0, most_queries
        runner.progress.begin("close pairs", len(queries.rows))
        # Tasks shrink when one finds too many pairs, and grow back while none does.
        while done < len(queries.rows):
            wave = queries.take(
                slice(done, done + _TASKS_PER_WORKER_AND_WAVE * runner.width * size)
            )
            tasks = [wave.take(task) for task in split_evenly(len(wave.rows), size)]
            found = list(runner.map(_within, shared, tasks))
            for pairs, task in zip(found, tasks, strict=True):
                if pairs is None:
                    size = max(1, size // 4)
                    break
                done += len(task.rows)
                runner.progress.advance(len(task.rows))
                yield pairs
            else:
                size = min(size + size // 2 + 1, most_queries)

    def _plan(
        self,
        comparison: Comparison,
        queries: Queries,
        k: int | None,
        target_tags: Ints | None = None,
        brute_force_cost: float = 1,
    ) -> _Plan:
        """Without k, the search is for all targets within the limits."""
        pairs, count = int(queries.ranges.sizes.sum()), len(queries.rows)
        repays_building = pairs > self._tuning.pairs_per_target_for_a_tree * len(self.targets)
        # The k nearest by a lower bound need not be the k nearest, but all within a limit are.
        can_prune = comparison.is_resident or k is None
        if count and can_prune and (repays_building or self._tree_route is not None):
            route = self._by_tree(target_tags)
            probes = queries.take(np.unique(np.linspace(0, count - 1, _PROBES).astype(np.int64)))
            cost = self._probe(comparison, route, probes, k)
            brute_force_cost *= probes.ranges.sizes.sum() / LANES
            if not comparison.is_resident:
                brute_force_cost *= _LOOKUP_COST
            if cost / self._tuning.most_tree_cost <= brute_force_cost:
                blocks_per_query = cost / len(probes.rows) + _NEIGHBOUR_COST * (k or 1)
                size = _COLUMN_BLOCKS_PER_TREE_TASK / (blocks_per_query * self.targets.metric.cost)
                return _Plan(route, int(size) + _FEWEST_QUERIES_PER_TREE_TASK)

        route = self._by_brute_force if target_tags is None else _Route(None, target_tags)
        size = 2 * comparison.rows_per_task(pairs // max(count, 1))
        return _Plan(
            route, size if comparison.is_resident else max(size, _FEWEST_QUERIES_WITH_LOOKUPS)
        )

    def _probe(
        self, comparison: Comparison, route: _Route, probes: Queries, k: int | None
    ) -> float:
        """What the tree costs for these queries."""
        if k is not None:
            nearest = NearestK.of(probes, self.targets, k, is_tolerant=False)
            return _NODE_COST * route.visit(comparison, probes, nearest)
        within = WithinLimit.of(probes, room=int(probes.ranges.sizes.sum()))
        cost = _NODE_COST * route.visit(comparison, probes, within)
        per_hit = _HIT_COST if comparison.is_resident else _HIT_COST + _REMEASURING_COST
        return float(cost + per_hit * within.hit_count[0])

    @functools.cached_property
    def _by_brute_force(self) -> _Route:
        return _Route(None, np.arange(len(self.targets)))

    def _by_tree(self, target_tags: Ints | None) -> _Route:
        if self._tree_route is None:
            tree = LazyTree(self._splits or kd_splits(self.targets, self._groups))
            positions = self._by_brute_force.tags
            self._tree_route = _Route(tree, entry_tags(tree.over(self.targets), positions))
        route = self._tree_route
        if target_tags is None or route.tree is None:
            return route
        return route._replace(tags=entry_tags(route.tree.over(self.targets), target_tags))


def _nearest(comparison: Comparison, route: _Route, task: tuple[Queries, int, bool]) -> Neighbours:
    queries, k, is_sorted = task
    nearest = NearestK.of(queries, comparison.right, k, is_tolerant=is_sorted)
    route.visit(comparison, queries, nearest)
    return nearest.best.neighbours(is_sorted)


def _within(
    comparison: Comparison, route: _Route, most_hits: int, queries: Queries
) -> Pairs | None:
    """None if these queries have too many hits to hold at once."""
    if route.tree is None and comparison.is_resident and not queries.least_shared_weight.any():
        return filter_all_pairs(comparison, queries)
    within = WithinLimit.of(queries, room=min(most_hits, int(queries.ranges.sizes.sum())))
    route.visit(comparison, queries, within)
    if within.is_full():
        return None
    hits = within.hits[: within.hit_count[0]]
    by_query_and_target = hits["query"] * np.int64(len(comparison.right)) + hits["target"]
    hits = np.take(hits, np.argsort(by_query_and_target, stable=True))
    rows, others = queries.rows[hits["query"]], hits["target"].astype(np.int64)
    if route.tree is None or comparison.is_resident:
        return Pairs(rows, others, hits["distance"].copy())
    # The tree gave lower bounds, without the terms that are looked up.
    distances = measure_pairs(comparison.left, comparison.right, (rows, others))
    return Pairs(rows, others, distances).take(distances <= queries.limits[hits["query"]])

"""Exact searches among a table of targets: each query's k nearest, or all within a limit."""

import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.completeness import OpenTargets, candidate_weights
from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.distinct import GroupedTable
from polars_gower.metric.explicit_pairs import Pairs, measure_pairs
from polars_gower.metric.table import Table
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Codes,
    Flags,
    Floats,
    Ints,
    Offsets,
    inverse_of,
    offsets_of,
    owners_of,
    run_offsets,
    split_evenly,
)
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.brute_force import filter_all_pairs
from polars_gower.search.collectors import NO_FLOORS, NearestK, WithinLimit
from polars_gower.search.kd_splits import Splits, kd_splits
from polars_gower.search.kd_tree import LazyTree
from polars_gower.search.neighbour_graph import is_symmetric, neighbour_graph
from polars_gower.search.planner import Planner, Route
from polars_gower.search.queries import Queries, Traits
from polars_gower.search.top_k import Neighbours

CLOSED = 1  # See `among`.
TABLE_COPIES = 2.6  # What a search holds of its table: collapsed, and in blocks.
_GRAPH_SHARE = 0.6  # Of the usual cost, when a block serves both rows of each pair.
_TASKS_PER_WORKER_AND_WAVE = 4
_BYTES_PER_HIT = 64  # As it is collected and sorted, and with what its reader makes of it.


class SearchIndex:
    """A table of targets, sorted by group, that builds its tree when a search would gain."""

    def __init__(
        self,
        targets: Table,
        groups: Offsets,
        tuning: Tuning,
        splits: Splits | None = None,
        ranks: Codes | None = None,
        is_lasting: bool = False,
    ) -> None:
        """`ranks` has each target's rank in each of the columns that queries have windows on."""
        self.targets, self.groups, self._tuning = targets, groups, tuning
        self.ranks = ranks = np.empty((len(targets), 0), np.int32) if ranks is None else ranks
        self.tags: Ints | None = None  # By default, a target's tag is its position.
        traits = Traits(np.arange(len(targets)), np.stack([ranks, ranks], axis=2))
        self._planner = Planner(targets, groups, traits, tuning, LazyTree(splits), is_lasting)
        self._open: OpenTargets | None = None

    @functools.cached_property
    def mean_copies(self) -> float:
        """How many rows are identical to the average target, itself among them."""
        distinct = GroupedTable(self.targets, self.groups).distinct()
        copies = distinct.copies[~lacks_coverage(distinct.table)]
        return float(np.square(copies).sum() / max(copies.sum(), 1))

    def take(self, rows: Ints) -> "SearchIndex":
        """An index of some of the targets, which must still lie group by group."""
        groups = run_offsets(owners_of(self.groups)[rows])
        return SearchIndex(self.targets.take(rows), groups, self._tuning, ranks=self.ranks[rows])

    def tagged(self, tags: Ints) -> "SearchIndex":
        """The same targets and tree, with the tags by which queries skip them."""
        index = copy.copy(self)
        index.tags, index._open = tags.copy(), None
        index._planner = self._planner.tagged(index.tags)
        return index

    def among(self, is_open: Flags) -> "SearchIndex":
        """The other targets are tagged as `CLOSED`, for queries that all skip that tag."""
        return self.tagged(np.where(is_open, 0, CLOSED))

    def preferring_complete(
        self, comparison: Comparison, queries: Queries, runner: Runner
    ) -> Queries:
        """The queries, with the rule for rows that have many nulls."""
        if not (comparison.formula.nullable.any() and len(queries.rows)):
            return queries
        if self._open is None:
            is_open = (
                np.ones(len(self.targets), np.bool_) if self.tags is None else self.tags != CLOSED
            )
            self._open = OpenTargets(is_open, offsets_of(self.targets.rows.complete & is_open))
        own = queries.tags if self.tags is None else np.full_like(queries.tags, NOT_FOUND)
        needed = candidate_weights(
            comparison, queries.rows, queries.ranges, own, self._open, runner
        )
        return queries._replace(least_shared_weight=needed, prefers_like_nulls=True)

    def nearest(
        self,
        comparison: Comparison,
        queries: Queries,
        k: int,
        runner: Runner,
        *,
        is_sorted: bool = False,
        target_floors: Floats = NO_FLOORS,
        stage: str | None = None,
    ) -> Neighbours:
        """`is_sorted` sorts each query's neighbours, and judges ties to the tolerance.

        A target that is nearer than its floor counts as lying at the floor.
        """
        count, is_plain = len(queries.rows), self.tags is None and not len(target_floors)
        may_share = runner.is_local and is_plain and is_symmetric(comparison, queries)
        share = _GRAPH_SHARE if may_share else 1
        route, queries_per_task = self._planner.plan(comparison, queries, k, share)
        looks_up_survivors = route.screen.is_used and not comparison.is_resident
        if may_share and route.tree is None and not looks_up_survivors:
            return neighbour_graph(comparison, route.screen, queries, k, is_sorted, runner)

        order = np.arange(count)
        if route.tree is not None and comparison.left is self.targets:
            # Queries that follow one another in the tree find its blocks in the cache.
            order = np.argsort(inverse_of(route.tree.over(self.targets).order)[queries.rows])
        elif looks_up_survivors:
            # Like queries share their survivors, so a task has fewer terms to look up.
            order = kd_splits(comparison.left.take(queries.rows), np.array([0, count])).order
        parts = [order[task] for task in split_evenly(count, queries_per_task)]
        tasks = [(queries.take(part), k, is_sorted) for part in parts]
        result = Neighbours(np.empty((count, k)), np.empty((count, k), np.int32))
        found = runner.map(_nearest, (comparison, route, target_floors), tasks, stage=stage)
        for neighbours, part in zip(found, parts, strict=True):
            result.distances[part], result.targets[part] = neighbours
        return result

    def nearest_to_each(self, comparison: Comparison, k: int, runner: Runner) -> Neighbours:
        """The targets' own neighbours, with ties going to the next rows onward."""
        queries = Queries.of_each(len(self.targets))
        return self.nearest(comparison, queries, k, runner, stage="neighbours")

    def tree_cost(self, comparison: Comparison, k: int) -> float:
        """What `nearest_to_each` would cost down the tree, as a share of brute force."""
        return self._planner.tree_cost(comparison, Queries.of_each(len(self.targets)), k)

    def within(self, comparison: Comparison, queries: Queries, runner: Runner) -> Iterator[Pairs]:
        """The pairs within each query's limit, in order, a bounded batch at a time.

        They name rows in 32 bits, as a frame does.
        """
        queries = queries._replace(limits=inclusive(queries.limits))
        route, most_queries = self._planner.plan(comparison, queries, None)
        bytes_per_hit = _BYTES_PER_HIT * _TASKS_PER_WORKER_AND_WAVE * runner.width
        most_hits = runner.fitting(self._tuning.most_hits_per_task, bytes_per_hit)
        most_hits = max(most_hits, len(self.targets))
        is_plain = route.tree is None and not route.screen.is_used and comparison.is_resident
        is_choosy = (
            self.tags is not None or queries.windows.size or queries.least_shared_weight.any()
        )
        search: Callable[..., Pairs | None] = _within
        shared: tuple[Any, ...] = (comparison, route, most_hits)
        if is_plain and not is_choosy:
            search, shared = filter_all_pairs, (comparison,)
        done, size = 0, most_queries
        runner.progress.begin("close pairs", len(queries.rows))
        # Tasks shrink when one finds too many pairs, and grow back while none does.
        while done < len(queries.rows):
            wave = queries.take(
                slice(done, done + _TASKS_PER_WORKER_AND_WAVE * runner.width * size)
            )
            tasks = [wave.take(task) for task in split_evenly(len(wave.rows), size)]
            found = list(runner.map(search, shared, tasks))
            for pairs, task in zip(found, tasks, strict=True):
                if pairs is None:
                    size = max(1, size // 4)
                    break
                done += len(task.rows)
                runner.progress.advance(len(task.rows))
                yield pairs
            else:
                size = min(size + size // 2 + 1, most_queries)


def _nearest(
    comparison: Comparison, route: Route, floors: Floats, task: tuple[Queries, int, bool]
) -> Neighbours:
    queries, k, is_sorted = task
    nearest = NearestK.of(queries, comparison.right, k, is_sorted, floors)
    route.visit(comparison, queries, nearest)
    return nearest.best.neighbours(is_sorted)


def _within(comparison: Comparison, route: Route, most_hits: int, queries: Queries) -> Pairs | None:
    """None if these queries have too many hits to hold at once."""
    within = WithinLimit.of(queries, room=min(most_hits, int(queries.ranges.sizes.sum())))
    route.visit(comparison, queries, within)
    if within.is_full():
        return None
    counts, others, distances = within.by_query()
    rows = np.repeat(queries.rows.astype(np.uint32), counts)
    if route.tree is None or comparison.is_resident:
        return Pairs(rows, others, distances)
    # The tree gave lower bounds, without the terms that are looked up.
    distances = measure_pairs(
        comparison.left, comparison.right, (rows.astype(np.int64), others.astype(np.int64))
    )
    return Pairs(rows, others, distances).take(distances <= np.repeat(queries.limits, counts))

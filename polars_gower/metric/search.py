"""Exact searches: each query's k nearest targets, or all targets within a limit."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison, Ranges
from polars_gower.metric.completeness import WEIGHT_STEPS
from polars_gower.metric.kernel import TOLERANCE, inclusive
from polars_gower.metric.lanes import LANES
from polars_gower.metric.layout import aligned_zeros
from polars_gower.metric.pairwise import Pairs, distances_of, score_listed
from polars_gower.metric.partition import Partition, partition
from polars_gower.metric.shortlists import Shortlists
from polars_gower.metric.symmetric import nearest_both_ways
from polars_gower.metric.table import Table
from polars_gower.metric.traversal import HIT, POSITION_BITS, Found, scan_tile, search_tree
from polars_gower.metric.tree import LazyTree, entry_labels
from polars_gower.runtime.arrays import Codes, Floats, Ints, bounds_of, inverse_of, split_evenly
from polars_gower.runtime.tasks import Runner

NO_LABEL = -2
PAIRS_A_TARGET_FOR_A_TREE = 512  # With fewer, scanning costs less than building.
MOST_HITS_A_TASK = 1 << 21
_PROBES = 32
_QUERIES_A_LOOKUP = 512  # With fewer, preparing a tile's strings outweighs comparing them.
# Costs, in blocks of a plain scan.
_VISIT_COST = 2.5  # A block that is reached through the tree.
_HIT_COST = 0.5  # Putting one of the tree's hits in order.
_BOTH_WAYS = 0.6  # A block of a scan that serves both rows of each pair.
_LOOKUP_COST = 5.0  # A block whose lookups are computed for its tile.
_RESCORING_COST = 2.0  # One pair whose lookups are computed after the tree found it.
_COLUMN_VISITS_A_TASK = 1 << 21


class Queries(NamedTuple):
    rows: Ints  # In the left table.
    ranges: Ranges
    limits: Floats
    labels: Ints  # A query skips the targets that carry its label, by default their position.
    origins: Ints  # Ties go to the first target from here onward.
    # The weight that a target must share with each query. With it, ties go first to the target
    # whose nulls differ least from the query's.
    least_coverage: Floats | None = None

    @staticmethod
    def of(ranges: Ranges, limit: float = np.inf, labels: Ints | None = None) -> "Queries":
        count = len(ranges.start)
        labels = np.full(count, NO_LABEL) if labels is None else labels
        limits, origins = np.full(count, float(limit)), np.zeros(count, np.int64)
        return Queries(np.arange(count), ranges, limits, labels, origins)

    @staticmethod
    def of_each(count: int) -> "Queries":
        """Every row of one table against all the others."""
        rows = np.arange(count)
        return Queries.of(Ranges.everything(count, count), labels=rows)._replace(origins=rows)

    def take(self, part: Ints | slice) -> "Queries":
        rest = (self.limits[part], self.labels[part], self.origins[part])
        coverage = None if self.least_coverage is None else self.least_coverage[part]
        return Queries(self.rows[part], self.ranges.take(part), *rest, coverage)


class Neighbours(NamedTuple):
    """For each query, k distances and their keys, the worst last.

    A key of `len(targets)` is no neighbour.
    """

    distances: Floats
    keys: Codes


class _Route(NamedTuple):
    """How tasks reach the targets: down the tree or, without one, tile by tile."""

    tree: LazyTree | None
    labels: Ints  # Of the tree's entries, or of the targets.


class Index:
    """A table of targets, sorted by group, that builds its tree when a search would gain."""

    def __init__(self, targets: Table, groups: Ints, known: Partition | None = None) -> None:
        self.targets = targets
        self._groups, self._partition = groups, known

    @functools.cached_property
    def _by_tree(self) -> _Route:
        tree = LazyTree(self._partition or partition(self.targets, self._groups))
        return _Route(tree, entry_labels(tree.over(self.targets), self._by_tiles.labels))

    @functools.cached_property
    def _by_tiles(self) -> _Route:
        return _Route(None, np.arange(len(self.targets)))

    def nearest(
        self,
        comparison: Comparison,
        queries: Queries,
        k: int,
        runner: Runner,
        *,
        ordered: bool = False,
        labels: Ints | None = None,
        stage: str | None = None,
    ) -> Neighbours:
        """`ordered` sorts each query's neighbours, and judges ties to the tolerance."""
        count = len(queries.rows)
        route, most = self._plan(comparison, queries, k, labels)
        visit = np.arange(count)
        if route.tree is not None and comparison.left is self.targets:
            # Queries that follow one another in the tree find its blocks in the cache.
            order = route.tree.over(self.targets).first_row[: len(self.targets)]
            visit = np.argsort(inverse_of(order)[queries.rows])
        parts = [visit[task] for task in split_evenly(count, most)]
        items = [(queries.take(part), k, ordered) for part in parts]
        result = Neighbours(np.empty((count, k)), np.empty((count, k), np.int32))
        found = runner.map(_nearest, (comparison, route), items, stage=stage)
        for neighbours, part in zip(found, parts, strict=True):
            result.distances[part], result.keys[part] = neighbours
        return result

    def nearest_to_each(self, comparison: Comparison, k: int, runner: Runner) -> Neighbours:
        """The targets' own neighbours, with ties going to the next rows onward."""
        queries = Queries.of_each(len(self.targets))
        if runner.is_local and self._plan(comparison, queries, k, None, _BOTH_WAYS)[0].tree is None:
            return Neighbours(*nearest_both_ways(comparison, k, runner, "neighbours"))
        return self.nearest(comparison, queries, k, runner, stage="neighbours")

    def within(self, comparison: Comparison, queries: Queries, runner: Runner) -> Iterator[Pairs]:
        """The pairs within each query's limit, in order, a bounded batch at a time."""
        queries = queries._replace(limits=inclusive(queries.limits))
        route, most = self._plan(comparison, queries, None, None)
        done, size = 0, most
        runner.progress.begin("close pairs", len(queries.rows))
        while done < len(queries.rows):
            wave = queries.take(slice(done, done + 4 * runner.width * size))
            items = [wave.take(task) for task in split_evenly(len(wave.rows), size)]
            found = list(runner.map(_within, (comparison, route), items))
            for pairs, item in zip(found, items, strict=True):
                if pairs is None:
                    size = max(1, size // 4)
                    break
                done += len(item.rows)
                runner.progress.advance(len(item.rows))
                yield pairs
            else:
                size = min(size + size // 2 + 1, most)

    def _plan(
        self,
        comparison: Comparison,
        queries: Queries,
        k: int | None,
        labels: Ints | None,
        tile_cost: float = 1,
    ) -> tuple[_Route, int]:
        """The route, and how many queries make a task. The tree must prove itself on a few."""
        pairs, count = int(queries.ranges.sizes.sum()), len(queries.rows)
        is_worth_trying = "_by_tree" in vars(self) or pairs > PAIRS_A_TARGET_FOR_A_TREE * len(
            self.targets
        )
        if count and is_worth_trying and (comparison.resident or k is None):
            route = self._by_tree
            if labels is not None and route.tree is not None:
                route = route._replace(labels=entry_labels(route.tree.over(self.targets), labels))
            probes = queries.take(np.unique(np.linspace(0, count - 1, _PROBES).astype(np.int64)))
            probed = int(probes.ranges.sizes.sum())
            found = _prepare(probes, k or 1, self.targets, False, 0 if k else probed + 1)
            cost, plain_cost = (
                _VISIT_COST * _visit(comparison, route, probes, found),
                probed / LANES,
            )
            cost += _HIT_COST * found.hit_count[0]
            if not comparison.resident:
                cost, plain_cost = (
                    cost + _RESCORING_COST * found.hit_count[0],
                    plain_cost * _LOOKUP_COST,
                )
            if cost <= tile_cost * plain_cost or not PAIRS_A_TARGET_FOR_A_TREE:
                a_query = (cost / len(probes.rows) + 4 * (k or 1)) * self.targets.metric.cost
                return route, int(_COLUMN_VISITS_A_TASK / a_query) + 8
        route = self._by_tiles if labels is None else _Route(None, labels)
        fewest = 0 if comparison.resident else _QUERIES_A_LOOKUP
        return route, max(fewest, 2 * comparison.rows_a_task(pairs // max(count, 1)))


def _prepare(queries: Queries, k: int, targets: Table, ordered: bool, room: int = 0) -> Found:
    coverage, null_scale = np.full(len(queries.rows), targets.metric.formula.least_coverage), 0.0
    if queries.least_coverage is not None:
        coverage = np.maximum(coverage, queries.least_coverage)
        null_scale = WEIGHT_STEPS / sum(targets.metric.weights)
    no_key = np.int64(np.iinfo(np.int64).max)
    return Found(
        best=Shortlists.of(queries.limits, k, no_key, TOLERANCE if ordered else 0.0),
        origins=queries.origins,
        least_coverage=coverage,
        null_scale=null_scale,
        labels=queries.labels,
        targets=len(targets),
        hits=np.empty(room, HIT),
        hit_count=np.zeros(1, np.int64),
        spare=aligned_zeros((LANES, LANES)),
        null_differences=aligned_zeros((LANES, LANES)),
    )


def _visit(comparison: Comparison, route: _Route, queries: Queries, found: Found) -> int:
    """Returns how many of the tree's blocks it scored."""
    if route.tree is not None:
        rows, path = comparison.left.rows.take(queries.rows), np.empty(LANES, np.int64)
        tree = route.tree.over(comparison.right)
        return search_tree(
            comparison.formula, rows, queries.ranges, tree, route.labels, found, path
        )

    # Starting near the origin finds the likely neighbours first, so fewer are shortlisted.
    start, stop = queries.ranges
    middle = np.clip((queries.origins.min() - 4 * LANES) // LANES * LANES, start, stop)
    for ranges in (Ranges(middle, stop), Ranges(start, middle)):
        for tile in comparison.tiles(queries.rows, ranges) if ranges.sizes.any() else ():
            if found.hit_count[0] <= len(found.hits):
                scan_tile(tile, route.labels, found)
    return 0


def _nearest(comparison: Comparison, route: _Route, task: tuple[Queries, int, bool]) -> Neighbours:
    queries, k, ordered = task
    found = _prepare(queries, k, comparison.right, ordered)
    _visit(comparison, route, queries, found)
    distances, keys = found.best.finished(ordered)
    positions = np.minimum(keys & (1 << POSITION_BITS) - 1, len(comparison.right))
    return Neighbours(distances, positions.astype(np.int32))


def _within(comparison: Comparison, route: _Route, queries: Queries) -> Pairs | None:
    """None if these queries have too many hits to hold at once."""
    if route.tree is None and comparison.resident and queries.least_coverage is None:
        return _filtered(comparison, queries)
    targets = len(comparison.right)
    room = min(max(MOST_HITS_A_TASK, targets), int(queries.ranges.sizes.sum())) + 1
    found = _prepare(queries, 1, comparison.right, False, room)
    _visit(comparison, route, queries, found)
    if found.hit_count[0] > room:
        return None
    hits = found.hits[: found.hit_count[0]]
    hits = np.take(
        hits, np.argsort(hits["query"] * np.int64(targets) + hits["target"], stable=True)
    )
    pairs = Pairs(
        queries.rows[hits["query"]], hits["target"].astype(np.int64), hits["distance"].copy()
    )
    if route.tree is None or comparison.resident:
        return pairs
    # The tree gave lower bounds, without the terms that are looked up.
    distances = score_listed(comparison.left, comparison.right, (pairs.rows, pairs.others))
    return pairs._replace(distances=distances).take(distances <= queries.limits[hits["query"]])


def _filtered(comparison: Comparison, queries: Queries) -> Pairs:
    """Score all the pairs, which then need no sorting, and keep the close ones."""
    ranges, bounds = queries.ranges, bounds_of(queries.ranges.sizes)
    distances = distances_of(comparison, (queries.rows, ranges))
    close = np.flatnonzero(distances <= queries.limits.max())
    counts = np.diff(np.searchsorted(close, bounds))
    others = close + np.repeat(ranges.start - bounds[:-1], counts)
    pairs = Pairs(np.repeat(queries.rows, counts), others, distances[close])
    is_kept = others != np.repeat(queries.labels, counts)
    is_kept &= pairs.distances <= np.repeat(queries.limits, counts)
    return pairs if is_kept.all() else pairs.take(is_kept)

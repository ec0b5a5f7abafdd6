"""Matching on lists of each query's nearest targets, which is exact and holds no matrix.

A *stand-in* takes the place of all the targets that a list leaves out. It is the query's own, and
lies as far away as the last target listed, so it is no worse than any of those. An optimum that
uses no stand-in is therefore the optimum of the whole problem. Until there is one, lists grow.
"""

from collections.abc import Callable, Iterator

import numpy as np

from polars_gower.matching.edges import Edges, best_edges
from polars_gower.matching.problem import SMALLER, Problem
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Flags,
    Ints,
    count_from,
    offsets_of,
    run_offsets,
    split_by_cost,
    split_evenly,
)

_GROWTH = 4  # Each round solves from the start, so there should be few.
_LONGEST_SHORTER_SIDE = 30_000  # Of a component. Beyond it, lists would have no room to grow.
_QUERIES_PER_TASK = 128  # The solver's time grows with the square, so it gets few at a time.
_BYTES_PER_EDGE, _BYTES_PER_EDGE_OF_A_SLOT = 80, 80


class Lists:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._count = problem, len(problem.groups)
        # A query never needs more targets than there are matches to make.
        self._longest = np.minimum(problem.queries.ranges.sizes, problem.wanted)
        first = 2 * problem.k + problem.runner.tuning.spare_targets_of_a_match
        self._lengths = np.minimum(self._longest, first)
        self._edges = self._chosen = Edges.joined([])
        self._components, self._useful = np.arange(self._count), np.zeros(self._count, np.int64)

    def matched(self, queries: Ints, give_up: Callable[[Flags], None]) -> Edges:
        """`give_up` is told of the queries whose groups would be quicker on a matrix."""
        pending = queries
        while len(pending):
            is_changed = np.zeros(self._count, np.bool_)
            is_changed[pending] = True
            self._search(pending, is_changed)
            edges = self._edges.pruned(self._problem.k)
            is_changed = self._with_competitors(is_changed, edges)

            is_crowded = self._are_crowded()
            if is_crowded.any():
                give_up(is_crowded)
                self._edges = self._edges.take(~is_crowded[self._edges.queries])
            kept = self._chosen.take(~(is_changed | is_crowded)[self._chosen.queries])
            solved = self._solved(edges, np.flatnonzero(is_changed & ~is_crowded))
            self._chosen = Edges.joined([kept, *solved])

            pending = self._short_of_targets()
            longer = _GROWTH * self._lengths[pending]
            self._lengths[pending] = np.minimum(longer, self._longest[pending])
        return self._chosen

    def _search(self, pending: Ints, is_pending: Flags) -> None:
        runner = self._problem.runner
        pieces = [self._edges.take(~is_pending[self._edges.queries])]
        for length in np.unique(self._lengths[pending]).tolist():
            alike = pending[self._lengths[pending] == length]
            step = runner.tuning.neighbours_per_batch // length + 1
            for batch in runner.progress.over(split_evenly(len(alike), step), "candidates"):
                pieces.append(self._nearest(alike[batch], length))
                count = sum(len(piece.queries) for piece in pieces)
                needed = count * (_BYTES_PER_EDGE + self._problem.k * _BYTES_PER_EDGE_OF_A_SLOT)
                runner.require(needed, f"a matching among {count:,} pairs", SMALLER)
        self._edges = Edges.joined(pieces)

    def _nearest(self, asked: Ints, length: int) -> Edges:
        """A list that may leave out a useful target ends in k stand-ins."""
        index, comparison, queries, k, runner = self._problem
        found = index.nearest(
            comparison, queries.take(asked), length, runner, is_sorted=True, stage="candidates"
        )
        is_cut = (found.targets[:, -1] != NOT_FOUND) & (length < self._longest[asked])
        stand_ins = len(index.targets) + k * asked[:, None] + np.arange(k)
        targets = np.hstack([found.targets, np.where(is_cut[:, None], stand_ins, NOT_FOUND)])
        # In a tie, a real target wins.
        distances = np.hstack([found.distances, inclusive(found.distances[:, [-1] * k])])
        is_edge = targets != NOT_FOUND
        return Edges(np.repeat(asked, is_edge.sum(axis=1)), targets[is_edge], distances[is_edge])

    def _with_competitors(self, is_changed: Flags, edges: Edges) -> Flags:
        """The queries to solve again: all of a component, old or new, in which a list changed."""
        useful = np.bincount(edges.queries, minlength=self._count)
        is_changed = is_changed | (useful != self._useful)
        is_changed = np.isin(self._components, self._components[is_changed])
        self._components, self._useful = edges.components(self._count), useful
        return np.isin(self._components, self._components[is_changed])

    def _are_crowded(self) -> Flags:
        problem, tuning = self._problem, self._problem.runner.tuning
        k, offered = problem.k, problem.queries.ranges.sizes
        cells = problem.wanted * offered
        is_dense = k * problem.group_totals(self._useful) > tuning.most_share_listed * cells
        shorter_side = np.minimum(k * np.bincount(self._components)[self._components], offered)
        work = k * np.bincount(self._components, self._useful)[self._components] * shorter_side
        is_too_large = (work > tuning.most_work_on_lists) | (shorter_side > _LONGEST_SHORTER_SIDE)
        is_too_slow = problem.group_totals(is_too_large) > 0
        return np.asarray((is_dense & (cells >= tuning.fewest_cells_of_a_matching)) | is_too_slow)

    def _solved(self, edges: Edges, queries: Ints) -> Iterator[Edges]:
        """The best edges of these queries, which make whole components."""
        queries = queries[self._useful[queries] > 0]
        queries = queries[np.argsort(self._components[queries], stable=True)]
        offsets = run_offsets(self._components[queries])
        starts = offsets_of(self._useful)
        tasks = []
        for part in split_by_cost(np.diff(offsets), _QUERIES_PER_TASK):
            members = queries[offsets[part.start] : offsets[part.stop]]
            tasks.append(edges.take(count_from(starts[members], self._useful[members])))
        found = self._problem.runner.map(best_edges, (self._problem.k,), tasks, stage="matching")
        return (task.take(is_chosen) for is_chosen, task in zip(found, tasks, strict=True))

    def _short_of_targets(self) -> Ints:
        """The queries that took a stand-in, and their competitors that have few free targets.

        Those would only take the next stand-ins, a few in each round.
        """
        edges, chosen, first_stand_in = self._edges, self._chosen, len(self._problem.search.targets)
        stood_in = chosen.queries[chosen.targets >= first_stand_in]
        if not len(stood_in):
            return stood_in
        is_real = edges.targets < first_stand_in
        is_free = is_real & ~np.isin(edges.targets, chosen.targets)
        is_short = 2 * np.bincount(edges.queries, is_free, self._count) < self._lengths
        is_short &= np.bincount(edges.queries, ~is_real, self._count) > 0
        is_short &= np.isin(self._components, self._components[stood_in])
        return np.union1d(stood_in, np.flatnonzero(is_short))

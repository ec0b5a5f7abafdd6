"""Filling the neighbour lists by a search among lower bounds, in place of a pass over all pairs.

Each cluster lists the least bounds, and measures them in turn until its nearest is certain. One
that runs out of entries searches again for more, since many others may be waiting for it.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.matrix_free.cluster_bounds import (
    bounds_between,
    can_bound,
    first_rows_between,
)
from polars_gower.hierarchy.matrix_free.clusters import (
    Clusters,
    RowScratch,
    cost_of_measuring,
    is_worth_measuring,
    measure,
)
from polars_gower.hierarchy.matrix_free.neighbour_lists import NeighbourLists
from polars_gower.hierarchy.methods import Method
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.formula import Formula
from polars_gower.metric.layout import Rows
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Flags,
    Ints,
    evenly_spaced,
    inverse_of,
    run_offsets,
    split_by_cost,
)
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.index import SearchIndex
from polars_gower.search.queries import Queries
from polars_gower.search.top_k import Neighbours, steps_onward

_PROBES = 48
_ENTRIES_PER_MEASURED = 3  # The lists are so much longer than most clusters need at first.
_DEEPENING, _DEEPEST = 8, 2048  # Each further search asks for more entries, up to these.
_MARGIN_WHEN_DEEP = 1.25  # It measures a little beyond the nearest, for the rounds to come.
_PAIRS_PER_TASK, _LEAST_PAIRS_PER_CLUSTER = 1 << 20, 256
# What one cluster less saves in a pass, in pairs of rows: for each row, and for each cluster.
_SAVING_PER_ROW, _SAVING_PER_CLUSTER = 0.15, 2


class _Work(NamedTuple):
    """What each cluster measured to make sure of its nearest."""

    entries: Ints
    cost: Ints  # In pairs of rows.
    ran_out: Flags


def can_search(rows: Comparison, method: int, tuning: Tuning) -> bool:
    if method == Method.COMPLETE:
        return rows.is_resident
    # Clusters soon mix categories that are rare, and then a mode says little.
    most_categories = len(rows.left) / tuning.rows_per_category_if_narrow
    return can_bound(rows.formula) and rows.left.rows.codes.max() <= most_categories


def lists_by_search(
    clusters: Clusters, rows: Comparison, passes_saved: float, runner: Runner
) -> NeighbourLists | None:
    """None if a few clusters show that the bounds leave too much to measure."""
    search, tuning, count = _Search(clusters, rows, runner), runner.tuning, clusters.number
    everyone, probes = np.arange(count), evenly_spaced(count, _PROBES)
    work = search.settle(probes, search.least_bounds(probes, tuning.long_list))
    saving = passes_saved * (_SAVING_PER_ROW * len(rows.left) + _SAVING_PER_CLUSTER * count)
    usual = int(np.quantile(work.entries, 0.75))
    if usual >= tuning.long_list or work.cost.mean() > tuning.most_measuring_cost * saving:
        return None

    length = int(np.clip(_ENTRIES_PER_MEASURED * usual, tuning.searched_list, tuning.long_list))
    lists = search.least_bounds(everyone, length)
    waiting = everyone[search.settle(everyone, lists).ran_out]
    length *= _DEEPENING
    while 0 < len(waiting) * length <= 2 * lists.distances.size and length <= _DEEPEST:
        longer = search.least_bounds(waiting, length)
        ran_out = search.settle(waiting, longer, _MARGIN_WHEN_DEEP).ran_out
        _keep_nearest(longer, waiting, lists)
        waiting, length = waiting[ran_out], length * _DEEPENING
    return lists


class _Search:
    def __init__(self, clusters: Clusters, rows: Comparison, runner: Runner) -> None:
        self._clusters, self._rows, self._runner = clusters, rows, runner
        order, groups = np.arange(clusters.number), np.array([0, clusters.number])
        if clusters.method == Method.WARD:
            # A box is only as far as its smallest cluster makes it, so like sizes share boxes.
            classes = np.frexp(clusters.sizes)[1] // 2  # Powers of four.
            order, groups = np.argsort(classes, stable=True), run_offsets(np.sort(classes))
        if clusters.method == Method.COMPLETE:
            self._bounds = first_rows_between(clusters, rows, runner)
        else:
            self._bounds = bounds_between(clusters, order, rows, runner)
        self._order, self._places = order.astype(np.int32), inverse_of(order)
        self._index = SearchIndex(self._bounds.left, groups, runner.tuning)

    def least_bounds(self, owners: Ints, length: int) -> NeighbourLists:
        count = self._clusters.number
        queries, length = Queries.of_each(count).take(self._places[owners]), min(length, count - 1)
        stage = "neighbours" if len(owners) == count else None
        distances, targets = self._index.nearest(
            self._bounds, queries, length, self._runner, stage=stage
        )
        return NeighbourLists.of(Neighbours(distances, self._order[targets]), is_exact=False)

    def settle(self, owners: Ints, lists: NeighbourLists, beyond: float = 1) -> _Work:
        """Measure the entries whose bounds are within `beyond` times the nearest's distance."""
        entries, cost = np.zeros((2, len(owners)), np.int64)
        work = _Work(entries, cost, np.zeros(len(owners), np.bool_))
        given = (self._clusters, self._rows.formula, self._rows.left.rows)

        def settle_part(part: slice) -> None:
            scratch = RowScratch.of(self._rows.left.rows)
            _settle(*given, owners, lists, float(beyond), work, (part.start, part.stop), scratch)

        costs = self._clusters.lengths[owners] ** 2 + _LEAST_PAIRS_PER_CLUSTER
        self._runner.run(settle_part, (), split_by_cost(costs, _PAIRS_PER_TASK))
        return work


@compiled
def _settle(
    clusters: Clusters,
    formula: Formula,
    rows: Rows,
    owners: Ints,
    lists: NeighbourLists,
    beyond: float,
    work: _Work,
    part: tuple[int, int],
    scratch: RowScratch,
) -> None:
    for at in range(part[0], part[1]):
        cluster, nearest = owners[at], np.inf
        while True:
            entry = _least_bound(lists, at, cluster, clusters)
            if entry == NOT_FOUND or lists.distances[at, entry] >= beyond * nearest:
                break
            other = lists.neighbours[at, entry]
            if not is_worth_measuring(clusters, cluster, other):
                break
            distance = measure(clusters, formula, rows, cluster, other, scratch)
            lists.distances[at, entry], lists.is_exact[at, entry] = distance, True
            nearest = min(nearest, distance)
            work.entries[at] += 1
            work.cost[at] += cost_of_measuring(clusters, cluster, other)
        if lists.lengths[at] == len(clusters.firsts) - 1:  # No cluster is unlisted.
            lists.floors[at] = np.inf
        work.ran_out[at] = entry == NOT_FOUND and nearest > lists.floors[at]


@inline
def _least_bound(lists: NeighbourLists, at: int, cluster: int, clusters: Clusters) -> int:
    """Of the entries that are not exact."""
    found, least, fewest_steps = NOT_FOUND, np.inf, 0
    for entry in range(lists.lengths[at]):
        bound = lists.distances[at, entry]
        if bound <= least and not lists.is_exact[at, entry]:
            steps = steps_onward(cluster, lists.neighbours[at, entry], len(clusters.firsts))
            if bound < least or steps < fewest_steps:
                found, least, fewest_steps = entry, bound, steps
    return found


def _keep_nearest(longer: NeighbourLists, owners: Ints, lists: NeighbourLists) -> None:
    """Cut the longer lists of some clusters to the usual length."""
    order = np.lexsort([longer.neighbours, ~longer.is_exact, longer.distances])
    length, rows = lists.distances.shape[1], np.arange(len(owners))
    kept, first_cut = (rows[:, None], order[:, :length]), (rows, order[:, length])
    lists.distances[owners] = longer.distances[kept]
    lists.neighbours[owners] = longer.neighbours[kept]
    lists.is_exact[owners] = longer.is_exact[kept]
    lists.floors[owners] = np.minimum(longer.floors, longer.distances[first_cut])

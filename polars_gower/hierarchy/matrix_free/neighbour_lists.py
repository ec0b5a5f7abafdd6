"""Each cluster's list of near clusters, and its *floor*: no unlisted cluster is nearer."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.lance_williams import ward_factor
from polars_gower.hierarchy.matrix_free.cluster_bounds import summarise
from polars_gower.hierarchy.matrix_free.clusters import Clusters
from polars_gower.hierarchy.methods import Method
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Codes, Flags, Floats, Ints, Offsets, run_offsets
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import Index
from polars_gower.search.top_k import TopK, key_of, offer, trim


class NeighbourLists(NamedTuple):
    distances: Floats  # cluster, entry
    neighbours: Codes
    is_exact: Flags  # Otherwise the distance is a lower bound.
    lengths: Ints
    floors: Floats

    @classmethod
    def empty(cls, count: int, length: int) -> "NeighbourLists":
        shape = (count, length)
        entries = np.zeros(shape), np.zeros(shape, np.int32), np.zeros(shape, np.bool_)
        return cls(*entries, np.zeros(count, np.int64), np.zeros(count))

    def refill(self, clusters: Ints, distances: Floats, neighbours: Codes, is_exact: bool) -> None:
        """Replace some lists by full ones, each of which ends with its farthest entry."""
        length = distances.shape[1]
        self.distances[clusters, :length], self.neighbours[clusters, :length] = (
            distances,
            neighbours,
        )
        self.is_exact[clusters] = is_exact
        self.lengths[clusters], self.floors[clusters] = length, distances[:, -1]


def first_lists(
    index: Index, comparison: Comparison, clusters: Clusters, length: int, runner: Runner
) -> NeighbourLists:
    """The lists of single rows."""
    distances, neighbours = index.nearest_to_each(comparison, length, runner)
    is_exact, lengths = np.ones(distances.shape, np.bool_), np.full(len(distances), length)
    lists = NeighbourLists(distances, neighbours, is_exact, lengths, distances[:, -1].copy())
    if clusters.method == Method.WARD and clusters.sizes.max() > 1:
        _weigh_copies_for_ward(lists, clusters.sizes, clusters.sizes.min())
    return lists


def refresh(lists: NeighbourLists, clusters: Clusters, table: Table, runner: Runner) -> None:
    """Fill the lists anew from a pass over all pairs of clusters."""
    live = clusters.live()
    length = min(lists.distances.shape[1], len(live) - 1)
    best = TopK.of(np.full(len(live), np.inf), live, len(lists.floors), length)
    for batch, distances in clusters.distances(table, runner):
        _offer_both_ways(best, distances, batch.start, live)
    lists.refill(live, *best.neighbours(), is_exact=True)


def refresh_from_summaries(
    lists: NeighbourLists, clusters: Clusters, comparison: Comparison, runner: Runner
) -> None:
    """Fill the lists with the least lower bounds, from a search among the clusters' summaries."""
    live = clusters.live()
    groups = np.array([0, len(live)])
    if clusters.method == Method.WARD:
        # A box is only as far as its smallest cluster makes it, so like sizes share boxes.
        classes = np.frexp(clusters.sizes[live])[1] // 2  # Powers of four.
        live = live[np.argsort(classes, stable=True)]
        groups = run_offsets(np.sort(classes))
    _refill_by_search(lists, live, summarise(clusters, live, comparison, runner), groups, runner)


def refresh_from_first_rows(
    lists: NeighbourLists, clusters: Clusters, table: Table, runner: Runner
) -> None:
    """Fill the lists of complete linkage with lower bounds, which any one pair of rows gives."""
    live = clusters.live()
    firsts = table.take(live)
    bounds = Comparison.of(firsts, firsts, runner.tuning)
    _refill_by_search(lists, live, bounds, np.array([0, len(live)]), runner)


def _refill_by_search(
    lists: NeighbourLists, live: Ints, bounds: Comparison, groups: Offsets, runner: Runner
) -> None:
    """`bounds` has a row for each live cluster, and never exceeds the clusters' distance."""
    length = min(lists.distances.shape[1], len(live) - 1)
    found = Index(bounds.left, groups, runner.tuning).nearest_to_each(bounds, length, runner)
    lists.refill(live, found.distances, live.astype(np.int32)[found.targets], is_exact=False)


@compiled
def _weigh_copies_for_ward(lists: NeighbourLists, copies: Floats, fewest: float) -> None:
    for row in range(len(copies)):
        lists.floors[row] *= ward_factor(copies[row], fewest)
        for at in range(lists.lengths[row]):
            lists.distances[row, at] *= ward_factor(copies[row], copies[lists.neighbours[row, at]])


@compiled
def _offer_both_ways(best: TopK, distances: Floats, first: int, live: Ints) -> None:
    """`distances` goes from some live clusters, from `first` on, to all from there on."""
    for ours in range(first + len(distances) - 1, first - 1, -1):
        to_later, their_worst = distances[ours - first, ours - first + 1 :], best.worst[ours + 1 :]
        for at in range(len(to_later)):
            if to_later[at] <= max(best.worst[ours], their_worst[at]):
                theirs = ours + 1 + at
                for query, other in ((ours, theirs), (theirs, ours)):
                    offer(best, query, to_later[at], key_of(best, query, live[other]))
                    trim(best, query)

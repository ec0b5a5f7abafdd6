"""Each cluster's list of near clusters, and its *floor*: no unlisted cluster is nearer."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.lance_williams import ward_factor
from polars_gower.hierarchy.matrix_free.clusters import Clusters
from polars_gower.hierarchy.methods import Method
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Codes, Flags, Floats, Ints
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import SearchIndex
from polars_gower.search.top_k import Neighbours, TopK, key_of, offer, trim


class NeighbourLists(NamedTuple):
    distances: Floats  # cluster, entry
    neighbours: Codes
    is_exact: Flags  # Otherwise the distance is a lower bound.
    lengths: Ints
    floors: Floats

    @staticmethod
    def of(found: Neighbours, is_exact: bool) -> "NeighbourLists":
        """Full lists, each of which ends with its farthest entry."""
        distances, neighbours = found
        lengths, floors = np.full(len(distances), distances.shape[1]), distances[:, -1].copy()
        flags = np.full(distances.shape, is_exact)
        return NeighbourLists(distances, neighbours, flags, lengths, floors)


def first_lists(
    index: SearchIndex, comparison: Comparison, clusters: Clusters, length: int, runner: Runner
) -> NeighbourLists:
    """The lists of single rows."""
    lists = NeighbourLists.of(index.nearest_to_each(comparison, length, runner), is_exact=True)
    if clusters.method == Method.WARD and clusters.sizes.max() > 1:
        _weigh_copies_for_ward(lists, clusters.sizes, clusters.sizes.min())
    return lists


def lists_by_pass(clusters: Clusters, table: Table, length: int, runner: Runner) -> NeighbourLists:
    """Exact lists, from all pairs of clusters."""
    count = clusters.number
    best = TopK.of(np.full(count, np.inf), np.arange(count), count, length)
    for batch, distances in clusters.distances(table, runner):
        _offer_both_ways(best, distances, batch.start)
    return NeighbourLists.of(best.neighbours(), is_exact=True)


@compiled
def _weigh_copies_for_ward(lists: NeighbourLists, copies: Floats, fewest: float) -> None:
    for row in range(len(copies)):
        lists.floors[row] *= ward_factor(copies[row], fewest)
        for at in range(lists.lengths[row]):
            lists.distances[row, at] *= ward_factor(copies[row], copies[lists.neighbours[row, at]])


@compiled
def _offer_both_ways(best: TopK, distances: Floats, first: int) -> None:
    """`distances` goes from some clusters, from `first` on, to all from there on."""
    for ours in range(first + len(distances) - 1, first - 1, -1):
        to_later, their_worst = distances[ours - first, ours - first + 1 :], best.worst[ours + 1 :]
        for at in range(len(to_later)):
            if to_later[at] <= max(best.worst[ours], their_worst[at]):
                theirs = ours + 1 + at
                for query, other in ((ours, theirs), (theirs, ours)):
                    offer(best, query, to_later[at], key_of(best, query, other))
                    trim(best, query)

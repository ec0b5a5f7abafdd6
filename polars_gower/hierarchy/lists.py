"""Each cluster's list of near clusters, and its floor: no unlisted cluster is nearer.

An entry's key counts onward from the cluster itself, so that equal distances spread over
different partners. A key raised by the row count marks a value that is only a lower bound.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.clusters import Clusters
from polars_gower.hierarchy.rules import WARD, ward_factor
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.search import Index
from polars_gower.metric.shortlists import Shortlists, offer, trim
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Codes, Floats, Ints
from polars_gower.runtime.jit import inline, kernel
from polars_gower.runtime.tasks import Runner


class Lists(NamedTuple):
    values: Floats
    keys: Codes
    lengths: Ints
    floors: Floats


@inline
def key_of(lists: Lists, cluster: int, other: int, is_exact: bool) -> int:
    count = len(lists.floors)
    return other - cluster + count * (other < cluster) + count * (not is_exact)


@inline
def entry_of(lists: Lists, cluster: int, key: int) -> tuple[int, bool]:
    """The cluster that a key names, and whether its value is exact."""
    count = len(lists.floors)
    is_exact = key < count
    other = cluster + key - count * (not is_exact)
    return other - count * (other >= count), is_exact


def first_lists(
    index: Index, comparison: Comparison, clusters: Clusters, length: int, runner: Runner
) -> Lists:
    values, keys = index.nearest_to_each(comparison, length, runner)
    lists = Lists(values, keys, np.full(len(values), length), values[:, -1].copy())
    if clusters.method == WARD and clusters.sizes.max() > 1:
        _weigh_copies_for_ward(lists, clusters.sizes, clusters.sizes.min())
    return lists


@kernel
def _weigh_copies_for_ward(lists: Lists, copies: Floats, fewest: float) -> None:
    for row in range(len(copies)):
        lists.floors[row] *= ward_factor(copies[row], fewest)
        for at in range(lists.lengths[row]):
            other = entry_of(lists, row, lists.keys[row, at])[0]
            lists.values[row, at] *= ward_factor(copies[row], copies[other])


def refresh(lists: Lists, clusters: Clusters, table: Table, runner: Runner) -> None:
    """Fill the lists anew from a pass over all pairs of clusters."""
    live = clusters.live()
    length = min(lists.values.shape[1], len(live) - 1)
    best = Shortlists.of(np.full(len(live), np.inf), length, np.int32(len(lists.floors)), 0.0)
    for batch, slab in clusters.distances(table, runner):
        _offer_slab(best, slab, batch.start, live, lists)
    lists.values[live, :length], lists.keys[live, :length] = best.finished(ordered=False)
    lists.lengths[live], lists.floors[live] = length, best.worst


def refresh_from_first_rows(lists: Lists, clusters: Clusters, table: Table, runner: Runner) -> None:
    """Fill the lists of complete linkage with lower bounds, which any one pair of rows gives."""
    live, count = clusters.live(), len(lists.floors)
    firsts, length = table.take(live), min(lists.values.shape[1], len(live) - 1)
    index = Index(firsts, np.array([0, len(live)]))
    values, keys = index.nearest_to_each(Comparison.of(firsts), length, runner)
    others = live[(np.arange(len(live))[:, None] + keys) % len(live)]
    lists.values[live, :length] = values
    lists.keys[live, :length] = (others - live[:, None]) % count + count
    lists.lengths[live], lists.floors[live] = length, values[:, -1]


@kernel
def _offer_slab(best: Shortlists, slab: Floats, first: int, live: Ints, lists: Lists) -> None:
    for row in range(first + len(slab) - 1, first - 1, -1):
        values, worst = slab[row - first, row - first + 1 :], best.worst[row + 1 :]
        for at in range(len(values)):
            if values[at] <= max(best.worst[row], worst[at]):
                for near, far in ((row, row + 1 + at), (row + 1 + at, row)):
                    offer(best, near, values[at], key_of(lists, live[near], live[far], True))
                    trim(best, near)

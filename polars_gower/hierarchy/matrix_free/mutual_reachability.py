"""HDBSCAN's tree (Campello, Moulavi and Sander, 2013): single linkage on mutual reachability.

A row's *core distance* is the radius that holds `min_samples` rows, itself among them. Two rows
reach each other at their distance, or at the core distance of either if that is greater.

Rounding piles rows up, and each pile would be a cluster of infinite density. So no core distance is
less than a step of the most coarsely rounded column.
"""

import numpy as np

from polars_gower.hierarchy.dendrogram import Dendrogram, dendrogram_from_merges
from polars_gower.hierarchy.matrix_free import boruvka
from polars_gower.hierarchy.methods import MERGE, Linkage
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.completeness import FULL_STANDING, standings
from polars_gower.metric.distinct import GroupedTable
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.resolution import coarsest_step
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Array,
    Floats,
    Ints,
    count_from,
    owners_of,
    split_evenly,
)
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import TABLE_COPIES, SearchIndex
from polars_gower.search.kd_splits import kd_splits
from polars_gower.search.queries import Queries
from polars_gower.search.top_k import Neighbours, quickselect, shell_sort

_BYTES_PER_NEIGHBOUR = 12
_BYTES_PER_SOUGHT_NEIGHBOUR = 40  # With the room to choose it.
_SOUGHT_PER_BATCH = 1 << 23


def reachability_tree(rows: GroupedTable, linkage: Linkage, runner: Runner) -> Dendrogram:
    """*Sparse* rows, whose nulls would bridge clusters, are no row's neighbour and join last."""
    distinct, groups = rows.distinct(), rows.groups
    is_sparse = (
        standings(rows.table, groups, linkage.prefers_complete)[distinct.firsts] < FULL_STANDING
    )
    kept, sparse = np.flatnonzero(~is_sparse), np.flatnonzero(is_sparse)
    kept_groups, owners = np.searchsorted(kept, distinct.groups), owners_of(distinct.groups)

    # In the order of a k-d tree, near rows are near in memory too.
    splits = kd_splits(distinct.table.take(kept), kept_groups)
    kept, splits = kept[splits.order], splits._replace(order=np.arange(len(kept)))
    index = SearchIndex(distinct.table.take(kept), kept_groups, runner.tuning, splits)
    starts, copies = distinct.runs[:-1], np.diff(distinct.runs)
    least_core = coarsest_step(distinct.table)
    cores, tree = _cores_and_tree(index, copies[kept], linkage.min_samples, least_core, runner)

    highest = np.maximum.reduceat(cores, kept_groups[:-1])
    np.maximum.at(highest, owners[kept[tree["a"]]], tree["height"])
    reached = _reach_into(index, cores, distinct.table.take(sparse), owners[sparse], runner)
    last_heights = np.maximum(reached.distances[:, 0], highest[owners[sparse]])

    # The merges name positions in `distinct.order`.
    tree["a"], tree["b"] = starts[kept[tree["a"]]], starts[kept[tree["b"]]]
    of_copies = _joining(starts[kept], starts[kept] + 1, copies[kept] - 1, cores)
    anchors = starts[kept[reached.targets[:, 0]]]
    of_sparse = _joining(anchors, starts[sparse], copies[sparse], last_heights)
    merges = np.concatenate([of_copies, tree, of_sparse])
    merges = np.take(merges, np.lexsort([merges["height"], owners_of(groups)[merges["a"]]]))
    return dendrogram_from_merges(merges, distinct.order, groups)


def _cores_and_tree(
    index: SearchIndex, copies: Ints, min_samples: int, least_core: float, runner: Runner
) -> tuple[Floats, Array]:
    """One search gives the core distances, and most of the spanning tree's edges."""
    count, tuning = len(index.targets), runner.tuning
    others = max(1, int(np.diff(index.groups).max()) - 1)
    sought = min(max(min_samples - 1, tuning.boruvka_neighbours), others)
    listed = min(sought, tuning.list_length(count + 1, count))
    batches = split_evenly(count, max(1, _SOUGHT_PER_BATCH // sought))
    runner.require(
        (boruvka.BYTES_PER_ROW + _BYTES_PER_NEIGHBOUR * listed) * count
        + _BYTES_PER_SOUGHT_NEIGHBOUR * sought * batches[0].stop
        + TABLE_COPIES * index.targets.nbytes,
        f"HDBSCAN of {count:,} distinct rows",
        "lower min_samples, or cluster fewer rows",
    )

    comparison = Comparison.of(index.targets, index.targets, tuning)
    known = Neighbours(np.empty((count, listed)), np.empty((count, listed), np.int32))
    everyone, cores, floors = Queries.of_each_in(index.groups), np.empty(count), np.empty(count)
    for batch in runner.progress.over(batches, "neighbours"):
        found = index.nearest(comparison, everyone.take(batch), sought, runner, stage="neighbours")
        _note_cores(found, copies, batch.start, min_samples, listed, cores)
        cores[batch] = np.maximum(cores[batch], least_core)
        known.distances[batch], known.targets[batch] = (part[:, :listed] for part in found)
        floors[batch] = np.maximum(known.distances[batch].max(axis=1), cores[batch])
    _raise_to_cores(known, cores)
    return cores, boruvka.spanning_tree(index, comparison, known, floors, cores, runner)


@compiled
def _note_cores(
    found: Neighbours, copies: Ints, first: int, min_samples: int, listed: int, cores: Floats
) -> None:
    """Copies count. In a group with too few rows, the core distance reaches the farthest.

    The `listed` nearest neighbours end up first.
    """
    for query in range(len(found.targets)):
        distances, targets = found.distances[query], found.targets[query]
        count, rows = 0, copies[first + query]
        while count < len(targets) and targets[count] != NOT_FOUND:
            rows += copies[targets[count]]
            count += 1
        distances, targets = distances[:count], targets[:count]

        # The farthest neighbours go while enough rows stay, so only those need sorting. In a full
        # list the farthest is last already.
        spare = max(rows - min_samples, 0)
        if count and (spare or count < found.targets.shape[1]):
            certain = max(count - spare - 1, 0)
            quickselect(distances, targets, certain, 0.0)
            shell_sort(distances[certain:], targets[certain:], 0.0)
        while count and rows - copies[targets[count - 1]] >= min_samples:
            rows -= copies[targets[count - 1]]
            count -= 1
        cores[first + query] = distances[count - 1] if count else 0.0
        if listed < len(targets):
            quickselect(distances, targets, listed - 1, 0.0)


@compiled
def _raise_to_cores(known: Neighbours, cores: Floats) -> None:
    for row in range(len(cores)):
        distances, targets = known.distances[row], known.targets[row]
        for at in range(len(targets)):
            if targets[at] != NOT_FOUND:
                distances[at] = max(distances[at], cores[row], cores[targets[at]])


def _reach_into(
    index: SearchIndex, cores: Floats, rows: Table, groups: Ints, runner: Runner
) -> Neighbours:
    """For each of these rows, the target of its group that it reaches first."""
    if not len(rows):
        return Neighbours(np.empty((0, 1)), np.empty((0, 1), np.int32))
    comparison = Comparison.of(rows, index.targets, runner.tuning)
    queries = Queries.of(Ranges.within(index.groups, groups))
    return index.nearest(comparison, queries, 1, runner, target_floors=cores, stage="sparse rows")


def _joining(anchors: Ints, starts: Ints, counts: Ints, heights: Floats) -> Array:
    """Merges that join each run of positions to its anchor, one position at a time."""
    merges = np.zeros(counts.sum(), MERGE)
    merges["a"], merges["b"] = np.repeat(anchors, counts), count_from(starts, counts)
    merges["height"] = np.repeat(heights, counts)
    return merges

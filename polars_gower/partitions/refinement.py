"""Moving rows to the cluster whose centre is nearest: k-means, with distances for coordinates.

If distances are squared Euclidean ones, a row's distance to the centre of a cluster is its mean
distance to the cluster's rows, less half their mean distance to each other. Both means count a
row's distance to itself.
"""

import numpy as np

from polars_gower.metric.distinct import GroupedTable
from polars_gower.metric.table import Table
from polars_gower.metric.tolerance import TOLERANCE, slack
from polars_gower.partitions.partition import Partition
from polars_gower.runtime.arrays import Floats, Ints, owners_of, slices_of, split_evenly
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.tasks import Runner
from polars_gower.sums import bytes_for_products, products_of

MOST_SWEEPS = 100
_ENTRIES_PER_STEP = 1 << 22  # Of the products that are computed together.


def refined(
    grouped: GroupedTable, partition: Partition, min_size: int, runner: Runner
) -> Partition:
    """Noise stays noise, and no cluster falls below `min_size`."""
    runs, distinct = partition.runs(), grouped.distinct_in(partition.owners)
    found, copies = owners_of(distinct.groups), distinct.copies
    groups = slices_of(np.searchsorted(distinct.runs, runs.groups))
    for rows in runner.progress.over(groups, "groups"):
        first = found[rows.start]
        if found[rows.stop - 1] > first:
            group = distinct.table.take(rows)
            found[rows] = first + _swept(group, copies[rows], found[rows] - first, min_size, runner)
    return Partition(distinct.expanded(found), partition.groups)


def _swept(table: Table, copies: Floats, owners: Ints, min_size: int, runner: Runner) -> Ints:
    """All rows move at once. Only those that moved are measured again."""
    k, count = owners[-1] + 1, len(table)
    steps = split_evenly(k, max(runner.width, _ENTRIES_PER_STEP // count))
    runner.require(
        8 * count * (k + 5 * steps[0].stop) + bytes_for_products(table, runner),
        f"refining {k:,} clusters of {count:,} distinct rows",
        "ask for fewer clusters, or leave out refine=",
    )
    products, sums = products_of(table, runner), np.zeros((k, count))
    moved, before = np.arange(count), np.full(count, k)  # At first, all come from no cluster.

    runner.progress.begin("refining", MOST_SWEEPS)
    for _ in range(MOST_SWEEPS):
        for step in steps:
            clusters = np.arange(step.start, step.stop)[:, None]
            changes = np.zeros((len(clusters), count))
            arrivals, departures = owners[moved] == clusters, before[moved] == clusters
            changes[:, moved] = copies[moved] * np.subtract(arrivals, departures, dtype=np.int8)
            sums[step] += products.times(changes)

        nearest = owners.copy()
        _move_to_nearest(sums, copies, nearest, *np.zeros((2, k)))
        moved = np.flatnonzero(nearest != owners)
        if not len(moved) or np.bincount(nearest, copies, k).min() < min_size:
            break
        before, owners = owners, nearest
        runner.progress.advance(1)
    return owners


@compiled
def _move_to_nearest(
    sums: Floats, copies: Floats, owners: Ints, sizes: Floats, inner: Floats
) -> None:
    """`sums` goes from clusters to rows. In a tie a row stays, or takes the first cluster."""
    for row, owner in enumerate(owners):
        sizes[owner] += copies[row]
        inner[owner] += copies[row] * sums[owner, row]
    for cluster in range(len(sizes)):
        inner[cluster] /= 2 * sizes[cluster] ** 2

    for row, owner in enumerate(owners):
        least = sums[owner, row] / sizes[owner] - inner[owner]
        for cluster in range(len(sizes)):
            distance = sums[cluster, row] / sizes[cluster] - inner[cluster]
            if distance < least - slack(least, TOLERANCE):
                owners[row], least = cluster, distance

"""Each row's mean distance to its own cluster and to the nearest other, where clusters are small.

A mean is no less than the distance to the cluster's nearest row. So the cluster of the nearest
outside row sets a limit, and only those with a row inside that limit need measuring.
"""

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.distinct import Distinct
from polars_gower.metric.explicit_pairs import pair_distances
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Floats,
    Ints,
    Offsets,
    count_from,
    offsets_of,
    owners_of,
    split_by_cost,
)
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import SearchIndex
from polars_gower.search.queries import Queries

_PAIRS_PER_BATCH = 1 << 20


def own_sums_and_nearest_means(
    distinct: Distinct, groups: Offsets, runner: Runner
) -> tuple[Floats, Floats]:
    """The groups of `distinct` are the clusters. With no other cluster, the mean is infinite."""
    table, clusters, copies = distinct.table, distinct.groups, distinct.copies
    owners, sizes = owners_of(clusters), np.diff(distinct.runs[clusters])

    def sums_to(rows: Ints, wanted: Ints) -> Floats:
        sums, lengths = np.empty(len(rows)), clusters[wanted + 1] - clusters[wanted]
        for part in split_by_cost(lengths, _PAIRS_PER_BATCH):
            ours = np.repeat(rows[part], lengths[part])
            theirs = count_from(clusters[wanted[part]], lengths[part])
            weighted = pair_distances(table, table, ours, theirs, runner) * copies[theirs]
            sums[part] = np.add.reduceat(weighted, offsets_of(lengths[part])[:-1])
        return sums

    index = SearchIndex(table, groups, runner.tuning)
    comparison = Comparison.of(table, table, runner.tuning)
    queries = Queries.of(Ranges.within(groups))
    outside = queries._replace(tags=owners)
    found = index.tagged(owners).nearest(comparison, outside, 1, runner, stage="silhouettes")
    rows = np.flatnonzero(found.targets[:, 0] != NOT_FOUND)
    first, nearest = owners[found.targets[rows, 0]], np.full(len(table), np.inf)
    nearest[rows] = sums_to(rows, first) / sizes[first]

    # Just short of the limit, since a cluster that only ties with it changes nothing.
    limits = nearest[rows] - 2 * (inclusive(nearest[rows]) - nearest[rows])
    unsure = queries.take(rows)._replace(limits=limits).take(found.distances[rows, 0] < limits)
    for pairs in index.within(comparison, unsure, runner):
        met = np.unique(pairs.rows.astype(np.int64) * len(sizes) + owners[pairs.others])
        ours, theirs = np.divmod(met[met % len(sizes) != owners[met // len(sizes)]], len(sizes))
        np.minimum.at(nearest, ours, sums_to(ours, theirs) / sizes[theirs])
    return sums_to(queries.rows, owners), nearest

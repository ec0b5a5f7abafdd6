"""The exact mean distance between each two of some clusters."""

import numpy as np

from polars_gower.metric.coverage import distances_to_self
from polars_gower.metric.distinct import GroupedTable
from polars_gower.runtime.arrays import Floats, Ints, owners_of
from polars_gower.runtime.tasks import Runner
from polars_gower.sums import Members, reduce_cluster_pairs


def mean_distances(rows: GroupedTable, owners: Ints, runner: Runner) -> Floats:
    """On the diagonal, the mean is over the pairs of different rows."""
    distinct, sizes = rows.distinct_in(owners), np.bincount(owners)
    members = Members(owners_of(distinct.groups), distinct.copies)
    sums = np.zeros((len(sizes), len(sizes)))
    for batch, values in reduce_cluster_pairs(
        distinct.table, members, False, runner, "mean distances"
    ):
        sums[batch, batch.start :] = values
    to_self = np.bincount(owners, distances_to_self(rows.table))
    sums = np.triu(sums) + np.triu(sums, 1).T - np.diag(to_self)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    means: Floats = np.divide(sums, pairs, out=np.zeros_like(sums), where=pairs > 0)
    return means

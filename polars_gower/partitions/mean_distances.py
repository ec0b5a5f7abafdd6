"""The exact mean distance between each two of some clusters."""

import numpy as np

from polars_gower.metric.cluster_reductions import Members
from polars_gower.metric.cluster_sums import reduce_cluster_pairs
from polars_gower.metric.coverage import distances_to_self
from polars_gower.metric.distinct import distinct_rows
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats, Offsets, owners_of
from polars_gower.runtime.tasks import Runner


def mean_distances(table: Table, clusters: Offsets, runner: Runner) -> Floats:
    """On the diagonal, the mean is over the pairs of different rows."""
    distinct, sizes = distinct_rows(table, clusters), np.diff(clusters)
    members = Members(owners_of(distinct.groups), distinct.copies)
    sums = np.zeros((len(sizes), len(sizes)))
    for batch, values in reduce_cluster_pairs(
        distinct.table, members, False, runner, "mean distances"
    ):
        sums[batch, batch.start :] = values
    to_self = np.add.reduceat(distances_to_self(table), clusters[:-1])
    sums = np.triu(sums) + np.triu(sums, 1).T - np.diag(to_self)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    means: Floats = np.divide(sums, pairs, out=np.zeros_like(sums), where=pairs > 0)
    return means

"""A division of rows into clusters, wherever it came from."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.cutting import Leaves
from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.distinct import differs
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Flags,
    Floats,
    Ints,
    Offsets,
    inverse_of,
    offsets_of,
    owners_of,
)


class Runs(NamedTuple):
    """Where the rows that are in a cluster lie, when they are taken cluster by cluster."""

    clusters: Offsets
    groups: Offsets  # Of the groups that have a cluster.
    group_numbers: Ints  # Which groups those are.


class Partition(NamedTuple):
    """Rows lie group by group. Clusters are numbered from 0 without gaps, also group by group."""

    owners: Ints  # Each row's cluster, or `NOT_FOUND` for noise.
    groups: Offsets
    medoids: Ints | None = None  # The rows that define the clusters, if some do.

    @staticmethod
    def of_cut(leaves: Leaves, is_made: Flags, min_size: int = 1) -> "Partition":
        """The subtrees that these merges make. The rows of smaller ones are noise."""
        clusters, dendrogram = leaves.clusters(is_made), leaves.dendrogram
        is_kept = np.diff(clusters) >= min_size
        numbers = np.where(is_kept, np.cumsum(is_kept) - 1, NOT_FOUND)
        in_leaf_order = np.repeat(numbers, np.diff(clusters))
        return Partition(in_leaf_order[leaves.starts[: dendrogram.row_count]], dendrogram.groups)

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.owners[self.owners != NOT_FOUND])

    def labels(self) -> Ints:
        """Each row's label: 0 for the largest cluster, and equal sizes in their own order."""
        ranks = inverse_of(np.argsort(-self.sizes, stable=True))
        return np.append(ranks, NOT_FOUND)[self.owners]

    def runs(self) -> Runs:
        group_sizes = np.bincount(owners_of(self.groups)[self.owners != NOT_FOUND])
        numbers = np.flatnonzero(group_sizes)
        return Runs(offsets_of(self.sizes), offsets_of(group_sizes[numbers]), numbers)

    def cluster_counts(self) -> Ints:
        """For each group."""
        ends = np.maximum.accumulate(np.maximum.reduceat(self.owners, self.groups[:-1]) + 1)
        return np.diff(ends, prepend=0)


def parts_equal_rows(partition: Partition, leaves: Leaves, table: Table | None) -> bool:
    """Whether copies, which lie side by side in the tree, are in different clusters.

    Without the table, they are known by merging at height 0.
    """
    before, after = leaves.order[leaves.split_points - 1], leaves.order[leaves.split_points]
    ours, theirs = partition.owners[before], partition.owners[after]
    parted = np.flatnonzero((ours != theirs) & (ours != NOT_FOUND) & (theirs != NOT_FOUND))
    if table is None or not len(parted):
        return bool((leaves.dendrogram.heights[parted] == 0).any())
    pairs = table.take(np.column_stack([before[parted], after[parted]]).ravel())
    return not (differs(pairs.columns()) | lacks_coverage(pairs)[1:])[::2].all()


def top_heights(labels: Ints, leaves: Leaves) -> Floats:
    """For clusters that are subtrees, the height of the last merge in each."""
    before, after = (labels[leaves.order[leaves.split_points - step]] for step in (1, 0))
    within = np.flatnonzero((before == after) & (before != NOT_FOUND))
    heights = np.zeros(labels.max() + 1)
    np.maximum.at(heights, before[within], leaves.dendrogram.heights[within])
    return heights

"""What describes partitions: scores for each, and details for each row."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.centrality import Rule
from polars_gower.hierarchy.cutting import Leaves, merges_for_count, merges_for_large_clusters
from polars_gower.hierarchy.dendrogram import Dendrogram, merge_offsets
from polars_gower.metric.completeness import standings
from polars_gower.metric.distinct import GroupedTable
from polars_gower.partitions.medoids import medoids_of
from polars_gower.partitions.partition import Partition
from polars_gower.partitions.silhouettes import mean_silhouettes, silhouettes
from polars_gower.runtime.arrays import NOT_FOUND, Flags, Floats, Ints, Offsets, owners_of
from polars_gower.runtime.tasks import Runner

_BYTES_PER_CLUSTER = 48


class Scores(NamedTuple):
    """For each group and partition."""

    counts: Ints  # Of the clusters.
    silhouettes: Floats
    smallest: Ints
    largest: Ints

    @staticmethod
    def blank(groups: Offsets, partitions: int) -> "Scores":
        counts, smallest, largest = np.zeros((3, len(groups) - 1, partitions), np.int64)
        return Scores(counts, np.full(counts.shape, np.nan), smallest, largest)

    def note_sizes(self, at: int, which: Ints | slice, groups: Offsets, clusters: Offsets) -> None:
        firsts, sizes = np.searchsorted(clusters, groups), np.diff(clusters)
        self.counts[which, at] = np.diff(firsts)
        self.smallest[which, at] = np.minimum.reduceat(sizes, firsts[:-1])
        self.largest[which, at] = np.maximum.reduceat(sizes, firsts[:-1])


def cut_scores(rows: GroupedTable, leaves: Leaves, ks: list[int], runner: Runner) -> Scores:
    """For rising numbers of clusters. The cuts are nested, so one pass serves them all."""
    groups = leaves.dendrogram.groups
    needed = _BYTES_PER_CLUSTER * sum(min(k * (len(groups) - 1), len(rows.table)) for k in ks)
    runner.require(needed, f"scoring {len(ks):,} cuts", "pass fewer values of k")
    cuts = [leaves.clusters(merges_for_count(leaves.dendrogram, k)) for k in ks]
    scores = Scores.blank(groups, len(ks))
    cells = rows.distinct_in(owners_of(cuts[-1])[leaves.starts[: groups[-1]]])
    scores.silhouettes[:] = mean_silhouettes(cells, groups, cuts, runner)
    for at, clusters in enumerate(cuts):
        scores.note_sizes(at, slice(None), groups, clusters)
    return scores


def heights_of_cuts(dendrogram: Dendrogram, ks: list[int], min_size: int) -> Floats:
    """For each group and k, the height of the last merge made; NaN if there is none."""
    offsets, owners = merge_offsets(dendrogram.groups), dendrogram.merge_groups()
    group_count = len(offsets) - 1
    made = np.diff(dendrogram.groups)[:, None] - np.array(ks)
    for at, k in enumerate(ks if min_size > 1 else ()):
        is_made = merges_for_large_clusters(dendrogram, k, min_size)
        made[:, at] = np.bincount(owners[is_made], minlength=group_count)
    last = np.where(made > 0, offsets[:-1, None] + made - 1, NOT_FOUND)
    return np.append(dendrogram.heights, np.nan)[last]


def partition_scores(rows: GroupedTable, partitions: list[Partition], runner: Runner) -> Scores:
    """Noise is left out."""
    scores = Scores.blank(partitions[0].groups, len(partitions))
    for at, partition in enumerate(runner.progress.over(partitions, "silhouettes")):
        clusters, groups, which = partition.runs()
        if len(which):
            means = mean_silhouettes(rows.distinct_in(partition.owners), groups, [clusters], runner)
            scores.silhouettes[which, at] = means[:, 0]
            scores.note_sizes(at, which, groups, clusters)
    return scores


def row_details(
    rows: GroupedTable, partition: Partition, rule: Rule, prefer_complete: bool, runner: Runner
) -> tuple[Flags, Floats]:
    """Whether each row is its cluster's medoid, and its silhouette, which is NaN for noise."""
    is_medoid = np.zeros(len(rows.table), np.bool_)
    runs, medoids = partition.runs(), partition.medoids
    if not len(runs.group_numbers):
        return is_medoid, np.full(len(rows.table), np.nan)
    if medoids is None:
        standing = standings(rows.table, rows.groups, prefer_complete)
        medoids = medoids_of(rows, partition.owners, rule, standing, runner).rows
    is_medoid[medoids] = True
    distinct = rows.distinct_in(partition.owners)
    return is_medoid, silhouettes(distinct, runs.groups, runs.clusters, runner)

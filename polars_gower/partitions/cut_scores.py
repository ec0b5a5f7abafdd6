"""What describes the cuts of a dendrogram: scores for each cut, and details for each row."""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.centrality import Rule
from polars_gower.hierarchy.cutting import Leaves, merges_for_count
from polars_gower.hierarchy.dendrogram import merge_offsets
from polars_gower.metric.table import Table
from polars_gower.partitions.medoids import medoids_of
from polars_gower.partitions.silhouettes import mean_silhouettes, silhouettes
from polars_gower.runtime.arrays import Flags, Floats, Ints, Offsets, inverse_of, owners_of
from polars_gower.runtime.tasks import Runner

_BYTES_PER_CLUSTER = 48


class CutScores(NamedTuple):
    """An entry for each group and each k that is below its number of rows."""

    groups: Ints
    k: Ints
    silhouettes: Floats
    heights: Floats  # Of the last merge made.
    smallest: Ints
    largest: Ints


def cut_scores(table: Table, leaves: Leaves, ks: Ints, runner: Runner) -> CutScores:
    """`ks` rises, and each is below the size of some group."""
    dendrogram, groups = leaves.dendrogram, leaves.dendrogram.groups
    needed = _BYTES_PER_CLUSTER * int(np.minimum(ks * (len(groups) - 1), len(table)).sum())
    runner.require(needed, f"scoring {len(ks):,} cuts", "pass fewer values of k")
    cuts = [leaves.clusters(merges_for_count(dendrogram, k)) for k in ks]
    means = mean_silhouettes(table.take(leaves.order), groups, cuts, runner)

    sizes = np.diff(groups)
    smallest, largest = np.empty((2, len(sizes), len(ks)), np.int64)
    for at, clusters in enumerate(cuts):
        first_clusters = np.searchsorted(clusters, groups[:-1])
        smallest[:, at] = np.minimum.reduceat(np.diff(clusters), first_clusters)
        largest[:, at] = np.maximum.reduceat(np.diff(clusters), first_clusters)

    scored = group, cut = np.nonzero(ks < sizes[:, None])
    heights = dendrogram.heights[merge_offsets(groups)[group + 1] - ks[cut]]
    return CutScores(group, ks[cut], means[scored], heights, smallest[scored], largest[scored])


def row_details(
    table: Table,
    leaves: Leaves,
    clusters: Offsets,
    rule: Rule,
    prefer_complete: bool,
    tie_order: Ints | None,
    runner: Runner,
) -> tuple[Flags, Floats]:
    """Whether each row is its cluster's medoid, and its silhouette. Copies tie in `tie_order`."""
    precedence = leaves.order if tie_order is None else inverse_of(tie_order)[leaves.order]
    ties = np.lexsort([precedence, owners_of(clusters)])
    in_leaf_order = table.take(leaves.order)
    is_medoid = np.zeros(len(table), np.bool_)
    is_medoid[medoids_of(in_leaf_order, clusters, rule, prefer_complete, ties, runner).rows] = True
    widths = silhouettes(in_leaf_order, leaves.dendrogram.groups, clusters, runner)
    places = leaves.starts[: len(table)]
    return is_medoid[places], widths[places]

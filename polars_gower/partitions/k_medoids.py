"""k-medoids (Kaufman and Rousseeuw): clusters around k rows, the medoids, in each group.

Identical rows are collapsed. The search starts from the medoids of another partition.
"""

import numpy as np

from polars_gower.hierarchy.centrality import Rule
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.completeness import FULL_STANDING, standings
from polars_gower.metric.distinct import GroupedTable
from polars_gower.partitions.medoid_search import MedoidSearch, distances_held
from polars_gower.partitions.medoids import medoids_of
from polars_gower.partitions.partition import Partition
from polars_gower.runtime.arrays import Ints, offsets_of, owners_of, slices_of
from polars_gower.runtime.tasks import Runner

_BYTES_PER_ROW = 400


def k_medoids(
    grouped: GroupedTable, start: Partition, prefer_complete: bool, runner: Runner
) -> Partition:
    """Each group gets as many clusters as it has in `start`."""
    distinct, ks = grouped.distinct(), start.cluster_counts()
    sizes = np.diff(distinct.groups)
    # Where each distinct row has a cluster to itself, the total distance is 0 already.
    is_settled = sizes <= ks
    held = distances_held(sizes, ks, runner.tuning)[~is_settled].max(initial=0)
    runner.require(
        8 * int(held) + _BYTES_PER_ROW * len(distinct.table),
        f"k-medoids of {sizes.max():,} distinct rows in {ks.max():,} clusters",
        "ask for fewer clusters, or cluster fewer rows",
    )

    standing = standings(grouped.table, start.groups, prefer_complete)
    medoids = medoids_of(grouped, start.owners, Rule.SUM, standing, runner).rows
    comparison = Comparison.of(distinct.table, distinct.table, runner.tuning)
    copies, firsts, distinct_row_of = distinct.copies, distinct.firsts, distinct.owners
    spans, clusters = slices_of(distinct.groups), slices_of(offsets_of(ks))
    owners = np.zeros(len(distinct.table), np.int64)
    for group in runner.progress.over(np.flatnonzero(~is_settled).tolist(), "groups"):
        rows, own = spans[group], medoids[clusters[group]]
        own_standing = standing[firsts[rows]]
        candidates = _candidates(own_standing, len(own))
        search = MedoidSearch(comparison, rows, copies[rows], candidates, runner)
        begun = _among(candidates, distinct_row_of[own] - rows.start)
        best, nearest = _agreeing_with_clustroids(search, search.best_from(begun), own_standing)
        own[:], owners[rows] = firsts[rows][best], clusters[group].start + nearest
    keeps_start = is_settled[owners_of(start.groups)]
    return Partition(
        np.where(keeps_start, start.owners, distinct.expanded(owners)), start.groups, medoids
    )


def _candidates(standing: Ints, k: int) -> Ints:
    """If fewer than k distinct rows have full standing, the k that stand highest."""
    count = max(k, int(np.count_nonzero(standing == FULL_STANDING)))
    return np.sort(np.argsort(-standing, stable=True)[:count])


def _among(candidates: Ints, medoids: Ints) -> Ints:
    """Any candidate takes the place of a medoid that is none."""
    kept = medoids[np.isin(medoids, candidates)]
    if len(kept) == len(medoids):
        return medoids
    return np.append(kept, np.setdiff1d(candidates, kept))[: len(medoids)]


def _agreeing_with_clustroids(
    search: MedoidSearch, medoids: Ints, standing: Ints
) -> tuple[Ints, Ints]:
    """The medoids in order, and each row's.

    Another row may be just as central as a medoid, and win the tie for its cluster's clustroid. It
    then takes over, which can move rows and open up swaps. Each turn lowers the total or the
    medoids' values, so this ends.
    """
    seen = set()
    while True:
        medoids = np.sort(medoids)
        owners = search.owners_for(medoids)
        clustroids = search.clustroids_of(owners, standing)
        if np.array_equal(clustroids, medoids) or tuple(medoids) in seen:  # Rounding could loop.
            return medoids, owners
        seen.add(tuple(medoids))
        has_spare_candidates = len(search.candidates) > len(medoids)
        medoids = search.stable_from(clustroids) if has_spare_candidates else clustroids

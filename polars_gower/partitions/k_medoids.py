"""k-medoids (Kaufman and Rousseeuw): clusters around k rows, the medoids, in each group.

Identical rows are collapsed. The search starts from the medoids of another partition.
"""

import numpy as np

from polars_gower.hierarchy.centrality import Rule
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.completeness import completeness, reaches_median_completeness
from polars_gower.metric.distinct import distinct_rows
from polars_gower.metric.table import Table
from polars_gower.partitions.medoid_search import MedoidSearch, distances_held
from polars_gower.partitions.medoids import medoid_rows
from polars_gower.partitions.partition import Partition
from polars_gower.runtime.arrays import NOT_FOUND, Flags, Ints, offsets_of, owners_of, slices_of
from polars_gower.runtime.tasks import Runner

_BYTES_PER_ROW = 400


def k_medoids(
    table: Table, start: Partition, prefer_complete: bool, tie_order: Ints | None, runner: Runner
) -> Partition:
    """Each group gets as many clusters as it has in `start`. Copies tie in `tie_order`."""
    distinct, ks = distinct_rows(table, start.groups, tie_order), start.cluster_counts()
    sizes = np.diff(distinct.groups)
    # Where each distinct row has a cluster to itself, the total distance is 0 already.
    is_settled = sizes <= ks
    held = distances_held(sizes, ks, runner.tuning)[~is_settled].max(initial=0)
    runner.require(
        8 * int(held) + _BYTES_PER_ROW * len(distinct.table),
        f"k-medoids of {sizes.max():,} distinct rows in {ks.max():,} clusters",
        "ask for fewer clusters, or cluster fewer rows",
    )

    keeps_start, is_eligible = is_settled[owners_of(start.groups)], np.ones(len(table), np.bool_)
    if prefer_complete:
        is_eligible = keeps_start | reaches_median_completeness(table, start.groups)
    eligible_only = start._replace(owners=np.where(is_eligible, start.owners, NOT_FOUND))
    found = medoid_rows(table, eligible_only, Rule.SUM, False, tie_order, runner)
    medoids = np.full(ks.sum(), NOT_FOUND)
    medoids[start.owners[found]] = found

    comparison = Comparison.of(distinct.table, distinct.table, runner.tuning)
    copies, firsts = distinct.copies, distinct.firsts
    distinct_row_of = distinct.owners
    spans, clusters = slices_of(distinct.groups), slices_of(offsets_of(ks))
    owners = np.zeros(len(distinct.table), np.int64)
    for group in runner.progress.over(np.flatnonzero(~is_settled).tolist(), "groups"):
        rows, own = spans[group], medoids[clusters[group]]
        candidates = _candidates(distinct.table, rows, is_eligible[firsts[rows]], len(own))
        begun = _filled_up(
            distinct_row_of[own[own != NOT_FOUND]] - rows.start, candidates, len(own)
        )
        search = MedoidSearch(comparison, rows, copies[rows], candidates, runner)
        best, nearest = search.best_from(begun)
        own[:], owners[rows] = firsts[rows][best], clusters[group].start + nearest
    return Partition(
        np.where(keeps_start, start.owners, distinct.expanded(owners)), start.groups, medoids
    )


def _candidates(table: Table, rows: slice, is_eligible: Flags, k: int) -> Ints:
    """If fewer than k distinct rows are eligible, the k that are most complete."""
    if np.count_nonzero(is_eligible) >= k:
        return np.flatnonzero(is_eligible)
    return np.sort(np.lexsort([-completeness(table.take(rows)), ~is_eligible])[:k])


def _filled_up(medoids: Ints, candidates: Ints, k: int) -> Ints:
    """A cluster without an eligible row has no medoid, and any candidate takes its place."""
    if len(medoids) == k:
        return medoids
    return np.append(medoids, np.setdiff1d(candidates, medoids))[:k]

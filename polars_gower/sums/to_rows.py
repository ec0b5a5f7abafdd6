"""Each row's sums of distances to the clusters of its group, by the cheapest of the three ways."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.coverage import distances_to_self
from polars_gower.metric.distinct import Distinct
from polars_gower.runtime.arrays import Floats, Offsets, owners_of, slices_of, split_evenly
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tasks import Runner
from polars_gower.sums.between_clusters import Sums, prepare_sums, sums_between, swept_share
from polars_gower.sums.pair_by_pair import Members
from polars_gower.sums.products import bytes_for_products, cost_of_products, products_of

_MOST_CLUSTERS_BY_COLUMN = 256
_ROWS_PER_TASK = 8 * LANES
_MOST_SUMS_PER_TASK = 1 << 23
_TABLE_COPIES = 16  # What sorting the columns for a sweep takes, measured on narrow tables.
_SUMS_PER_STEP = 1 << 22
_COST_OF_A_GROUP = 1e7  # Setting up its products, in the columns of a pair: a millisecond or two.


class SumsToRows(NamedTuple):
    """They are either ready, or else prepared to be added up task by task."""

    tasks: list[slice]  # Of the rows.
    prepared: Sums | None
    ready: Floats  # cluster within its group, row
    first_clusters: Offsets  # Of each row's group.

    @staticmethod
    def of(distinct: Distinct, groups: Offsets, kept_per_row: int, runner: Runner) -> "SumsToRows":
        """The groups of `distinct` are the clusters. A task's user keeps so many more numbers."""
        table, count, clusters = distinct.table, len(distinct.table), len(distinct.groups) - 1
        cluster_offsets = np.searchsorted(distinct.groups, groups)
        firsts, width = cluster_offsets[owners_of(groups)], clusters + kept_per_row
        # Each task of a sweep sorts the whole table, so there are few unless their sums grow large.
        may_sweep = clusters <= _MOST_CLUSTERS_BY_COLUMN
        chunk = max(1024, min(-(-count // 4), _MOST_SUMS_PER_TASK // width))
        needed = 32 * width * min(count, chunk if may_sweep else _ROWS_PER_TASK) * runner.width
        work = f"summing the distances of {count:,} distinct rows to {clusters:,} clusters"
        advice = "ask for fewer clusters, or score fewer rows"

        most = int(np.diff(cluster_offsets).max())
        if _are_products_cheaper(distinct, groups, most, may_sweep, runner):
            needed += 8 * most * count + bytes_for_products(table, runner)
            runner.require(needed, work, advice)
            ready = _by_products(distinct, groups, most, runner)
            return SumsToRows(split_evenly(count, chunk), None, ready, firsts)

        runner.require(needed + _TABLE_COPIES * table.nbytes, work, advice)
        sources = Members(owners_of(distinct.groups), distinct.copies)
        targets = Members(np.arange(count), np.ones(count))
        prepared = prepare_sums(table, sources, targets, runner, may_sweep=may_sweep, chunk=chunk)
        tasks = split_evenly(count, _ROWS_PER_TASK if prepared.sweeps is None else chunk)
        return SumsToRows(tasks, prepared, np.empty((0, 0)), firsts)

    def between(self, clusters: slice, task: slice) -> Floats:
        """From the clusters of the task's groups to its rows. Only sums within a group count."""
        if self.prepared is not None:
            return sums_between(self.prepared, (clusters, task))
        places = np.r_[clusters][:, None] - self.first_clusters[task]
        return np.take_along_axis(self.ready[:, task], places.clip(0, len(self.ready) - 1), axis=0)


def _are_products_cheaper(
    distinct: Distinct, groups: Offsets, clusters: int, may_sweep: bool, runner: Runner
) -> bool:
    table, sizes = distinct.table, np.diff(groups).astype(np.float64)
    paired_share = 1 - swept_share(table) if may_sweep else 1
    cost = paired_share * np.square(sizes).sum() * table.metric.cost
    spare = runner.tuning.most_cost_of_products * cost - _COST_OF_A_GROUP * len(sizes)
    if not (clusters <= _MOST_CLUSTERS_BY_COLUMN and paired_share > 0 and spare > 0):
        return False
    spans = slices_of(groups)
    return bool(sum(cost_of_products(table.take(rows), clusters, runner) for rows in spans) < spare)


def _by_products(distinct: Distinct, groups: Offsets, most: int, runner: Runner) -> Floats:
    owners, copies = owners_of(distinct.groups), distinct.copies
    sums = np.zeros((most, len(owners)))
    for rows in runner.progress.over(slices_of(groups), "groups"):
        table, own = distinct.table.take(rows), owners[rows] - owners[rows.start]
        products = products_of(table, runner, vectors=own[-1] + 1)
        to_self = distances_to_self(table)
        steps = split_evenly(own[-1] + 1, max(runner.width, _SUMS_PER_STEP // len(table)))
        for step in runner.progress.over(steps, "sums"):
            weights = copies[rows] * (own == np.r_[step][:, None])
            sums[step, rows] = products.times(weights) + weights * to_self
    return sums

"""The mean term of one column over the pairs of rows that it counts for."""

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.distinct import GroupedTable
from polars_gower.metric.pairwise import distances_of
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.metric.terms import ABSENT, MISSING, Mismatch, WeightedTerm
from polars_gower.runtime.arrays import Floats, Ints, Offsets, count_from, owners_of
from polars_gower.runtime.tasks import Runner
from polars_gower.sums.between_clusters import reduce_cluster_pairs, swept_share
from polars_gower.sums.pair_by_pair import Members
from polars_gower.sums.products import products_of
from polars_gower.sums.running_sums import splits_by_column

_FEW_VALUES = 256  # Up to here, a group's distinct values are compared pair by pair.
_MANY_VALUES = 4096  # From here, gaps with a cap or on a circle get running sums.
_PIECES = 32  # More are cut into so many clusters, which is one sweep's worth.


def mean_terms(table: Table, groups: Offsets, runner: Runner) -> Floats:
    """For each group of a one-column table. NaN where the column counts for no pair."""
    codes, owners, count = table.rows.codes[:, 0], owners_of(groups), len(groups) - 1
    present = np.flatnonzero(codes != MISSING)
    pairs = _ordered_pairs(owners[present], count)
    if table.metric.formula.skips_absences:
        pairs -= _ordered_pairs(owners[codes == ABSENT], count)
        table = table.measured_by(terms=(WeightedTerm(Mismatch()),))

    distinct = GroupedTable(table.take(present), np.searchsorted(present, groups)).distinct()
    table, offsets, copies = distinct.table, distinct.groups, distinct.copies
    totals, sizes = np.zeros(count), np.diff(offsets)
    for group in np.flatnonzero(sizes > _FEW_VALUES):
        span = slice(offsets[group], offsets[group + 1])
        values = table.take(span)
        if len(values) > _MANY_VALUES and splits_by_column(values) and not swept_share(values):
            sums = products_of(values, runner).times(copies[None, span])
            totals[group] = (sums * copies[span]).sum()
            continue
        pieces = np.arange(sizes[group]) // max(_FEW_VALUES, -(-sizes[group] // _PIECES))
        members = Members(pieces, copies[span])
        for _, sums in reduce_cluster_pairs(values, members, False, runner, "mean terms"):
            totals[group] += 2 * sums.sum() - sums[:, : len(sums)].sum()

    owners = owners_of(offsets)
    few = np.flatnonzero(sizes[owners] <= _FEW_VALUES)
    if len(few):
        comparison = Comparison.of(table, table, runner.tuning)
        ranges = Ranges.within(offsets, owners[few])
        for task in comparison.tasks(ranges.sizes):
            part = ranges.take(task)
            terms = distances_of(comparison, (few[task], part))
            rows, others = np.repeat(few[task], part.sizes), count_from(part.start, part.sizes)
            totals += np.bincount(owners[rows], terms * copies[rows] * copies[others], count)
    return totals / np.where(pairs > 0, pairs, np.nan)


def _ordered_pairs(owners: Ints, groups: int) -> Ints:
    counts = np.bincount(owners, minlength=groups)
    return counts * (counts - 1)

"""Silhouettes (Rousseeuw, 1987) of one cut, or of several cuts of one history from one pass.

Each row's sums to the finest clusters, the cells, serve all the cuts. Rows come collapsed,
and grouped by cell.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.coverage import distances_to_self
from polars_gower.metric.distinct import Distinct
from polars_gower.partitions.nearest_clusters import own_sums_and_nearest_means
from polars_gower.partitions.nested_cuts import NestedCuts
from polars_gower.runtime.arrays import NOT_FOUND, Floats, Ints, Offsets, owners_of
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.tasks import Runner
from polars_gower.sums import SumsToRows


class _Rows(NamedTuple):
    """Of the distinct rows."""

    groups: Offsets
    group_cells: Offsets
    cells: Ints
    to_self: Floats  # Not 0 for a row of nulls that has a filled distance.


class _Means(NamedTuple):
    """For each cut and row."""

    inside: Floats  # To the rest of its cluster; NaN if it is alone.
    outside: Floats  # To the nearest other cluster; infinite if its group has none.

    def silhouettes(self) -> Floats:
        larger = np.maximum(self.inside, self.outside)
        with np.errstate(invalid="ignore"):
            widths = np.where(larger > 0, (self.outside - self.inside) / larger, 0.0)
        widths[self.outside == np.inf] = np.nan
        return widths


def silhouettes(distinct: Distinct, groups: Offsets, clusters: Offsets, runner: Runner) -> Floats:
    """For each input row; NaN for noise, and where a group is one cluster."""
    found = [widths[0] for _, widths in _in_batches(distinct, groups, [clusters], runner)]
    return distinct.expanded(np.concatenate(found), np.nan)


def mean_silhouettes(
    distinct: Distinct, groups: Offsets, cuts: list[Offsets], runner: Runner
) -> Floats:
    """For each group and cut. The cuts go from coarse to fine."""
    sums = np.zeros((len(groups) - 1, len(cuts)))
    copies, owners = distinct.copies, owners_of(np.searchsorted(distinct.runs, groups))
    for rows, widths in _in_batches(distinct, groups, cuts, runner):
        met, starts = np.unique(owners[rows], return_index=True)
        sums[met] += np.add.reduceat(widths * copies[rows], starts, axis=1).T
    return sums / np.diff(groups)[:, None]


def _in_batches(
    distinct: Distinct, groups: Offsets, cuts: list[Offsets], runner: Runner
) -> Iterator[tuple[slice, Floats]]:
    """Some distinct rows at a time, with their silhouettes for each cut."""
    table, count = distinct.table, len(distinct.table)
    rows = _Rows(
        groups=np.searchsorted(distinct.runs, groups),
        group_cells=np.searchsorted(cuts[-1], groups),
        cells=owners_of(distinct.groups),
        to_self=distances_to_self(table),
    )
    pairs_in_cells, pairs = (
        np.square(np.diff(runs)).sum() for runs in (distinct.groups, rows.groups)
    )
    if len(cuts) == 1 and pairs_in_cells <= runner.tuning.most_share_in_searched_clusters * pairs:
        own, outside = own_sums_and_nearest_means(distinct, rows.groups, runner)
        others = np.diff(cuts[0])[rows.cells] - 1
        inside = (own - rows.to_self) / np.where(others, others, np.nan)
        yield slice(0, count), _Means(inside[None], outside[None]).silhouettes()
        return

    sums = SumsToRows.of(distinct, rows.groups, len(cuts), runner)
    shared, is_local = (sums, NestedCuts.of(groups, cuts), rows), sums.prepared is None
    found = runner.map(_from_sums, shared, sums.tasks, stage="silhouettes", local=is_local)
    yield from zip(sums.tasks, found, strict=True)


def _from_sums(to_rows: SumsToRows, cuts: NestedCuts, rows: _Rows, task: slice) -> Floats:
    first, last = (np.searchsorted(rows.groups, [task.start, task.stop - 1], "right") - 1).tolist()
    cells = slice(rows.group_cells[first], rows.group_cells[last + 1])
    first_node, stop_node = cuts.new_in_cut[[first * cuts.cut_count, (last + 1) * cuts.cut_count]]
    sums = to_rows.between(cells, task)
    if cuts.cut_count > 1:  # Or else the nodes are the cells.
        to_cells, sums = sums, np.zeros((stop_node - first_node, task.stop - task.start))
        sums[cuts.of_cells[cells] - first_node] = to_cells
    means = _Means(*np.empty((2, cuts.cut_count, task.stop - task.start)))
    _walk_cuts(sums, int(first_node), (task.start, task.stop), (first, last + 1), cuts, rows, means)
    return means.silhouettes()


@compiled
def _walk_cuts(
    sums: Floats,
    first_node: int,
    task: tuple[int, int],
    groups: tuple[int, int],
    cuts: NestedCuts,
    rows: _Rows,
    out: _Means,
) -> None:
    """`sums` goes from nodes to the task's rows, and is filled in for the cells.

    When a cluster splits, one part is at least as near as the whole was. So a row's nearest
    cluster in one cut is the nearer of that in the last cut and of the clusters that are new.
    """
    for node in range(len(sums) - 1, -1, -1):
        if cuts.parents[first_node + node] != NOT_FOUND:
            whole, part = sums[cuts.parents[first_node + node] - first_node], sums[node]
            for row in range(len(whole)):
                whole[row] += part[row]

    for group in range(groups[0], groups[1]):
        start, stop = max(rows.groups[group], task[0]), min(rows.groups[group + 1], task[1])
        cells, to_self = rows.cells[start:stop], rows.to_self[start:stop]
        span = slice(start - task[0], stop - task[0])
        for cut in range(cuts.cut_count):
            inside, outside = out.inside[cut][span], out.outside[cut][span]
            for row in range(len(cells)):
                inside[row] = out.inside[cut - 1, span.start + row] if cut else np.nan
                outside[row] = out.outside[cut - 1, span.start + row] if cut else np.inf
            at = group * cuts.cut_count + cut
            for node in range(cuts.new_in_cut[at], cuts.new_in_cut[at + 1]):
                size, to_node = cuts.sizes[node], sums[node - first_node][span]
                first_cell, stop_cell = cuts.first_cells[node], cuts.stop_cells[node]
                others = size - 1 if size > 1 else np.nan
                for row in range(len(cells)):
                    if first_cell <= cells[row] < stop_cell:
                        inside[row] = (to_node[row] - to_self[row]) / others
                    else:
                        outside[row] = min(outside[row], to_node[row] / size)

"""Silhouettes (Rousseeuw, 1987) for several cuts of one history, from one pass.

The cuts are nested, so each row's sums to the finest clusters, the cells, serve them all.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.cluster_reductions import Members
from polars_gower.metric.cluster_sums import Sums, prepare_sums, sums_between
from polars_gower.metric.coverage import distances_to_self
from polars_gower.metric.distinct import distinct_rows
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import (
    Flags,
    Floats,
    Ints,
    Offsets,
    owners_of,
    split_evenly,
)
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.simd import LANES
from polars_gower.runtime.tasks import Runner

_MOST_CELLS_TO_SWEEP = 256
_ROWS_PER_TASK = 8 * LANES
_MOST_SUMS_PER_TASK = 1 << 24
_TABLE_COPIES = 16  # What sorting the columns for a sweep takes, measured on narrow tables.


class _Cells(NamedTuple):
    of_rows: Ints
    sizes: Floats
    first: Ints  # For each cell, the cells of its group.
    stop: Ints
    ends: Flags  # cut, cell: whether a cluster ends with the cell
    to_self: Floats  # For each row; not 0 for a row of nulls that has a filled distance.


def silhouettes(table: Table, groups: Offsets, cuts: list[Ints], runner: Runner) -> Floats:
    """For each row and cut; NaN where a group is one cluster. Rows are in leaf order."""
    offsets = max(cuts, key=len)
    distinct = distinct_rows(table, offsets)
    table, count, cell_groups = (
        distinct.table,
        len(distinct.table),
        np.searchsorted(offsets, groups),
    )
    owners = owners_of(cell_groups)
    cells = _Cells(
        of_rows=owners_of(distinct.groups),
        sizes=np.diff(offsets).astype(np.float64),
        first=cell_groups[owners],
        stop=cell_groups[owners + 1],
        ends=np.array([np.isin(offsets[1:], cut) for cut in cuts]),
        to_self=distances_to_self(table),
    )
    sources = Members(cells.of_rows, distinct.copies)
    rows = Members(np.arange(count), np.ones(count))
    # Each task of a sweep sorts the whole table, so there are few unless their sums grow large.
    sweep = len(cells.sizes) <= _MOST_CELLS_TO_SWEEP
    chunk = max(1024, min(-(-count // 4), _MOST_SUMS_PER_TASK // len(cells.sizes)))
    sums_per_task = len(cells.sizes) * min(count, chunk if sweep else _ROWS_PER_TASK)
    runner.require(
        16 * sums_per_task * runner.width
        + 24 * len(cuts) * offsets[-1]
        + _TABLE_COPIES * table.nbytes,
        f"the silhouettes of {offsets[-1]:,} rows in {len(cells.sizes):,} clusters",
        "ask for fewer clusters, or cost fewer rows",
    )
    prepared = prepare_sums(table, sources, rows, runner, may_sweep=sweep, chunk=chunk)
    tasks = split_evenly(count, _ROWS_PER_TASK if prepared.sweeps is None else chunk)
    found = runner.map(_silhouettes, (prepared, cells), tasks, stage="silhouettes")
    return distinct.expanded(np.concatenate(list(found)))


def _silhouettes(prepared: Sums, cells: _Cells, rows: slice) -> Floats:
    first, stop = cells.first[cells.of_rows[rows.start]], cells.stop[cells.of_rows[rows.stop - 1]]
    to_cells = sums_between(prepared, (slice(first, stop), rows)).T.copy()
    out = np.empty((len(to_cells), len(cells.ends)))
    _from_sums(to_cells, rows.start, first, cells, out)
    return out


@compiled
def _from_sums(
    to_cells: Floats, first_row: int, first_cell: int, cells: _Cells, out: Floats
) -> None:
    """For each cut, walk a row's cells and close a cluster wherever one ends."""
    for at in range(len(out)):
        own = cells.of_rows[first_row + at]
        for cut in range(len(cells.ends)):
            inside, outside, total, size, is_own, is_alone = 0.0, np.inf, 0.0, 0.0, False, False
            for cell in range(cells.first[own], cells.stop[own]):
                total, size = total + to_cells[at, cell - first_cell], size + cells.sizes[cell]
                is_own |= cell == own
                if cells.ends[cut, cell]:
                    if is_own:
                        inside = (total - cells.to_self[first_row + at]) / (size - 1)
                        is_alone = size == 1
                    else:
                        outside = min(outside, total / size)
                    total, size, is_own = 0.0, 0.0, False
            if outside == np.inf:
                out[at, cut] = np.nan
            elif is_alone or max(inside, outside) <= 0:
                out[at, cut] = 0.0
            else:
                out[at, cut] = (outside - inside) / max(inside, outside)

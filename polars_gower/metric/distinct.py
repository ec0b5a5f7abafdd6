"""Sorting rows by value and collapsing identical ones, so that row order stops mattering."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import (
    NOT_FOUND,
    Array,
    Flags,
    Floats,
    Ints,
    Offsets,
    owners_of,
    run_offsets,
    sorted_runs,
)

_FIRST_KEYS = 3  # These few columns often settle the order, and then the rest need no sorting.


class Distinct(NamedTuple):
    order: Ints  # All rows, by group and then by value.
    runs: Offsets  # The offsets of identical rows in that order.
    groups: Offsets  # The offsets of the groups among the distinct rows.
    table: Table  # One row a run.
    row_count: int  # Of the input, of which `order` may leave some out.

    @property
    def copies(self) -> Floats:
        """What each distinct row weighs. Every sum over rows takes its weights from here."""
        return np.diff(self.runs).astype(np.float64)

    @property
    def firsts(self) -> Ints:
        """The input row that stands for each distinct one."""
        return self.order[self.runs[:-1]]

    @property
    def owners(self) -> Ints:
        """The distinct row of each input row."""
        return self.expanded(np.arange(len(self.table)))

    def expanded(self, values: Array, absent: float = NOT_FOUND) -> Array:
        """Give each input row the value of its distinct row, or else `absent`."""
        result = np.full((self.row_count, *values.shape[1:]), absent, values.dtype)
        result[self.order] = values[owners_of(self.runs)]
        return result


@dataclass(frozen=True, eq=False)
class GroupedTable:
    """Rows that lie group by group, and are sorted by value once. Copies keep their order.

    Each collapsed table is a new one, which its user may rearrange.
    """

    table: Table
    groups: Offsets

    def measured_by(self, **changes: Any) -> "GroupedTable":
        return GroupedTable(self.table.measured_by(**changes), self.groups)

    def distinct(self) -> Distinct:
        order, runs = self._by_value
        return self._collapsed(order, runs, np.searchsorted(runs, self.groups))

    def distinct_in(self, clusters: Ints) -> Distinct:
        """Grouped by each row's cluster, which may be `NOT_FOUND`. None spans two groups."""
        order, runs = self._by_value
        clusters = clusters[order]
        kept = np.flatnonzero(clusters != NOT_FOUND)
        kept = kept[np.argsort(_sortable(clusters[kept]), stable=True)]
        runs = run_offsets(clusters[kept], owners_of(runs)[kept])
        groups = np.searchsorted(runs, run_offsets(clusters[kept]))
        return self._collapsed(order[kept], runs, groups)

    @functools.cached_property
    def _by_value(self) -> tuple[Ints, Offsets]:
        return _sorted_by_value(self.table, self.groups)

    def _collapsed(self, order: Ints, runs: Offsets, groups: Offsets) -> Distinct:
        return Distinct(order, runs, groups, self.table.take(order[runs[:-1]]), len(self.table))


def _sorted_by_value(table: Table, groups: Offsets) -> tuple[Ints, Offsets]:
    order = np.arange(len(table))
    starts = np.zeros(len(table) + 1, np.bool_)
    starts[groups] = True
    columns, width = table.columns(), _FIRST_KEYS
    # A few columns at a time, and only among the rows that still tie.
    while columns and len(tied := np.flatnonzero(~(starts[:-1] & starts[1:]))):
        rows = order[tied]
        keys = [_sortable(column[rows]) for column in columns[:width]]
        moved = np.lexsort([*reversed(keys), _sortable(np.cumsum(starts[tied]))])
        order[tied] = rows[moved]
        starts[tied[1:]] |= differs([key[moved] for key in keys])
        columns, width = columns[width:], 2 * width
    starts[:-1] |= lacks_coverage(table)[order]  # They have no distance, even to a copy.
    return order, np.flatnonzero(starts)


def distinct_rows_by(table: Table, keys: list[Ints]) -> Distinct:
    """Groups are the rows with equal keys, of which the first key counts most."""
    order, groups = sorted_runs(keys)
    distinct = GroupedTable(table.take(order), groups).distinct()
    return distinct._replace(order=order[distinct.order])


def differs(columns: list[Array]) -> Flags:
    """Whether each row but the first differs from the one before it."""
    changed = np.zeros(max(len(columns[0]) - 1, 0), np.bool_)
    for column in map(_sortable, columns):
        changed |= column[1:] != column[:-1]
    return changed


def _sortable(values: Array) -> Array:
    if values.dtype.kind == "f":
        return np.fmin(values, np.inf)  # NaN would differ from itself.
    # NumPy sorts 16-bit keys by radix.
    return values.astype(np.uint16, copy=False) if values.max(initial=0) < 1 << 16 else values

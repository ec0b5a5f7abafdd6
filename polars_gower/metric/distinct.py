"""Sorting rows by value and collapsing identical ones, so that row order stops mattering."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.coverage import lacks_coverage
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Array, Flags, Floats, Ints, Offsets, owners_of, sorted_runs

_FIRST_KEYS = 3  # These few columns often settle the order, and then the rest need no sorting.


class Distinct(NamedTuple):
    order: Ints  # All rows, by group and then by value.
    runs: Offsets  # The offsets of identical rows in that order.
    groups: Offsets  # The offsets of the groups among the distinct rows.
    table: Table  # One row a run.

    @property
    def copies(self) -> Floats:
        return np.diff(self.runs).astype(np.float64)

    @property
    def firsts(self) -> Ints:
        """The input row that stands for each distinct one."""
        return self.order[self.runs[:-1]]

    @property
    def owners(self) -> Ints:
        """The distinct row of each input row."""
        return self.expanded(np.arange(len(self.table)))

    def expanded(self, values: Array) -> Array:
        """Give each input row the value of its distinct row."""
        result = np.empty((len(self.order), *values.shape[1:]), values.dtype)
        result[self.order] = values[owners_of(self.runs)]
        return result


def distinct_rows(table: Table, groups: Offsets, order: Ints | None = None) -> Distinct:
    """Identical rows keep their place in `order`, which must keep the groups as they lie."""
    order = np.arange(len(table)) if order is None else order.copy()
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
    runs = np.flatnonzero(starts)
    return Distinct(order, runs, np.searchsorted(runs, groups), table.take(order[runs[:-1]]))


def distinct_rows_by(table: Table, keys: list[Ints]) -> Distinct:
    """Groups are the rows with equal keys, of which the first key counts most."""
    order, groups = sorted_runs(keys)
    distinct = distinct_rows(table.take(order), groups)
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

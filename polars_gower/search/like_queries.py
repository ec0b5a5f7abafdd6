"""Queries that must get the same answer, so that one search serves them all."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polars_gower.metric.distinct import distinct_rows_by
from polars_gower.metric.table import Table
from polars_gower.metric.terms import MISSING, Mismatch
from polars_gower.runtime.arrays import Flags, Ints, Offsets, owners_of
from polars_gower.search.queries import Queries


class LikeQueries(NamedTuple):
    order: Ints  # Of the queries, by what they ask.
    runs: Offsets  # Of those that ask the same.

    @staticmethod
    def among(queries: Queries, table: Table) -> "LikeQueries":
        """They have the same range, windows and values, and are sorted by those."""
        least, greatest = queries.windows.T
        keys = [*queries.ranges, *least, *greatest]
        distinct = distinct_rows_by(table.take(queries.rows), keys)
        return LikeQueries(distinct.order, distinct.runs)

    @property
    def firsts(self) -> Ints:
        return self.order[self.runs[:-1]]

    def copies_of(self, first: int, last: int) -> tuple[Ints, Ints]:
        """The queries of these runs and all between, and each one's run, counted from `first`."""
        runs = self.runs[first : last + 2]
        return self.order[runs[0] : runs[-1]], owners_of(runs)


def without_unmatched_labels(table: Table, targets: Table, is_open: Flags) -> Table:
    """The same rows, with one code for all the labels that no open target has.

    Those mismatch every such target alike. So rows with a unique name may still ask the same.
    """
    codes = table.rows.codes.copy()
    for field in table.metric.categories:
        if field.term == Mismatch():
            ours, theirs = codes[:, field.code], targets.column(field)[is_open]
            is_unmatched = (ours != MISSING) & ~np.isin(ours, theirs)
            ours[is_unmatched] = theirs.max(initial=MISSING) + 1
    return replace(table, rows=table.rows._replace(codes=codes))

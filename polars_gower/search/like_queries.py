"""Queries that must get the same answer, so that one search serves them all."""

from typing import NamedTuple

from polars_gower.metric.distinct import distinct_rows_by
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Ints, Offsets, owners_of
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

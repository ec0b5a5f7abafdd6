"""What a matching is asked."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.runtime.arrays import Flags, Floats, Ints
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import Index
from polars_gower.search.queries import Queries

SMALLER = "split it into groups with by=, or allow fewer pairs with within= or max_distance="


class Problem(NamedTuple):
    """Each query wants k targets of its range, and a target serves one query."""

    search: Index
    comparison: Comparison
    queries: Queries  # Each has a target in its range.
    k: int
    runner: Runner

    @property
    def groups(self) -> Ints:
        """A number for each query's group."""
        return self.queries.ranges.start

    @property
    def wanted(self) -> Ints:
        """For each query, how many matches its whole group wants."""
        return self.k * np.bincount(self.groups)[self.groups]

    def group_totals(self, amounts: Ints | Floats | Flags) -> Floats:
        """For each query, the sum over its group."""
        return np.asarray(np.bincount(self.groups, amounts)[self.groups], np.float64)

"""What a search is asked."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.ranges import Ranges
from polars_gower.runtime.arrays import Codes, Floats, Ints, Offsets
from polars_gower.runtime.jit import inline

# Tags count from 0. These two never equal one of those, nor each other.
MIXED_TAGS = -1  # Of a node of the tree whose rows have several tags.
NO_TAG = -2  # Of a query that skips no target.


class Queries(NamedTuple):
    rows: Ints  # In the left table.
    ranges: Ranges
    limits: Floats  # Farther targets are not wanted.
    tags: Ints  # A query skips the targets with its tag. By default a target's is its position.
    windows: Codes  # query, bounded column: the least and the greatest rank that a target may have
    origins: Ints  # Ties go to the first target from here onward.
    least_shared_weight: Floats  # The weight that a target must share, beyond what the metric asks.
    prefers_like_nulls: bool  # Whether ties go first to the target whose nulls differ least.
    draws_ties: bool  # Whether the others are drawn at random. An origin is then a seed.

    @staticmethod
    def of(ranges: Ranges) -> "Queries":
        """Every row of the left table in turn, without a limit."""
        count = len(ranges.start)
        return Queries(
            rows=np.arange(count),
            ranges=ranges,
            limits=np.full(count, np.inf),
            tags=np.full(count, NO_TAG),
            windows=np.empty((count, 0, 2), np.int32),
            origins=np.zeros(count, np.int64),
            least_shared_weight=np.zeros(count),
            prefers_like_nulls=False,
            draws_ties=False,
        )

    @staticmethod
    def of_each(count: int) -> "Queries":
        """Every row of one table against all the others, with ties going to the next rows."""
        queries = Queries.of(Ranges.everything(count, count))
        return queries._replace(tags=queries.rows, origins=queries.rows)

    @staticmethod
    def of_each_in(groups: Offsets) -> "Queries":
        """Likewise, against the rest of its group."""
        return Queries.of_each(int(groups[-1]))._replace(ranges=Ranges.within(groups))

    def take(self, part: Ints | slice) -> "Queries":
        return Queries(
            self.rows[part],
            self.ranges.take(part),
            self.limits[part],
            self.tags[part],
            self.windows[part],
            self.origins[part],
            self.least_shared_weight[part],
            self.prefers_like_nulls,
            self.draws_ties,
        )

    def limited_to(self, limit: float) -> "Queries":
        return self._replace(limits=np.full(len(self.rows), float(limit)))

    def looking_through(self, windows: Codes) -> "Queries":
        """A query with a window that holds nothing meets no target at all."""
        is_shut = (windows[:, :, 0] > windows[:, :, 1]).any(axis=1)
        start, stop = self.ranges
        return self._replace(windows=windows, ranges=Ranges(start, np.where(is_shut, start, stop)))


class Traits(NamedTuple):
    """What a query may rule out a target for, or a node of the tree with all its targets."""

    tags: Ints
    extents: Codes  # entry, bounded column: the least and the greatest rank


@inline
def admits(queries: Queries, query: int, traits: Traits, entry: int) -> bool:
    is_admitted = traits.tags[entry] != queries.tags[query]
    for column in range(queries.windows.shape[1]):
        is_admitted &= traits.extents[entry, column, 1] >= queries.windows[query, column, 0]
        is_admitted &= traits.extents[entry, column, 0] <= queries.windows[query, column, 1]
    return bool(is_admitted)

"""Each query's nearest targets as a ranked list, with all that tie for last place if asked."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.completeness import null_differences
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import NOT_FOUND, Flags, Floats, Ints, count_from, run_offsets
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import SearchIndex
from polars_gower.search.queries import Queries
from polars_gower.search.top_k import Neighbours


class Ranked(NamedTuple):
    """A query without neighbours has one entry, whose target is `NOT_FOUND`."""

    queries: Ints
    targets: Ints
    distances: Floats
    ranks: Ints  # From 1.

    def take(self, part: Ints | slice) -> "Ranked":
        return Ranked._make(column[part] for column in self)

    def starts_a_distance(self) -> Flags:
        """Whether each entry is its query's first, or lies farther than the one before it."""
        starts = self.ranks == 1
        starts[1:] |= self.distances[1:] > inclusive(self.distances[:-1])
        return np.asarray(starts)


def ranked_neighbours(
    index: SearchIndex,
    comparison: Comparison,
    queries: Queries,
    k: int,
    keeps_ties: bool,
    runner: Runner,
) -> Iterator[Ranked]:
    """In the order of the queries, a bounded batch at a time."""
    # One more neighbour shows which queries have a tie for last place.
    asked = k + 1 if keeps_ties else k
    found = index.nearest(comparison, queries, asked, runner, is_sorted=True, stage="neighbours")
    best = listed(found, k)

    done = 0
    for extra in _tied_for_last(index, comparison, queries, found, runner) if keeps_ties else ():
        stop = int(np.searchsorted(best.queries, extra.queries[-1], "right"))
        both = Ranked._make(map(np.append, best.take(slice(done, stop)), extra))
        yield both.take(np.argsort(both.queries, stable=True))
        done = stop
    if done < len(best.queries):
        yield best.take(slice(done, None))


def listed(found: Neighbours, k: int) -> Ranked:
    """The first k of each query's sorted neighbours."""
    found.distances[found.targets == NOT_FOUND] = np.nan
    is_listed = found.targets[:, :k] != NOT_FOUND
    is_listed[:, 0] = True
    owners, places = np.nonzero(is_listed)
    targets = found.targets[:, :k][is_listed].astype(np.int64)
    return Ranked(owners, targets, found.distances[:, :k][is_listed], places + 1)


def _tied_for_last(
    index: SearchIndex, comparison: Comparison, queries: Queries, found: Neighbours, runner: Runner
) -> Iterator[Ranked]:
    """The targets beyond the k-th that tie with it. `found` has k + 1 for each query."""
    k, target_count = found.targets.shape[1] - 1, len(index.targets)
    last = found.distances[:, k - 1]
    tied = np.flatnonzero(found.distances[:, k] <= inclusive(last))
    if not len(tied):
        return
    query_of_row = np.empty(len(comparison.left), np.int64)
    query_of_row[queries.rows] = np.arange(len(queries.rows))
    known = np.sort((tied[:, None] * target_count + found.targets[tied, :k]).ravel())

    for pairs in index.within(comparison, queries._replace(limits=last).take(tied), runner):
        owners = query_of_row[pairs.rows]
        met = owners * target_count + pairs.others
        extras = np.flatnonzero(known[np.searchsorted(known[:-1], met)] != met)
        if queries.prefers_like_nulls:
            rows, others = pairs.rows[extras], pairs.others[extras]
            nulls = null_differences(comparison.left, rows, index.targets, others)
            extras = extras[np.lexsort([nulls, owners[extras]])]
        if len(extras):
            counts = np.diff(run_offsets(owners[extras]))
            ranks = count_from(np.full(len(counts), k + 1), counts)
            yield Ranked(owners[extras], pairs.others[extras], pairs.distances[extras], ranks)

"""Each query's nearest targets as a ranked list, with all that tie for last place if asked."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.completeness import null_differences
from polars_gower.metric.kernel import inclusive
from polars_gower.metric.search import Index, Queries
from polars_gower.runtime.arrays import Floats, Ints, count_from, run_bounds
from polars_gower.runtime.tasks import Runner


class Ranked(NamedTuple):
    """A query without neighbours has one entry, of rank 0 and distance NaN."""

    queries: Ints
    targets: Ints
    distances: Floats
    ranks: Ints


def ranked_neighbours(
    index: Index, comparison: Comparison, queries: Queries, k: int, keeps_ties: bool, runner: Runner
) -> Iterator[Ranked]:
    """In the order of the queries, a bounded batch at a time."""
    # One more neighbour shows which queries have a tie for last place.
    distances, keys = index.nearest(
        comparison, queries, k + keeps_ties, runner, ordered=True, stage="neighbours"
    )
    is_found = keys < len(index.targets)
    distances[~is_found] = np.nan
    is_kept = is_found[:, :k].copy()
    is_kept[:, 0] = True
    rows, places = np.nonzero(is_kept)
    ranks = np.where(is_found[:, :k][is_kept], places + 1, 0)
    best = Ranked(rows, keys[:, :k][is_kept].astype(np.int64), distances[:, :k][is_kept], ranks)

    done = 0
    tied = np.flatnonzero(keeps_ties & (distances[:, -1] <= inclusive(distances[:, k - 1])))
    if len(tied):
        last, targets = distances[:, k - 1], len(index.targets)
        query_of = np.empty(len(comparison.left), np.int64)
        query_of[queries.rows] = np.arange(len(queries.rows))
        listed = np.sort((tied[:, None] * targets + keys[tied, :k]).ravel())
        for pairs in index.within(comparison, queries._replace(limits=last).take(tied), runner):
            asked = query_of[pairs.rows]
            found = asked * targets + pairs.others
            is_listed = listed[np.searchsorted(listed[:-1], found)] == found
            extras = np.flatnonzero(~is_listed)
            if queries.least_coverage is not None:
                sides = (comparison.left, pairs.rows[extras], index.targets, pairs.others[extras])
                extras = extras[np.lexsort([null_differences(*sides), asked[extras]])]
            asked, pairs = asked[extras], pairs.take(extras)
            if len(asked):
                counts = np.diff(run_bounds(asked))
                extra = Ranked(asked, *pairs[1:], count_from(np.full(len(counts), k + 1), counts))
                stop = int(np.searchsorted(rows, asked[-1], "right"))
                both = [
                    np.append(ours[done:stop], more) for ours, more in zip(best, extra, strict=True)
                ]
                order, done = np.argsort(both[0], stable=True), stop
                yield Ranked._make(column[order] for column in both)
    if done < len(rows):
        yield Ranked._make(column[done:] for column in best)

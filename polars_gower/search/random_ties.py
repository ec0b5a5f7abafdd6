"""`ties="random"`: each query draws its own neighbours from those that tie, all equally likely.

Where the targets are mostly distinct, a query ranks them in a random order of its own as it meets
them, and holds only its best. Where they pile up, that would visit each pile once for each copy, so
like queries share one list of all the tied targets and draw from it. Either way, a draw depends
only on the targets and on the query's own seed, and so not on the other queries.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.completeness import null_differences
from polars_gower.runtime.arrays import NOT_FOUND, Array, Ints, Offsets, owners_of, run_offsets
from polars_gower.runtime.jit import compiled, signed
from polars_gower.runtime.scrambling import STEP, mixed
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import SearchIndex
from polars_gower.search.like_queries import LikeQueries
from polars_gower.search.queries import NO_TAG, Queries
from polars_gower.search.ranking import Ranked, listed, ranked_neighbours
from polars_gower.search.top_k import Neighbours


class _Lists(NamedTuple):
    offsets: Offsets
    targets: Ints
    tie_stops: Ints  # For each entry, where the run of those that tie with it ends.
    shuffled: Ints  # The entries, in their own order between two queries.


def drawn_neighbours(
    index: SearchIndex,
    comparison: Comparison,
    queries: Queries,
    k: int,
    seeds: Array,
    runner: Runner,
) -> Ranked:
    """`seeds` has 64 unsigned bits for each query."""
    seeds = seeds.copy()
    _mix_all(seeds)
    if index.mean_copies > runner.tuning.most_copies_for_own_draws:
        return listed(_from_shared_lists(index, comparison, queries, k, seeds, runner), k)
    # A seed's lower half is added to positions, which thus count from the start of the group.
    origins = (seeds.view(np.int64) | 1 << 31) - queries.ranges.start
    drawing = queries._replace(origins=origins, draws_ties=True)
    found = index.nearest(comparison, drawing, k, runner, is_sorted=True, stage="neighbours")
    return listed(found, k)


def _from_shared_lists(
    index: SearchIndex,
    comparison: Comparison,
    queries: Queries,
    k: int,
    seeds: Array,
    runner: Runner,
) -> Neighbours:
    count, like = len(queries.rows), LikeQueries.among(queries, comparison.left)
    asked, skipped, length = queries.take(like.firsts), np.full(count, NO_TAG), k
    if index.tags is None and (queries.tags != NO_TAG).any():
        # Each skips itself, so the shared list has them all, and room for one more.
        asked, skipped = asked._replace(tags=skipped[like.firsts]), queries.tags
        length = k + 1

    found = Neighbours(np.empty((count, k)), np.empty((count, k), np.int32))
    for ranked in ranked_neighbours(index, comparison, asked, length, True, runner):
        copies, owners = like.copies_of(ranked.queries[0], ranked.queries[-1])
        lists, entries = _lists_of(ranked, comparison, asked), np.full((len(copies), k), NOT_FOUND)
        _draw(lists, owners, seeds[copies], skipped[copies], entries, np.empty(k + 1, np.int64))
        found.distances[copies] = ranked.distances[entries]
        found.targets[copies] = np.where(entries == NOT_FOUND, NOT_FOUND, ranked.targets[entries])
    return found


def _lists_of(ranked: Ranked, comparison: Comparison, asked: Queries) -> _Lists:
    starts = ranked.starts_a_distance()
    if asked.prefers_like_nulls and len(comparison.right):
        rows = asked.rows[ranked.queries]
        nulls = null_differences(comparison.left, rows, comparison.right, ranked.targets)
        starts[1:] |= nulls[1:] != nulls[:-1]
    ties = np.flatnonzero(np.append(starts, True))
    stops = ties[owners_of(ties) + 1]
    return _Lists(run_offsets(ranked.queries), ranked.targets, stops, np.arange(len(starts)))


@compiled
def _draw(lists: _Lists, owners: Ints, seeds: Array, skipped: Ints, out: Ints, swaps: Ints) -> None:
    """The first steps of a Fisher-Yates shuffle of each run of ties, which are then undone."""
    shuffled = lists.shuffled
    for query, owner in enumerate(owners):
        start, stop = lists.offsets[owner], lists.offsets[owner + 1]
        state, at, count = seeds[query], start, 0
        while at < stop and count < out.shape[1]:
            state += STEP
            picked = at + signed(mixed(state) % np.uint64(lists.tie_stops[at] - at))
            shuffled[at], shuffled[picked] = shuffled[picked], shuffled[at]
            swaps[at - start] = picked
            if lists.targets[shuffled[at]] != skipped[query]:
                out[query, count] = shuffled[at]
                count += 1
            at += 1
        for place in range(start, at):
            shuffled[place], shuffled[swaps[place - start]] = place, swaps[place - start]


@compiled
def _mix_all(seeds: Array) -> None:
    for at, seed in enumerate(seeds):
        seeds[at] = mixed(seed)

"""Keeping each query's k best candidates. A candidate is a distance, and a key that breaks ties.

Candidates that beat the worst are appended, and a quickselect trims them now and then. It has no
unpredictable branches, which makes it several times quicker than a heap.

The lower 32 bits of a key count onward from the query's *origin*, round the end of the table, to
the target. If each query starts from its own position, ties spread over different targets.
Where ties are drawn, those bits are instead the target's place in an order that the origin seeds.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.tolerance import precedes, slack
from polars_gower.runtime.arrays import NOT_FOUND, Array, Codes, Floats, Ints
from polars_gower.runtime.jit import compiled, inline, signed, unsigned
from polars_gower.runtime.scrambling import unshuffled
from polars_gower.runtime.simd import LANES

POSITION_BITS = 32


class Neighbours(NamedTuple):
    """For each query, k targets and their distances, the worst last.

    A query with fewer is padded with `NOT_FOUND`, at the distance of its limit.
    """

    distances: Floats
    targets: Codes


class TopK(NamedTuple):
    distances: Floats
    keys: Array
    counts: Ints
    worst: Floats  # Of the k best at the last trimming; at first, the query's limit.
    worst_keys: Array
    origins: Ints
    target_count: int
    k: int
    tolerance: float
    draws_ties: bool

    @staticmethod
    def of(
        limits: Floats,
        origins: Ints,
        target_count: int,
        k: int,
        tolerance: float = 0.0,
        key_type: type[np.signedinteger] = np.int32,
        draws_ties: bool = False,
    ) -> "TopK":
        queries, room = len(limits), k + k // 2 + LANES
        return TopK(
            distances=np.empty((queries, room)),
            keys=np.empty((queries, room), key_type),
            counts=np.zeros(queries, np.int64),
            worst=limits.copy(),
            worst_keys=np.full(queries, np.iinfo(key_type).max, key_type),
            origins=origins,
            target_count=target_count,
            k=k,
            tolerance=tolerance,
            draws_ties=draws_ties,
        )

    def neighbours(self, is_sorted: bool = False) -> Neighbours:
        shape = (len(self.origins), self.k)
        result = Neighbours(np.empty(shape), np.empty(shape, np.int32))
        _finish(self, is_sorted, result)
        return result


@inline
def steps_onward(origin: int, target: int, count: int) -> int:
    return target - origin + count * (target < origin)


@inline
def target_after(origin: int, steps: int, count: int) -> int:
    """The inverse of `steps_onward`."""
    return origin + steps - count * (origin + steps >= count)


@inline
def key_of(best: TopK, query: int, target: int) -> int:
    return steps_onward(best.origins[query], target, best.target_count)


@inline
def reach_of(best: TopK, query: int) -> float:
    """No candidate that is farther than this is wanted."""
    return float(best.worst[query] + slack(best.worst[query], best.tolerance))


@inline
def is_wanted(best: TopK, query: int, distance: float, key: int) -> bool:
    return precedes(distance, key, best.worst[query], best.worst_keys[query], best.tolerance)


@inline
def offer(best: TopK, query: int, distance: float, key: int) -> None:
    """`trim` must follow at least once in `LANES` offers."""
    count = unsigned(best.counts[query])
    best.distances[query, count], best.keys[query, count] = distance, key
    best.counts[query] += is_wanted(best, query, distance, key)


@inline
def trim(best: TopK, query: int) -> bool:
    """Returns whether it was time to, so that the worst may have changed."""
    is_due = best.counts[query] >= best.k + best.k // 2
    if is_due:
        _keep_best(best, query)
    return bool(is_due)


@inline
def _keep_best(best: TopK, query: int) -> None:
    count, last = best.counts[query], best.k - 1
    quickselect(best.distances[query, :count], best.keys[query, :count], last, best.tolerance)
    best.worst[query], best.worst_keys[query] = best.distances[query, last], best.keys[query, last]
    best.counts[query] = best.k


@inline
def quickselect(distances: Floats, keys: Array, rank: int, tolerance: float) -> None:
    """Move the candidate of this rank to its place, with the better ones before it."""
    low, high = 0, len(distances) - 1
    while low < high:
        middle = (low + high) // 2
        pivot, pivot_key = distances[middle], keys[middle]
        distances[middle], keys[middle] = distances[high], keys[high]
        # Lomuto's partition. It always swaps, and moves the split only past a better candidate.
        split = unsigned(low)
        for at in range(unsigned(low), unsigned(high)):
            distance, key = distances[at], keys[at]
            distances[at], keys[at] = distances[split], keys[split]
            distances[split], keys[split] = distance, key
            split += unsigned(precedes(distance, key, pivot, pivot_key, tolerance))
        distances[high], keys[high] = distances[split], keys[split]
        distances[split], keys[split] = pivot, pivot_key
        if signed(split) <= rank:
            low = signed(split) + 1
        if signed(split) >= rank:
            high = signed(split) - 1


@inline
def shell_sort(distances: Floats, keys: Array, tolerance: float) -> None:
    step = len(distances)
    while step > 1:
        step = max(1, step // 3)
        for at in range(step, len(distances)):
            distance, key, before = distances[at], keys[at], at - step
            while before >= 0 and precedes(
                distance, key, distances[before], keys[before], tolerance
            ):
                distances[before + step], keys[before + step] = distances[before], keys[before]
                before -= step
            distances[before + step], keys[before + step] = distance, key


@compiled
def _finish(best: TopK, is_sorted: bool, out: Neighbours) -> None:
    for query, origin in enumerate(best.origins):
        if best.counts[query] >= best.k:
            _keep_best(best, query)
        count = best.counts[query]
        distances, keys = best.distances[query, :count], best.keys[query, :count]
        if is_sorted:
            shell_sort(distances, keys, best.tolerance)
        for at in range(count):
            steps = keys[at] & (1 << POSITION_BITS) - 1
            out.distances[query, at] = distances[at]
            if best.draws_ties:
                out.targets[query, at] = unshuffled(steps, origin)
            else:
                out.targets[query, at] = target_after(origin, steps, best.target_count)
        for at in range(count, best.k):
            out.distances[query, at], out.targets[query, at] = best.worst[query], NOT_FOUND

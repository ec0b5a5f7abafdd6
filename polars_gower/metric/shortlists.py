"""Keeping each row's k best candidates. A candidate is a distance, and a key that breaks ties.

Candidates that beat the worst are appended, and a quickselect trims them now and then. It has no
unpredictable branches, which makes it several times quicker than a heap.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.kernel import slack
from polars_gower.metric.lanes import LANES
from polars_gower.runtime.arrays import Array, Floats, Ints
from polars_gower.runtime.jit import inline, kernel, signed


class Shortlists(NamedTuple):
    values: Floats
    keys: Array
    counts: Ints
    worst: Floats  # Of the k best at the last trimming; at first, the row's limit.
    worst_keys: Array
    k: int
    tolerance: float

    @staticmethod
    def of(limits: Floats, k: int, no_key: np.integer, tolerance: float) -> "Shortlists":
        """Keys have the type of `no_key`, and lie below it."""
        rows, room = len(limits), k + k // 2 + LANES
        values, keys = np.empty((rows, room)), np.empty((rows, room), no_key.dtype)
        counts, worst_keys = np.zeros(rows, np.int64), np.full(rows, no_key)
        return Shortlists(values, keys, counts, limits.copy(), worst_keys, k, tolerance)

    def finished(self, ordered: bool) -> tuple[Floats, Array]:
        """The k best of each row. A short row is padded with its limit and `no_key`."""
        _finish(self, ordered)
        return self.values[:, : self.k], self.keys[:, : self.k]


@inline
def precedes(value: float, key: int, other: float, other_key: int, tolerance: float) -> bool:
    margin = slack(other, tolerance)
    return (value < other - margin) | ((value <= other + margin) & (key < other_key))


@inline
def is_wanted(lists: Shortlists, row: int, value: float, key: int) -> bool:
    return precedes(value, key, lists.worst[row], lists.worst_keys[row], lists.tolerance)


@inline
def offer(lists: Shortlists, row: int, value: float, key: int) -> None:
    """`trim` must follow at least once in `LANES` offers."""
    count = np.uint64(lists.counts[row])
    lists.values[row, count], lists.keys[row, count] = value, key
    lists.counts[row] += is_wanted(lists, row, value, key)


@inline
def trim(lists: Shortlists, row: int) -> None:
    if lists.counts[row] >= lists.k + lists.k // 2:
        _keep_best(lists, row)


@inline
def _keep_best(lists: Shortlists, row: int) -> None:
    count, last = lists.counts[row], lists.k - 1
    select(lists.values[row, :count], lists.keys[row, :count], last, lists.tolerance)
    lists.worst[row], lists.worst_keys[row] = lists.values[row, last], lists.keys[row, last]
    lists.counts[row] = lists.k


@inline
def select(values: Floats, keys: Array, rank: int, tolerance: float) -> None:
    """Move the candidate of this rank to its place, with the better ones before it."""
    low, high = 0, len(values) - 1
    while low < high:
        middle = (low + high) // 2
        pivot, pivot_key = values[middle], keys[middle]
        values[middle], keys[middle] = values[high], keys[high]
        split = np.uint64(low)
        for at in range(np.uint64(low), np.uint64(high)):
            value, key = values[at], keys[at]
            values[at], keys[at] = values[split], keys[split]
            values[split], keys[split] = value, key
            split += np.uint64(precedes(value, key, pivot, pivot_key, tolerance))
        values[high], keys[high] = values[split], keys[split]
        values[split], keys[split] = pivot, pivot_key
        if signed(split) <= rank:
            low = signed(split) + 1
        if signed(split) >= rank:
            high = signed(split) - 1


@kernel
def _finish(lists: Shortlists, ordered: bool) -> None:
    for row in range(len(lists.counts)):
        if lists.counts[row] >= lists.k:
            _keep_best(lists, row)
        count, values, keys = lists.counts[row], lists.values[row], lists.keys[row]
        for at in range(count, lists.k):
            values[at], keys[at] = lists.worst[row], lists.worst_keys[row]
        step = count if ordered else 1
        while step > 1:  # Shell sort.
            step = max(1, step // 3)
            for at in range(step, count):
                value, key, before = values[at], keys[at], at - step
                while before >= 0 and precedes(
                    value, key, values[before], keys[before], lists.tolerance
                ):
                    values[before + step], keys[before + step] = values[before], keys[before]
                    before -= step
                values[before + step], keys[before + step] = value, key

"""Merging the closest pair each time, by a priority queue of lazy bounds (Muellner, 2011).

Centroid and median linkage need this, since a merge can bring a cluster nearer. Each pair
belongs to its younger cluster, so a cluster's candidates only ever leave and its last nearest
distance stays a lower bound. Every step reads a whole row anyway, so the queue is an array.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.methods import Method
from polars_gower.hierarchy.on_matrix.distance_matrix import (
    Matrix,
    argmin,
    merge_rows,
    open_group,
    row_of,
)
from polars_gower.metric.ranges import Ranges
from polars_gower.runtime.arrays import Floats, Ints, split_by_cost
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.tasks import Runner

_ENTRIES_PER_TASK = 1 << 22


class Queue(NamedTuple):
    """For each slot, its cluster's nearest among the older ones.

    A merged cluster is born at the count of merges so far. Single rows are born before that, the
    last row first, so that a row's older clusters are the rows after it.
    """

    born: Floats  # Infinite for an empty slot.
    lower_bounds: Floats
    nearest: Ints  # It attains the bound if it is still older.

    @staticmethod
    def of(matrix: Matrix, runner: Runner) -> "Queue":
        slots, (firsts, stops) = np.arange(len(matrix.sizes)), Ranges.within(matrix.groups)
        queue = Queue(-slots.astype(np.float64), np.empty(len(slots)), np.empty_like(slots))
        tasks = split_by_cost(stops - slots, _ENTRIES_PER_TASK)
        runner.run(
            lambda task: _scan_rows(matrix, queue, firsts[task], stops[task], task.start), (), tasks
        )
        return queue


@compiled
def _scan_rows(matrix: Matrix, queue: Queue, firsts: Ints, stops: Ints, start: int) -> None:
    for at in range(len(firsts)):
        rescan(queue, row_of(matrix, start + at, firsts[at], stops[at]), start + at, firsts[at])


@inline
def head(queue: Queue, first: int, stop: int) -> tuple[int, bool]:
    """The cluster with the least bound, and whether that is still its true distance."""
    slot = first + argmin(queue.lower_bounds[first:stop], None, 0.0)[0]
    return slot, queue.born[queue.nearest[slot]] < queue.born[slot]


@inline
def rescan(queue: Queue, row: Floats, slot: int, first: int) -> None:
    is_single_row = queue.born[slot] <= 0
    start = slot + 1 if is_single_row else first
    births = queue.born[start : first + len(row)]
    nearest, distance = argmin(row[start - first :], births, queue.born[slot])
    queue.nearest[slot], queue.lower_bounds[slot] = start + nearest, distance


@inline
def replace(queue: Queue, a: int, b: int, merged: int, time: int) -> None:
    """The merged cluster goes to the head of the queue, where it will be scanned."""
    queue.born[a] = queue.born[b] = queue.lower_bounds[a] = queue.lower_bounds[b] = np.inf
    queue.born[merged], queue.lower_bounds[merged], queue.nearest[merged] = time, -np.inf, merged


@compiled
def merge_closest(matrix: Matrix, queue: Queue, method: Method, until: int) -> None:
    while matrix.merge_count[0] < until:
        first, stop = open_group(matrix)
        slot, is_exact = head(queue, first, stop)
        if is_exact:
            a, b = min(slot, queue.nearest[slot]), max(slot, queue.nearest[slot])
            merge_rows(matrix, method, a, b, queue.lower_bounds[slot], first, stop)
            replace(queue, a, b, a, matrix.merge_count[0])
            slot = a
        rescan(queue, row_of(matrix, slot, first, stop), slot, first)

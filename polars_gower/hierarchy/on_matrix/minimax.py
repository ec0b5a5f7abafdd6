"""Minimax linkage (Ao and others, 2005): the radius of the union about its best row.

A merged cluster keeps each row's greatest distance to it in one of its parts' matrix rows, and
each row's least distance to it in the other. The least give a bound that saves reading columns.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.member_lists import MemberLists, join_members, members_of
from polars_gower.hierarchy.methods import Method
from polars_gower.hierarchy.on_matrix.distance_matrix import (
    Matrix,
    argmin,
    open_group,
    record,
    row_of,
)
from polars_gower.hierarchy.on_matrix.priority_queue import Queue, head, replace, rescan
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.tasks import Runner


class Radii(NamedTuple):
    queue: Queue
    radii: Floats  # Of each row's cluster about that row.
    owners: Ints  # Each row's cluster.
    owners_born: Floats
    nearest_rows: Ints  # The slot whose matrix row holds each cluster's least distances.
    members: MemberLists
    scratch: Ints
    about_theirs: Floats  # Scratch: the radius of a union about each row of the other cluster.

    @staticmethod
    def of(matrix: Matrix, runner: Runner) -> "Radii":
        slots, queue = len(matrix.sizes), Queue.of(matrix, runner)
        return Radii(
            queue=queue,
            radii=np.zeros(slots),
            owners=np.arange(slots),
            owners_born=queue.born.copy(),
            nearest_rows=np.arange(slots),
            members=MemberLists.of(slots),
            scratch=np.empty(slots, np.int64),
            about_theirs=np.empty(slots),
        )


@compiled
def merge_minimax(matrix: Matrix, state: Radii, _: Method, until: int) -> None:
    queue = state.queue
    while matrix.merge_count[0] < until:
        first, stop = open_group(matrix)
        slot, is_exact = head(queue, first, stop)
        if is_exact:
            a, b = min(slot, queue.nearest[slot]), max(slot, queue.nearest[slot])
            record(matrix, a, b, queue.lower_bounds[slot])
            _merge(matrix, state, a, b, first, stop)
            replace(queue, a, b, a, matrix.merge_count[0])
        elif state.members.lengths[slot] == 1:  # The older clusters are single rows too.
            rescan(queue, row_of(matrix, slot, first, stop), slot, first)
        else:
            _rescan_cluster(matrix, state, slot, first, stop)


@inline
def _merge(matrix: Matrix, state: Radii, a: int, b: int, first: int, stop: int) -> None:
    far_a, far_b = row_of(matrix, a, first, stop), row_of(matrix, b, first, stop)
    near_a = row_of(matrix, state.nearest_rows[a], first, stop)
    near_b = row_of(matrix, state.nearest_rows[b], first, stop)
    for at in range(len(far_a)):
        far_a[at], far_b[at] = max(far_a[at], far_b[at]), min(near_a[at], near_b[at])
    state.nearest_rows[a] = b
    join_members(state.members, a, b, a)
    for row in members_of(state.members, a, state.scratch):
        state.owners[row], state.radii[row] = a, far_a[row - first]
        state.owners_born[row] = matrix.merge_count[0]


@inline
def _rescan_cluster(matrix: Matrix, state: Radii, slot: int, first: int, stop: int) -> None:
    """Find the older cluster whose union with this one has the least radius.

    The best centre is a row of theirs or of ours. The first case takes one pass over our greatest
    distances, and the second reads a column only where the least distances allow it to win.
    """
    queue, radii, about_theirs = state.queue, state.radii[first:stop], state.about_theirs
    far = row_of(matrix, slot, first, stop)
    for at in range(len(far)):
        about_theirs[at] = max(far[at], radii[at])
    centre, best = argmin(about_theirs[: len(far)], state.owners_born[first:stop], queue.born[slot])
    nearest = state.owners[first + centre]

    # One of our rows can do better as the centre only if all of theirs lie that near to us.
    near = row_of(matrix, state.nearest_rows[slot], first, stop)
    members = members_of(state.members, slot, state.scratch)
    for at in range(len(near)):
        if near[at] < best and queue.born[first + at] < queue.born[slot]:
            theirs = row_of(matrix, first + at, first, stop)
            for row in members:
                if state.radii[row] < best and theirs[row - first] < best:
                    nearest, best = first + at, max(theirs[row - first], state.radii[row])
    queue.nearest[slot], queue.lower_bounds[slot] = nearest, best

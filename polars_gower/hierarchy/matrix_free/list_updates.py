"""Bringing a neighbour list up to date after a round of merges.

The Lance-Williams update needs the distances from both halves of a merged cluster, and a list
may hold only one of them. The floor then stands in for the other, which makes a lower bound.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.lance_williams import lance_williams
from polars_gower.hierarchy.matrix_free.neighbour_lists import NeighbourLists
from polars_gower.runtime.arrays import Codes, Floats, Ints
from polars_gower.runtime.jit import inline, signed
from polars_gower.search.top_k import quickselect, steps_onward, target_after


class Round(NamedTuple):
    """The merges of one round. A merged cluster keeps the lesser name of its two halves."""

    partners: Codes  # A cluster that did not merge is its own.
    heights: Floats
    sizes: Floats  # From before the round.


class ListScratch(NamedTuple):
    """The clusters that a list names after the round. They have places from 1."""

    place_of: Codes  # For every cluster; 0 between two rebuilds.
    far: Ints
    between_halves: Floats  # place, our half, their half
    exact_counts: Ints  # How many of those distances are exact.
    distances: Floats
    keys: Codes

    @staticmethod
    def of(lists: NeighbourLists) -> "ListScratch":
        room = 2 * lists.distances.shape[1] + 1
        return ListScratch(
            place_of=np.zeros(len(lists.floors), np.int32),
            far=np.empty(room, np.int64),
            between_halves=np.empty((room, 2, 2)),
            exact_counts=np.empty(room, np.int64),
            distances=np.empty(room),
            keys=np.empty(room, np.int32),
        )


@inline
def tie_key(cluster: int, other: int, is_exact: bool, count: int) -> int:
    """Of entries at one distance, exact ones come first, and then the next clusters onward."""
    return steps_onward(cluster, other, count) + count * (not is_exact)


@inline
def is_outdated(lists: NeighbourLists, last: Round, cluster: int) -> bool:
    """Whether the cluster, or one that it lists, has merged."""
    has_merged = last.partners[cluster] != cluster
    for other in lists.neighbours[cluster, : lists.lengths[cluster]]:
        has_merged |= last.partners[other] != other
    return bool(has_merged)


@inline
def rebuild(
    lists: NeighbourLists, method: int, last: Round, cluster: int, scratch: ListScratch
) -> None:
    """Rewrite a list for the clusters that exist after the round.

    It keeps the lists' invariant: an entry is the true distance or a lower bound, and the floor is
    a lower bound for all unlisted clusters. That holds because the update never falls when one
    of its inputs rises, so lower bounds going in give a lower bound coming out.
    """
    partner = signed(last.partners[cluster])
    count = _gather_halves(lists, last, cluster, partner, scratch)
    for at in range(count):
        far = scratch.far[at + 1]
        distance = _updated(method, last, cluster, partner, far, scratch.between_halves[at + 1])
        pairs_of_halves = (1 + (partner != cluster)) * (1 + (last.partners[far] != far))
        is_exact = scratch.exact_counts[at + 1] == pairs_of_halves
        scratch.distances[at] = distance
        scratch.keys[at] = tie_key(cluster, far, is_exact, len(lists.floors))
        scratch.place_of[far] = 0

    floor = lists.floors[cluster]
    if partner != cluster:  # For Ward, the unlisted cluster that could be nearest is one row.
        sizes, height = last.sizes, last.heights[cluster]
        theirs = lists.floors[partner]
        floor = lance_williams(method, floor, theirs, height, sizes[cluster], sizes[partner], 1.0)
    room = lists.distances.shape[1]
    if count > room:  # Cutting a list lowers its floor.
        quickselect(scratch.distances[:count], scratch.keys[:count], room, 0.0)
        floor, count = min(floor, scratch.distances[room]), room

    lists.lengths[cluster], lists.floors[cluster] = count, floor
    for at in range(count):
        is_exact = scratch.keys[at] < len(lists.floors)
        steps = scratch.keys[at] - len(lists.floors) * (not is_exact)
        lists.distances[cluster, at], lists.is_exact[cluster, at] = scratch.distances[at], is_exact
        lists.neighbours[cluster, at] = target_after(cluster, steps, len(lists.floors))


@inline
def _gather_halves(
    lists: NeighbourLists, last: Round, cluster: int, partner: int, scratch: ListScratch
) -> int:
    """Sort the entries of both halves' lists by the cluster they now belong to, and count those."""
    count, floors = 0, (lists.floors[cluster], lists.floors[partner])
    for our_half in range(1 + (partner != cluster)):
        near = partner if our_half else cluster
        for at in range(lists.lengths[near]):
            other = lists.neighbours[near, at]
            far = min(other, last.partners[other])
            if far == cluster:
                continue
            if scratch.place_of[far] == 0:
                count += 1
                scratch.place_of[far], scratch.far[count] = count, far
                scratch.exact_counts[count] = 0
                for half in range(2):
                    scratch.between_halves[count, half, 0] = floors[half]
                    scratch.between_halves[count, half, 1] = floors[half]
            place, their_half = scratch.place_of[far], signed(other != far)
            scratch.between_halves[place, our_half, their_half] = lists.distances[near, at]
            scratch.exact_counts[place] += lists.is_exact[near, at]
    return count


@inline
def _updated(
    method: int, last: Round, cluster: int, partner: int, far: int, between_halves: Floats
) -> float:
    """Apply their merge and then ours. No half had anything nearer than the height it merged at."""
    sizes, far_partner, far_size = last.sizes, last.partners[far], last.sizes[far]
    if far_partner != far:
        height = last.heights[far]
        for half in range(1 + (partner != cluster)):
            to_a, to_b = max(between_halves[half, 0], height), max(between_halves[half, 1], height)
            size = sizes[partner if half else cluster]
            between_halves[half, 0] = lance_williams(
                method, to_a, to_b, height, far_size, sizes[far_partner], size
            )
        far_size += sizes[far_partner]
    if partner == cluster:
        return float(between_halves[0, 0])
    height = last.heights[cluster]
    to_a, to_b = max(between_halves[0, 0], height), max(between_halves[1, 0], height)
    return lance_williams(method, to_a, to_b, height, sizes[cluster], sizes[partner], far_size)

"""Merging reciprocal nearest neighbours in rounds, close to MC-UPGMA (Loewenstein et al., 2008).

Two clusters may merge when their lists prove that neither has a nearer one. An entry that is only
a lower bound is measured from the rows, but only once it reaches the top of its list.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.matrix_free.clusters import (
    Clusters,
    RowScratch,
    cost_of_measuring,
    is_worth_measuring,
    measure,
    unite,
)
from polars_gower.hierarchy.matrix_free.list_updates import (
    ListScratch,
    Round,
    is_outdated,
    rebuild,
    tie_key,
)
from polars_gower.hierarchy.matrix_free.neighbour_lists import NeighbourLists
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.formula import Formula
from polars_gower.metric.layout import Rows
from polars_gower.runtime.arrays import NOT_FOUND, Flags, Floats, Ints, split_evenly
from polars_gower.runtime.jit import compiled, inline
from polars_gower.runtime.tasks import Runner
from polars_gower.search.top_k import steps_onward

_LEAST_SHARE_MERGED = 0.01  # A round that merges fewer of the clusters has stalled.
# What a merge may cost in measuring, in pairs of rows. Beyond this, a pass would be cheaper.
_PAIRS_PER_MERGE_AND_ROW, _PAIRS_PER_MERGE_AND_CLUSTER = 0.4, 4
_SHARE_ATTAINED_IN_A_CHAIN = 0.7  # Of the clusters that the rounds began with.
_ROUNDING = 1 + 1e-14  # Equal distances drift apart by this factor as they are averaged.
_ENTRIES_PER_TASK = 1 << 16
_MOST_TASKS = 64  # Each has scratch space for every cluster.


class Rounds(NamedTuple):
    """The state that rounds of merges carry."""

    lists: NeighbourLists
    clusters: Clusters
    formula: Formula
    rows: Rows
    can_measure: bool
    last: Round
    # What each cluster's list proves.
    lower_bounds: Floats  # No cluster is nearer. NaN until the list is first read.
    is_attained: Flags  # Whether the top entry lies at that bound.

    @staticmethod
    def of(lists: NeighbourLists, clusters: Clusters, rows: Comparison) -> "Rounds":
        count = clusters.number
        last = Round(np.arange(count, dtype=np.int32), np.zeros(count), np.zeros(count))
        proven = np.full(count, np.nan), np.zeros(count, np.bool_)
        return Rounds(
            lists, clusters, rows.formula, rows.left.rows, rows.is_resident, last, *proven
        )

    def measures_too_much(self, pairs: int, merges: int) -> bool:
        allowed = _PAIRS_PER_MERGE_AND_ROW * len(self.rows.complete)
        return pairs > merges * (allowed + _PAIRS_PER_MERGE_AND_CLUSTER * self.clusters.number)


class Scratch(NamedTuple):
    lists: ListScratch
    rows: RowScratch

    @staticmethod
    def of(rounds: Rounds) -> "Scratch":
        return Scratch(ListScratch.of(rounds.lists), RowScratch.of(rounds.rows))


def merge_in_rounds(rounds: Rounds, enough: int, runner: Runner) -> Ints | None:
    """Merge until the lists stall, or `enough` clusters are left.

    If they stall though most clusters know their nearest, returns those that the last round read.
    """
    live = np.arange(rounds.clusters.number)

    def read_part(part: Ints) -> int:
        return read_lists(rounds, part, Scratch.of(rounds))

    runner.progress.begin("merging", len(live))
    while len(live) > enough:
        size = max(_ENTRIES_PER_TASK // rounds.lists.distances.shape[1], len(live) // _MOST_TASKS)
        parts = [live[part] for part in split_evenly(len(live), size)]
        measured = sum(runner.map(read_part, (), parts, local=True))
        merged = merge_reciprocal(rounds, live)
        runner.progress.advance(merged)
        if rounds.measures_too_much(measured, merged):
            break
        if merged < _LEAST_SHARE_MERGED * len(live):
            could_go_on = rounds.is_attained[live].sum() / rounds.clusters.number
            return live if merged and could_go_on > _SHARE_ATTAINED_IN_A_CHAIN else None
        live = live[rounds.clusters.sizes[live] > 0]
    return None


@compiled
def read_lists(rounds: Rounds, live: Ints, scratch: Scratch) -> int:
    """Bring lists up to date with the last round, and find what they prove for the next.

    Returns what it spent on measuring, in pairs of rows.
    """
    lists, clusters, last, measured = rounds.lists, rounds.clusters, rounds.last, 0
    for cluster in live:
        if is_outdated(lists, last, cluster):
            rebuild(lists, clusters.method, last, cluster, scratch.lists)
        elif not np.isnan(rounds.lower_bounds[cluster]):
            continue

        floor = lists.floors[cluster]
        while True:
            top, distance = _top_entry(lists, cluster)
            beats_floor = distance <= floor * _ROUNDING
            if not beats_floor or not rounds.can_measure or lists.is_exact[cluster, top]:
                break
            other = lists.neighbours[cluster, top]
            if not is_worth_measuring(clusters, cluster, other):
                break
            exact = measure(clusters, rounds.formula, rounds.rows, cluster, other, scratch.rows)
            lists.distances[cluster, top], lists.is_exact[cluster, top] = exact, True
            measured += cost_of_measuring(clusters, cluster, other)
        rounds.lower_bounds[cluster] = min(distance, floor)
        rounds.is_attained[cluster] = beats_floor
    return measured


@inline
def _top_entry(lists: NeighbourLists, cluster: int) -> tuple[int, float]:
    top, least, least_key = 0, np.inf, 0
    for at in range(lists.lengths[cluster]):
        distance = lists.distances[cluster, at]
        if distance <= least:
            other, is_exact = lists.neighbours[cluster, at], lists.is_exact[cluster, at]
            key = tie_key(cluster, other, is_exact, len(lists.floors))
            if distance < least or key < least_key:
                top, least, least_key = at, distance, key
    return top, least


@compiled
def merge_reciprocal(rounds: Rounds, live: Ints) -> int:
    """Merge disjoint pairs whose exact distance is within both clusters' lower bounds."""
    lists, clusters, current = rounds.lists, rounds.clusters, rounds.last
    merged, count, partners = 0, len(lists.floors), current.partners
    for cluster in live:
        partners[cluster], current.sizes[cluster] = cluster, clusters.sizes[cluster]
    for cluster in live:
        if partners[cluster] != cluster or not rounds.is_attained[cluster]:
            continue
        partner, height, fewest_steps = NOT_FOUND, 0.0, count
        limit = rounds.lower_bounds[cluster] * _ROUNDING
        for at in range(lists.lengths[cluster]):
            distance, other = lists.distances[cluster, at], lists.neighbours[cluster, at]
            if distance > limit or not lists.is_exact[cluster, at]:
                continue
            steps = steps_onward(cluster, other, count)
            is_free = steps < fewest_steps and partners[other] == other
            if is_free and distance <= rounds.lower_bounds[other] * _ROUNDING:
                partner, height, fewest_steps = other, distance, steps
        if partner != NOT_FOUND:
            partners[cluster], partners[partner] = partner, cluster
            current.heights[cluster] = current.heights[partner] = height
            unite(clusters, min(cluster, partner), max(cluster, partner), height)
            merged += 1
    return merged

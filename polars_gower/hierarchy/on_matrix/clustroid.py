"""Clustroid linkage: two clusters lie as far apart as their most central rows.

A cluster takes the slot of its clustroid, so the matrix never changes.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.centrality import Rule, cost_with
from polars_gower.hierarchy.member_lists import MemberLists, join_members, members_of
from polars_gower.hierarchy.on_matrix.distance_matrix import Matrix, open_group, record, row_of
from polars_gower.hierarchy.on_matrix.priority_queue import Queue, head, replace, rescan
from polars_gower.metric.tolerance import TOLERANCE, precedes
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.runtime.jit import compiled
from polars_gower.runtime.tasks import Runner


class Clustroids(NamedTuple):
    queue: Queue
    costs: Floats  # Of each row as the clustroid of its cluster.
    members: MemberLists
    scratch: Ints

    @staticmethod
    def of(matrix: Matrix, runner: Runner) -> "Clustroids":
        slots, queue = len(matrix.sizes), Queue.of(matrix, runner)
        return Clustroids(queue, np.zeros(slots), MemberLists.of(slots), np.empty(slots, np.int64))


@compiled
def merge_clustroids(matrix: Matrix, state: Clustroids, rule: Rule, until: int) -> None:
    queue, costs, members, scratch = state
    while matrix.merge_count[0] < until:
        first, stop = open_group(matrix)
        a, is_exact = head(queue, first, stop)
        if not is_exact:
            rescan(queue, row_of(matrix, a, first, stop), a, first)
            continue

        b = queue.nearest[a]
        record(matrix, a, b, queue.lower_bounds[a])
        # Read few rows of the matrix, and much of each.
        if members.lengths[a] > members.lengths[b]:
            a, b = b, a
        few = members_of(members, a, scratch)
        many = members_of(members, b, scratch[len(few) :])
        for x in few:
            row, cost, copies = row_of(matrix, x, first, stop), costs[x], matrix.sizes[x]
            for y in many:
                cost = cost_with(rule, cost, row[y - first], matrix.sizes[y])
                costs[y] = cost_with(rule, costs[y], row[y - first], copies)
            costs[x] = cost
        centre = a
        for x in scratch[: len(few) + len(many)]:
            if precedes(costs[x], x, costs[centre], centre, TOLERANCE):
                centre = x
        join_members(members, a, b, centre)
        replace(queue, a, b, centre, matrix.merge_count[0])

"""The swaps of k-medoids, as FasterPAM makes them (Schubert and Rousseeuw, 2021).

Given each row's distances to its two nearest medoids, one row of a candidate's distances tells
what it would change in the total distance in place of each medoid.
"""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.layout import aligned_zeros
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.tiles import Tile
from polars_gower.metric.tolerance import TOLERANCE, slack
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.runtime.jit import compiled, inline, unsigned
from polars_gower.runtime.simd import LANES, Lanes, load, store


class Assignment(NamedTuple):
    """For each row."""

    copies: Floats
    owners: Ints  # The place of its nearest medoid among the medoids.
    nearest: Floats
    second: Floats

    @staticmethod
    def unknown(copies: Floats) -> "Assignment":
        count = len(copies)
        return Assignment(copies, np.zeros(count, np.int64), np.zeros(count), np.zeros(count))

    def take(self, rows: Ints) -> "Assignment":
        return Assignment._make(values[rows] for values in self)


@inline
def _changes(assignment: Assignment, row: int, distance: float) -> tuple[float, float]:
    """How a candidate changes a row's cost, and by how much more if the row's own medoid leaves.

    It works on lanes too.
    """
    nearest, copies = assignment.nearest[row], assignment.copies[row]
    with_both = min(distance, nearest)
    without_own = min(distance, assignment.second[row])
    return (with_both - nearest) * copies, (without_own - with_both) * copies


@compiled
def swap_until_stable(
    distances: Floats, medoids: Ints, assignment: Assignment, losses: Floats
) -> float:
    """Make each swap that helps as soon as it is met. Returns the total distance.

    `distances` has a row for each candidate, and `medoids` names some of those.
    """
    rows = distances.shape[1]
    for row in range(rows):
        _assign(distances, medoids, assignment, row)
    margin = slack(_total(assignment), TOLERANCE)

    tried = candidate = 0
    while tried < len(distances):
        shared, met = 0.0, distances[candidate]
        losses[:] = 0.0
        for row in range(rows):
            change, loss = _changes(assignment, row, met[row])
            shared += change
            losses[unsigned(assignment.owners[row])] += loss
        leaving = 0
        for place in range(1, len(losses)):
            leaving = place if losses[place] < losses[leaving] else leaving

        if shared + losses[leaving] < -margin:
            left, medoids[leaving] = distances[medoids[leaving]], candidate
            for row in range(rows):
                if min(left[row], met[row]) <= assignment.second[row]:
                    _assign(distances, medoids, assignment, row)
            tried = 0
        tried, candidate = tried + 1, (candidate + 1) % len(distances)
    return _total(assignment)


@inline
def _assign(distances: Floats, medoids: Ints, assignment: Assignment, row: int) -> None:
    owner, nearest, second = 0, np.inf, np.inf
    for place in range(len(medoids)):
        distance = distances[unsigned(medoids[place]), row]
        owner = place if distance < nearest else owner
        nearest, second = min(nearest, distance), min(second, max(nearest, distance))
    assignment.owners[row], assignment.nearest[row], assignment.second[row] = owner, nearest, second


@inline
def _total(assignment: Assignment) -> float:
    total = 0.0
    for row in range(len(assignment.copies)):
        total += assignment.copies[row] * assignment.nearest[row]
    return total


def best_changes(
    comparison: Comparison, assignment: Assignment, k: int, candidates: Ints
) -> Floats:
    """For these rows of the right table, what the best swap would change in the left one's total.

    It holds no distances. Each candidate has a lane, and the rows pass by in their order.
    """
    count, rows = len(candidates), len(comparison.left)
    blocks = -(-count // LANES)
    sums = _SumChanges(
        assignment, aligned_zeros((blocks, LANES)), aligned_zeros((blocks, k, LANES))
    )
    to_candidates = comparison._replace(right=comparison.right.take(candidates))
    to_candidates.reduce(slice(0, rows), Ranges.everything(rows, count), sums)
    return np.asarray(sums.shared + sums.losses.min(axis=1)).ravel()[:count]


class _SumChanges(NamedTuple):
    assignment: Assignment
    shared: Floats  # block, lane
    losses: Floats  # block, medoid, lane

    def add_block(self, tile: Tile, row: int, block: int, distances: Lanes) -> None:
        query = unsigned(tile.queries[row])
        change, loss = _changes(self.assignment, query, distances)
        own = (block, self.assignment.owners[query])
        store(self.shared, block, load(self.shared, block) + change)
        store(self.losses, own, load(self.losses, own) + loss)

"""The nearest-neighbour chain, for methods where a merge brings no cluster nearer.

Follow nearest neighbours until two clusters point at each other, and merge those.
"""

from typing import NamedTuple, Protocol

import numpy as np

from polars_gower.hierarchy.methods import Method
from polars_gower.hierarchy.on_matrix.distance_matrix import (
    Matrix,
    argmin,
    merge_rows,
    open_group,
    replay,
    row_of,
)
from polars_gower.runtime.arrays import NOT_FOUND, Flags, Floats, Ints
from polars_gower.runtime.jit import compiled, compiled_protocol, inline

NOT_HELD = -1  # The offset of a row that the matrix lacks; see `cached_nn_chain`.


class Chain(NamedTuple):
    """Each link is the nearest cluster of the one before it."""

    links: Ints
    linked: Flags
    length: Ints

    @staticmethod
    def of(slots: int) -> "Chain":
        return Chain(np.empty(slots, np.int64), np.zeros(slots, np.bool_), np.zeros(1, np.int64))


@compiled_protocol
class Judge(Protocol):
    """It knows the true distances, where a matrix of one group holds only lower bounds."""

    def true_distance(self, a: int, b: int, bound: float, enough: float) -> float:
        """The distance, or any bound of it beyond `enough`. NaN if the judge gives up."""

    def note_merge(self, a: int, b: int) -> None:
        """Cluster b is merged into a."""


@compiled
def follow_chain(
    matrix: Matrix, chain: Chain, method: Method, until: int, judge: Judge | None = None
) -> int:
    """Merge up to the given count, and return `NOT_FOUND`; or return a slot that is not known."""
    links, length = chain.links, chain.length
    while matrix.merge_count[0] < until:
        first, stop = open_group(matrix)
        if length[0] == 0:
            links[0], length[0], chain.linked[first] = first, 1, True
        tip, previous = links[length[0] - 1], links[max(length[0] - 2, 0)]
        for slot in (tip, previous):
            if matrix.offsets[slot] == NOT_HELD:
                return int(slot)

        replay(matrix, method, tip, first, stop)
        row = row_of(matrix, tip, first, stop)
        row[tip - first] = np.inf
        if judge is None:
            nearest, distance = argmin(row, None, 0.0)
        else:
            nearest, distance = _judged_nearest(row, tip, previous, judge)
            if np.isnan(distance):
                return int(tip)
            replay(matrix, method, nearest, first, stop)
            row_of(matrix, nearest, first, stop)[tip] = distance

        # Rounding alone can make an earlier link look nearer than the previous one.
        if distance < row[previous - first] and not chain.linked[first + nearest]:
            links[length[0]], chain.linked[first + nearest] = first + nearest, True
            length[0] += 1
        else:
            a, b = min(tip, previous), max(tip, previous)
            merge_rows(matrix, method, a, b, row[previous - first], first, stop)
            if judge is not None:
                judge.note_merge(a, b)
            chain.linked[a] = chain.linked[b] = False
            length[0] -= 2
    return NOT_FOUND


@inline
def _judged_nearest(row: Floats, tip: int, previous: int, judge: Judge) -> tuple[int, float]:
    """Raise the least bound of a row, until none lies below a true distance."""
    nearest, distance = previous, row[previous]
    while True:
        other, bound = argmin(row, None, 0.0)
        if bound >= distance:
            return nearest, distance
        row[other] = judge.true_distance(tip, other, bound, distance)
        if np.isnan(row[other]):
            return other, np.nan
        if row[other] < distance:
            nearest, distance = other, row[other]

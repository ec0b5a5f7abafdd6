"""The leading eigenvectors of a symmetric matrix of trace 1, from its products with vectors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polars_gower.runtime.arrays import Floats

NOISE = 1e-10  # Eigenvalues that differ by less, from each other or from 0, differ by rounding.
_PRECISION = 1e-12
_PRECISION_OF_A_CHECK, _VECTORS_OF_A_CHECK = 1e-3, 8
_FEWEST_VECTORS = 20  # What SciPy keeps by default.
_MOST_TIES = 32  # Beyond the last that is wanted. Each takes a search of its own.

Operator = Callable[[Floats], Floats]  # Takes vectors as rows.


class Eigenvectors(NamedTuple):
    values: Floats
    vectors: Floats  # As rows.
    has_all_ties: bool = True


def vector_count(wanted: int) -> int:
    """How many Lanczos's method holds."""
    return max(2 * wanted + 1, _FEWEST_VECTORS)


def all_eigenvectors(times: Operator, size: int, count: int) -> Eigenvectors:
    values, vectors = np.linalg.eigh(times(np.eye(size)))
    return Eigenvectors(values, vectors.T)


def leading_eigenvectors(times: Operator, size: int, count: int) -> Eigenvectors:
    """At least the leading `count`, and those that tie with the last of them.

    Lanczos's method can miss the repeats of an eigenvalue, which balanced categories give. So it
    is started afresh on what the vectors found leave, until that holds nothing as great.
    """
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    values, vectors, rng = np.empty(0), np.empty((0, size)), np.random.default_rng(0)

    def shifted_rest(vector: Floats) -> Floats:
        found = np.einsum("a,ar", values * np.einsum("ar,r", vectors, vector), vectors)
        # Adding 1 makes SciPy's relative precision an absolute one, which a value of 0 can meet.
        return np.asarray(times(vector[None])[0] - found + vector)

    def solve(count: int, precision: float, room: int) -> tuple[Floats, Floats]:
        operator = LinearOperator((size, size), shifted_rest, dtype=np.float64)
        try:
            found, columns = eigsh(operator, count, which="LA", ncv=room, tol=precision, rng=rng)
        except ArpackError:  # Many equal eigenvalues can leave it no room to restart.
            if room >= size:
                raise
            return solve(count, precision, min(2 * room, size))
        return found - 1, columns.T

    values, vectors = solve(count, _PRECISION, vector_count(count))
    while True:
        least_wanted = max(np.sort(values)[-count] - NOISE, NOISE)
        (roughly,), _ = solve(1, _PRECISION_OF_A_CHECK, _VECTORS_OF_A_CHECK)
        if roughly < least_wanted - _PRECISION_OF_A_CHECK:
            return Eigenvectors(values, vectors)
        (value,), vector = solve(1, _PRECISION, vector_count(1))
        if value < least_wanted:
            return Eigenvectors(values, vectors)
        is_a_tie = value <= least_wanted + 2 * NOISE
        if is_a_tie and np.count_nonzero(values >= least_wanted) >= count + _MOST_TIES:
            return Eigenvectors(values, vectors, has_all_ties=False)
        values, vectors = np.append(values, value), np.vstack([vectors, vector])

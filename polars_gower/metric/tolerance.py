"""When two distances count as equal, so that rounding neither breaks a tie nor crosses a limit."""

import numpy as np

from polars_gower.runtime.arrays import Floats
from polars_gower.runtime.jit import inline
from polars_gower.runtime.simd import Lanes, greater, lesser

TOLERANCE = 1e-12  # Absolute up to a distance of 1, and relative beyond.
_FINITE = 1e300  # Keeps the slack of an infinite distance finite.


@inline
def slack(distance: float, tolerance: float) -> float:
    """How far another distance may lie from this one and still tie with it."""
    return tolerance * min(max(distance, 1.0), _FINITE)


@inline
def slacks(distances: Lanes, tolerance: float) -> Lanes:
    return lesser(greater(distances, 1.0), _FINITE) * tolerance


@inline
def precedes(distance: float, key: int, other: float, other_key: int, tolerance: float) -> bool:
    """Whether a distance is less than another, or ties with it and has the lesser key."""
    margin = slack(other, tolerance)
    return (distance < other - margin) | ((distance <= other + margin) & (key < other_key))


def inclusive(limit: float | Floats) -> Floats:
    """Widen a limit so that rounding cannot drop what lies on it."""
    return np.asarray(limit + TOLERANCE * np.clip(limit, 1.0, _FINITE))

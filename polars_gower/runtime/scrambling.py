"""Pseudo-random numbers that follow from a seed alone, for compiled code."""

import numpy as np

from polars_gower.runtime.jit import inline, signed

# The constants of the generator SplitMix64 (Steele, Lea and Flood, 2014).
STEP, _FIRST_FACTOR, _SECOND_FACTOR = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)
_BITS = 32
_MASK = (1 << _BITS) - 1
# Odd, so that multiplying by them can be undone. They are the upper halves of those above.
_FACTORS = (0x9E3779B9, 0xBF58476D, 0x94D049BB)
_INVERSES = tuple(pow(factor, -1, 1 << _BITS) for factor in _FACTORS)


@inline
def mixed(bits: np.uint64) -> np.uint64:
    bits = (bits ^ bits >> np.uint64(30)) * _FIRST_FACTOR
    bits = (bits ^ bits >> np.uint64(27)) * _SECOND_FACTOR
    return np.uint64(bits ^ bits >> np.uint64(31))


@inline
def shuffled(position: int, seed: int) -> int:
    """A position's place in an order of all 32-bit numbers, which a well mixed seed chooses.

    It works on lanes of 32 bits too.
    """
    place = _folded((position + seed) * _FACTORS[0])
    place = _folded((place + (seed >> _BITS)) * _FACTORS[1])
    return _folded(place * _FACTORS[2])


@inline
def unshuffled(place: int, seed: int) -> int:
    place = _folded(place) * _INVERSES[2]
    place = _folded(place) * _INVERSES[1] - (seed >> _BITS)
    return signed(_folded(place) * _INVERSES[0] - seed) & _MASK


@inline
def _folded(bits: int) -> int:
    """It undoes itself."""
    bits = bits & _MASK
    return bits ^ bits >> _BITS // 2

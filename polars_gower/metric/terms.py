"""The few primitive terms that every kind of column reduces to."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from polars_gower.runtime.arrays import Array, Codes, Floats, Offsets


@dataclass(frozen=True)
class Gap:
    """`min(1, |a - b| / span) ** power`, or `|a - b| ** power` without a span."""

    span: float | None
    power: float = 1.0


@dataclass(frozen=True)
class Arc:
    """The shorter way round, over half the period. Values lie in `0 .. period`."""

    period: float


@dataclass(frozen=True)
class Mismatch:
    """1 for different codes. With `skips_absences`, two rows of `ABSENT` do not count."""

    skips_absences: bool = False


class Letters(NamedTuple):
    """The code points of some strings, or the elements of some sets, end to end."""

    codes: Codes
    offsets: Offsets


class LetterBound(NamedTuple):
    """A term is at least `factor` times the letters without a match, over the length if scaled."""

    by_longer: bool  # Whether a pair's length is the greater of the two, or else their mean.
    factor: float
    is_scaled: bool


class Lookup(ABC):
    """A term that is computed outside the kernel, between distinct values."""

    bounded = True
    letter_bound: LetterBound | None = None

    def letters(self, values: Array) -> Letters:
        """Needed only with a `letter_bound`."""
        raise NotImplementedError

    @abstractmethod
    def between(self, left: Array, right: Array) -> Floats:
        """The matrix of terms from each left value to each right one."""

    @abstractmethod
    def paired(self, left: Array, right: Array) -> Floats:
        """The terms of two equally long arrays, element by element."""


Term = Gap | Arc | Mismatch | Lookup

MISSING = 0  # The code of a missing value. Other codes count from 1.
ABSENT, PRESENT = 1, 2  # The codes of an Asymmetric column.


class WeightedTerm(NamedTuple):
    term: Term
    weight: float = 1.0
    part: int = 0  # Each part is averaged by itself, and the averages are added.


class Values(NamedTuple):
    """One column of a table, as its term reads it.

    A mismatch takes codes from 1, and `MISSING`. The others take floats, and NaN; those of a
    lookup are positions in its vocabulary.
    """

    data: Array
    vocabulary: Array | None = None
    lookup: Lookup | None = None  # If the table of terms has grown to hold these values.

"""The formula: a distance's definition as the flat records that the kernel reads."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from polars_gower.runtime.arrays import Array, Flags, Floats


class Shape(IntEnum):
    """How the gap between two numbers becomes a term. The first three grow with the gap."""

    LINEAR = 0
    UNEQUAL = 1  # Any gap is 1, because the range is 0.
    POWER = 2
    ARC = 3
    LOOKUP = 4  # The numbers are positions in a table of terms.
    SKIPPED = 5  # A lookup whose table is not at hand, and which counts as 0.


# One column of numbers.
GAP = np.dtype(
    [
        ("scale", "f8"),  # What the shaped gap is multiplied by; it includes the weight.
        ("cap", "f8"),  # A greater gap counts as this one.
        ("unit", "f8"),  # The range of a power, or the period of an arc.
        ("power", "f8"),
        ("shape", "i8"),
        ("has_nulls", "i8"),  # Whether either table may.
        ("lookup_start", "i8"),
        ("lookup_width", "i8"),
    ]
)
# Neighbouring columns of codes that have one weight, so are counted as integers and weighed once.
RUN = np.dtype([("start", "u4"), ("stop", "u4"), ("weight", "f8"), ("skips_absences", "i8")])
# Columns that are averaged together. Only `combine="blocks"` has two parts.
PART = np.dtype(
    [
        ("linear_start", "u4"),  # Where its linear gaps start, then its shaped ones, and the end.
        ("shaped_start", "u4"),
        ("gaps_stop", "u4"),
        ("number_runs_start", "u4"),  # Likewise for its runs: those of numbers come first.
        ("category_runs_start", "u4"),
        ("runs_stop", "u4"),
        ("weight", "f8"),
    ]
)


class Formula(NamedTuple):
    gaps: Array
    runs: Array
    parts: Array
    nullable: Flags  # For each column, whether either table may have a null in it.
    lookups: Floats  # The tables of terms, end to end.
    is_plain: bool  # One part, of mismatches and of linear gaps that stay within their caps.
    skips_absences: bool
    is_summed: bool
    total_weight: float  # As the user gave the weights; it turns a mean into a sum.
    ceiling: float
    least_shared_weight: float  # The weight that a pair must share to have a distance.
    is_filled: bool
    fill: float
    is_squared: bool

    @property
    def multiplier(self) -> float:
        """What turns a mean of terms into a distance."""
        return self.total_weight if self.is_summed else 1.0

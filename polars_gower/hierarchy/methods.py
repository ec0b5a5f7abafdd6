"""The linkage methods, and the record of one merge."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from polars_gower.hierarchy.centrality import Rule

# Each of the two clusters is named by one of its rows. Only a `Matrix` sets and reads the sizes.
MERGE = np.dtype([("a", "i8"), ("b", "i8"), ("height", "f8"), ("size_a", "f8"), ("size_b", "f8")])


class Method(IntEnum):
    SINGLE = 0
    COMPLETE = 1
    AVERAGE = 2
    WEIGHTED = 3
    WARD = 4
    CENTROID = 5
    MEDIAN = 6
    CLUSTROID = 7
    MINIMAX = 8
    DIVISIVE = 9
    HDBSCAN = 10


_MATRIX_FREE = (Method.SINGLE, Method.COMPLETE, Method.AVERAGE, Method.WEIGHTED, Method.WARD)


class Linkage(NamedTuple):
    method: Method
    rule: Rule = Rule.SUM
    is_squared: bool = False
    min_samples: int = 1  # For HDBSCAN, as is the next.
    prefers_complete: bool = True

    @property
    def is_matrix_free(self) -> bool:
        return self.method in _MATRIX_FREE

    @property
    def is_monotone(self) -> bool:
        """Whether a merge is never lower than those that it builds on."""
        return self.method not in (Method.CENTROID, Method.MEDIAN, Method.CLUSTROID)

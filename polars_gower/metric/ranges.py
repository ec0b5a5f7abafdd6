"""Which targets each query meets. Targets lie group by group, so that is always a range."""

from typing import NamedTuple

import numpy as np

from polars_gower.runtime.arrays import Ints, Offsets, owners_of


class Ranges(NamedTuple):
    start: Ints
    stop: Ints

    @staticmethod
    def everything(queries: int, targets: int) -> "Ranges":
        return Ranges.spanning(queries, slice(0, targets))

    @staticmethod
    def spanning(queries: int, targets: slice) -> "Ranges":
        return Ranges(np.full(queries, targets.start), np.full(queries, targets.stop))

    @staticmethod
    def within(groups: Offsets, group_of_each: Ints | None = None) -> "Ranges":
        """Each query meets its group. By default the queries are the targets themselves."""
        owners = owners_of(groups) if group_of_each is None else group_of_each
        return Ranges(groups[owners], groups[owners + 1])

    @property
    def sizes(self) -> Ints:
        return self.stop - self.start

    def take(self, queries: Ints | slice) -> "Ranges":
        return Ranges(self.start[queries], self.stop[queries])

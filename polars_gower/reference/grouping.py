"""Grouping the rows of a frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.ranks import group_numbers
from polars_gower.columns.series import gathered
from polars_gower.runtime.arrays import Array, Ints, Offsets, offsets_of, owners_of


class Grouping(NamedTuple):
    """Rows sorted by the values of some columns."""

    order: Ints
    offsets: Offsets

    @property
    def group_count(self) -> int:
        return len(self.offsets) - 1

    @staticmethod
    def of(frame: pl.DataFrame, keys: Sequence[str]) -> "Grouping":
        """Within a group, rows keep their order."""
        numbers = group_numbers([frame], keys)
        order = np.argsort(numbers, stable=True) if keys else np.arange(frame.height)
        return Grouping(order, offsets_of(np.bincount(numbers)))

    def keys(self, frame: pl.DataFrame, names: Sequence[str], groups: Ints) -> list[pl.Series]:
        """The values of some of the groups."""
        return [
            gathered(frame.get_column(name), self.order[self.offsets[groups]]) for name in names
        ]

    @property
    def owners(self) -> Ints:
        """The group of each input row."""
        return self.restored(owners_of(self.offsets))

    def ordered_by(self, ranks: Ints) -> "Grouping":
        """Within each group, the rows follow these ranks of the input rows."""
        order = np.argsort(ranks, stable=True)
        if self.group_count > 1:
            order = order[np.argsort(self.owners[order], stable=True)]
        return self._replace(order=order)

    def restored(self, values: Array) -> Array:
        """Put values of the sorted rows back in the input's order."""
        result = np.empty_like(values)
        result[self.order] = values
        return result


def matching_groups(keys: Sequence[pl.Series], count: int, frame: pl.DataFrame) -> Ints:
    """For each row of a frame, which of `count` groups has its keys, or `count` if none has."""
    if not keys:
        return np.zeros(frame.height, np.int64)
    known = pl.DataFrame({key.name: key for key in keys})
    numbers = group_numbers([known, frame], known.columns)
    groups = np.full(numbers.max(initial=0) + 1, count)
    groups[numbers[:count]] = np.arange(count)
    return groups[numbers[count:]]

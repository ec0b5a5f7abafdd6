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
    def of(frame: pl.DataFrame, keys: Sequence[str], then: Ints | None = None) -> "Grouping":
        """Within a group, rows keep their order, or follow the ranks `then`."""
        numbers = group_numbers([frame], keys)
        order = np.arange(frame.height) if then is None else np.argsort(then, stable=True)
        if keys:
            order = order[np.argsort(numbers[order], stable=True)]
        return Grouping(order, offsets_of(np.bincount(numbers)))

    def keys(self, frame: pl.DataFrame, names: Sequence[str], groups: Ints) -> list[pl.Series]:
        """The values of some of the groups."""
        return [
            gathered(frame.get_column(name), self.order[self.offsets[groups]]) for name in names
        ]

    def ordered_by(self, ranks: Ints | None) -> Ints | None:
        """The sorted rows' positions, rearranged within each group by the input rows' ranks."""
        return None if ranks is None else np.lexsort([ranks[self.order], owners_of(self.offsets)])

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

"""Naming and grouping the rows of a frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns.missing import Compared, empty_rows
from polars_gower.columns.ranks import dense_ranks, group_numbers
from polars_gower.columns.series import gathered, shown
from polars_gower.errors import GowerValueError
from polars_gower.runtime.arrays import Array, Ints, bounds_of, owners_of


def id_ranks(
    frame: pl.DataFrame,
    name: str | None,
    positions: Ints | None = None,
    compared: Sequence[Compared] = (),
) -> Ints | None:
    """The order of the ids, once they are found unique and not null.

    A row without any `compared` value needs no id. Messages name rows by their `positions`.
    """
    if name is None:
        return None
    ids = frame.get_column(name)
    ranks = dense_ranks(ids)
    positions = np.arange(frame.height) if positions is None else positions
    unnamed = np.flatnonzero(ranks == 0)
    if len(unnamed):
        excused = empty_rows(frame[unnamed], compared) if compared else unnamed[:0]
        if len(faulty := np.delete(unnamed, excused)):
            raise null_id_error(name, f"row {positions[faulty[0]]}")
    if ranks.max(initial=0) < len(ranks) - len(unnamed):
        first, second = np.flatnonzero(ranks == np.bincount(ranks)[1:].argmax() + 1)[:2]
        raise GowerValueError(
            f"id column {name!r} repeats {shown(ids, first)}, in rows {positions[first]} and "
            f"{positions[second]}; ids must be unique, so drop the repeats or leave id= out to "
            "use row positions"
        )
    return ranks


def null_id_error(name: str, where: str) -> GowerValueError:
    return GowerValueError(
        f"id column {name!r} is null in {where}; give every row an id, or leave id= out to use "
        "row positions"
    )


class Grouping(NamedTuple):
    """Rows sorted by the values of some columns."""

    order: Ints
    bounds: Ints

    @staticmethod
    def of(frame: pl.DataFrame, keys: Sequence[str], then: Ints | None = None) -> "Grouping":
        """Within a group, rows keep their order, or follow the ranks `then`."""
        numbers = group_numbers([frame], keys)
        order = np.arange(frame.height) if then is None else np.argsort(then, stable=True)
        if keys:
            order = order[np.argsort(numbers[order], stable=True)]
        return Grouping(order, bounds_of(np.bincount(numbers)))

    def keys(self, frame: pl.DataFrame, names: Sequence[str], groups: Ints) -> list[pl.Series]:
        """The values of some of the groups."""
        return [gathered(frame.get_column(name), self.order[self.bounds[groups]]) for name in names]

    def ordered_by(self, ranks: Ints | None) -> Ints | None:
        """The sorted rows' positions, rearranged within each group by the input rows' ranks."""
        return None if ranks is None else np.lexsort([ranks[self.order], owners_of(self.bounds)])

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

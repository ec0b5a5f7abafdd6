"""The ids that name the rows of a frame."""

import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_gower.columns.kinds import Column
from polars_gower.columns.missing import empty_rows
from polars_gower.columns.ranks import dense_ranks
from polars_gower.columns.series import as_text, shown, unnamed
from polars_gower.errors import GowerValueError
from polars_gower.runtime.arrays import Ints


def id_ranks(
    frame: pl.DataFrame,
    name: str | None,
    positions: Ints | None = None,
    compared: Sequence[Column] = (),
) -> Ints | None:
    """The order of the ids, once they are found unique and not null.

    A row without any `compared` value needs no id. Messages name rows by their `positions`.
    """
    if name is None:
        return None
    ids = frame.get_column(name)
    ranks = dense_ranks(ids)
    positions = np.arange(frame.height) if positions is None else positions
    nameless = np.flatnonzero(ranks == 0)
    if len(nameless):
        excused = empty_rows(frame[nameless], compared) if compared else nameless[:0]
        if len(faulty := np.delete(nameless, excused)):
            raise null_id_error(name, f"row {positions[faulty[0]]}")
    if ranks.max(initial=0) < len(ranks) - len(nameless):
        first, second = np.flatnonzero(ranks == np.bincount(ranks)[1:].argmax() + 1)[:2]
        raise GowerValueError(
            f"id column {name!r} repeats {shown(ids, first)}, in rows {positions[first]} and "
            f"{positions[second]}; ids must be unique, so drop the repeats or leave id= out to "
            "use row positions"
        )
    return ranks


def id_keys(ids: pl.Series) -> Ints:
    """A number for each id that, unlike Polars' hash, is the same in every version."""
    if ids.dtype.is_integer():
        return unnamed(ids).cast(pl.Int64, wrap_numerical=True).fill_null(0).to_numpy()
    return np.fromiter(
        (zlib.crc32(str(text).encode()) for text in as_text(ids)), np.int64, len(ids)
    )


def null_id_error(name: str, where: str) -> GowerValueError:
    return GowerValueError(
        f"id column {name!r} is null in {where}; give every row an id, or leave id= out to use "
        "row positions"
    )


def row_name(frame: pl.DataFrame, id: str | None, row: int, position: int) -> str:
    """For a message. `position` is the row's place in the table that the user gave."""
    if id is None or frame.get_column(id).slice(row, 1).has_nulls():
        return str(position)
    return f"{position} (id {shown(frame.get_column(id), row)})"

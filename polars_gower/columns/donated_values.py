"""The values that the donors have in one column, and how they fill the gaps of another table's."""

import numpy as np
import polars as pl

from polars_gower.columns import dtypes
from polars_gower.columns.kinds import Circular, Column
from polars_gower.columns.ranks import dense_ranks, joined
from polars_gower.columns.series import gathered, shown, unnamed
from polars_gower.errors import GowerTypeError
from polars_gower.runtime.arrays import Ints, run_offsets


class DonatedValues:
    def __init__(self, column: Column, donors: pl.Series, dtype: pl.DataType) -> None:
        """`dtype` is that of the column to fill, which must hold every donor's value."""
        self.column, kind = column, column.kind
        self.ranks = kind.value_ranks(column, donors)  # Of each donor; 0 if it has no value.
        self.turns = kind.turns(column, donors) if isinstance(kind, Circular) else None
        self._by_rank = _held_as(gathered(donors, _commonest_writers(donors, self.ranks)), dtype)

    def written_into(self, series: pl.Series, rows: Ints, ranks: Ints) -> pl.Series:
        """These rows get the values of these ranks."""
        sources = np.arange(len(series))
        sources[rows] = len(series) + np.arange(len(rows))
        extended = pl.concat([unnamed(series), unnamed(gathered(self._by_rank, ranks))])
        return gathered(extended, sources).alias(series.name)


def _commonest_writers(donors: pl.Series, ranks: Ints) -> Ints:
    """For each rank, a donor that writes its value as most do. Negative if none has it."""
    writers, rows = np.full(ranks.max(initial=0) + 1, -1), np.flatnonzero(ranks)
    if dtypes.is_text(donors.dtype) or donors.dtype.is_nested():
        forms = dense_ranks(donors)
        _, rows, counts = np.unique(forms, return_index=True, return_counts=True)
        rows = rows[np.lexsort([-counts, ranks[rows]])]
        rows = rows[run_offsets(ranks[rows])[:-1]]
        rows = rows[ranks[rows] > 0]
    writers[ranks[rows]] = rows
    return writers


def _held_as(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A float may round, but no other value may change."""
    if values.dtype == dtype:
        return values
    source = unnamed(values).cast(pl.String) if dtypes.is_text(values.dtype) else unnamed(values)
    try:
        held = source.cast(dtype, strict=False)
        ranks = dense_ranks(joined([held, values])).reshape(2, -1)
        is_lost = ranks[0] != ranks[1]
    except (pl.exceptions.PolarsError, GowerTypeError):
        held, is_lost = values, values.is_not_null().to_numpy()
    if held.dtype.is_float():
        is_lost = held.is_infinite().fill_null(False).to_numpy()
    if is_lost.any():
        raise GowerTypeError(
            f"column {values.name!r} has dtype {dtypes.short_name(dtype)}, which cannot hold the "
            f"donors' value {shown(values, is_lost.argmax())}; cast it to their dtype, "
            f"{dtypes.short_name(values.dtype)}, first"
        )
    return held

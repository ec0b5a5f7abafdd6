"""The values that the donors have in one column, and how they fill the gaps of another table's."""

import numpy as np
import polars as pl

from polars_gower.columns import dtypes
from polars_gower.columns.kinds import Circular, Column
from polars_gower.columns.ranks import dense_ranks, joined
from polars_gower.columns.series import gathered, shown, unnamed
from polars_gower.errors import GowerTypeError
from polars_gower.reference.reference import Reference
from polars_gower.runtime.arrays import Flags, Ints, run_offsets
from polars_gower.search.index import SearchIndex


class Donors:
    def __init__(
        self, reference: Reference, column: Column, dtype: pl.DataType, pools_copies: bool
    ) -> None:
        """`dtype` is that of the column to fill, which must hold every donor's value.

        With `pools_copies`, one of some identical donors votes for them all, since a table may
        have hundreds of thousands.
        """
        self.column, kind, values = column, column.kind, column.values_in(reference.frame)
        self.ranks = kind.value_ranks(column, values)  # Of each donor; 0 if it has no value.
        self.turns = kind.turns(column, values) if isinstance(kind, Circular) else None
        self._by_rank = _held_as(gathered(values, _commonest_writers(values, self.ranks)), dtype)
        self.counts = _votes_of_targets(reference, self.ranks, pools_copies)
        self._kept_index = self._index_in(reference) if reference.is_lasting else None

    @staticmethod
    def of(reference: Reference, column: Column, dtype: pl.DataType, pools: bool) -> "Donors":
        key = ("donors", column.name, repr((column.kind, column.dtype, dtype)), pools)
        return reference.memo.get(key, lambda: Donors(reference, column, dtype, pools))

    def search_index(self, reference: Reference) -> SearchIndex:
        """The targets that cast no vote are closed."""
        return self._kept_index or self._index_in(reference)

    def _index_in(self, reference: Reference) -> SearchIndex:
        return reference.search_index().among(self.counts > 0)

    def written_into(self, series: pl.Series, rows: Ints, ranks: Ints) -> pl.Series:
        """These rows get the values of these ranks."""
        sources = np.arange(len(series))
        sources[rows] = len(series) + np.arange(len(rows))
        extended = pl.concat([unnamed(series), unnamed(gathered(self._by_rank, ranks))])
        return gathered(extended, sources).alias(series.name)


def _votes_of_targets(reference: Reference, ranks: Ints, pools_copies: bool) -> Ints:
    """How many donors each target votes for."""
    ranks = ranks[reference.grouping.order]
    counts = (ranks > 0).astype(np.int64)
    if pools_copies and len(ranks):
        copy_of, has_copies = reference.memo.get("copies", lambda: _copies_in(reference))
        copies = np.flatnonzero(has_copies & (ranks > 0))
        keys = copy_of[copies] * (ranks.max() + 1) + ranks[copies]
        _, firsts, sizes = np.unique(keys, return_index=True, return_counts=True)
        counts[copies], counts[copies[firsts]] = 0, sizes
    return counts


def _copies_in(reference: Reference) -> tuple[Ints, Flags]:
    """Each target's distinct row, and whether that stands for several."""
    distinct = reference.encoded.distinct()
    return distinct.owners, distinct.expanded(distinct.copies) > 1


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

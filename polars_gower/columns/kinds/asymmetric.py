"""Asymmetric: a presence that two rows share counts, and an absence does not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from polars_gower.columns import numbers
from polars_gower.columns.dtypes import Family
from polars_gower.columns.kinds.base import Coder, Column, Kind, Summary
from polars_gower.columns.series import shown
from polars_gower.errors import GowerValueError
from polars_gower.metric.terms import ABSENT, MISSING, PRESENT, Mismatch, Values


@dataclass(frozen=True)
class Asymmetric(Kind):
    """Presence or absence, as Boolean or 0 and 1. Absent in both rows, it does not count."""

    families = frozenset({Family.NUMBER, Family.BOOLEAN})
    is_coded = True

    def can_compare(self, ours: pl.DataType, theirs: pl.DataType) -> bool:
        return (self.accepts(ours) and self.accepts(theirs)) or super().can_compare(ours, theirs)

    def summary(self, has_other_dtype: bool) -> Summary:
        return Summary.DISTINCT

    def check_values(self, column: Column, series: pl.Series) -> None:
        _Coder().encode(series)

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        return _Coder(), _Coder().encode(reference)


class _Coder:
    term = Mismatch(skips_absences=True)

    def encode(self, series: pl.Series) -> Values:
        values = numbers.as_floats(series, 0, series.dtype)
        codes = np.select([values == 0, values == 1], [ABSENT, PRESENT], MISSING)
        is_neither = (codes == MISSING) & ~np.isnan(values)
        if is_neither.any():
            raise GowerValueError(
                f"column {series.name!r} is Asymmetric but holds "
                f"{shown(series, is_neither.argmax())}; it must be Boolean or hold 0 and 1, so "
                "compare it with 0 first"
            )
        return Values(codes)

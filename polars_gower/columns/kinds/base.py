"""What every kind of column does, and the column that it does it for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from enum import Enum, auto
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Protocol

import polars as pl

from polars_gower.columns import dtypes
from polars_gower.columns.centroids import Centroid
from polars_gower.columns.dtypes import Family
from polars_gower.columns.numbers import Exact, extremes
from polars_gower.columns.ranks import dense_ranks
from polars_gower.columns.series import as_nulls
from polars_gower.columns.text_cleaning import in_commonest_spelling
from polars_gower.errors import GowerTypeError, GowerValueError, as_flag, as_number
from polars_gower.metric.terms import Term, Values
from polars_gower.runtime.arrays import Ints


class Column(NamedTuple):
    """A compared column. Fitting fills in what its kind learns from the values."""

    name: str
    dtype: pl.DataType
    kind: "Kind"
    weight: float = 1.0
    is_inferred: bool = False  # Nobody named its kind, so it may be there by mistake.
    low: Exact | None = None
    high: Exact | None = None
    ranks: Sequence[Exact] | None = None  # The numbers that an Ordinal without levels has seen.

    @property
    def span(self) -> Fraction:
        return Fraction(self.high or 0) - Fraction(self.low or 0)

    def fits(self, dtype: pl.DataType) -> bool:
        """Whether values of this dtype can stand in the column."""
        if dtype == self.dtype:
            return True
        return self.kind.can_compare(dtype, self.dtype) and self.kind.accepts(dtype)

    def values_in(self, frame: pl.DataFrame) -> pl.Series:
        """A dtype that does not fit has been found to hold no value, and becomes Null."""
        series = frame.get_column(self.name)
        return series if self.fits(series.dtype) else as_nulls(series)


class Coder(Protocol):
    """Turns a column's values into what the kernel reads. It can be pickled."""

    @property
    def term(self) -> Term: ...

    def encode(self, series: pl.Series) -> Values: ...


class Summary(Enum):
    """The values that stand for a lazy column when it is fitted, or checked for bad values."""

    NOTHING = auto()
    EXTREMES = auto()
    DISTINCT = auto()
    EVERYTHING = auto()


@dataclass(frozen=True)
class Kind:
    """The base of the kinds. Where one is expected, give the class or an instance.

    A kind says how two values become a term of the distance. Its methods are for the package.
    """

    families: ClassVar[frozenset[Family]] = frozenset(Family) - {Family.OPAQUE}
    # `combine="blocks"` averages the quantities apart, and `impute` takes their medians.
    is_quantity: ClassVar[bool] = False
    is_coded: ClassVar[bool] = False  # Its values become codes, which take less room than floats.

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.type is bool:
                option = f"{type(self).__name__}'s {field.name}"
                object.__setattr__(self, field.name, as_flag(option, getattr(self, field.name)))

    def accepts(self, dtype: pl.DataType) -> bool:
        family = dtypes.family_of(dtype)
        return family is Family.NULL or family in self.families

    def can_compare(self, ours: pl.DataType, theirs: pl.DataType) -> bool:
        return dtypes.are_comparable(ours, theirs)

    def check_dtype(self, name: str, dtype: pl.DataType) -> None:
        if not self.accepts(dtype):
            cure = "cast it first, or give it another kind"
            if dtypes.family_of(dtype) is Family.OPAQUE:
                cure = dtypes.cure_for_opaque(name, dtype)
            raise GowerTypeError(
                f"column {name!r} has dtype {dtypes.short_name(dtype)}, which cannot be "
                f"{type(self).__name__}; {cure}"
            )

    def for_dtype(self, name: str, dtype: pl.DataType) -> "Kind":
        """The kind with its options in the column's own terms."""
        return self

    def reads_blank_as_missing(self) -> bool:
        return False

    def summary(self, has_other_dtype: bool) -> Summary:
        """`has_other_dtype` says that the column meets one whose values may not hold its own."""
        return Summary.NOTHING

    def fit(self, column: Column, samples: Sequence[pl.Series]) -> Column:
        """`samples` holds, for each table, the column or its summary."""
        return column

    def check_values(self, column: Column, series: pl.Series) -> None:
        """Raise for the values that encoding would refuse. `fit` calls it, even with a spec."""

    def bytes_to_encode(self, samples: Sequence[pl.Series]) -> int:
        """The memory that the coder takes, if that does not go by the rows."""
        return 0

    def encode_reference(
        self, column: Column, reference: pl.Series, others: Sequence[pl.Series]
    ) -> tuple[Coder, Values]:
        """The coder, and the reference table's values. `others` has some that will meet them."""
        raise NotImplementedError

    def canonical(self, column: Column, series: pl.Series) -> pl.Series:
        """Values that the kind reads as one are written alike, and a missing one is null."""
        if dtypes.is_text(series.dtype) and self.reads_blank_as_missing():
            return in_commonest_spelling(series)
        return series

    def value_ranks(self, column: Column, series: pl.Series) -> Ints:
        """Each value's place in the kind's order, from 1; 0 if it is missing."""
        return dense_ranks(self.canonical(column, series))

    def centroid(self, column: Column, series: pl.Series, labels: Ints) -> Centroid:
        return Centroid.of_modes(self.canonical(column, series), labels)


def check_amount(name: str, amount: Any, allow_zero: bool = False) -> None:
    """A range, a period or a power."""
    value = amount.total_seconds() if isinstance(amount, timedelta) else as_number(name, amount)
    if not math.isfinite(value) or value < 0 or (value == 0 and not allow_zero):
        least = "at least" if allow_zero else "above"
        raise GowerValueError(f"{name} must be finite and {least} 0; got {amount!r}")


def with_extremes(column: Column, samples: Sequence[pl.Series]) -> Column:
    ends = [end for series in samples for end in extremes(series, column.dtype)]
    return column._replace(low=min(ends), high=max(ends)) if ends else column

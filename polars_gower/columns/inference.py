"""A column's kind, from the user's word or else from the schema. Values never decide it."""

import re
from collections.abc import Sequence

import polars as pl

from polars_gower.columns import dtypes, kinds
from polars_gower.columns.dtypes import MEASURABLE, Family
from polars_gower.columns.kinds import Column, Kind
from polars_gower.columns.text_cleaning import cleaned
from polars_gower.errors import GowerTypeError

_LABELS = {Family.TEXT, Family.BOOLEAN, Family.BINARY, Family.NULL}


def as_kind(given: object, column: str) -> Kind:
    """What the user gave in `kinds`, which may be a class."""
    if given is kinds.Circular or given is kinds.Custom:
        example = "Circular(24)" if given is kinds.Circular else "Custom(function)"
        raise GowerTypeError(
            f"the kind of column {column!r} needs its argument, as in pg.{example}"
        )
    kind = given() if isinstance(given, type) and issubclass(given, Kind) else given
    if not isinstance(kind, Kind) or type(kind) not in kinds.KINDS.values():
        names = ", ".join(f"pg.{name}" for name in kinds.KINDS)
        raise GowerTypeError(f"unknown kind {given!r} for column {column!r}; use one of {names}")
    return kind


def column_for(
    name: str,
    found: Sequence[pl.DataType],
    given: Kind | None,
    declared: Kind | None,
    weight: float,
) -> Column:
    """`found` has the column's dtype in each table. Arrow dictionaries have a `declared` kind."""
    dtype = found[0] if len(found) == 1 else max(found, key=_precedence)
    kind = given or declared or _inferred(name, dtype, found)
    if isinstance(declared, kinds.Ordinal) and kind == kinds.Ordinal():
        kind = declared
    kind.check_dtype(name, dtype)
    is_inferred = weight > 0 and given is None
    return Column(name, dtype, kind.for_dtype(name, dtype), weight, is_inferred)


def _precedence(dtype: pl.DataType) -> tuple[bool, bool, bool]:
    """Of two tables' dtypes, the greater by this speaks for the column."""
    return dtype != pl.Null, dtype.is_float(), dtype == pl.Enum


def _inferred(name: str, dtype: pl.DataType, found: Sequence[pl.DataType]) -> Kind:
    family = dtypes.family_of(dtype)
    if family in MEASURABLE:
        return kinds.Numeric()
    if isinstance(dtype, pl.Enum):
        # It is exact, unless it meets free text and cleaning leaves its levels apart.
        if all(each in (pl.Enum, pl.Null) for each in found):
            return kinds.Categorical(exact=True)
        levels = set(map(cleaned, dtype.categories)) - {""}
        return kinds.Categorical(exact=len(levels) < len(dtype.categories))
    if family in _LABELS:
        return kinds.Categorical()

    raise GowerTypeError(
        f"column {name!r} has dtype {dtype}, for which no kind is inferred; {_cure(name, dtype)}, "
        f"or leave it out with on=pl.exclude({name!r})"
    )


def _cure(name: str, dtype: pl.DataType) -> str:
    family = dtypes.family_of(dtype)
    if family is Family.OPAQUE:
        return dtypes.cure_for_opaque(name, dtype)
    if isinstance(dtype, pl.Array) and dtype.inner.is_numeric():
        return _spread_out(name, dtype.size)
    if isinstance(dtype, pl.List) and dtype.inner.is_float():
        return (
            "if the lists are vectors of one length, cast the column to "
            f"pl.Array(pl.{dtype.inner}, length), and if they are sets, give it the kind pg.Set"
        )
    kind = "pg.Set" if family is Family.LIST else "pg.Categorical"
    cure = f"give it one, as in kinds={{{name!r}: {kind}}}"
    return f"{cure}, or split it with .unnest({name!r})" if family is Family.STRUCT else cure


def _spread_out(name: str, size: int) -> str:
    """A vector's elements are quantities, which together should weigh as much as one column."""
    fields = f"[{name + '_'!r} + str(at) for at in range({size})]"
    pattern = f"^{re.escape(name)}_[0-9]+$"
    return (
        f"give each element a column with .with_columns(pl.col({name!r}).arr.to_struct({fields}))"
        f".unnest({name!r}) and let them count as one with "
        f"weights={{pl.selectors.matches({pattern!r}): 1 / {size}}}"
    )

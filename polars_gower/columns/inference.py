"""A column's kind, from the user's word or else from the schema. Values never decide it."""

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

    kind = "pg.Set" if family is Family.LIST else "pg.Categorical"
    cure = f"give it one, as in kinds={{{name!r}: {kind}}}"
    if family is Family.STRUCT:
        cure += f", or split it with .unnest({name!r})"
    elif family is Family.OPAQUE:
        cure = dtypes.cure_for_opaque(name, dtype)
    raise GowerTypeError(
        f"column {name!r} has dtype {dtype}, for which no kind is inferred; {cure}, or leave it "
        f"out with on=pl.exclude({name!r})"
    )

"""From the options and the schema alone: which columns are compared, and how."""

import difflib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl
import polars.selectors as cs
from polars.datatypes import DataTypeClass

from polars_gower.columns import dtypes, kinds, levels
from polars_gower.columns.kinds import Kind
from polars_gower.columns.misreading import misread_file
from polars_gower.columns.numbers import amount_in
from polars_gower.columns.spelling import cleaned
from polars_gower.errors import LIKELY_TYPO, GowerTypeError, GowerValueError, as_number

Name = str | pl.Expr | pl.DataType | type[pl.DataType]
Names = Name | Iterable[Name]

_LARGEST_SUMMED_WEIGHT = 1e30  # Squares and sums of distances must stay finite.


class Choice(NamedTuple):
    """A column to compare, before any of its values are seen."""

    name: str
    dtype: str
    kind: Kind
    weight: float
    is_unconfirmed: bool  # It counts, and its kind was inferred: it may be there by mistake.


def require_column(
    schema: Collection[str], name: str, option: str, table: str = "the table"
) -> None:
    if not isinstance(name, str):
        raise GowerTypeError(f"{option} must be a column name; got {name!r}")
    if name not in schema:
        by_key = {column.strip().casefold(): column for column in schema}
        close = difflib.get_close_matches(name.strip().casefold(), by_key, 1, LIKELY_TYPO)
        hint = f"did you mean {by_key[close[0]]!r}?" if close else f"it has {list(schema)[:20]}"
        if cause := misread_file(schema):
            hint = f"{hint} Or else {cause}" if close else cause
        raise GowerValueError(f"{option} names column {name!r}, which {table} lacks; {hint}")


def expand(schema: pl.Schema, names: Names, option: str, hidden: Collection[str] = ()) -> list[str]:
    """A string is one name, never a pattern. Selectors and dtypes skip the hidden columns."""
    found: list[str] = []
    is_many = isinstance(names, Iterable) and not isinstance(names, str | pl.DataType | type)
    entries: Any = names if is_many else [names]
    for entry in entries:
        if isinstance(entry, pl.DataType | DataTypeClass):
            entry = cs.by_dtype(entry)
        if not isinstance(entry, pl.Expr):
            require_column(schema, entry, option)
            found.append(entry)
            continue
        try:
            matched = cs.expand_selector(schema, entry, strict=False)
        except (pl.exceptions.PolarsError, TypeError) as error:
            raise GowerValueError(
                f"{option} must name or select columns of the table: {str(error).splitlines()[0]}"
            ) from error
        found += [name for name in matched if name not in hidden]
    return list(dict.fromkeys(found))


def by_column(schema: pl.Schema, entries: Any, option: str) -> dict[str, Any]:
    if entries is None:
        return {}
    if not isinstance(entries, Mapping):
        other = ', or be "balanced"' if option == "weights" else ""
        raise GowerTypeError(f"{option} must map column names or selectors to {option}{other}")
    return {name: value for key, value in entries.items() for name in expand(schema, key, option)}


def named_outright(entries: Any) -> set[str]:
    """The names among the keys of `kinds` or `weights`, as opposed to the selectors."""
    keys = entries if isinstance(entries, Mapping) else ()
    names = (name for key in keys for name in (key if isinstance(key, tuple) else [key]))
    return {name for name in names if isinstance(name, str)}


def compared_names(schema: pl.Schema, on: Names | None, hidden: Collection[str]) -> list[str]:
    if on is None:
        return [name for name in schema if name not in hidden]
    return expand(schema, on, "on", hidden)


def choose(
    name: str,
    found: Sequence[pl.DataType],
    given: Kind | None,
    declared: Kind | None,
    weight: float,
) -> Choice:
    """`found` has the column's dtype in each table. Arrow dictionaries have a `declared` kind."""
    dtype = found[0] if len(found) == 1 else _leading_dtype(found)
    kind = given or declared or _inferred(name, dtype, found)
    if isinstance(declared, kinds.Ordinal) and kind == kinds.Ordinal():
        kind = declared
    is_unconfirmed = weight > 0 and given is None
    return Choice(
        name, dtypes.name_of(dtype), _for_dtype(kind, name, dtype), weight, is_unconfirmed
    )


def _inferred(name: str, dtype: pl.DataType, found: Sequence[pl.DataType]) -> Kind:
    """An Enum is exact, unless it meets free text and cleaning leaves its levels apart."""
    if isinstance(dtype, pl.Enum) and any(each not in (pl.Enum, pl.Null) for each in found):
        values = set(map(cleaned, dtype.categories)) - {""}
        return kinds.Categorical(exact=len(values) < len(dtype.categories))
    return dtypes.infer_kind(name, dtype)


def _leading_dtype(candidates: Sequence[pl.DataType]) -> pl.DataType:
    """The dtype that speaks for a column of two tables."""
    return max(candidates, key=lambda dtype: (dtype != pl.Null, dtype.is_float(), dtype == pl.Enum))


def _for_dtype(kind: Kind, name: str, dtype: pl.DataType) -> Kind:
    """The kind with its options in the column's own terms."""
    recorded = dtypes.name_of(dtype)
    dtypes.check_kind(name, recorded, kind)
    match kind:
        case kinds.Numeric(range=span, power=power) if span is not None:
            return kinds.Numeric(amount_in(span, name, recorded), power=power)
        case kinds.Circular(period=period, wall_clock=wall_clock):
            return kinds.Circular(amount_in(period, name, recorded), wall_clock)
        case kinds.Ordinal():
            return kinds.Ordinal(levels.declared(kind.levels, name, dtype))
    return kind


def as_weight(weight: Any, name: str) -> float:
    value = as_number(f"the weight of column {name!r}", weight)
    if not 0 <= value < math.inf:
        raise GowerValueError(
            f"the weight of column {name!r} must be finite and at least 0; got {weight!r}"
        )
    return value


def check_weights(weights: Sequence[float], combine: str) -> None:
    if not any(weights):
        raise GowerValueError("all weights are 0; give at least one column a positive weight")
    if min(filter(None, weights)) < 1e-100 * max(weights):
        raise GowerValueError("the weights differ by more than 1e100; make the least of them 0")
    if combine == "sum" and max(weights) > _LARGEST_SUMMED_WEIGHT:
        raise GowerValueError(
            f'combine="sum" takes weights up to {_LARGEST_SUMMED_WEIGHT:g}; '
            "divide them by a constant"
        )

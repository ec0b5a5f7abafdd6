"""Finding the columns that an option names or selects."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import polars as pl
import polars.selectors as cs
from polars.datatypes import DataTypeClass

from polars_gower.columns.checks.misread_csv import misread_file
from polars_gower.errors import LIKELY_TYPO, GowerTypeError, GowerValueError

Name = str | pl.Expr | pl.DataType | type[pl.DataType]
Names = Name | Iterable[Name]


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


def entries_of(names: Any) -> list[Any]:
    is_many = isinstance(names, Iterable) and not isinstance(names, str | pl.DataType | type)
    return list(names) if is_many else [names]


def expand(schema: pl.Schema, names: Names, option: str, hidden: Collection[str] = ()) -> list[str]:
    """A string is one name, never a pattern. Selectors and dtypes skip the hidden columns."""
    found: list[str] = []
    for entry in entries_of(names):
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
        values = {"weights": 'weights, or be "balanced"', "within": "bounds"}.get(option, option)
        raise GowerTypeError(f"{option} must map column names or selectors to {values}")
    return {name: value for key, value in entries.items() for name in expand(schema, key, option)}


def named_outright(entries: Any) -> set[str]:
    """The names among the keys of `kinds` or `weights`, as opposed to the selectors."""
    keys = entries if isinstance(entries, Mapping) else ()
    names = (name for key in keys for name in (key if isinstance(key, tuple) else [key]))
    return {name for name in names if isinstance(name, str)}

"""Dtypes that clash between two tables, or with a spec. A column without values clashes with none.

A CSV reader makes such a column String, and pandas makes it a float. Only the rows of a lazy frame
can tell, so unless `reads` allows a look at them, its column gets the benefit of the doubt.
"""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from polars_gower.columns import dtypes, kinds
from polars_gower.columns.kinds import Kind
from polars_gower.columns.missing import is_all_missing
from polars_gower.columns.selection import require_column
from polars_gower.columns.spec import Spec
from polars_gower.columns.spelling import distinct_texts
from polars_gower.columns.suspects import conversion_of
from polars_gower.verbs.lazy import collected, narrowed
from polars_gower.verbs.options import Frame

_CAST = "cast one to match the other"


class Table(NamedTuple):
    frame: Frame
    schema: pl.Schema
    role: str


def dtypes_of(
    name: str, kind: Kind | None, tables: Sequence[Table], reads: bool
) -> list[pl.DataType]:
    """A column's dtype in each table. Where those clash, it is Null if it has no values."""
    found = [table.schema[name] for table in tables]
    if len(found) == 1 or dtypes.are_comparable(found[0], found[1], kind):
        return found
    reading = kind if isinstance(kind, kinds.Categorical) else kinds.Categorical()
    is_blank = [_may_be_blank(table, name, reading, reads) for table in tables]
    if not any(is_blank):
        cure = _cure(name, tables[0], found[1]) or _cure(name, tables[1], found[0])
        dtypes.check_comparable(name, found[0], found[1], tables[1].role, cure or _CAST)
    return [pl.Null() if blank else dtype for blank, dtype in zip(is_blank, found, strict=True)]


def check_against_spec(spec: Spec, tables: Sequence[Table], reads: bool) -> None:
    for name, fitted, kind, *_ in spec.columns:
        for table in tables:
            require_column(table.schema, name, "the spec", table.role)
            dtype = table.schema[name]
            if dtypes.fits(dtype, fitted, kind):
                continue
            if not _may_be_blank(table, name, kinds.Categorical(), reads):
                if not dtypes.are_comparable(dtype, fitted, kind):
                    cure = _cure(name, table, fitted) or _CAST
                    dtypes.check_comparable(name, dtype, fitted, "the spec", cure)
                dtypes.check_kind(name, dtypes.name_of(dtype), kind)
        if fitted == "Null":
            dtypes_of(name, kind, tables, reads)


def _may_be_blank(table: Table, name: str, kind: Kind, reads: bool) -> bool:
    if isinstance(table.frame, pl.LazyFrame) and not reads:
        return True
    return is_all_missing(table.frame, name, kind)


def _cure(name: str, table: Table, wanted: pl.DataType | str) -> str | None:
    """For text that should be numbers or dates, where a plain cast would often fail."""
    if table.schema[name] != pl.String or dtypes.family_of(wanted) not in dtypes.QUANTITIES:
        return None
    texts = distinct_texts(collected(narrowed(table.frame, [name])).get_column(name))
    conversion = conversion_of(name, texts)
    if conversion is None or (conversion.what == "numbers") != (
        dtypes.family_of(wanted) == dtypes.NUMBER
    ):
        return None
    return f"in {table.role}, {conversion.advice()}"

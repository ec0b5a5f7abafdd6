"""Dtypes that clash between two tables, or with a spec. A column without values clashes with none.

A CSV reader makes such a column String, and pandas makes it a float. Only the rows of a lazy frame
can tell, so until it may be read, its column gets the benefit of the doubt.
"""

from collections.abc import Sequence

import polars as pl

from polars_gower.calls.sources import Source, collected, narrowed
from polars_gower.columns import dtypes
from polars_gower.columns.checks.inferred_columns import conversion_of
from polars_gower.columns.dtypes import MEASURABLE, Family
from polars_gower.columns.kinds import Categorical, Kind
from polars_gower.columns.missing import is_all_missing
from polars_gower.columns.spec import Spec
from polars_gower.columns.text_cleaning import distinct_texts

_CAST = "cast one to match the other"


def dtypes_of(name: str, kind: Kind | None, sources: Sequence[Source]) -> list[pl.DataType]:
    """A column's dtype in each table. Where those clash, it is Null if it has no values."""
    found = [source.schema[name] for source in sources]
    if len(found) == 1 or (kind or Categorical()).can_compare(*found):
        return found
    reading = kind if isinstance(kind, Categorical) else Categorical()
    is_blank = [_may_be_blank(source, name, reading) for source in sources]
    if not any(is_blank):
        cure = _cure(name, sources[0], found[1]) or _cure(name, sources[1], found[0])
        dtypes.check_comparable(name, found[0], found[1], sources[1].role, cure or _CAST)
    return [pl.Null() if blank else dtype for blank, dtype in zip(is_blank, found, strict=True)]


def check_against_spec(spec: Spec, sources: Sequence[Source]) -> None:
    for column in spec.columns:
        for source in sources:
            source.require(column.name, "the spec")
            dtype = source.schema[column.name]
            if column.fits(dtype) or _may_be_blank(source, column.name, Categorical()):
                continue
            if not column.kind.can_compare(dtype, column.dtype):
                cure = _cure(column.name, source, column.dtype) or _CAST
                dtypes.check_comparable(column.name, dtype, column.dtype, "the spec", cure)
            column.kind.check_dtype(column.name, dtype)
        if isinstance(column.dtype, pl.Null):  # It fits both tables, which may not fit each other.
            dtypes_of(column.name, column.kind, sources)


def _may_be_blank(source: Source, name: str, kind: Kind) -> bool:
    return not source.may_be_read or is_all_missing(source.frame, name, kind)


def _cure(name: str, source: Source, wanted: pl.DataType) -> str | None:
    """For text that should be numbers or dates, where a plain cast would often fail."""
    family = dtypes.family_of(wanted)
    if source.schema[name] != pl.String or family not in MEASURABLE:
        return None
    texts = distinct_texts(collected(narrowed(source.frame, [name])).get_column(name))
    conversion = conversion_of(name, texts)
    if conversion is None or (conversion.what == "numbers") != (family is Family.NUMBER):
        return None
    return f"in {source.role}, {conversion.advice()}"

"""The tables that verbs take: Polars frames, eager or lazy, and Arrow streams."""

import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Protocol

import polars as pl

from polars_gower.columns.checks.misread_csv import misread_line_ends
from polars_gower.columns.kinds import Kind
from polars_gower.columns.selection import require_column
from polars_gower.errors import GowerTypeError, GowerValueError

Frame = pl.DataFrame | pl.LazyFrame


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Input = Frame | ArrowStream


class Source(NamedTuple):
    frame: Frame
    schema: pl.Schema
    role: str  # What messages call it.
    declared: Mapping[str, Kind]  # The kinds of Arrow dictionaries, which a frame cannot hold.
    may_be_read: bool = True  # A lazy frame may not, until the plan runs.

    @staticmethod
    def of(table: "Input | Source", role: str) -> "Source":
        if isinstance(table, Source):
            return table
        if isinstance(table, pl.DataFrame | pl.LazyFrame):
            schema = table.collect_schema()
            if (cause := misread_line_ends(schema)) and collected(table.head(1)).is_empty():
                raise GowerValueError(f"{role} has no rows, and {cause}")
            return Source(table, schema, role, {}, isinstance(table, pl.DataFrame))
        from polars_gower.calls.arrow import read_stream  # pyarrow takes long to import.

        frame, declared = read_stream(required(table, role), role)
        return Source(frame, frame.schema, role, declared)

    @property
    def is_lazy(self) -> bool:
        return isinstance(self.frame, pl.LazyFrame)

    def require(self, name: str, option: str) -> None:
        require_column(self.schema, name, option, self.role)


def required(table: Input, role: str) -> Input:
    is_stream = hasattr(table, "__arrow_c_stream__") and not isinstance(table, pl.Series)
    if not (is_stream or isinstance(table, pl.LazyFrame)):
        is_path = isinstance(table, str | os.PathLike)
        cure = "; to use a file, read it first, as with pl.scan_parquet(path)" if is_path else ""
        if type(table).__module__ == "polars_gower.calls.index":
            cure = "; an index stands only for the other table, so pass its .table or .spec here"
        raise GowerTypeError(
            f"{role} must be a Polars frame or an Arrow stream (a pyarrow Table, a pandas frame, "
            f"a DuckDB relation), not {type(table).__name__}{cure}"
        )
    return table


def collected(frame: Frame) -> pl.DataFrame:
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def narrowed(frame: Frame, names: Collection[str]) -> Frame:
    """Let a lazy scan skip the other columns. They go by position: names could be patterns."""
    if isinstance(frame, pl.DataFrame):
        return frame
    places = [place for place, name in enumerate(frame.collect_schema()) if name in names]
    return frame.select(pl.nth(places)) if places else frame

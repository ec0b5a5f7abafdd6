"""Reading Arrow streams: the kinds that dictionaries declare, and the types that Polars lacks."""

import re
import sys
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from polars_gower.columns import kinds
from polars_gower.columns.kinds import Kind
from polars_gower.errors import GowerTypeError

_FAILURES = (TypeError, ValueError, NotImplementedError, pa.ArrowException)
_POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_UNEVEN_OFFSET = re.compile(r"[-+]\d\d:?(?!00)\d\d")
_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])
_DAYS_PER_MONTH = 30  # As SQL engines compare intervals.
_MOST_DECIMAL_DIGITS = 38


def read_stream(stream: Any, role: str) -> tuple[pl.DataFrame, dict[str, Kind]]:
    """The frame, and the kinds of its dictionary columns. Their values keep their dtype."""
    try:
        if isinstance(stream, getattr(sys.modules.get("pandas"), "DataFrame", ())):
            table = pa.Table.from_pandas(stream, preserve_index=False)
        else:
            table = pa.RecordBatchReader.from_stream(stream).read_all()
    except _FAILURES as error:
        raise GowerTypeError(
            f"{role} cannot be read as Arrow: {error}; give each column one plain type and its "
            "own name, or drop it"
        ) from error

    columns, declared = {}, {}
    for field, values in zip(table.schema, table.columns, strict=True):
        if field.name in columns:
            raise GowerTypeError(f"{role} has two Arrow columns {field.name!r}; rename one")
        try:
            columns[field.name] = _as_series(values, field)
            if pa.types.is_dictionary(field.type) and (kind := _kind_of(values)):
                declared[field.name] = kind
        except (*_FAILURES, *_POLARS_FAILURES) as error:
            raise GowerTypeError(
                f"column {field.name!r} of {role} has the Arrow type {field.type}, which Polars "
                "cannot hold; give it one plain type, or leave it out with "
                f"pyarrow.table(...).drop_columns({field.name!r})"
            ) from error
    return pl.DataFrame(columns), declared


def _kind_of(values: Any) -> Kind | None:
    """None for text without an order, whose dtype in Polars says as much."""
    levels = _as_series(pa.chunked_array([values.combine_chunks().dictionary])).drop_nulls()
    if values.type.ordered and len(levels):
        return kinds.Ordinal(levels.to_list())
    return None if levels.dtype == pl.String else kinds.Categorical()


def _as_series(values: Any, field: Any = None) -> pl.Series:
    chunks = [_readable(chunk) for chunk in values.chunks or [values.combine_chunks()]]
    metadata = field.metadata if field is not None and field.type == chunks[0].type else None
    schema = pa.schema([pa.field("values", chunks[0].type, metadata=metadata)])
    return pl.DataFrame(pa.table([pa.chunked_array(chunks)], schema=schema)).to_series()


def _readable(array: Any) -> Any:
    """The same values, in a type that Polars has."""
    kind, extension = array.type, getattr(array.type, "extension_name", None)
    if pa.types.is_dictionary(kind):
        dictionary = array.dictionary
        values = _readable(dictionary)
        return (
            array if values is dictionary else pa.DictionaryArray.from_arrays(array.indices, values)
        )
    if extension == "pandas.interval":
        intervals = array.to_pandas()
        return pa.array(map(str, intervals), pa.string(), size=len(array)).take(_valid_rows(array))
    if extension == "pandas.period":
        return pa.array(array.to_pandas().dt.to_timestamp())
    if pa.types.is_timestamp(kind) and _UNEVEN_OFFSET.fullmatch(kind.tz or ""):
        return array.cast(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_decimal256(kind):
        is_narrow = kind.precision <= _MOST_DECIMAL_DIGITS
        return array.cast(pa.decimal128(kind.precision, kind.scale) if is_narrow else pa.float64())
    if pa.types.is_interval(kind):
        parts = np.frombuffer(array.buffers()[1], _INTERVAL, len(array), 16 * array.offset)
        days = parts["months"].astype(np.int64) * _DAYS_PER_MONTH + parts["days"]
        microseconds = days * 86_400_000_000 + parts["nanoseconds"] // 1000
        return pa.array(microseconds, pa.duration("us")).take(_valid_rows(array))
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return _readable(pc.run_end_decode(array))
    return array


def _valid_rows(array: Any) -> Any:
    """Each row's own position, or null where the array is."""
    return pa.array(np.arange(len(array)), mask=array.is_null().to_numpy(zero_copy_only=False))

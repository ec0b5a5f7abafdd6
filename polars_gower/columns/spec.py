"""The spec: all that defines a distance, and its lasting form as a frame."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import polars as pl

from polars_gower.columns import dtypes, kinds, numbers
from polars_gower.columns.kinds import Kind
from polars_gower.columns.numbers import Exact
from polars_gower.columns.selection import as_weight, check_weights
from polars_gower.errors import GowerValueError, check_choice, check_number

FORMAT_VERSION = 2
SCHEMA = pl.Schema(
    {
        "column": pl.String(),
        "dtype": pl.String(),
        "kind": pl.String(),
        "weight": pl.Float64(),
        "low": pl.Float64(),
        "high": pl.Float64(),
        "range": pl.Float64(),
        "power": pl.Float64(),
        "scaled": pl.Boolean(),
        "period": pl.Float64(),
        "wall_clock": pl.Boolean(),
        "metric": pl.String(),
        "exact": pl.Boolean(),
        "levels": pl.List(pl.String),
        "ranks": pl.List(pl.String),
        "exact_low": pl.String(),
        "exact_high": pl.String(),
        "combine": pl.String(),
        "min_coverage": pl.Float64(),
        "format_version": pl.UInt32(),
    }
)
_KIND_OPTIONS = ("range", "power", "scaled", "period", "wall_clock", "metric", "exact")
# The columns that version 2 added, with the values that give the distances of version 1.
_IN_VERSION_1 = {"exact": True, "wall_clock": False}


class Fitted(NamedTuple):
    name: str
    dtype: str
    kind: Kind
    weight: float
    low: Exact | None = None
    high: Exact | None = None
    ranks: Sequence[Exact] | None = None  # The numbers that an Ordinal without levels has seen.


class Spec(NamedTuple):
    columns: list[Fitted]
    combine: str = "mean"
    min_coverage: float = 0.0

    def each_alone(self) -> list["Spec"]:
        """For each column, a spec whose distance is that column's term."""
        return [Spec([column._replace(weight=1.0)]) for column in self.columns]


def check_combination(combine: Any, min_coverage: Any) -> None:
    check_choice("combine", combine, ("mean", "sum", "blocks"))
    check_number("min_coverage", min_coverage, most=1)


def check_schema(schema: pl.Schema, optional: Collection[str] = _IN_VERSION_1) -> None:
    if missing := [name for name in SCHEMA if name not in schema and name not in optional]:
        raise GowerValueError(f"spec lacks the columns {missing}; pass a result of fit(), whole")


def to_frame(spec: Spec) -> pl.DataFrame:
    shared = {
        "combine": spec.combine,
        "min_coverage": spec.min_coverage,
        "format_version": FORMAT_VERSION,
    }
    rows = [_row_of(column) | shared for column in spec.columns]
    return pl.DataFrame(
        {name: [row.get(name) for row in rows] for name in SCHEMA}, SCHEMA, strict=False
    )


def _row_of(column: Fitted) -> dict[str, Any]:
    row: dict[str, Any] = {option: getattr(column.kind, option, None) for option in _KIND_OPTIONS}
    row |= {"column": column.name, "dtype": column.dtype, "kind": type(column.kind).__name__}
    row["weight"], row["power"] = column.weight, row["power"] and float(row["power"])
    for name, end in (("low", column.low), ("high", column.high)):
        if end is not None:
            row[name] = float(end)
            row[f"exact_{name}"] = None if float(end) == end else numbers.written(end)
    for name, values in (("levels", getattr(column.kind, "levels", None)), ("ranks", column.ranks)):
        if values is not None:
            row[name] = [
                value if isinstance(value, str) else numbers.written(value) for value in values
            ]
            if column.dtype == "Null" and values and isinstance(values[0], str):
                row["dtype"] = "String"  # The dtype says how to read the levels.
    return row


def from_frame(frame: pl.DataFrame, functions: Mapping[str, Kind]) -> Spec:
    """`functions` holds the Custom kinds, which a frame cannot."""
    shared = {}
    for name in ("format_version", "combine", "min_coverage"):
        if len(values := set(frame.get_column(name))) != 1:
            raise GowerValueError(f"spec needs at least one row, and the same {name} in every row")
        shared[name] = values.pop()
    if shared["format_version"] == 1:
        frame = frame.with_columns(
            **{name: value for name, value in _IN_VERSION_1.items() if name not in frame}
        )
    elif shared["format_version"] != FORMAT_VERSION:
        raise GowerValueError(
            f"spec has format version {shared['format_version']}, and this release reads "
            f"versions up to {FORMAT_VERSION}; upgrade polars_gower"
        )
    check_schema(frame.schema, optional=())
    check_combination(shared["combine"], shared["min_coverage"])

    columns = []
    for row in frame.iter_rows(named=True):
        try:
            columns.append(_column_of(row, functions))
        except (TypeError, ValueError, ArithmeticError, AttributeError) as error:
            raise GowerValueError(
                f"the spec's row for column {row['column']!r} is unusable: {error}"
            ) from error
    if len({column.name for column in columns}) < len(columns):
        raise GowerValueError("spec lists a column twice; keep one row for each")
    if extra := set(functions) - {
        column.name for column in columns if isinstance(column.kind, kinds.Custom)
    }:
        raise GowerValueError(f"spec fixes the kind of column {min(extra)!r}; drop it from kinds")
    check_weights([column.weight for column in columns], shared["combine"])
    return Spec(columns, shared["combine"], float(shared["min_coverage"]))


def _column_of(row: dict[str, Any], functions: Mapping[str, Kind]) -> Fitted:
    name, dtype = row["column"], row["dtype"]
    if not isinstance(dtype, str):
        raise GowerValueError("its dtype is missing; fit again")
    check_choice("kind", row["kind"], kinds.KINDS)
    kind_type: Any = kinds.KINDS[row["kind"]]
    is_text = dtypes.family_of(dtype) == dtypes.TEXT
    if row["levels"] is not None and not is_text:
        row["levels"] = list(map(numbers.read, row["levels"]))
    ranks = None if row["ranks"] is None else sorted(map(numbers.read, row["ranks"]))
    if kind_type is kinds.Ordinal and row["levels"] is None and ranks is None:
        raise GowerValueError("an Ordinal needs levels or ranks; fit again with that kind")
    if kind_type is not kinds.Custom:
        names = (field.name for field in fields(kind_type))
        kind = kind_type(**{option: row[option] for option in names if row.get(option) is not None})
    elif (kind := functions.get(name)) is None:
        raise GowerValueError(
            f"pass its function again, as kinds={{{name!r}: pg.Custom(function)}}"
        )
    dtypes.check_kind(name, dtype, kind)

    low, high = (_end_of(row[end], row[f"exact_{end}"]) for end in ("low", "high"))
    if (low is None) != (high is None) or (low is not None and high is not None and low > high):
        raise GowerValueError("low must not exceed high, and neither be null alone")
    return Fitted(name, dtype, kind, as_weight(row["weight"], name), low, high, ranks)


def _end_of(rounded: float | None, exact: str | None) -> Exact | None:
    """The exact form holds only while nobody has edited the readable one."""
    if rounded is not None and not math.isfinite(rounded):
        raise GowerValueError("low and high must be finite")
    return numbers.read(exact) if exact and float(numbers.read(exact)) == rounded else rounded

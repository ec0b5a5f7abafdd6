"""Writing a spec as a frame, which is a lasting format, and reading it back."""

import ast
import math
from collections.abc import Collection, Mapping
from dataclasses import fields
from fractions import Fraction
from typing import Any

import polars as pl

from polars_gower.columns import dtypes, kinds
from polars_gower.columns.kinds import Column, Kind
from polars_gower.columns.numbers import Exact
from polars_gower.columns.spec import Spec, as_weight, check_combination
from polars_gower.errors import GowerValueError, check_choice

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
        "nulls": pl.String(),
        "format_version": pl.UInt32(),
    }
)
# The columns that version 2 added, with the values that give the distances of version 1.
_IN_VERSION_1 = {"exact": True, "wall_clock": False}
_IF_ABSENT = {"nulls": "skip"}  # In any version.


def check_schema(schema: pl.Schema, optional: Collection[str] = _IN_VERSION_1 | _IF_ABSENT) -> None:
    if missing := [name for name in SCHEMA if name not in schema and name not in optional]:
        raise GowerValueError(f"spec lacks the columns {missing}; pass a result of fit(), whole")


def to_frame(spec: Spec) -> pl.DataFrame:
    shared = {
        "combine": spec.combine,
        "min_coverage": spec.min_coverage,
        "nulls": spec.nulls,
        "format_version": FORMAT_VERSION,
    }
    rows = [_row_of(column) | shared for column in spec.columns]
    return pl.DataFrame(
        {name: [row.get(name) for row in rows] for name in SCHEMA}, SCHEMA, strict=False
    )


def _row_of(column: Column) -> dict[str, Any]:
    row = {field.name: getattr(column.kind, field.name) for field in fields(column.kind)}
    row |= {
        "column": column.name,
        "dtype": dtypes.short_name(column.dtype),
        "kind": type(column.kind).__name__,
    }
    row["weight"] = column.weight
    row["power"] = None if row.get("power") is None else float(row["power"])
    for name, end in (("low", column.low), ("high", column.high)):
        if end is not None:
            row[name] = float(end)
            row[f"exact_{name}"] = None if float(end) == end else _written(end)
    for name, values in (("levels", row.get("levels")), ("ranks", column.ranks)):
        if values is not None:
            row[name] = [value if isinstance(value, str) else _written(value) for value in values]
            if column.dtype == pl.Null and values and isinstance(values[0], str):
                row["dtype"] = "String"  # The dtype says how to read the levels.
    return row


def from_frame(frame: pl.DataFrame, functions: Mapping[str, Kind]) -> Spec:
    """`functions` holds the Custom kinds, which a frame cannot."""
    frame, shared = _with_defaults(frame, _IF_ABSENT), {}
    for name in ("format_version", "combine", "min_coverage", "nulls"):
        if len(values := set(frame.get_column(name))) != 1:
            raise GowerValueError(f"spec needs at least one row, and the same {name} in every row")
        shared[name] = values.pop()
    if shared["format_version"] == 1:
        frame = _with_defaults(frame, _IN_VERSION_1)
    elif shared["format_version"] != FORMAT_VERSION:
        raise GowerValueError(
            f"spec has format version {shared['format_version']}, and this release reads "
            f"versions up to {FORMAT_VERSION}; upgrade polars_gower"
        )
    check_schema(frame.schema, optional=())
    check_combination(shared["combine"], shared["min_coverage"], shared["nulls"])

    columns = []
    for row in frame.iter_rows(named=True):
        try:
            columns.append(_column_of(row, functions))
        except (TypeError, ValueError, ArithmeticError, AttributeError, SyntaxError) as error:
            raise GowerValueError(
                f"the spec's row for column {row['column']!r} is unusable: {error}"
            ) from error
    if len({column.name for column in columns}) < len(columns):
        raise GowerValueError("spec lists a column twice; keep one row for each")
    custom = {column.name for column in columns if isinstance(column.kind, kinds.Custom)}
    if extra := set(functions) - custom:
        raise GowerValueError(f"spec fixes the kind of column {min(extra)!r}; drop it from kinds")
    spec = Spec(columns, shared["combine"], float(shared["min_coverage"]), shared["nulls"])
    spec.check_weights()
    return spec


def _with_defaults(frame: pl.DataFrame, defaults: Mapping[str, Any]) -> pl.DataFrame:
    absent = [name for name in defaults if name not in frame]
    added = {name: [defaults[name]] * frame.height for name in absent}
    return frame.hstack(pl.DataFrame(added)) if absent else frame


def _column_of(row: dict[str, Any], functions: Mapping[str, Kind]) -> Column:
    if not isinstance(row["dtype"], str):
        raise GowerValueError("its dtype is missing; fit again")
    name, dtype = row["column"], _dtype_of(ast.parse(row["dtype"], mode="eval").body)
    check_choice("kind", row["kind"], kinds.KINDS)
    kind_type: Any = kinds.KINDS[row["kind"]]
    if row["levels"] is not None and not dtypes.is_text(dtype):
        row["levels"] = list(map(_read, row["levels"]))
    ranks = None if row["ranks"] is None else sorted(map(_read, row["ranks"]))
    if kind_type is kinds.Ordinal and row["levels"] is None and ranks is None:
        raise GowerValueError("an Ordinal needs levels or ranks; fit again with that kind")
    if row["exact"] is None and kind_type in (kinds.Text, kinds.Set):
        row["exact"] = True  # It was written before these kinds could clean their text.
    if kind_type is not kinds.Custom:
        names = (field.name for field in fields(kind_type))
        kind = kind_type(**{option: row[option] for option in names if row.get(option) is not None})
    elif (kind := functions.get(name)) is None:
        raise GowerValueError(
            f"pass its function again, as kinds={{{name!r}: pg.Custom(function)}}"
        )
    kind.check_dtype(name, dtype)

    low, high = (_end_of(row[end], row[f"exact_{end}"]) for end in ("low", "high"))
    if (low is None) != (high is None) or (low is not None and high is not None and low > high):
        raise GowerValueError("low must not exceed high, and neither be null alone")
    return Column(
        name, dtype, kind, as_weight(row["weight"], name), low=low, high=high, ranks=ranks
    )


def _end_of(rounded: float | None, exact: str | None) -> Exact | None:
    """The exact form holds only while nobody has edited the readable one."""
    if rounded is not None and not math.isfinite(rounded):
        raise GowerValueError("low and high must be finite")
    return _read(exact) if exact and float(_read(exact)) == rounded else rounded


def _written(number: Exact) -> str:
    return repr(number) if isinstance(number, float) else str(number)


def _read(text: str) -> Exact:
    if "/" in text:
        return Fraction(text)
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _dtype_of(node: ast.expr) -> Any:
    """A spec holds a dtype as Polars prints it: a name, or a call whose arguments may be dtypes."""
    if isinstance(node, ast.Dict):  # The fields of a Struct.
        pairs = zip(node.keys, node.values, strict=True)
        return {ast.literal_eval(key): _dtype_of(value) for key, value in pairs if key}
    if not isinstance(node, ast.Name | ast.Call):
        return ast.literal_eval(node)
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    dtype: Any = getattr(pl, ast.unparse(call.func))
    if not issubclass(dtype, pl.DataType):
        raise GowerValueError(f"{ast.unparse(node)} is no dtype")
    if dtype is pl.Categorical:  # Its categories belonged to the process that wrote them.
        return dtype()
    if dtype is pl.Enum and not call.keywords:
        return dtype([])
    options = {str(keyword.arg): _dtype_of(keyword.value) for keyword in call.keywords}
    return dtype(*map(_dtype_of, call.args), **options)

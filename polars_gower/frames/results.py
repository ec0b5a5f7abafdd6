"""The schemas and frames of results, and the columns that verbs add to a table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from polars_gower.errors import GowerMemoryError, GowerValueError

DETAILS = {"is_clustroid": pl.Boolean, "silhouette": pl.Float64}
ASSIGNED = {"distance": pl.Float64, "coverage": pl.Float64}


def result_schema(
    kept: Iterable[tuple[str, Any]],
    added: Mapping[str, Any] | Iterable[tuple[str, Any]],
    prefix: str,
    cure: str = "rename it",
) -> pl.Schema:
    """Columns from the input, and then the verb's own. `cure` is for a clash among the former."""
    own = added.items() if isinstance(added, Mapping) else added
    cure_for_own = "rename or drop it, or pass a prefix= for the added columns"
    columns = [(name, dtype, cure) for name, dtype in kept]
    columns += [(prefix + name, dtype, cure_for_own) for name, dtype in own]
    schema: dict[str, Any] = {}
    for name, dtype, advice in columns:
        if name in schema:
            raise GowerValueError(f"column {name!r} clashes with a column of the result; {advice}")
        schema[name] = dtype
    return pl.Schema(schema)


def frame_of(schema: pl.Schema, columns: list[Any]) -> pl.DataFrame:
    """Name and type arrays or series by a schema. NaN in an array becomes null."""
    named = {}
    for (name, dtype), values in zip(schema.items(), columns, strict=True):
        series = values if isinstance(values, pl.Series) else pl.Series(values, nan_to_null=True)
        named[name] = series if series.dtype == dtype else series.cast(dtype)
    return pl.DataFrame(named)


def check_row_limit(rows: int, wanted: int | None, advice: str) -> None:
    """Past its limit Polars fails late, or panics. A lazy `head` wants only so many rows."""
    most = (1 << 32) - 2 if pl.get_index_type() == pl.UInt32 else 1 << 62
    if min(rows, rows if wanted is None else wanted) > most:
        raise GowerMemoryError(
            f"the result would have {rows:,} rows, and Polars holds at most {most:,}; {advice}"
        )


def added_by_verbs(schema: pl.Schema, prefix: str) -> set[str]:
    """Our labels, and what was added beside them, describe a clustering and not the rows."""
    labels = {name for name in ("cluster", f"{prefix}cluster") if name in schema}
    found = {name for name in labels if schema[name].is_integer()}
    # The others are known by standing side by side, under any prefix.
    for before, first, second in zip(["", *schema], schema, schema.names()[1:], strict=False):
        if first.endswith("is_clustroid"):
            start = first.removesuffix("is_clustroid")
            found |= {first, second} if second == f"{start}silhouette" else set()
        elif first.endswith("distance"):
            start = first.removesuffix("distance")
            are_ours = (before, second) == (f"{start}cluster", f"{start}coverage")
            found |= {first, second} if are_ours else set()
    return found | set(axes_in(schema))


def axis_names(dimensions: int) -> list[str]:
    return [f"axis_{axis}" for axis in range(1, dimensions + 1)]


def axes_in(schema: pl.Schema) -> list[str]:
    """What `embed` added: floats side by side that count up from `axis_1`, under any prefix."""
    found: list[str] = []
    expected = None
    for name, dtype in schema.items():
        if dtype == pl.Float64 and (name == expected or name.endswith("axis_1")):
            start, _, number = name.rpartition("_")
            found, expected = [*found, name], f"{start}_{int(number) + 1}"
        else:
            expected = None
    return found


def numeric_columns(schema: pl.Schema) -> list[str]:
    return [name for name, dtype in schema.items() if dtype.is_numeric()]


def prefix_in(columns: Sequence[str], names: Collection[str]) -> str | None:
    """The prefix under which a result has all these columns, if it has them."""
    first = next(iter(names))
    for prefix in (name.removesuffix(first) for name in reversed(columns) if name.endswith(first)):
        if all(prefix + name in columns for name in names):
            return prefix
    return None

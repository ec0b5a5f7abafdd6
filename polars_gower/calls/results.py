"""The schemas and frames of results, and the columns that verbs add to a table."""

import itertools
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
    """Our labels, and what was added beside them, describe a clustering and not the rows.

    They are known by their exact names, bare or under this prefix. A name that other tables have
    too, such as `distance`, counts only beside the others that came with it.
    """
    found: set[str] = set()
    for start in {"", prefix}:
        label = f"{start}cluster"
        if label in schema and schema[label].is_integer():
            found.add(label)
        details, assigned = ([start + name for name in names] for names in (DETAILS, ASSIGNED))
        if _stand_together(details, schema):
            found.update(details)
        if _stand_together([label, *assigned], schema):
            found.update(assigned)
        found.update(axes_in(schema, start))
    return found


def _stand_together(names: list[str], schema: pl.Schema) -> bool:
    if names[0] not in schema:
        return False
    first = schema.names().index(names[0])
    return schema.names()[first : first + len(names)] == names


def axis_names(dimensions: int) -> list[str]:
    return [f"axis_{axis}" for axis in range(1, dimensions + 1)]


def axes_in(schema: pl.Schema, prefix: str = "") -> list[str]:
    """What `embed` added: floats that count up from `axis_1`."""
    names = (f"{prefix}axis_{axis}" for axis in itertools.count(1))
    return list(itertools.takewhile(lambda name: schema.get(name) == pl.Float64, names))


def numeric_columns(schema: pl.Schema) -> list[str]:
    return [name for name, dtype in schema.items() if dtype.is_numeric()]


def prefix_in(columns: Sequence[str], names: Collection[str]) -> str | None:
    """The prefix under which a result has all these columns, if it has them."""
    first = next(iter(names))
    for prefix in (name.removesuffix(first) for name in reversed(columns) if name.endswith(first)):
        if all(prefix + name in columns for name in names):
            return prefix
    return None

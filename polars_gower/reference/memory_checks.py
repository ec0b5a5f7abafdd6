"""The memory that every verb takes before its own work starts."""

from collections.abc import Sequence

from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.metric.comparison import lookup_bytes
from polars_gower.metric.table import Table
from polars_gower.runtime.memory import NEGLIGIBLE
from polars_gower.runtime.tasks import Runner

# A number takes 12 bytes and a code 4. Encoding holds three copies, and sorting and searching
# take some whole numbers for each row.
_BYTES_PER_NUMBER, _BYTES_PER_CODE, _BYTES_PER_ROW = 36, 12, 100


def require_room_to_encode(
    spec: Spec, rows: int, tables: Sequence[ValuesByName], runner: Runner
) -> None:
    coders, row_bytes = 0, _BYTES_PER_ROW
    for column in spec.weighted:
        coders += column.kind.bytes_to_encode([table[column.name] for table in tables])
        row_bytes += _BYTES_PER_CODE if column.kind.is_coded else _BYTES_PER_NUMBER
    if coders > NEGLIGIBLE:
        runner.require(coders, "the table of Custom terms", "round or bin the values")
    if rows * row_bytes > NEGLIGIBLE:
        work = f"encoding {rows:,} rows of {len(spec.weighted):,} columns"
        runner.require(rows * row_bytes, work, "compare fewer rows, or fewer columns with on=")


def require_room_to_look_up(left: Table, right: Table, runner: Runner) -> None:
    if (needed := lookup_bytes(left, right, runner.width, runner.tuning)) > NEGLIGIBLE:
        work = f"the terms of {len(left.vocabularies):,} Text, Set or Custom columns"
        runner.require(needed, work, "compare fewer such columns with on=")

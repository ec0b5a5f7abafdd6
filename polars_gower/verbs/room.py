"""The memory that every verb takes before its own work starts."""

from collections.abc import Sequence

from polars_gower.columns import kinds
from polars_gower.columns.custom import MOST_VALUES
from polars_gower.columns.encoding import Columns
from polars_gower.columns.ranks import dense_ranks, joined
from polars_gower.columns.spec import Spec
from polars_gower.metric.comparison import lookup_bytes
from polars_gower.metric.table import Table
from polars_gower.runtime.memory import NEGLIGIBLE
from polars_gower.runtime.tasks import Runner

# A number takes 12 bytes and a code 4. Encoding holds three copies, and sorting and searching
# take some whole numbers for each row.
_BYTES_A_NUMBER, _BYTES_A_CODE, _BYTES_A_ROW = 36, 12, 100
_BYTES_A_CUSTOM_TERM = 20  # The table, and what checking it takes.


def require_room_to_encode(
    spec: Spec, rows: int, values: Sequence[Columns], runner: Runner
) -> None:
    """`values` holds, or summarises, the columns of each table."""
    custom = [each.name for each in spec.columns if isinstance(each.kind, kinds.Custom)]
    counts = [
        dense_ranks(joined([table[name] for table in values])).max(initial=0) for name in custom
    ]
    terms = sum(int(count) ** 2 for count in counts if count <= MOST_VALUES)
    if (needed := _BYTES_A_CUSTOM_TERM * terms) > NEGLIGIBLE:
        runner.require(needed, f"{terms:,} Custom terms", "round or bin the values")

    are_codes = [
        isinstance(column.kind, kinds.Categorical | kinds.Asymmetric)
        for column in spec.columns
        if column.weight
    ]
    row_bytes = sum(_BYTES_A_CODE if is_code else _BYTES_A_NUMBER for is_code in are_codes)
    if (needed := rows * (row_bytes + _BYTES_A_ROW)) > NEGLIGIBLE:
        work = f"encoding {rows:,} rows of {len(are_codes):,} columns"
        runner.require(needed, work, "compare fewer rows, or fewer columns with on=")


def require_room_to_look_up(left: Table, right: Table, runner: Runner) -> None:
    if left.vocabularies and (needed := lookup_bytes(left, right, runner.width)) > NEGLIGIBLE:
        work = f"the terms of {len(left.vocabularies):,} Text, Set or Custom columns"
        runner.require(needed, work, "compare fewer such columns with on=")

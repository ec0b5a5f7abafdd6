"""The rows that a chart measures. They must be one group, since a chart shows one."""

import polars as pl

from polars_gower.calls.call import Call
from polars_gower.errors import GowerValueError
from polars_gower.reference.grouped_rows import NoRowsError
from polars_gower.reference.reference import Reference
from polars_gower.runtime.tasks import Runner

NO_ROWS = "the table has no rows to draw; check the filters before this call"


def one_group(call: Call, frame: pl.DataFrame, shown: str, runner: Runner) -> Reference:
    """`shown` says what the chart shows one of."""
    try:
        reference = call.reference_of(frame, runner)
    except NoRowsError:
        raise GowerValueError(NO_ROWS) from None
    if (groups := reference.grouping.group_count) > 1:
        raise GowerValueError(
            f"the table has {groups:,} groups by {', '.join(map(repr, call.by))}, and {shown}; "
            "filter it to one group first, or leave by= out"
        )
    return reference

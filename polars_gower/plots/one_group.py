"""The rows that a chart measures. They must be one group, since a chart shows one."""

import polars as pl

from polars_gower.errors import GowerValueError
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.grouped_input import GroupedInput, NoRowsError, needed_columns
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import Options
from polars_gower.metric.table import Table
from polars_gower.runtime.tasks import Runner

NO_ROWS = "the table has no rows to draw; check the filters before this call"


def encoded_group(
    frame: pl.DataFrame,
    inputs: Inputs,
    fitter: Fitter,
    options: Options,
    shown: str,
    runner: Runner,
) -> tuple[GroupedInput, Table]:
    """`shown` says what the chart shows one of."""
    spec = fitter.fit([frame], runner)
    try:
        grouped = GroupedInput.of(frame, inputs, needed_columns(spec, options))
    except NoRowsError:
        raise GowerValueError(NO_ROWS) from None
    if (groups := grouped.grouping.group_count) > 1:
        raise GowerValueError(
            f"the table has {groups:,} groups by {', '.join(map(repr, inputs.by))}, and {shown}; "
            "filter it to one group first, or leave by= out"
        )
    return grouped, grouped.encode(spec, options.fill_distance, runner)

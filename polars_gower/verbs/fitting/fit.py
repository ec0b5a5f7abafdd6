"""`fit` and `contributions`: what the distance is, and what it is made of."""

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.inferring import check_inferred, is_balanced
from polars_gower.calls.lazy import on_whole_table, whole
from polars_gower.calls.options import Distance, Groups, Prefix, parsed, runner_for
from polars_gower.calls.results import frame_of, result_schema
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input
from polars_gower.columns import spec_format, summaries
from polars_gower.columns.checks.lazy_statistics import SummarisedColumn, outputs_to_fit
from polars_gower.columns.contributions import mean_terms_by_group, shares_of
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.reference.grouped_rows import GroupedRows, Layout, rows_with_values
from polars_gower.runtime.tasks import Runner

_CONTRIBUTIONS = {
    "column": pl.String,
    "kind": pl.String,
    "weight": pl.Float64,
    "mean_term": pl.Float64,
    "share": pl.Float64,
}


class FitOptions(Distance, Groups): ...


class ContributionOptions(FitOptions, Prefix): ...


@verb
def fit(frame: Input, **given: Unpack[FitOptions]) -> Frame:
    """Learn the spec: each column's kind, weight and range, one row a column.

    It is an ordinary frame to read, edit and keep in Parquet. Pass it to any verb as `spec=` to
    get the same distance for other rows. On a LazyFrame the ranges are a streaming aggregation.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 30, 40], "plan": ["free", "pro", "free"]})
    >>> df.gower.fit().select("column", "kind", "weight", "low", "high")
    shape: (2, 5)
    ┌────────┬─────────────┬────────┬──────┬──────┐
    │ column ┆ kind        ┆ weight ┆ low  ┆ high │
    │ ---    ┆ ---         ┆ ---    ┆ ---  ┆ ---  │
    │ str    ┆ str         ┆ f64    ┆ f64  ┆ f64  │
    ╞════════╪═════════════╪════════╪══════╪══════╡
    │ age    ┆ Numeric     ┆ 1.0    ┆ 20.0 ┆ 40.0 │
    │ plan   ┆ Categorical ┆ 1.0    ┆ null ┆ null │
    └────────┴─────────────┴────────┴──────┴──────┘
    """
    call = Call(frame, parsed(given))
    source = call.left.frame
    if not call.is_inferred or is_balanced(call) or not summaries.can_summarise(source):
        return whole(call.narrowed(source), spec_format.SCHEMA, lambda rows: spec_of(call, rows))

    def from_summary(summary: pl.DataFrame) -> pl.DataFrame:
        row, outline = summary.to_dict(), call.outline()
        values = summaries.values_of(row, [column.name for column in outline.columns])
        spec = outline.fitted_on([values])
        inferred = [column for column in outline.columns if column.is_inferred]
        statistics = {each.name: SummarisedColumn(source.lazy(), row, each) for each in inferred}
        check_inferred(call, spec, statistics)
        return _as_frame(spec, values)

    summary = source.lazy().select(**outputs_to_fit(call.left.schema, call.outline()))
    return whole(summary, spec_format.SCHEMA, from_summary)


def spec_of(call: Call, rows: pl.DataFrame) -> pl.DataFrame:
    with runner_for(call.options) as runner:
        spec = call.fit([rows], runner)
    return _as_frame(spec, spec.values_in(rows))


def _as_frame(spec: Spec, values: ValuesByName) -> pl.DataFrame:
    for column in spec.columns:  # Bad values should not wait for a later call.
        column.kind.check_values(column, values[column.name])
    return spec_format.to_frame(spec)


@verb
def contributions(frame: Input, **given: Unpack[ContributionOptions]) -> Frame:
    """What the distance is made of: `column, kind, weight, mean_term, share`.

    `mean_term` is the column's exact mean over all the pairs that it counts for. `share` is that
    times its weight, as a share of all the columns'.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 20, 20, 40], "plan": ["a", "b", "c", "d"]})
    >>> df.gower.contributions()
    shape: (2, 5)
    ┌────────┬─────────────┬────────┬───────────┬──────────┐
    │ column ┆ kind        ┆ weight ┆ mean_term ┆ share    │
    │ ---    ┆ ---         ┆ ---    ┆ ---       ┆ ---      │
    │ str    ┆ str         ┆ f64    ┆ f64       ┆ f64      │
    ╞════════╪═════════════╪════════╪═══════════╪══════════╡
    │ age    ┆ Numeric     ┆ 1.0    ┆ 0.5       ┆ 0.333333 │
    │ plan   ┆ Categorical ┆ 1.0    ┆ 1.0       ┆ 0.666667 │
    └────────┴─────────────┴────────┴───────────┴──────────┘
    """
    call = Call(frame, parsed(given))
    schema = result_schema(call.by_columns(), _CONTRIBUTIONS, call.options["prefix"])

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = call.fit([frame], runner)
        layout = Layout(tuple(call.by), call.id)
        grouped = GroupedRows(frame, layout, rows_with_values(frame, spec.needed))
        values = spec.values_in(grouped.frame)
        means = mean_terms_by_group(spec, values, grouped.grouping.order, grouped.groups, runner)

        groups, places = np.divmod(np.arange(means.size), len(spec.columns))
        columns = [(each.name, type(each.kind).__name__, each.weight) for each in spec.columns]
        described = pl.DataFrame(columns, orient="row")[places]
        shares = shares_of(spec, means)
        return frame_of(
            schema, [*grouped.keys_of(groups), *described, means.ravel(), shares.ravel()]
        )

    return on_whole_table(call.narrowed(call.left.frame), schema, call.options, compute)

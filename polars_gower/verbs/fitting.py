"""`fit` and `contributions`: what the distance is, and what it is made of."""

from __future__ import annotations

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.columns import spec_format, summaries
from polars_gower.columns.checks.lazy_statistics import SummarisedColumn, outputs_to_fit
from polars_gower.columns.contributions import mean_terms_by_group, shares_of
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.frames.fitter import Fitter, Inferring
from polars_gower.frames.grouped_input import (
    GroupedInput,
    on_whole_table,
)
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.lazy import whole
from polars_gower.frames.options import (
    FitOptions,
    Options,
    SummaryOptions,
)
from polars_gower.frames.results import frame_of, result_schema
from polars_gower.frames.signatures import verb
from polars_gower.frames.sources import Frame, Input
from polars_gower.runtime.tasks import Runner

_CONTRIBUTIONS = {
    "column": pl.String,
    "kind": pl.String,
    "weight": pl.Float64,
    "mean_term": pl.Float64,
    "share": pl.Float64,
}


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
    options = Options.parse(given)
    return fitted_spec(Inputs.of(frame, options), options)


def fitted_spec(inputs: Inputs, options: Options) -> Frame:
    fitter, source = Fitter.of(inputs, options), inputs.left.frame

    def as_frame(spec: Spec, values: ValuesByName) -> pl.DataFrame:
        for column in spec.columns:  # Bad values should not wait for a later call.
            column.kind.check_values(column, values[column.name])
        return spec_format.to_frame(spec)

    def from_rows(frame: pl.DataFrame) -> pl.DataFrame:
        with options.runner() as runner:
            spec = fitter.fit([frame], runner)
        return as_frame(spec, spec.values_in(frame))

    if (
        not isinstance(fitter, Inferring)
        or options.is_balanced
        or not summaries.can_summarise(source)
    ):
        return whole(fitter.narrowed(source), spec_format.SCHEMA, from_rows)

    def from_summary(summary: pl.DataFrame) -> pl.DataFrame:
        row, outline = summary.to_dict(), fitter.outline()
        values = summaries.values_of(row, [column.name for column in outline.columns])
        spec = outline.fitted_on([values])
        inferred = [column for column in outline.columns if column.is_inferred]
        fitter.check(
            spec, {each.name: SummarisedColumn(source.lazy(), row, each) for each in inferred}
        )
        return as_frame(spec, values)

    summary = source.lazy().select(**outputs_to_fit(inputs.left.schema, fitter.outline()))
    return whole(summary, spec_format.SCHEMA, from_summary)


@verb
def contributions(frame: Input, **given: Unpack[SummaryOptions]) -> Frame:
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
    options = Options.parse(given)
    inputs = Inputs.of(frame, options)
    fitter = Fitter.of(inputs, options)
    schema = result_schema(inputs.by_columns(), _CONTRIBUTIONS, options.prefix)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = fitter.fit([frame], runner)
        grouped = GroupedInput.of(frame, inputs, spec.needed)
        values = spec.values_in(grouped.frame)
        means = mean_terms_by_group(spec, values, grouped.grouping.order, grouped.groups, runner)

        groups, places = np.divmod(np.arange(means.size), len(spec.columns))
        columns = [(each.name, type(each.kind).__name__, each.weight) for each in spec.columns]
        described = pl.DataFrame(columns, orient="row")[places]
        shares = shares_of(spec, means)
        return frame_of(
            schema, [*grouped.keys_of(groups), *described, means.ravel(), shares.ravel()]
        )

    return on_whole_table(fitter.narrowed(inputs.left.frame), schema, options, compute)

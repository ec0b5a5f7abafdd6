"""`fit` and `contributions`: what the distance is, and what it is made of."""

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.columns import kinds, spec, summaries
from polars_gower.columns.encoding import Columns, Encoder, block_of, compared_columns
from polars_gower.columns.spec import Spec
from polars_gower.columns.summaries import SummarisedColumn
from polars_gower.metric.means import mean_terms
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.call import Call
from polars_gower.verbs.lazy import frame_of, whole
from polars_gower.verbs.linking import Grouped, on_groups
from polars_gower.verbs.options import Frame, Input, Options, verb

_CONTRIBUTIONS = {
    "column": pl.String,
    "kind": pl.String,
    "weight": pl.Float64,
    "mean_term": pl.Float64,
    "share": pl.Float64,
}


@verb
def fit(frame: Input, **options: Unpack[Options]) -> Frame:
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
    call = Call(frame, options)
    choices = call.choices
    inferred = [choice.name for choice in choices if choice.is_unconfirmed]

    def from_rows(rows: pl.DataFrame) -> pl.DataFrame:
        with call.runner() as runner:
            fitted = call.spec_for([rows], runner)
            return _checked(fitted, compared_columns(rows, fitted.columns))

    def from_summary(summary: pl.DataFrame) -> pl.DataFrame:
        row, source = summary.to_dict(), call.frame.lazy()
        evidence = {
            name: SummarisedColumn(source, row, name, call.schema[name]) for name in inferred
        }
        values = summaries.values_of(row, [choice.name for choice in choices])
        fitted = call.fitted_on(choices, [values])
        call.check_inferred(choices, evidence)
        return _checked(fitted, values)

    if summaries.can_summarise(call.frame) and not (call.is_balanced or call.has_spec):
        summary = summaries.aggregate(call.frame.lazy(), choices, checked=inferred)
        return whole(summary, spec.SCHEMA, from_summary)
    return whole(call.narrowed(call.frame), spec.SCHEMA, from_rows)


def _checked(fitted: Spec, values: Columns) -> pl.DataFrame:
    """Fitting reads nothing of these kinds, but their bad values should not wait for later."""
    for column, alone in zip(fitted.columns, fitted.each_alone(), strict=True):
        if isinstance(column.kind, kinds.Asymmetric | kinds.Custom):
            Encoder(alone, values)
    return spec.to_frame(fitted)


@verb
def contributions(frame: Input, **options: Unpack[Options]) -> Frame:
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
    call = Call(frame, options)
    schema = call.result_schema(call.by_columns(), _CONTRIBUTIONS)

    def compute(rows: Grouped, runner: Runner) -> pl.DataFrame:
        fitted, values = rows.spec, compared_columns(rows.frame, rows.spec.columns)
        tables = (
            Encoder(alone, values).targets.take(rows.grouping.order)
            for alone in fitted.each_alone()
        )
        means = np.stack(
            [mean_terms(table, rows.grouping.bounds, runner) for table in tables], axis=1
        )
        weights = np.array([column.weight for column in fitted.columns])
        blocks = np.array([block_of(column, fitted.combine) for column in fitted.columns])
        with np.errstate(invalid="ignore"):  # Constant columns alone have no shares.
            relative = weights / weights.max()
            parts = np.nan_to_num(means * relative / np.bincount(blocks, relative)[blocks])
            shares = parts / parts.sum(axis=1, keepdims=True)

        groups, places = np.divmod(np.arange(means.size), len(weights))
        names = pl.Series([column.name for column in fitted.columns])
        kind_names = pl.Series([type(column.kind).__name__ for column in fitted.columns])
        described = [names.gather(places), kind_names.gather(places), weights[places]]
        keys = rows.grouping.keys(rows.frame, call.by, groups)
        return frame_of(schema, [*keys, *described, means.ravel(), shares.ravel()])

    return on_groups(call, call.narrowed(call.frame), schema, compute)

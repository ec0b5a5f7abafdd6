"""`clustroids` and `profile`: what each cluster is like."""

from __future__ import annotations

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.columns.series import gathered
from polars_gower.errors import check_count
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.grouped_input import (
    GroupedInput,
    needed_columns,
    on_whole_table,
)
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import (
    ClustroidOptions,
    Options,
    SummaryOptions,
)
from polars_gower.frames.profiling import profile_of
from polars_gower.frames.results import frame_of, result_schema
from polars_gower.frames.signatures import verb
from polars_gower.frames.sources import Frame, Input
from polars_gower.metric.completeness import FULL_STANDING, standings
from polars_gower.partitions.medoids import medoids_of
from polars_gower.runtime.tasks import Runner

_EXTENTS = {"size": pl.UInt32, "radius": pl.Float64, "diameter": pl.Float64}


@verb
def clustroids(
    frame: Input, *, cluster: str = "cluster", **given: Unpack[ClustroidOptions]
) -> Frame:
    """The medoid, or most central row, of each cluster, with its `size`, `radius` and `diameter`.

    Needs `spec` or `on`. `radius` is the clustroid's greatest distance within the cluster.

    Parameters
    ----------
    cluster
        The column of labels. Rows where that is null are passed over.

    Examples
    --------
    >>> df = pl.DataFrame({"x": [0, 1, 3, 10], "cluster": [0, 0, 0, 1]})
    >>> df.gower.clustroids(on="x")
    shape: (2, 5)
    ┌─────┬─────────┬──────┬────────┬──────────┐
    │ x   ┆ cluster ┆ size ┆ radius ┆ diameter │
    │ --- ┆ ---     ┆ ---  ┆ ---    ┆ ---      │
    │ i64 ┆ i64     ┆ u32  ┆ f64    ┆ f64      │
    ╞═════╪═════════╪══════╪════════╪══════════╡
    │ 1   ┆ 0       ┆ 3    ┆ 0.2    ┆ 0.3      │
    │ 10  ┆ 1       ┆ 1    ┆ 0.0    ┆ 0.0      │
    └─────┴─────────┴──────┴────────┴──────────┘
    """
    options = Options.parse(given)
    options.require_named_distance("clustroids")
    inputs = Inputs.of(frame, options).labelled_by(cluster)
    fitter = Fitter.of(inputs, options)
    schema = result_schema(inputs.left.schema.items(), _EXTENTS, options.prefix)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = fitter.fit([frame], runner)
        needed = needed_columns(spec, options)
        grouped = GroupedInput.of(frame, inputs, needed)
        table = grouped.encode(spec, options.fill_distance, runner)

        # As in `with_clusters`, a row stands beside its whole group, whatever the labels.
        standing = np.full(frame.height, FULL_STANDING)
        if options.prefer_complete and table.nullable.any():
            whole = GroupedInput.of(frame, inputs._replace(labels=None, id=None), needed)
            rows = whole.positions[whole.grouping.order]
            standing[rows] = standings(whole.encode(spec, 0, runner), whole.groups, True)
        standing = standing[grouped.positions[grouped.grouping.order]]
        rule = options.linkage.rule
        medoids = medoids_of(table, grouped.groups, rule, standing, grouped.tie_order, runner)
        central = [
            gathered(series, grouped.grouping.order[medoids.rows]) for series in grouped.frame
        ]
        return frame_of(
            schema, [*central, np.diff(grouped.groups), medoids.radii, medoids.diameters]
        )

    return on_whole_table(inputs.left.frame, schema, options, compute)


@verb
def profile(
    frame: Input,
    *,
    cluster: str = "cluster",
    top: int | None = None,
    **given: Unpack[SummaryOptions],
) -> Frame:
    """What sets each cluster apart, in one row for each cluster and column.

    Quantities get their `mean` and `median`, beside the whole table's. The other kinds get their
    most common value, `mode`, with its share among the non-null values of the cluster,
    `mode_share`, and of the whole table, `overall_share`. `level` is their most over-represented
    value. `effect` is the mean, or that level's share, less the overall one, in overall standard
    deviations. `summary` says the same in words.

    Parameters
    ----------
    cluster
        The column of labels. Rows where that is null are passed over.
    top
        Keep only so many of each cluster's effects: the largest in size, and the largest first.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 30, 70], "plan": ["a", "a", "b"], "cluster": [0, 0, 1]})
    >>> df.gower.profile().select("cluster", "column", "mean", "mode", "overall_mean")
    shape: (4, 5)
    ┌─────────┬────────┬──────┬──────┬──────────────┐
    │ cluster ┆ column ┆ mean ┆ mode ┆ overall_mean │
    │ ---     ┆ ---    ┆ ---  ┆ ---  ┆ ---          │
    │ i64     ┆ str    ┆ f64  ┆ str  ┆ f64          │
    ╞═════════╪════════╪══════╪══════╪══════════════╡
    │ 0       ┆ age    ┆ 25.0 ┆ null ┆ 40.0         │
    │ 0       ┆ plan   ┆ null ┆ a    ┆ null         │
    │ 1       ┆ age    ┆ 70.0 ┆ null ┆ 40.0         │
    │ 1       ┆ plan   ┆ null ┆ b    ┆ null         │
    └─────────┴────────┴──────┴──────┴──────────────┘
    >>> df.gower.profile(top=1)["summary"].to_list()
    ['plan is a (100%, overall 67%)', 'plan is b (100%, overall 33%)']
    """
    if top is not None:
        check_count("top", top)
    options = Options.parse(given)
    return profile_of(Inputs.of(frame, options).labelled_by(cluster), options, top)

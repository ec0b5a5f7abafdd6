"""`clustroids` and `profile`: what each cluster is like."""

from __future__ import annotations

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.columns.checks.inferred_columns import refuse_misread_text
from polars_gower.columns.checks.value_statistics import held_statistics
from polars_gower.columns.series import gathered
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
from polars_gower.frames.results import frame_of, result_schema
from polars_gower.frames.signatures import verb
from polars_gower.frames.sources import Frame, Input
from polars_gower.partitions.medoids import medoids_of
from polars_gower.runtime.arrays import owners_of
from polars_gower.runtime.tasks import Runner

_EXTENTS = {"size": pl.UInt32, "radius": pl.Float64, "diameter": pl.Float64}
_PROFILE = {
    "size": pl.UInt32,
    "column": pl.String,
    "mean": pl.Float64,
    "mode": pl.String,
    "mode_share": pl.Float64,
    "overall_mean": pl.Float64,
    "overall_share": pl.Float64,
}


@verb
def clustroids(
    frame: Input, *, cluster: str = "cluster", **given: Unpack[ClustroidOptions]
) -> Frame:
    """The most central row of each cluster, with the cluster's `size`, `radius` and `diameter`.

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
        spec = fitter.fit([inputs.with_labels_only(frame)], runner)
        grouped = GroupedInput.of(frame, inputs, needed_columns(spec, options))
        table = grouped.encode(spec, options.fill_distance, runner)
        rule, prefer_complete = options.linkage.rule, options.prefer_complete
        medoids = medoids_of(
            table, grouped.groups, rule, prefer_complete, grouped.tie_order, runner
        )
        central = [
            gathered(series, grouped.grouping.order[medoids.rows]) for series in grouped.frame
        ]
        return frame_of(
            schema, [*central, np.diff(grouped.groups), medoids.radii, medoids.diameters]
        )

    return on_whole_table(inputs.left.frame, schema, options, compute)


@verb
def profile(frame: Input, *, cluster: str = "cluster", **given: Unpack[SummaryOptions]) -> Frame:
    """Each cluster's centroid, in one row for each cluster and column.

    Quantities get their `mean`, beside the whole table's `overall_mean`. The other kinds get their
    most common value, `mode`, with its share among the non-null values of the cluster,
    `mode_share`, and of the whole table, `overall_share`.

    Parameters
    ----------
    cluster
        The column of labels. Rows where that is null are passed over.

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
    """
    options = Options.parse(given)
    inputs = Inputs.of(frame, options).labelled_by(cluster)
    fitter = Fitter.of(inputs, options)
    keys = {name: inputs.left.schema[name] for name in (*inputs.by, cluster)}
    schema = result_schema(keys.items(), _PROFILE, options.prefix)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        grouped = GroupedInput.of(frame, inputs)
        # It needs no ranges, so an inferred spec is not fitted.
        spec = fitter.outline() if options.spec is None else fitter.fit([grouped.frame], runner)
        values = spec.values_in(grouped.frame)
        refuse_misread_text(held_statistics(spec, [values]))
        labels = grouped.grouping.restored(owners_of(grouped.groups))
        centroids = [each.kind.centroid(each, values[each.name], labels) for each in spec.columns]

        mean, mode, *shares = (
            np.stack(field, axis=1).ravel() for field in zip(*centroids, strict=True)
        )
        clusters, places = np.divmod(np.arange(len(mean)), len(spec.columns))
        names = pl.Series([column.name for column in spec.columns]).gather(places)
        modes, sizes = pl.Series(mode.tolist(), dtype=pl.String), np.diff(grouped.groups)[clusters]
        return frame_of(
            schema, [*grouped.keys_of(clusters, list(keys)), sizes, names, mean, modes, *shares]
        )

    return on_whole_table(fitter.narrowed(inputs.left.frame), schema, options, compute)

"""`clustroids` and `profile`: what each cluster is like."""

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.columns.centroids import centroid_of
from polars_gower.columns.encoding import compared_columns
from polars_gower.columns.series import gathered
from polars_gower.columns.suspects import refuse_misread_text
from polars_gower.hierarchy.centres import centres_of
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.call import Call, held_evidence, require_named_distance
from polars_gower.verbs.lazy import frame_of
from polars_gower.verbs.linking import Grouped, on_groups, rule_of
from polars_gower.verbs.options import CentreOptions, Frame, Input, Options, option, verb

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
    frame: Input, *, cluster: str = "cluster", **options: Unpack[CentreOptions]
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
    require_named_distance(options, "clustroids")
    call, rule = Call(frame, options, labels=[cluster]), rule_of(options)
    schema = call.result_schema(call.schema.items(), _EXTENTS)

    def compute(rows: Grouped, runner: Runner) -> pl.DataFrame:
        order, bounds = rows.grouping
        ties, prefer_complete = (
            rows.grouping.ordered_by(rows.id_ranks),
            option(options, "prefer_complete"),
        )
        centres = centres_of(rows.table, bounds, rule, prefer_complete, ties, runner)
        central = [gathered(series, order[centres.rows]) for series in rows.frame]
        return frame_of(schema, [*central, np.diff(bounds), centres.radii, centres.diameters])

    return on_groups(call, call.frame, schema, compute, labels=cluster)


@verb
def profile(frame: Input, *, cluster: str = "cluster", **options: Unpack[Options]) -> Frame:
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
    call = Call(frame, options, labels=[cluster])
    keys = list(dict.fromkeys([*call.by, cluster]))
    schema = call.result_schema([(name, call.schema[name]) for name in keys], _PROFILE)

    def compute(rows: Grouped, _: Runner) -> pl.DataFrame:
        columns = call.columns()
        values = compared_columns(rows.frame, columns)
        refuse_misread_text(held_evidence(call.choices, [values]))
        sizes = np.diff(rows.grouping.bounds)
        labels = rows.grouping.restored(np.repeat(np.arange(len(sizes)), sizes))
        centroids = [
            centroid_of(values[column.name], column.kind, column.dtype, labels)
            for column in columns
        ]
        clusters = np.repeat(np.arange(len(sizes)), len(columns))
        names = pl.Series([column.name for column in columns] * len(sizes))
        mean, mode, *shares = (
            np.stack(field, axis=1).ravel() for field in zip(*centroids, strict=True)
        )
        described = [
            sizes[clusters],
            names,
            mean,
            pl.Series(mode.tolist(), dtype=pl.String),
            *shares,
        ]
        return frame_of(schema, [*rows.grouping.keys(rows.frame, keys, clusters), *described])

    narrowed = call.narrowed(call.frame, cluster)
    return on_groups(call, narrowed, schema, compute, labels=cluster, measures=False)

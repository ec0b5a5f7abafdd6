"""`clustroids`: the most central row of each cluster."""

from typing import Unpack

import numpy as np
import polars as pl

from polars_gower.calls.call import Call, require_named_distance
from polars_gower.calls.lazy import on_whole_table
from polars_gower.calls.options import Centres, Distance, Groups, Picking, Prefix, parsed
from polars_gower.calls.results import frame_of, result_schema
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input
from polars_gower.columns.series import gathered
from polars_gower.hierarchy.centrality import Rule
from polars_gower.metric.completeness import FULL_STANDING, standings
from polars_gower.partitions.medoids import medoids_of
from polars_gower.reference.grouped_rows import Layout, rows_with_values
from polars_gower.reference.reference import Reference
from polars_gower.runtime.arrays import owners_of
from polars_gower.runtime.tasks import Runner

_EXTENTS = {"size": pl.UInt32, "radius": pl.Float64, "diameter": pl.Float64}


class ClustroidOptions(Distance, Groups, Centres, Picking, Prefix): ...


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
    options = parsed(given)
    require_named_distance(options, "clustroids")
    call, rule = Call(frame, options, labels=cluster), Rule[options["rule"].upper()]
    schema = result_schema(call.left.schema.items(), _EXTENTS, options["prefix"])

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = call.fit([frame], runner)
        clusters = call.reference_of(frame, runner, spec, cluster, by=[*call.by, cluster])
        order = clusters.grouping.order

        # As in `with_clusters`, a row stands beside its whole group, whatever the labels.
        standing = np.full(frame.height, FULL_STANDING)
        if options["prefer_complete"] and clusters.table.nullable.any():
            takes_part = rows_with_values(frame, call.needed(spec))
            groups = Reference(frame, spec, Layout(tuple(call.by)), runner, takes_part)
            rows = groups.positions[groups.grouping.order]
            standing[rows] = standings(groups.table, groups.groups, True)
        standing = standing[clusters.positions[order]]
        medoids = medoids_of(clusters.encoded, owners_of(clusters.groups), rule, standing, runner)
        central = [gathered(series, order[medoids.rows]) for series in clusters.frame]
        sizes = np.diff(clusters.groups)
        return frame_of(schema, [*central, sizes, medoids.radii, medoids.diameters])

    return on_whole_table(call.left.frame, schema, options, compute)

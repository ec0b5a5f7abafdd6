"""`cluster` and `with_clusters`: merge histories and labels."""

from __future__ import annotations

from typing import NamedTuple, Unpack

import polars as pl

from polars_gower.errors import GowerTypeError, as_flag
from polars_gower.frames.caller import Caller
from polars_gower.frames.dendrogram_source import cluster_or_load
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.grouped_input import (
    GroupedInput,
    needed_columns,
    on_whole_table,
    refuse_empty_rows,
)
from polars_gower.frames.history_format import history_columns, history_schema
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import (
    ClusterOptions,
    Options,
    WithClustersOptions,
)
from polars_gower.frames.results import DETAILS, frame_of, result_schema
from polars_gower.frames.saved_history import SavedHistory
from polars_gower.frames.signatures import verb
from polars_gower.frames.sources import Frame, Input
from polars_gower.frames.stopping_rules import StoppingRule
from polars_gower.hierarchy.cutting import Leaves
from polars_gower.metric.table import Table
from polars_gower.partitions.partition import Partition
from polars_gower.partitions.scores import row_details
from polars_gower.runtime.arrays import Array
from polars_gower.runtime.tasks import Runner


@verb
def cluster(frame: Input, **given: Unpack[ClusterOptions]) -> Frame:
    """Cluster the rows hierarchically, and give the merges: `node, left, right, height, size`.

    Rows are nodes 0 to n - 1, counted within each `by` group. With `id`, the columns `left_id`
    and `right_id` name each side that is a single row.
    `select("left", "right", "height", "size").to_numpy()` is a SciPy linkage matrix.

    Examples
    --------
    >>> pl.DataFrame({"x": [0, 1, 4, 10]}).gower.cluster(method="single")
    shape: (3, 5)
    ┌──────┬──────┬───────┬────────┬──────┐
    │ node ┆ left ┆ right ┆ height ┆ size │
    │ ---  ┆ ---  ┆ ---   ┆ ---    ┆ ---  │
    │ u32  ┆ u32  ┆ u32   ┆ f64    ┆ u32  │
    ╞══════╪══════╪═══════╪════════╪══════╡
    │ 4    ┆ 0    ┆ 1     ┆ 0.1    ┆ 2    │
    │ 5    ┆ 4    ┆ 2     ┆ 0.3    ┆ 3    │
    │ 6    ┆ 5    ┆ 3     ┆ 0.6    ┆ 4    │
    └──────┴──────┴───────┴────────┴──────┘
    """
    options = Options.parse(given)
    options.require_tree()
    inputs = Inputs.of(frame, options)
    fitter, schema = Fitter.of(inputs, options), history_schema(inputs, options.prefix)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = fitter.fit([frame], runner)
        refuse_empty_rows(frame, inputs, needed_columns(spec, options))
        grouped = GroupedInput.of(frame, inputs)
        table = grouped.encode(spec, options.fill_distance, runner)
        dendrogram = cluster_or_load(grouped, table, None, options, runner)
        return frame_of(schema, history_columns(dendrogram, grouped))

    return on_whole_table(fitter.narrowed(inputs.left.frame), schema, options, compute)


@verb
def with_clusters(
    frame: Input,
    k: int | None = None,
    *,
    height: float | None = None,
    max_diameter: float | None = None,
    max_radius: float | None = None,
    history: Input | None = None,
    name: str = "cluster",
    details: bool = False,
    **given: Unpack[WithClustersOptions],
) -> Frame:
    """Add a column of cluster labels, with 0 for the largest cluster.

    Give one stopping rule. All but `k` keep the largest subtrees that lie within their bound.
    `method="pam"` takes `k`. `method="hdbscan"` needs no rule: it keeps the densest groups of at
    least `min_size` rows, 50 by default. Noise, and a row without any compared value, get a null.

    Parameters
    ----------
    k
        Exactly this many clusters in each `by` group, or one a row where it has fewer rows.
    height
        The greatest merge height. Ward's heights are not distances between rows.
    max_diameter
        The greatest distance between two rows of a cluster.
    max_radius
        The greatest distance from a cluster's clustroid, by `rule`, to one of its rows.
    history
        A result of `cluster`, to cut without clustering again. Rows match by `id` if it has ids.
    name
        The name of the new column.
    details
        Also add `is_clustroid` and `silhouette`.

    Examples
    --------
    >>> pl.DataFrame({"x": [0, 1, 7, 11, 20]}).gower.with_clusters(k=2)
    shape: (5, 2)
    ┌─────┬─────────┐
    │ x   ┆ cluster │
    │ --- ┆ ---     │
    │ i64 ┆ u32     │
    ╞═════╪═════════╡
    │ 0   ┆ 1       │
    │ 1   ┆ 1       │
    │ 7   ┆ 0       │
    │ 11  ┆ 0       │
    │ 20  ┆ 0       │
    └─────┴─────────┘
    """
    options, details = Options.parse(given), as_flag("details", details)
    stop = StoppingRule.among(
        options, k=k, height=height, max_diameter=max_diameter, max_radius=max_radius
    )
    if not isinstance(name, str) or (details and name in DETAILS):
        raise GowerTypeError(f"name must be a string that no other added column has; got {name!r}")
    inputs = Inputs.of(frame, options)
    saved = None if history is None else SavedHistory(history, inputs, options)
    added = {name: pl.UInt32} | (DETAILS if details else {})
    schema = result_schema(inputs.left.schema.items(), added, options.prefix)

    if saved is not None and not (details or stop.needs_distances):
        caller = Caller()

        def cut_again(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
            grouped, dendrogram = saved.with_its_rows(frame)
            stop.check_against(grouped)
            leaves = Leaves.of(dendrogram)
            partition = stop.partition(leaves, None, None, runner)
            stop.check_result(partition, grouped)
            if message := stop.warning_about(partition, leaves, None):
                caller.warn(message)
            return frame_of(schema, [*frame, grouped.spread(partition.labels())])

        return on_whole_table(inputs.left.frame, schema, options, cut_again, adds_columns=True)

    fitter = Fitter.of(inputs, options)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        grouped, table, _, partition = clustering_of(frame, inputs, fitter, stop, saved, runner)
        columns: list[Array] = [partition.labels()]
        if details:
            rule, prefer_complete = options.linkage.rule, options.prefer_complete
            columns += row_details(
                table, partition, rule, prefer_complete, grouped.tie_order, runner
            )
        return frame_of(schema, [*frame, *map(grouped.spread, columns)])

    return on_whole_table(inputs.left.frame, schema, options, compute, adds_columns=True)


class Clustering(NamedTuple):
    grouped: GroupedInput
    table: Table
    leaves: Leaves
    partition: Partition


def clustering_of(
    frame: pl.DataFrame,
    inputs: Inputs,
    fitter: Fitter,
    stop: StoppingRule,
    saved: SavedHistory | None,
    runner: Runner,
) -> Clustering:
    spec, options = fitter.fit([frame], runner), stop.options
    grouped = GroupedInput.of(frame, inputs, needed_columns(spec, options))
    stop.check_against(grouped)
    table = grouped.encode(spec, options.fill_distance, runner)
    leaves = Leaves.of(cluster_or_load(grouped, table, saved, options, runner))
    partition = stop.partition(leaves, table, grouped.tie_order, runner)
    stop.check_result(partition, grouped)
    if message := stop.warning_about(partition, leaves, table):
        fitter.caller.warn(message)
    return Clustering(grouped, table, leaves, partition)

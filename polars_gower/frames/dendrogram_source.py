"""Where a verb's dendrogram comes from: clustering the table, or a saved history."""

from polars_gower.frames.grouped_input import GroupedInput
from polars_gower.frames.options import Options
from polars_gower.frames.saved_history import SavedHistory
from polars_gower.hierarchy.dendrogram import Dendrogram
from polars_gower.hierarchy.linkage import cluster_table
from polars_gower.metric.table import Table
from polars_gower.runtime.tasks import Runner


def cluster_or_load(
    grouped: GroupedInput,
    table: Table,
    saved: SavedHistory | None,
    options: Options,
    runner: Runner,
) -> Dendrogram:
    if saved is not None:
        return saved.for_measured_rows(grouped, table, runner)
    if not grouped.inputs.by:
        options.check_min_samples(len(table))
    return cluster_table(table, grouped.groups, options.linkage, runner, grouped.tie_order)

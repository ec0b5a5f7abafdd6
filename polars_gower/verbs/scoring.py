"""`scores`: how good the clusters are, for each number of them or for given labels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np
import polars as pl

from polars_gower.errors import GowerValueError, check_count
from polars_gower.frames.dendrogram_source import cluster_or_load
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.grouped_input import GroupedInput, needed_columns, on_whole_table
from polars_gower.frames.grouping import Grouping
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import LabelOptions, Options
from polars_gower.frames.results import frame_of, result_schema
from polars_gower.frames.saved_history import SavedHistory
from polars_gower.frames.signatures import verb
from polars_gower.frames.sources import Frame, Input
from polars_gower.frames.stopping_rules import StoppingRule
from polars_gower.hierarchy.cutting import Leaves
from polars_gower.hierarchy.linkage import cluster_table
from polars_gower.metric.table import Table
from polars_gower.partitions.partition import Partition
from polars_gower.partitions.scores import (
    cut_scores,
    heights_of_cuts,
    partition_scores,
)
from polars_gower.partitions.stability import stabilities
from polars_gower.runtime.arrays import Ints, Offsets, owners_of
from polars_gower.runtime.tasks import Runner

_SCORES = {
    "k": pl.UInt32,
    "silhouette": pl.Float64,
    "height": pl.Float64,
    "smallest": pl.UInt32,
    "largest": pl.UInt32,
}
_USUAL_K = range(2, 11)
_FOR_CLUSTERING = ("method", "square", "min_samples", "min_size", "refine")


@verb
def scores(
    frame: Input,
    k: int | Iterable[int] = _USUAL_K,
    *,
    history: Input | None = None,
    cluster: str | None = None,
    stability: int | None = None,
    seed: int = 0,
    **given: Unpack[LabelOptions],
) -> Frame:
    """Compare numbers of clusters: `k, silhouette, height, smallest, largest`.

    It scores the clusters that `with_clusters(k)` gives with the same options. `silhouette` is the
    exact mean over the rows that have a label, `height` that of the last merge made, and the other
    two are cluster sizes: the best silhouette is often one outlier against the rest.

    Parameters
    ----------
    k
        The numbers of clusters. Those that are not below the number of rows, or that no cut has
        with `min_size`, are skipped.
    history
        A result of `cluster`, to score without clustering again.
    cluster
        A column of labels from anywhere, to score in one row instead. It is not compared, and rows
        where it is null are passed over.
    stability
        Cluster so many samples of 90% of the rows, and add `stability`: the mean adjusted Rand
        index between their clusters and those of the whole table. 1 means the same clusters.
    seed
        Chooses those samples.

    Examples
    --------
    >>> pl.DataFrame({"x": [0, 1, 9, 10]}).gower.scores()
    shape: (2, 5)
    ┌─────┬────────────┬────────┬──────────┬─────────┐
    │ k   ┆ silhouette ┆ height ┆ smallest ┆ largest │
    │ --- ┆ ---        ┆ ---    ┆ ---      ┆ ---     │
    │ u32 ┆ f64        ┆ f64    ┆ u32      ┆ u32     │
    ╞═════╪════════════╪════════╪══════════╪═════════╡
    │ 2   ┆ 0.888545   ┆ 0.1    ┆ 2        ┆ 2       │
    │ 3   ┆ 0.440972   ┆ 0.1    ┆ 1        ┆ 2       │
    └─────┴────────────┴────────┴──────────┴─────────┘
    """
    options = Options.parse(given)
    if cluster is not None:
        own = {"k": None if k is _USUAL_K else k, "history": history, "stability": stability}
        _refuse_clustering(own | {name: given.get(name) for name in _FOR_CLUSTERING})
        return _score_labels(Inputs.of(frame, options).labelled_by(cluster), options)

    counts = k if isinstance(k, Iterable) else [k]
    rules = {int(rule.value): rule for rule in (StoppingRule.among(options, k=n) for n in counts)}
    if stability is not None:
        _check_stability(stability, seed, history is not None and given.get("method") is None)
    inputs = Inputs.of(frame, options)
    fitter = Fitter.of(inputs, options)
    saved = None if history is None else SavedHistory(history, inputs, options)
    added = _SCORES | ({"stability": pl.Float64} if stability else {})
    schema = result_schema(inputs.by_columns(), added, options.prefix)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = fitter.fit([frame], runner)
        grouped = GroupedInput.of(frame, inputs, needed_columns(spec, options))
        table, sizes = grouped.encode(spec, options.fill_distance, runner), np.diff(grouped.groups)
        leaves = Leaves.of(cluster_or_load(grouped, table, saved, options, runner))
        ks = sorted(count for count in rules if count < sizes.max())
        if not ks:
            return pl.DataFrame(schema=schema)
        rule = rules[ks[0]]
        rule.check_against(grouped)

        def partitions_of(table: Table, leaves: Leaves, tie_order: Ints | None) -> list[Partition]:
            stops = runner.progress.over([rules[count] for count in ks], "values of k")
            return [stop.partition(leaves, table, tie_order, runner) for stop in stops]

        def cluster_again(sample: Table, groups: Offsets) -> list[Partition]:
            tree = cluster_table(sample, groups, options.linkage, runner)
            return partitions_of(sample, Leaves.of(tree), None)

        partitions = []
        if stability or not rule.is_plain_cut:
            needed = (2 if stability else 1) * 8 * len(ks) * len(table)
            runner.require(needed, f"the labels for {len(ks):,} values of k", "pass fewer of them")
            partitions = partitions_of(table, leaves, grouped.tie_order)
        if k is not _USUAL_K:
            most = rules[ks[-1]]
            finest = partitions[-1] if partitions else most.partition(leaves, table, None, runner)
            if message := most.warning_about(finest, leaves, table):
                fitter.caller.warn(message)
        if rule.is_plain_cut:
            found = cut_scores(table, leaves, ks, runner)
        else:
            found = partition_scores(table, partitions, runner)
        heights = np.full(found.counts.shape, np.nan)
        if options.method != "pam":
            heights = heights_of_cuts(leaves.dendrogram, ks, rule.min_size)

        columns = [found.counts, found.silhouettes, heights, found.smallest, found.largest]
        if stability:
            ties = grouped.tie_order
            columns.append(
                stabilities(table, partitions, cluster_again, stability, seed, ties, runner)
            )
        scored = np.nonzero((found.counts == ks) & (found.counts < sizes[:, None]))
        return frame_of(schema, [*grouped.keys_of(scored[0]), *(each[scored] for each in columns)])

    return on_whole_table(fitter.narrowed(inputs.left.frame), schema, options, compute)


def _score_labels(inputs: Inputs, options: Options) -> Frame:
    fitter = Fitter.of(inputs, options)
    schema = result_schema(inputs.by_columns(), _SCORES, options.prefix)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        assert inputs.labels is not None
        spec = fitter.fit([frame], runner).without(inputs.labels)
        by_label = GroupedInput.of(frame, inputs, needed_columns(spec, options))
        grouped = by_label._replace(grouping=Grouping.of(by_label.frame, inputs.by))
        table = grouped.encode(spec, options.fill_distance, runner)
        owners = by_label.grouping.restored(owners_of(by_label.groups))[grouped.grouping.order]
        found = partition_scores(table, [Partition(owners, grouped.groups)], runner)

        counts, silhouettes, smallest, largest = (column[:, 0] for column in found)
        keys, heights = grouped.keys_of(np.arange(len(counts))), np.full(len(counts), np.nan)
        return frame_of(schema, [*keys, counts, silhouettes, heights, smallest, largest])

    return on_whole_table(fitter.narrowed(inputs.left.frame), schema, options, compute)


def _refuse_clustering(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if value is not None and value is not False:
            raise GowerValueError(
                f"cluster= scores labels that exist, and {name}= is for making them; leave out one "
                "of the two"
            )


def _check_stability(samples: int, seed: int, lacks_method: bool) -> None:
    check_count("stability, the number of samples,", samples)
    check_count("seed", seed, least=0)
    if lacks_method:
        raise GowerValueError(
            "stability clusters samples of the rows, and a history cannot remember its method; "
            'pass the one that cluster() was given, such as method="ward"'
        )

"""`scores`: how good the clusters are, for each number of them or for given labels."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.lazy import on_whole_table
from polars_gower.calls.options import Shaping, parsed
from polars_gower.calls.results import frame_of, result_schema
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input
from polars_gower.errors import GowerValueError, check_count
from polars_gower.hierarchy.cutting import Leaves
from polars_gower.hierarchy.linkage import cluster_table
from polars_gower.metric.distinct import GroupedTable
from polars_gower.partitions.partition import Partition
from polars_gower.partitions.scores import cut_scores, heights_of_cuts, partition_scores
from polars_gower.partitions.stability import stabilities
from polars_gower.reference.grouping import Grouping
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.clustering.cluster import ClusterOptions
from polars_gower.verbs.clustering.strategies import strategy_for
from polars_gower.verbs.clustering.trees import saved_history, tree_of

_SCORES = {
    "k": pl.UInt32,
    "silhouette": pl.Float64,
    "height": pl.Float64,
    "smallest": pl.UInt32,
    "largest": pl.UInt32,
}
_USUAL_K = range(2, 11)
_FOR_CLUSTERING = ("method", "square", "min_samples", "min_size", "refine")


class ScoreOptions(ClusterOptions, Shaping): ...


@verb
def scores(
    frame: Input,
    k: int | Iterable[int] = _USUAL_K,
    *,
    history: Input | None = None,
    cluster: str | None = None,
    stability: int | None = None,
    seed: int = 0,
    **given: Unpack[ScoreOptions],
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
    options = parsed(given)
    if cluster is not None:
        own = {"k": None if k is _USUAL_K else k, "history": history, "stability": stability}
        _refuse_clustering(own | {name: given.get(name) for name in _FOR_CLUSTERING})
        return _score_labels(Call(frame, options, labels=cluster), cluster)

    counts = k if isinstance(k, Iterable) else [k]
    strategies = {each.k or 0: each for each in (strategy_for(options, k=n) for n in counts)}
    if stability is not None:
        _check_stability(stability, seed, history is not None and given.get("method") is None)
    call = Call(frame, options)
    saved = saved_history(history, call)
    added = _SCORES | ({"stability": pl.Float64} if stability else {})
    schema = result_schema(call.by_columns(), added, options["prefix"])

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        reference = call.reference_of(frame, runner)
        rows, sizes = reference.encoded, np.diff(reference.groups)
        ks = sorted(count for count in strategies if count < sizes.max())
        if not ks:
            return pl.DataFrame(schema=schema)
        first, last = strategies[ks[0]], strategies[ks[-1]]
        leaves = Leaves.of(tree_of(reference, first.linkage, saved, runner))
        first.check_against(reference)

        def partitions_of(rows: GroupedTable, leaves: Leaves) -> list[Partition]:
            in_turn = runner.progress.over([strategies[count] for count in ks], "values of k")
            return [strategy.partition(leaves, rows, runner) for strategy in in_turn]

        def cluster_again(sample: GroupedTable) -> list[Partition]:
            return partitions_of(sample, Leaves.of(cluster_table(sample, first.linkage, runner)))

        partitions = []
        if stability or not first.is_plain_cut:
            needed = (2 if stability else 1) * 8 * len(ks) * len(rows.table)
            runner.require(needed, f"the labels for {len(ks):,} values of k", "pass fewer of them")
            partitions = partitions_of(rows, leaves)
        if k is not _USUAL_K:
            finest = partitions[-1] if partitions else last.partition(leaves, rows, runner)
            if message := last.warning_about(finest, leaves, rows):
                call.warn(message)
        if first.is_plain_cut:
            found = cut_scores(rows, leaves, ks, runner)
        else:
            found = partition_scores(rows, partitions, runner)
        heights = np.full(found.counts.shape, np.nan)
        if options["method"] != "pam":
            heights = heights_of_cuts(leaves.dendrogram, ks, first.min_size)

        columns = [found.counts, found.silhouettes, heights, found.smallest, found.largest]
        if stability:
            columns.append(stabilities(rows, partitions, cluster_again, stability, seed, runner))
        scored = np.nonzero((found.counts == ks) & (found.counts < sizes[:, None]))
        keys = reference.keys_of(scored[0])
        return frame_of(schema, [*keys, *(each[scored] for each in columns)])

    return on_whole_table(call.narrowed(call.left.frame), schema, options, compute)


def _score_labels(call: Call, labels: str) -> Frame:
    schema = result_schema(call.by_columns(), _SCORES, call.options["prefix"])

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = call.fit([frame], runner).without(labels)
        reference = call.reference_of(frame, runner, spec, labels)
        owners = Grouping.of(reference.frame, [*call.by, labels]).owners
        partition = Partition(owners[reference.grouping.order], reference.groups)
        found = partition_scores(reference.encoded, [partition], runner)

        counts, silhouettes, smallest, largest = (column[:, 0] for column in found)
        keys, heights = reference.keys_of(np.arange(len(counts))), np.full(len(counts), np.nan)
        return frame_of(schema, [*keys, counts, silhouettes, heights, smallest, largest])

    return on_whole_table(call.narrowed(call.left.frame), schema, call.options, compute)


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

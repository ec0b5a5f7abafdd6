"""`cluster` and `with_clusters`: merge histories and labels."""

from typing import Unpack

import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.inputs import Inputs
from polars_gower.calls.lazy import on_whole_table
from polars_gower.calls.options import (
    Density,
    Distance,
    Groups,
    Linking,
    Picking,
    Prefix,
    Shaping,
    parsed,
)
from polars_gower.calls.results import DETAILS, frame_of, result_schema
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input
from polars_gower.columns.kinds import Column
from polars_gower.columns.missing import empty_rows, filter_for
from polars_gower.errors import GowerTypeError, GowerValueError, as_flag
from polars_gower.hierarchy.cutting import Leaves
from polars_gower.partitions.scores import row_details
from polars_gower.reference.ids import row_name
from polars_gower.runtime.arrays import Array
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.clustering.history_format import history_columns, history_schema
from polars_gower.verbs.clustering.strategies import strategy_for
from polars_gower.verbs.clustering.trees import linkage_of, saved_history, tree_of


class ClusterOptions(Distance, Groups, Linking, Picking, Prefix): ...


class WithClustersOptions(ClusterOptions, Shaping, Density): ...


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
    options = parsed(given)
    linkage, call = linkage_of(options), Call(frame, options)
    schema = history_schema(call)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = call.fit([frame], runner)
        _refuse_empty_rows(frame, call, call.needed(spec))
        reference = call.reference_of(frame, runner, spec)
        return frame_of(
            schema, history_columns(tree_of(reference, linkage, None, runner), reference)
        )

    return on_whole_table(call.narrowed(call.left.frame), schema, options, compute)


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
    options, details = parsed(given), as_flag("details", details)
    strategy = strategy_for(
        options, k=k, height=height, max_diameter=max_diameter, max_radius=max_radius
    )
    if not isinstance(name, str) or (details and name in DETAILS):
        raise GowerTypeError(f"name must be a string that no other added column has; got {name!r}")
    measures = history is None or details or strategy.needs_rows
    call = Call(frame, options) if measures else Inputs(frame, options)
    saved = saved_history(history, call)
    added = {name: pl.UInt32} | (DETAILS if details else {})
    schema = result_schema(call.left.schema.items(), added, options["prefix"])

    def cut_again(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        assert saved is not None
        rows, dendrogram = saved.with_its_rows(frame)
        strategy.check_against(rows)
        partition = strategy.judged_partition(call, Leaves.of(dendrogram), None, runner)
        return frame_of(schema, [*frame, rows.spread(partition.labels())])

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        assert isinstance(call, Call)
        reference = call.reference_of(frame, runner)
        _, partition = strategy.clusters(call, reference, saved, runner)
        columns: list[Array] = [partition.labels()]
        if details:
            rule, prefer_complete = strategy.linkage.rule, options["prefer_complete"]
            columns += row_details(reference.encoded, partition, rule, prefer_complete, runner)
        return frame_of(schema, [*frame, *map(reference.spread, columns)])

    label = compute if measures else cut_again
    return on_whole_table(call.left.frame, schema, options, label, adds_columns=True)


def _refuse_empty_rows(frame: pl.DataFrame, call: Call, needed: list[Column]) -> None:
    if needed and len(empty := empty_rows(frame, needed)):
        first = row_name(frame, call.id, int(empty[0]), int(empty[0]))
        others = f" (as are {len(empty) - 1:,} more)" if len(empty) > 1 else ""
        cure = filter_for(frame[empty], needed, call.left.schema.names())
        raise GowerValueError(
            f"row {first} is empty{others}, so it has no distance to any row and no place in a "
            f"merge history; drop such rows with {cure}, or give them a distance with "
            "fill_distance="
        )

"""`cluster`, `with_clusters` and `scores`: merge histories and their cuts."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
import polars as pl

from polars_gower.errors import GowerTypeError, GowerValueError, check_count, check_number
from polars_gower.hierarchy.centres import centres_of
from polars_gower.hierarchy.cutting import Leaves, merges_below, merges_for_count
from polars_gower.hierarchy.extents import merges_within
from polars_gower.hierarchy.forest import merge_bounds
from polars_gower.hierarchy.silhouettes import silhouettes
from polars_gower.runtime.arrays import Ints
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs import history as histories
from polars_gower.verbs.call import DETAILS, Call
from polars_gower.verbs.lazy import frame_of
from polars_gower.verbs.linking import Grouped, linkage_of, on_groups
from polars_gower.verbs.options import ClusterOptions, Frame, Input, LabelOptions, option, verb
from polars_gower.verbs.rows import Grouping

_SCORES = {
    "k": pl.UInt32,
    "silhouette": pl.Float64,
    "height": pl.Float64,
    "smallest": pl.UInt32,
    "largest": pl.UInt32,
}


@verb
def cluster(frame: Input, **options: Unpack[ClusterOptions]) -> Frame:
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
    call, linkage = Call(frame, options), linkage_of(options)

    def compute(rows: Grouped, _: Runner) -> pl.DataFrame:
        return histories.write(rows.forest(linkage), call, rows.frame, rows.grouping)

    schema = histories.schema_for(call)
    return on_groups(call, call.narrowed(call.frame), schema, compute, refuses_empty=True)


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
    **options: Unpack[LabelOptions],
) -> Frame:
    """Add a column of cluster labels, with 0 for the largest cluster.

    Give one stopping rule. All but `k` keep the largest subtrees that lie within their bound.
    A row without any compared value gets a null.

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
    stop, bound = _stopping_rule(
        k=k, height=height, max_diameter=max_diameter, max_radius=max_radius
    )
    if not isinstance(name, str) or (details and name in DETAILS):
        raise GowerTypeError(f"name must be a string that no other added column has; got {name!r}")
    call = Call(frame, options, compares=history is None or details or stop.startswith("max"))
    linkage, saved = linkage_of(options), histories.checked(history, call)
    prefer_complete = option(options, "prefer_complete")
    schema = call.result_schema(
        call.schema.items(), {name: pl.UInt32} | (DETAILS if details else {})
    )

    def compute(rows: Grouped, runner: Runner) -> pl.DataFrame:
        if stop == "k" and bound > rows.frame.height and not call.by:
            filled = "" if rows.frame is rows.source else " that are not empty"
            raise GowerValueError(
                f"k is {bound}, but the table has {rows.frame.height} rows{filled}; "
                "use a k from 1 to that"
            )
        leaves = Leaves.of(rows.forest(linkage))
        if stop in ("k", "height"):
            is_made = (merges_for_count if stop == "k" else merges_below)(leaves.forest, bound)
        else:
            rule = linkage.rule if stop == "max_radius" else None
            is_made = merges_within(rows.table, leaves, bound, rule, prefer_complete, runner)
        clusters = leaves.clusters(is_made)
        added = [leaves.labels(clusters)]
        if details:
            added += _details(rows, leaves, clusters, linkage.rule, prefer_complete, runner)
        return frame_of(schema, [*rows.source, *map(rows.spread, added)])

    return on_groups(call, call.frame, schema, compute, keeps_rows=True, saved=saved)


@verb
def scores(
    frame: Input,
    k: int | Iterable[int] = range(2, 11),
    *,
    history: Input | None = None,
    **options: Unpack[ClusterOptions],
) -> Frame:
    """Compare numbers of clusters: `k, silhouette, height, smallest, largest`.

    `silhouette` is the exact mean over all rows, `height` that of the last merge made, and the
    other two are cluster sizes: the best silhouette is often one outlier against the rest.

    Parameters
    ----------
    k
        The numbers of clusters. Those that are not below the number of rows are skipped.
    history
        A result of `cluster`, to score without clustering again.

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
    counts = list(k) if isinstance(k, Iterable) else [k]
    for count in counts:
        check_count("k", count)
    call, linkage = Call(frame, options), linkage_of(options)
    saved, schema = histories.checked(history, call), call.result_schema(call.by_columns(), _SCORES)

    def compute(rows: Grouped, runner: Runner) -> pl.DataFrame:
        groups, leaves = rows.grouping.bounds, Leaves.of(rows.forest(linkage))
        sizes = np.diff(groups)
        ks = np.array(sorted({int(count) for count in counts if count < sizes.max()}), np.int64)
        if not len(ks):
            return pl.DataFrame(schema=schema)
        runner.require(
            24 * len(ks) * rows.frame.height, f"scoring {len(ks):,} cuts", "pass fewer values of k"
        )
        cuts = [leaves.clusters(merges_for_count(leaves.forest, count)) for count in ks]
        widths = silhouettes(rows.table.take(leaves.order), groups, cuts, runner)
        group, cut = np.nonzero(ks < sizes[:, None])
        means = (np.add.reduceat(widths, groups[:-1]) / sizes[:, None])[group, cut]
        heights = leaves.forest.heights[merge_bounds(groups)[group + 1] - ks[cut]]
        extremes = (
            np.array([pick.reduceat(np.diff(at), np.searchsorted(at, groups[:-1])) for at in cuts])[
                cut, group
            ]
            for pick in (np.minimum, np.maximum)
        )
        keys = rows.grouping.keys(rows.frame, call.by, group)
        return frame_of(schema, [*keys, ks[cut], means, heights, *extremes])

    return on_groups(call, call.narrowed(call.frame), schema, compute, saved=saved)


def _stopping_rule(**rules: Any) -> tuple[str, Any]:
    given = [(name, bound) for name, bound in rules.items() if bound is not None]
    if len(given) != 1:
        got = " and ".join(name for name, _ in given) or "none"
        raise GowerValueError(f"give exactly one stopping rule of {', '.join(rules)}; got {got}")
    (check_count if given[0][0] == "k" else check_number)(*given[0])
    return given[0]


def _details(
    rows: Grouped, leaves: Leaves, clusters: Ints, rule: int, prefer_complete: bool, runner: Runner
) -> list[Any]:
    table, by_leaf = (
        rows.table.take(leaves.order),
        Grouping(rows.grouping.order[leaves.order], clusters),
    )
    is_clustroid = np.zeros(len(table), np.bool_)
    ties = by_leaf.ordered_by(np.arange(len(table)) if rows.id_ranks is None else rows.id_ranks)
    is_clustroid[centres_of(table, clusters, rule, prefer_complete, ties, runner).rows] = True
    widths = silhouettes(table, rows.grouping.bounds, [clusters], runner)[:, 0]
    return [values[leaves.starts[: len(table)]] for values in (is_clustroid, widths)]

"""`dendrogram`: the top of a merge history as a tree, coloured by cluster."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from polars_gower.calls.sources import Input, Source, collected
from polars_gower.columns.series import gathered
from polars_gower.errors import GowerValueError, check_count, check_number
from polars_gower.hierarchy.cutting import Leaves, merges_below, merges_for_count
from polars_gower.hierarchy.dendrogram import Dendrogram
from polars_gower.hierarchy.tree_layout import Branches, cut_height, top_branches
from polars_gower.metric.tolerance import TOLERANCE
from polars_gower.partitions.partition import Partition
from polars_gower.plots.captions import captions_of, counted
from polars_gower.plots.style import (
    GREY,
    GRID,
    INK,
    LABEL_WIDTH,
    PALETTE,
    colour_of,
    heading,
    require_altair,
)
from polars_gower.reference.grouping import Grouping
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.verbs.clustering.history_format import History

if TYPE_CHECKING:
    import altair as alt

_MOST_TIPS = 60
_TIPS_OF_A_LARGE_TREE = 30
_MOST_LEAVES = 500
_MOST_LINEAR_SPREAD = 25  # The highest merge over the median one.
_WIDTH = 480


def dendrogram(
    history: Input, k: int | None = None, *, height: float | None = None, leaves: int | None = None
) -> "alt.LayerChart":
    """Draw a result of `cluster` as a tree.

    Up to 60 rows are each named by id or position. A larger tree shows its last merges, and each
    tip gives the size of the subtree that it stands for. Filter a history made with `by` to one
    group first.

    Parameters
    ----------
    k
        Colour this many clusters, with the labels that `with_clusters(k)` gives these rows.
    height
        Or colour the clusters of `with_clusters(height=...)`.
    leaves
        Draw so many tips, up to 500. With as many as there are rows, every row is named.

    Examples
    --------
    >>> history = pl.DataFrame({"x": [0, 1, 7, 11, 20]}).gower.cluster()
    >>> history.gower.plot.dendrogram(k=2).title.text
    '5 rows in 2 clusters'
    """
    require_altair()
    _check_arguments(k, height, leaves)
    tree, ids = _read_one_tree(History(collected(Source.of(history, "history").frame)))
    if k is not None and k > tree.row_count:
        raise GowerValueError(
            f"k is {k}, but the history has {counted(tree.row_count, 'row')}; "
            "use a k from 1 to that"
        )
    laid_out, is_cut = Leaves.of(tree), k is not None or height is not None
    is_made = merges_for_count(tree, k or 1) if height is None else merges_below(tree, height)
    labels = Partition.of_cut(laid_out, is_made).labels()[laid_out.order]
    sizes = np.bincount(labels)

    count = min(tree.row_count, leaves or _MOST_TIPS)
    if leaves is None and tree.row_count > _MOST_TIPS:
        count = min(count, max(_TIPS_OF_A_LARGE_TREE, len(sizes)))
    branches = _as_frame(top_branches(laid_out, labels, count))
    tips = _tips(branches.head(count), laid_out, ids, names_clusters=len(sizes) > len(PALETTE))
    line = None
    if 1 < len(sizes) <= count:
        line = cut_height(tree, len(sizes)) if height is None else float(height)
    chart = _draw(branches, tips, sizes if is_cut else None, line)
    return chart.properties(title=_heading(tree, len(sizes) if is_cut else None, count))


def _check_arguments(k: int | None, height: float | None, leaves: int | None) -> None:
    if k is not None and height is not None:
        raise GowerValueError("a tree is cut in one place; give k or height, and not both")
    if k is not None:
        check_count("k", k)
    if height is not None:
        check_number("height", height)
    if leaves is not None:
        check_count("leaves", leaves, least=2, most=_MOST_LEAVES)


def _read_one_tree(history: History) -> tuple[Dendrogram, pl.Series | None]:
    try:
        return history.one_tree()
    except GowerValueError:
        if (groups := Grouping.of(history.frame, history.keys).group_count) < 2:
            raise
        raise GowerValueError(
            f"the history has {groups:,} groups by {', '.join(map(repr, history.keys))}, and a "
            "dendrogram shows one tree; filter it to one group first"
        ) from None


def _as_frame(branches: Branches) -> pl.DataFrame:
    """A branch has a cluster only if it lies within one."""
    return pl.DataFrame(
        {
            "node": branches.nodes,
            "rows": branches.rows,
            "clusters": branches.cluster_counts,
            "cluster": branches.first_labels,
            "place": branches.places,
            "height": branches.heights,
            "parent_place": branches.places[branches.parents],
            "parent_height": branches.heights[branches.parents],
        }
    ).with_columns(pl.when(pl.col("clusters") == 1).then("cluster").alias("cluster"))


def _tips(
    tips: pl.DataFrame, leaves: Leaves, ids: pl.Series | None, names_clusters: bool
) -> pl.DataFrame:
    first_rows = leaves.order[leaves.starts[tips["node"].to_numpy()]]
    names = captions_of(pl.Series(first_rows) if ids is None else gathered(ids, first_rows))
    # Among sizes, a bare position would read as one more size.
    lead = "row " if ids is None and tips.height < leaves.dendrogram.row_count else ""
    captions = []
    for name, tip in zip(names, tips.iter_rows(named=True), strict=True):
        caption = lead + name if tip["rows"] == 1 else counted(tip["rows"], "row")
        if tip["clusters"] > 1:
            caption += f" in {tip['clusters']:,} clusters"
        elif names_clusters:
            caption += f" (cluster {tip['cluster']})"
        captions.append(caption if len(leaves.dendrogram.left) else "")
    return tips.with_columns(caption=pl.Series(captions))


def _heading(tree: Dendrogram, k: int | None, tips: int) -> "alt.TitleParams":
    if not len(tree.left):
        return heading("No merges", ["The table had fewer than two rows."])
    notes = []
    if tips < tree.row_count:
        notes.append(f"The last {tips - 1} merges. Each tip stands for a subtree.")
    if (np.diff(tree.heights[tree.row_count - tips :]) < -TOLERANCE).any():
        notes.append("Some merges lie lower than earlier ones.")
    clusters = "" if k is None else f" in {counted(k, 'cluster')}"
    return heading(counted(tree.row_count, "row") + clusters, notes)


def _colour(tips: pl.DataFrame, sizes: Ints | None) -> Any:
    import altair as alt

    labels = tips["cluster"].drop_nulls().unique().sort().to_list()
    if sizes is None or not labels:
        return alt.value(PALETTE[0] if sizes is None else GREY)
    legend = None
    if len(sizes) <= len(PALETTE):
        entries = [f"{label} ({counted(size, 'row')})" for label, size in enumerate(sizes)]
        legend = alt.Legend(orient="top", labelExpr=f"{entries}[datum.value]", columns=5)
    scale = alt.Scale(domain=labels, range=[colour_of(label) for label in labels])
    return (
        alt.when("isValid(datum.cluster)")
        .then(alt.Color("cluster:N", scale=scale, legend=legend))
        .otherwise(alt.value(GREY))
    )


def _heights(merges: Floats) -> "alt.X":
    """Ward's last merges can be so high that a linear scale would flatten all the others."""
    import altair as alt

    above_zero = merges[merges > 0]
    if not len(above_zero) or above_zero.max() <= _MOST_LINEAR_SPREAD * np.median(above_zero):
        axis = alt.Axis(title="merge height", tickCount=6, gridColor=GRID)
        return alt.X("height:Q", axis=axis, scale=alt.Scale(reverse=True))
    decade = 10 ** np.floor(np.log10(above_zero.max()))
    ticks = [0, *(decade * np.array([0.1, 0.2, 0.5, 1, 2, 5])).tolist()]
    title = "merge height (square-root scale)"
    axis = alt.Axis(title=title, values=ticks, format=",~r", labelOverlap="greedy", gridColor=GRID)
    return alt.X("height:Q", axis=axis, scale=alt.Scale(type="sqrt", reverse=True))


def _draw(
    branches: pl.DataFrame, tips: pl.DataFrame, sizes: Ints | None, cut: float | None
) -> "alt.LayerChart":
    import altair as alt

    x = _heights(branches["height"].to_numpy()[tips.height :])
    span = alt.Scale(domain=[tips.height - 0.4, -0.6], nice=False, zero=False)
    y, colour = alt.Y("place:Q", axis=None, scale=span), _colour(tips, sizes)

    tree = alt.Chart(branches).mark_rule(strokeWidth=1.8, strokeCap="round").encode(color=colour)
    ends = alt.Chart(tips).encode(y=y, tooltip=["caption:N", "cluster:N", "rows:Q"])
    area = alt.Size("rows:Q", legend=None, scale=alt.Scale(range=[20, 200]))
    layers = [
        tree.encode(x=x, x2="parent_height:Q", y=y, tooltip=["node:Q", "rows:Q", "height:Q"]),
        tree.encode(x="parent_height:Q", y=y, y2="parent_place:Q"),
        ends.mark_circle(opacity=1).encode(
            x=x, color=colour, size=area if (tips["rows"] > 1).any() else alt.value(45)
        ),
        ends.mark_text(align="left", dx=12, color=INK, limit=LABEL_WIDTH).encode(
            x=alt.value("width"), text="caption:N"
        ),
    ]
    if cut is not None:
        line = alt.Chart(pl.DataFrame({"height": [cut]})).mark_rule(color=GREY, strokeDash=[4, 4])
        layers.append(line.encode(x=x))
    height = tips.height * (22 if tips.height <= 20 else 15)
    view = alt.ViewBackground(stroke=None)
    return alt.LayerChart(layer=layers, width=_WIDTH, height=height, view=view)

"""`heatmap`: the distances between rows, or between runs of rows, in tree order."""

from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.options import Distance, Groups, Linking, Picking, parsed, runner_for
from polars_gower.calls.signatures import with_options
from polars_gower.calls.sources import Input, collected
from polars_gower.columns.series import gathered
from polars_gower.errors import GowerValueError
from polars_gower.hierarchy.cutting import Leaves
from polars_gower.partitions.mean_distances import mean_distances
from polars_gower.plots.captions import captions_of, counted
from polars_gower.plots.one_group import one_group
from polars_gower.plots.style import INK, LABEL_WIDTH, colour_of, heading, require_altair
from polars_gower.runtime.arrays import (
    Floats,
    Ints,
    Offsets,
    count_from,
    inverse_of,
    owners_of,
    run_offsets,
)
from polars_gower.verbs.clustering.strategies import strategy_for
from polars_gower.verbs.clustering.trees import linkage_of, saved_history, tree_of

if TYPE_CHECKING:
    import altair as alt

_MOST_RUNS = 70  # Its square is just under Altair's limit of 5,000 rows.
_NAME_HEIGHT = 14


class HeatmapOptions(Distance, Groups, Linking, Picking): ...


@with_options
def heatmap(
    frame: Input,
    *,
    k: int | None = None,
    history: Input | None = None,
    **given: Unpack[HeatmapOptions],
) -> "alt.LayerChart":
    """Draw the distances between the rows in tree order, so that clusters are dark squares.

    Up to 70 rows are each named by id or position. A larger table is divided into 70 runs of
    rows, and a cell is the exact mean distance between two runs, or on the diagonal between the
    different rows of one run. With `by`, filter the table to one group first.

    Parameters
    ----------
    k
        Outline and name the clusters that `with_clusters(k)` gives.
    history
        A result of `cluster`, to order the rows without clustering again.

    Examples
    --------
    >>> pl.DataFrame({"x": [0, 20, 1, 11, 7]}).gower.plot.heatmap().title.text
    'Distances between 5 rows, in tree order'
    """
    require_altair()
    import altair as alt

    options = parsed(given)
    linkage, strategy = linkage_of(options), None if k is None else strategy_for(options, k=k)
    call = Call(frame, options)
    saved = saved_history(history, call)

    frame = collected(call.narrowed(call.left.frame))
    with runner_for(options) as runner:
        reference = one_group(call, frame, "a heatmap shows one tree", runner)
        if strategy is None:
            leaves = Leaves.of(tree_of(reference, linkage, saved, runner))
            labels = np.zeros(len(leaves.order), np.int64)
        else:
            leaves, partition = strategy.clusters(call, reference, saved, runner)
            labels = partition.labels()[leaves.order]
        clusters = run_offsets(labels)
        if len(clusters) - 1 > _MOST_RUNS:
            raise GowerValueError(
                f"a heatmap outlines up to {_MOST_RUNS} clusters; pass a smaller k"
            )
        runs = _runs_within(clusters)
        means = mean_distances(reference.encoded, owners_of(runs)[inverse_of(leaves.order)], runner)

    if len(means) < len(labels):
        chart = _draw_runs(means, runs)
    else:
        rows = reference.frame
        names = pl.Series(reference.positions) if call.id is None else rows.get_column(call.id)
        in_tree_order = reference.grouping.order[leaves.order]
        chart = _draw_rows(means, captions_of(gathered(names, in_tree_order)))
    if strategy is not None:
        chart.layer[0].encoding.color.legend = alt.Legend(orient="top")  # Clear of the names.
        chart.layer += _outlines(clusters, labels[clusters[:-1]], chart.width)
    return chart


def _runs_within(clusters: Offsets) -> Offsets:
    """As many runs as a chart holds, of about one length, so that none spans two clusters."""
    sizes = np.diff(clusters)
    counts = np.ones(len(sizes), np.int64)
    for _ in range(min(clusters[-1], _MOST_RUNS) - len(sizes)):
        counts[(sizes / counts).argmax()] += 1
    owners = np.repeat(np.arange(len(sizes)), counts)
    places = count_from(np.zeros_like(counts), counts)
    return np.append(clusters[owners] + places * sizes[owners] // counts[owners], clusters[-1])


def _outlines(clusters: Offsets, labels: Ints, side: int) -> "list[alt.Chart]":
    """A square around each cluster, and its name at the right edge, clear of the one above."""
    import altair as alt

    levels = (clusters[:-1] + clusters[1:]) / 2 * side / clusters[-1]
    gap = min(_NAME_HEIGHT, side / len(labels))
    steps = gap * np.arange(len(labels))
    levels = np.minimum(np.maximum.accumulate(levels - steps), side - steps[-1]) + steps
    boxes = pl.DataFrame(
        {
            "start": clusters[:-1],
            "stop": clusters[1:],
            "level": levels * clusters[-1] / side,
            "colour": [colour_of(label) for label in labels],
            "name": [
                f"Cluster {label} ({counted(size, 'row')})"
                for label, size in zip(labels, np.diff(clusters), strict=True)
            ],
        }
    )
    square = alt.Chart(boxes).encode(x="start:Q", x2="stop:Q", y="start:Q", y2="stop:Q")
    names = alt.Chart(boxes).mark_text(align="left", dx=8, fontSize=min(12, gap), fontWeight="bold")
    return [
        square.mark_rect(filled=False, stroke="white", strokeWidth=5),
        square.mark_rect(filled=False, strokeWidth=2.5).encode(
            stroke=alt.Stroke("colour:N", scale=None)
        ),
        names.encode(
            x=alt.value(side), y="level:Q", text="name:N", fill=alt.Fill("colour:N", scale=None)
        ),
    ]


def _cells(means: Floats, runs: Ints, title: str, axis: "alt.Axis | None") -> "alt.Chart":
    import altair as alt

    down, across = np.divmod(np.arange(means.size), len(means))
    cells = pl.DataFrame(
        {
            "top": runs[down],
            "bottom": runs[down + 1],
            "left": runs[across],
            "right": runs[across + 1],
            "distance": means.ravel(),
        }
    )
    span = [0, int(runs[-1])]
    shades = alt.Scale(scheme="blues", reverse=True, domain=[0, float(means.max()) or 1])
    # Cells overlap a little, or pale seams would show between them.
    chart: alt.Chart = (
        alt.Chart(cells)
        .mark_rect(x2Offset=1, y2Offset=1)
        .encode(
            x=alt.X("left:Q", axis=axis, scale=alt.Scale(domain=span, nice=False)),
            y=alt.Y("top:Q", axis=axis, scale=alt.Scale(domain=span, nice=False, reverse=True)),
            x2="right:Q",
            y2="bottom:Q",
            color=alt.Color("distance:Q", scale=shades, title=title),
            tooltip=alt.Tooltip("distance:Q", title=title, format=".4~g"),
        )
    )
    return chart


def _draw_rows(distances: Floats, captions: list[str]) -> "alt.LayerChart":
    import altair as alt

    count = len(captions)
    side = max(min(40 * count, 360), 10 * count)
    font = min(11, side // count - 1)
    names = alt.Chart(pl.DataFrame({"place": np.arange(count) + 0.5, "caption": captions}))
    text = names.mark_text(align="right", dx=-6, color=INK, fontSize=font, limit=LABEL_WIDTH)
    layers = [
        _cells(distances, np.arange(count + 1), "distance", None),
        text.encode(x=alt.value(0), y="place:Q", text="caption:N"),
        text.encode(x="place:Q", y=alt.value("height"), text="caption:N", angle=alt.value(270)),
    ]
    title = heading(f"Distances between {counted(count, 'row')}, in tree order", [])
    return alt.LayerChart(layer=layers, width=side, height=side, title=title)


def _draw_runs(means: Floats, runs: Ints) -> "alt.LayerChart":
    import altair as alt

    axis = alt.Axis(title="position in tree order", grid=False, tickCount=6)
    shortest, *longer = np.unique(np.diff(runs))
    lengths = f"{shortest:,}"
    if longer:
        lengths += f" {'or' if len(longer) == 1 else 'to'} {longer[-1]:,}"
    title = heading(
        f"Distances between {runs[-1]:,} rows, in tree order",
        [f"Each cell is the exact mean distance between two runs of {lengths} rows."],
    )
    cells = _cells(means, runs, "mean distance", axis)
    return alt.LayerChart(layer=[cells], width=490, height=490, title=title)

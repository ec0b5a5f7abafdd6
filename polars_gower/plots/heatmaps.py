"""`heatmap`: the distances between rows, or between runs of rows, in tree order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from polars_gower.columns.series import gathered
from polars_gower.errors import GowerValueError
from polars_gower.frames.dendrogram_source import cluster_or_load
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.grouped_input import GroupedInput, NoRowsError, needed_columns
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import HeatmapOptions, Options
from polars_gower.frames.saved_history import SavedHistory
from polars_gower.frames.signatures import with_options
from polars_gower.frames.sources import Input, collected
from polars_gower.hierarchy.cutting import Leaves
from polars_gower.partitions.mean_distances import mean_distances
from polars_gower.plots.captions import captions_of, counted
from polars_gower.plots.style import INK, LABEL_WIDTH, heading, require_altair
from polars_gower.runtime.arrays import Floats, Ints

if TYPE_CHECKING:
    import altair as alt

_MOST_RUNS = 70  # Its square is just under Altair's limit of 5,000 rows.


@with_options
def heatmap(
    frame: Input, *, history: Input | None = None, **given: Unpack[HeatmapOptions]
) -> alt.LayerChart:
    """Draw the distances between the rows in tree order, so that clusters are dark squares.

    Up to 70 rows are each named by id or position. A larger table is divided into 70 runs of
    rows, and a cell is the exact mean distance between two runs, or on the diagonal between the
    different rows of one run. With `by`, filter the table to one group first.

    Parameters
    ----------
    history
        A result of `cluster`, to order the rows without clustering again.

    Examples
    --------
    >>> pl.DataFrame({"x": [0, 20, 1, 11, 7]}).gower.plot.heatmap().title.text
    'Distances between 5 rows, in tree order'
    """
    require_altair()
    options = Options.parse(given)
    inputs = Inputs.of(frame, options)
    fitter = Fitter.of(inputs, options)
    saved = None if history is None else SavedHistory(history, inputs, options)

    frame = collected(fitter.narrowed(inputs.left.frame))
    with options.runner() as runner:
        spec = fitter.fit([frame], runner)
        try:
            grouped = GroupedInput.of(frame, inputs, needed_columns(spec, options))
        except NoRowsError:
            message = "the table has no rows to draw; check the filters before this call"
            raise GowerValueError(message) from None
        if (groups := grouped.grouping.group_count) > 1:
            raise GowerValueError(
                f"the table has {groups:,} groups by {', '.join(map(repr, inputs.by))}, and a "
                "heatmap shows one tree; filter it to one group first, or leave by= out"
            )
        table = grouped.encode(spec, options.fill_distance, runner)
        order = Leaves.of(cluster_or_load(grouped, table, saved, options, runner)).order
        count = min(len(table), _MOST_RUNS)
        runs = np.arange(count + 1) * len(table) // count
        means = mean_distances(table.take(order), runs, runner)

    if count < len(table):
        return _draw_runs(means, runs)
    names = (
        pl.Series(grouped.positions) if inputs.id is None else grouped.frame.get_column(inputs.id)
    )
    return _draw_rows(means, captions_of(gathered(names, order)))


def _cells(means: Floats, runs: Ints, title: str, axis: alt.Axis | None) -> alt.Chart:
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
    # Cells overlap a little, or pale split_points would show between them.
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


def _draw_rows(distances: Floats, captions: list[str]) -> alt.LayerChart:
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


def _draw_runs(means: Floats, runs: Ints) -> alt.LayerChart:
    import altair as alt

    axis = alt.Axis(title="position in tree order", grid=False, tickCount=6)
    lengths = " or ".join(f"{size:,}" for size in np.unique(np.diff(runs)))
    title = heading(
        f"Distances between {runs[-1]:,} rows, in tree order",
        [f"Each cell is the exact mean distance between two runs of {lengths} rows."],
    )
    cells = _cells(means, runs, "mean distance", axis)
    return alt.LayerChart(layer=[cells], width=490, height=490, title=title)

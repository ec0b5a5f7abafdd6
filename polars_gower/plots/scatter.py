"""Drawing a map: a circle for each row or bin, and the clusters' names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from polars_gower.columns.series import shortened
from polars_gower.plots.captions import counted
from polars_gower.plots.cluster_names import ClusterNames
from polars_gower.plots.style import GRID, INK, LABEL_WIDTH, MOST_MARKS, PALETTE, heading
from polars_gower.runtime.arrays import NOT_FOUND, Floats, Ints

if TYPE_CHECKING:
    import altair as alt

_SIDE, _LEAST_SIDE = 520, 300
_MARGIN = 0.05  # Of the longer axis.
_MOST_BINS = 128  # Along that axis.
_NO_CLUSTER = "#c3c7cd"
_MOST_NAMED = len(PALETTE)
_NAME_HEIGHT, _LETTER_WIDTH, _LONGEST_NAME = 20, 9, 24
_CROWD = 40  # The side, in pixels, of the square in which a cluster's densest spot is sought.


def scatter(rows: pl.DataFrame, names: ClusterNames | None, titles: list[str]) -> alt.LayerChart:
    """The rows have `x`, `y`, their `cluster` as a position in `names`, and perhaps an `id`."""
    import altair as alt

    points = rows.select("x", "y").to_numpy()
    middle, spans = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0)
    # A step is as long on one axis as on the other.
    longest = spans.max() or 1
    pixels_per_unit = _SIDE / ((1 + 2 * _MARGIN) * longest)
    sides = np.maximum((spans + 2 * _MARGIN * longest) * pixels_per_unit, _LEAST_SIDE).round()
    reach = sides / pixels_per_unit / 2
    x = alt.X("x:Q", **_along(middle[0], reach[0], titles[0]))
    y = alt.Y("y:Q", **_along(middle[1], reach[1], titles[1]))

    sizes = np.bincount(rows["cluster"].to_numpy() + 1)  # The rows without a label come first.
    notes, marks = [], rows
    area: Any = alt.value(float(np.clip(20_000 / rows.height, 12, 70)))
    if rows.height > MOST_MARKS:
        marks = _binned(rows, longest)
        notes.append("Rows are binned: a circle's area grows with the rows that it stands for.")
        area = alt.Size("rows:Q", legend=None, scale=alt.Scale(range=[3, 200], zero=True))
    if len(sizes) - 1 > _MOST_NAMED:
        notes.append(f"Colours repeat, and the {_MOST_NAMED} largest clusters are named.")

    colour: Any = alt.value(PALETTE[0])
    if names is not None:
        marks, colour = _coloured(marks, names, sizes)
    tooltip = [f"{name}:N" for name in ("id", "name", "rows") if name in marks]
    circles = alt.Chart(marks).mark_circle(opacity=0.7)
    layers = [circles.encode(x=x, y=y, color=colour, size=area, tooltip=tooltip)]
    if names is not None and len(sizes) > 2:
        placed = _placed_names(rows, names, sizes[1:], pixels_per_unit)
        text = alt.Chart(placed).encode(x=x, y=y, text="name:N")
        font: dict[str, Any] = {"fontSize": 16, "fontWeight": "bold"}
        layers.append(text.mark_text(stroke="white", strokeWidth=6, strokeJoin="round", **font))
        layers.append(text.mark_text(color=INK, **font))
    clusters = "" if names is None else f" in {counted(len(sizes) - 1, 'cluster')}"
    title = heading(f"Map of {counted(rows.height, 'row')}{clusters}", notes)
    return alt.LayerChart(layer=layers, width=sides[0], height=sides[1], title=title)


def _along(middle: float, reach: float, title: str) -> dict[str, Any]:
    import altair as alt

    return {
        "scale": alt.Scale(domain=[middle - reach, middle + reach], nice=False),
        "axis": alt.Axis(title=title, tickCount=5, gridColor=GRID, titleFontSize=12),
    }


def _binned(rows: pl.DataFrame, span: float) -> pl.DataFrame:
    """The finest grid that the chart can hold. Each circle lies at the mean of its rows."""
    # With too many clusters to keep apart, a cell takes the colour of its commonest.
    apart = ["cluster"] if rows["cluster"].n_unique() <= MOST_MARKS // 10 else []
    rows, bins = rows.sort("x", "y"), _MOST_BINS  # The same means, in whatever order the rows came.
    while True:
        cells = [(pl.col(name) * (bins / span)).floor().alias(f"{name} cell") for name in "xy"]
        if (count := rows.select(*cells, *apart).n_unique()) <= MOST_MARKS:
            break
        bins = int(bins * min(0.95, (MOST_MARKS / count) ** 0.5))
    marks = rows.group_by(*cells, *apart).agg(
        pl.mean("x", "y"), rows=pl.len(), commonest=pl.col("cluster").mode().min()
    )
    marks = marks.select("x", "y", "rows", cluster="commonest")
    return marks.sort("rows", "cluster", "x", "y", descending=True)


def _coloured(
    marks: pl.DataFrame, names: ClusterNames, sizes: Ints
) -> tuple[pl.DataFrame, alt.Color]:
    """The marks with their clusters' names, and those without a label underneath the rest."""
    import altair as alt

    full, colours = ["No cluster", *names.full], [_NO_CLUSTER, *names.colours]
    entries = [f"{name} ({counted(size, 'row')})" for name, size in zip(full, sizes, strict=True)]
    places = marks["cluster"] + 1
    marks = marks.with_columns(name=pl.Series(entries).gather(places))
    marks = marks.sort(pl.col("cluster") != NOT_FOUND, maintain_order=True)

    drawn, named = set(places), {0, *(_largest(sizes[1:]) + 1)}
    listed = [at for at in [*(names.order + 1), 0] if at in drawn]
    scale = alt.Scale(domain=[entries[at] for at in listed], range=[colours[at] for at in listed])
    legend = alt.Legend(
        values=[entries[at] for at in listed if at in named],
        title=None,
        labelFontSize=12,
        labelLimit=2 * LABEL_WIDTH,
        symbolOpacity=1,
    )
    return marks, alt.Color("name:N", scale=scale, legend=legend)


def _largest(sizes: Ints) -> Ints:
    return np.argsort(-sizes, stable=True)[:_MOST_NAMED]


def _placed_names(
    rows: pl.DataFrame, names: ClusterNames, sizes: Ints, pixels_per_unit: float
) -> pl.DataFrame:
    """Each lies where its cluster is densest, or below that if another name is there."""
    placed: list[tuple[float, float, str]] = []
    for cluster in _largest(sizes):
        points = rows.filter(cluster=cluster).select("x", "y").to_numpy()
        x, y = _densest_spot(points * pixels_per_unit)
        name = shortened(names.short[cluster], _LONGEST_NAME)
        while any(
            abs(y - other_y) < _NAME_HEIGHT
            and abs(x - other_x) < _LETTER_WIDTH * (len(name) + len(other) + 2) / 2
            for other_x, other_y, other in placed
        ):
            y -= _NAME_HEIGHT / 4
        placed.append((x, y, name))
    frame = pl.DataFrame(placed, schema=["x", "y", "name"], orient="row")
    return frame.with_columns(pl.col("x", "y") / pixels_per_unit)


def _densest_spot(points: Floats) -> Floats:
    across, down = ((points - points.min(axis=0)) // _CROWD).astype(np.int64).T
    squares = across * (down.max() + 1) + down
    return np.asarray(np.median(points[squares == np.bincount(squares).argmax()], axis=0))

"""`scores`: the silhouette and the cluster sizes for each number of clusters."""

from typing import TYPE_CHECKING, Any

import polars as pl

from polars_gower.calls.results import numeric_columns, prefix_in
from polars_gower.calls.sources import Input, Source, collected
from polars_gower.errors import GowerValueError
from polars_gower.plots.captions import captions_of
from polars_gower.plots.style import (
    GRID,
    INK,
    LABEL_WIDTH,
    MOST_MARKS,
    PALETTE,
    heading,
    require_altair,
)
from polars_gower.reference.grouping import Grouping

if TYPE_CHECKING:
    import altair as alt

_COLUMNS = ("k", "silhouette", "smallest", "largest")
_MOST_NUMBERED_BARS = 12
_WIDTH = 480


def scores(scores: Input) -> "alt.VConcatChart":
    """Draw a result of `scores`: the silhouette and any stability by k, above the cluster sizes.

    Up to 10 `by` groups get a line each. More are drawn as one: their mean silhouette, and the
    smallest and largest cluster in any of them.

    Examples
    --------
    >>> scores = pl.DataFrame({"x": [0, 1, 9, 10]}).gower.scores()
    >>> scores.gower.plot.scores().title.text
    'Silhouette and cluster sizes by k'
    """
    require_altair()
    frame = collected(Source.of(scores, "scores").frame)
    prefix = _prefix_of(frame.schema)
    keys = frame.columns[: min(frame.columns.index(prefix + name) for name in _COLUMNS)]
    names = [name for name in (*_COLUMNS, "stability") if prefix + name in frame]
    points = pl.DataFrame({name: frame.get_column(prefix + name) for name in names})
    notes, groups = [], []
    if not frame.height:
        notes = ["No scores: the table was too small for every k."]
    elif keys:
        grouping = Grouping.of(frame, keys)
        if (count := grouping.group_count) > len(PALETTE):
            points = _over_all_groups(points)
            notes = [f"{count:,} groups: their mean silhouette, and the extreme sizes in any."]
        else:
            captions = zip(*(captions_of(frame.get_column(key)) for key in keys), strict=True)
            # Without the space, Vega fails on a group named like a JavaScript "constructor".
            points = points.with_columns(group=pl.Series(map(", ".join, captions)) + " ")
            groups = points["group"].gather(grouping.order).unique(maintain_order=True).to_list()
            notes = [f"Grouped by {', '.join(captions_of(pl.Series(keys)))}."]
    if points.height > MOST_MARKS:
        raise GowerValueError(
            f"{points.height:,} scores are too many to draw; filter them to fewer values of k"
        )
    measures = "Silhouette, stability" if "stability" in points else "Silhouette"
    return _draw(points, groups).properties(
        title=heading(f"{measures} and cluster sizes by k", notes)
    )


def _prefix_of(schema: pl.Schema) -> str:
    if (prefix := prefix_in(numeric_columns(schema), _COLUMNS)) is not None:
        return prefix
    raise GowerValueError(
        f"the chart needs the numeric columns {', '.join(_COLUMNS)}; pass a result of scores()"
    )


def _over_all_groups(points: pl.DataFrame) -> pl.DataFrame:
    summary = pl.exclude("k", "smallest", "largest").mean(), pl.min("smallest"), pl.max("largest")
    return points.group_by("k").agg(summary).sort("k")


def _draw(points: pl.DataFrame, groups: list[str]) -> "alt.VConcatChart":
    import altair as alt

    colour: Any = alt.value(PALETTE[0])
    side_by_side: dict[str, Any] = {}
    if groups:
        scale = alt.Scale(domain=groups, range=PALETTE[: len(groups)])
        legend = alt.Legend(title=None, labelLimit=LABEL_WIDTH)
        colour = alt.Color("group:N", scale=scale, legend=legend)
        side_by_side = {"xOffset": alt.XOffset("group:N", scale=alt.Scale(domain=groups))}

    axis = alt.Axis(labelAngle=0, labelOverlap=True, labelSeparation=8, ticks=False, labelPadding=6)
    base = alt.Chart(points, width=_WIDTH).encode(
        x=alt.X("k:O", axis=axis, scale=alt.Scale(type="band", paddingInner=0.3, paddingOuter=0.2)),
        color=colour,
        tooltip=[
            *(f"{name}:Q" for name in points.columns if name != "group"),
            *(["group:N"] if groups else []),
        ],
    )
    line = base.mark_line(point=points["k"].n_unique() <= 50)
    ticks = alt.Axis(tickCount=5, gridColor=GRID)
    panels: list[Any] = [
        line.encode(y=alt.Y("silhouette:Q", title="mean silhouette", axis=ticks)).properties(
            height=190
        )
    ]
    if "stability" in points:
        up_to_1 = alt.Y("stability:Q", axis=ticks, scale=alt.Scale(domainMax=1))
        panels.append(line.encode(y=up_to_1).properties(height=120))

    # The margin leaves room for the numbers at the ends of a bar.
    most = max([2, *points["largest"].drop_nulls()])
    sizes = alt.Scale(type="log", domain=[1, most], nice=False, padding=26)
    decades = [10**power for power in range(10)]
    y = alt.Y(
        "smallest:Q",
        scale=sizes,
        axis=alt.Axis(
            values=decades, title=["rows in the smallest", "and largest cluster"], gridColor=GRID
        ),
    )
    is_numbered = points.height <= _MOST_NUMBERED_BARS
    bars = base.encode(**side_by_side)
    thickness = min(8, max(1, _WIDTH / 2 / max(1, points.height)))
    layers = [bars.mark_rule(strokeWidth=thickness, strokeCap="round").encode(y=y, y2="largest:Q")]
    for name, shift in (("smallest:Q", 13), ("largest:Q", -12)) if is_numbered else ():
        number = alt.Text(name, format=",")
        text = bars.mark_text(dy=shift, fontSize=10)
        layers.append(text.encode(y=name, text=number, color=alt.value(INK)))
    panels.append(alt.LayerChart(layer=layers, height=160))
    return alt.VConcatChart(vconcat=panels, spacing=10)

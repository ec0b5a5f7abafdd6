"""`profile`: a panel for each cluster, with its size and the columns that set it apart."""

from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.options import parsed
from polars_gower.calls.results import prefix_in
from polars_gower.calls.signatures import with_options
from polars_gower.calls.sources import Input, Source, collected
from polars_gower.columns.series import gathered, shortened
from polars_gower.errors import GowerValueError, check_count
from polars_gower.plots.captions import captions_of, counted
from polars_gower.plots.cluster_names import ClusterNames
from polars_gower.plots.one_group import NO_ROWS
from polars_gower.plots.style import GREY, GRID, INK, heading, require_altair
from polars_gower.reference.grouping import Grouping
from polars_gower.runtime.arrays import Floats, inverse_of
from polars_gower.verbs.describing.phrases import percentage
from polars_gower.verbs.describing.profile import ProfileOptions, largest_first, profile_of

if TYPE_CHECKING:
    import altair as alt

_COLUMNS = ("size", "effect", "summary")
_MOST_PANELS, _MOST_IN_ONE_COLUMN = 20, 3
_MOST_BARS = 200
_BAR_WIDTH, _LINE_HEIGHT = 150, 21
_LONGEST_NAME, _LONGEST_PHRASE = 50, 90


@with_options
def profile(
    frame: Input, *, cluster: str = "cluster", top: int = 5, **given: Unpack[ProfileOptions]
) -> "alt.ConcatChart":
    """Draw who each cluster is: its size, and its largest effects as bars with their phrases.

    It takes a result of `profile`, or labelled rows and the options of `profile`. Of more than 20
    clusters, the largest are drawn.

    Parameters
    ----------
    cluster
        The column of labels, if the frame is of rows.
    top
        How many effects to draw for each cluster.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 30, 70], "plan": ["a", "a", "b"], "cluster": [0, 0, 1]})
    >>> df.gower.plot.profile().title.text
    'What sets each cluster apart'
    """
    require_altair()
    check_count("top", top, most=_MOST_BARS)
    options, source = parsed(given), Source.of(frame, "the table")
    table = source.frame
    if prefix_in(source.schema.names(), (*_COLUMNS, "column")) is None:
        table = profile_of(Call(source, options, labels=cluster), top)
    return _draw(collected(table), top)


def _draw(table: pl.DataFrame, top: int) -> "alt.ConcatChart":
    import altair as alt

    prefix = prefix_in(table.columns, _COLUMNS)
    keys = table.columns[: table.columns.index(f"{prefix}size")]
    if not table.height:
        raise GowerValueError(NO_ROWS)
    if not keys:
        raise GowerValueError("the profile has lost its column of labels; pass it whole")
    size, effect, summary = (table.get_column(f"{prefix}{name}") for name in _COLUMNS)

    effects = np.nan_to_num(effect.cast(pl.Float64).to_numpy())
    clusters = Grouping.of(table, keys).ordered_by(inverse_of(largest_first(effects)))
    sizes = size.to_numpy()[clusters.order[clusters.offsets[:-1]]].astype(np.int64)
    *groups, labels = clusters.keys(table, keys, np.arange(len(sizes)))
    names, group_captions = ClusterNames.of(labels, sizes), list(map(captions_of, groups))
    drawn = names.order[np.isin(names.order, np.argsort(-sizes, stable=True)[:_MOST_PANELS])]
    bars = [clusters.order[clusters.offsets[at] : clusters.offsets[at + 1]][:top] for at in drawn]

    shown = effects[np.concatenate(bars)]
    domain = [float(min(shown.min(), -0.1)), float(max(shown.max(), 0.1))]
    panels = []
    for at, rows in zip(drawn, bars, strict=True):
        name = ", ".join([names.full[at], *(captions[at] for captions in group_captions)])
        share = percentage(sizes[at] / sizes.sum())
        title = f"{shortened(name, _LONGEST_NAME)}: {counted(sizes[at], 'row')} ({share})"
        phrases = [
            shortened(text, _LONGEST_PHRASE) for text in captions_of(gathered(summary, rows))
        ]
        panels.append(_panel(effects[rows], phrases, domain, title, names.colours[at]))

    notes = ["Bars give the difference from the overall mean, in standard deviations."]
    if len(drawn) < len(sizes):
        notes.append(f"These are the {len(drawn)} largest of {len(sizes):,} clusters.")
    return alt.ConcatChart(
        concat=panels,
        columns=1 if len(panels) <= _MOST_IN_ONE_COLUMN else 2,
        spacing=24,
        title=heading("What sets each cluster apart", notes),
    )


def _panel(
    effects: Floats, phrases: list[str], domain: list[float], title: str, colour: str
) -> "alt.LayerChart":
    import altair as alt

    x = alt.X(
        "effect:Q",
        scale=alt.Scale(domain=domain, nice=False, padding=4),
        axis=alt.Axis(title=None, tickCount=4, gridColor=GRID, domain=False),
    )
    lines = pl.DataFrame({"place": np.arange(len(effects)), "effect": effects, "summary": phrases})
    line = alt.Chart(lines).encode(y=alt.Y("place:O", axis=None, scale=alt.Scale(paddingInner=0.3)))
    layers = [
        line.mark_bar(color=colour).encode(x=x, tooltip=alt.Tooltip("effect:Q", format="+.2f")),
        alt.Chart(pl.DataFrame({"effect": [0]})).mark_rule(color=GREY).encode(x=x),
        line.mark_text(align="left", dx=10, color=INK, fontSize=12).encode(
            x=alt.value(_BAR_WIDTH), text="summary:N"
        ),
    ]
    return alt.LayerChart(
        layer=layers,
        width=_BAR_WIDTH,
        height=_LINE_HEIGHT * len(effects),
        view=alt.ViewBackground(stroke=None),
        title=alt.TitleParams(title, anchor="start", color=colour, fontSize=14),
    )

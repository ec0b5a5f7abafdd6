"""`map`: the rows on their first two principal coordinates, coloured by cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from polars_gower.columns.ranks import dense_ranks, distinct_values
from polars_gower.errors import as_flag
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import MapOptions, Options
from polars_gower.frames.results import axes_in
from polars_gower.frames.signatures import with_options
from polars_gower.frames.sources import Input, collected
from polars_gower.metric.principal_coordinates import principal_coordinates, total_variation
from polars_gower.plots.captions import captions_of
from polars_gower.plots.cluster_names import ClusterNames
from polars_gower.plots.one_group import encoded_group
from polars_gower.plots.scatter import scatter
from polars_gower.plots.style import (
    MOST_MARKS,
    require_altair,
)
from polars_gower.runtime.arrays import NOT_FOUND, Floats
from polars_gower.verbs.embedding import ARBITRARY_AXES

if TYPE_CHECKING:
    import altair as alt


@with_options
def map(
    frame: Input, *, cluster: str | None = None, square: bool = False, **given: Unpack[MapOptions]
) -> alt.LayerChart:
    """Draw the rows on the two axes of `embed`, so that like rows lie close together.

    Each axis gives its share of the variation, where that is known. Clusters that overlap here may
    differ along other axes. Beyond 4,999 rows, a circle stands for the rows of one cluster in one
    cell of a grid.
    Pass the options that define the distance; without them, axes that the frame has are kept.

    Parameters
    ----------
    cluster
        The column of labels that colour the rows; by default "cluster", if there is one. It is not
        compared. Rows where it is null are grey.
    square
        Square the distances first, as R's `cmdscale` does.

    Examples
    --------
    >>> df = pl.DataFrame({"x": [0, 1, 7, 11, 20], "plan": ["a", "a", "b", "b", "a"]})
    >>> df.gower.with_clusters(k=2).gower.plot.map().title.text
    'Map of 5 rows in 2 clusters'
    """
    require_altair()
    square = as_flag("square", square)
    options = Options.parse(given)
    inputs = Inputs.of(frame, options)
    if cluster is None and "cluster" in inputs.left.schema:
        cluster = "cluster"
    fitter = Fitter.of(inputs if cluster is None else inputs.labelled_by(cluster), options)

    frame = collected(inputs.left.frame)
    with options.runner() as runner:
        shown = "each has axes of its own"
        grouped, table = encoded_group(frame, inputs, fitter, options, shown, runner)
        squared = table.measured_by(is_squared=square)
        points, is_arbitrary = principal_coordinates(squared, grouped.groups, 2, runner)
        shares = np.square(points).sum(axis=0) / (total_variation(squared, runner) or 1)
    if is_arbitrary:
        fitter.caller.warn(ARBITRARY_AXES)
    titles = [
        f"Axis {axis}" if np.isnan(share) else f"Axis {axis} ({share:.0%} of the variation)"
        for axis, share in enumerate(shares, 1)
    ]
    if not (options.defining or square) and (own := _other_axes(grouped.frame, points)) is not None:
        points, titles = own, ["Axis 1", "Axis 2"]

    rows = pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "cluster": NOT_FOUND})
    if inputs.id is not None and rows.height <= MOST_MARKS:
        rows = rows.with_columns(id=pl.Series(captions_of(grouped.frame.get_column(inputs.id))))
    if cluster is None:
        return scatter(rows, None, titles)
    labels = grouped.frame.get_column(cluster)
    ranks = dense_ranks(labels)
    names = ClusterNames.of(distinct_values(labels, ranks), np.bincount(ranks)[1:])
    return scatter(rows.with_columns(cluster=ranks - 1), names, titles)


def _other_axes(frame: pl.DataFrame, points: Floats) -> Floats | None:
    """The frame's own two axes, if they come from another distance or from more rows."""
    names = axes_in(frame.schema)[:2]
    if len(names) < 2:
        return None
    own = np.column_stack([frame.get_column(name).to_numpy() for name in names])
    return None if not np.isfinite(own).all() or np.allclose(own, points) else own

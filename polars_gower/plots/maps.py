"""`map`: the rows on their first two principal coordinates, coloured by cluster."""

from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.inputs import NO_LABELS
from polars_gower.calls.options import Distance, Filling, Groups, parsed, runner_for
from polars_gower.calls.results import axes_in
from polars_gower.calls.signatures import with_options
from polars_gower.calls.sources import Input, Source, collected
from polars_gower.columns.ranks import dense_ranks, distinct_values
from polars_gower.errors import as_flag
from polars_gower.plots.captions import captions_of
from polars_gower.plots.cluster_names import ClusterNames
from polars_gower.plots.one_group import one_group
from polars_gower.plots.scatter import scatter
from polars_gower.plots.style import MOST_MARKS, require_altair
from polars_gower.runtime.arrays import NOT_FOUND, Floats
from polars_gower.verbs.embedding.embed import coordinates_of
from polars_gower.verbs.embedding.principal_coordinates import total_variation

if TYPE_CHECKING:
    import altair as alt


class MapOptions(Distance, Groups, Filling): ...


@with_options
def map(
    frame: Input, *, cluster: str | None = None, square: bool = False, **given: Unpack[MapOptions]
) -> "alt.LayerChart":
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
    options, source = parsed(given), Source.of(frame, "the table")
    if cluster is None and "cluster" in source.schema:
        cluster = "cluster"
    call = Call(source, options, labels=NO_LABELS if cluster is None else cluster)

    with runner_for(options) as runner:
        reference = one_group(call, collected(source.frame), "each has axes of its own", runner)
        squared = reference.encoded.measured_by(is_squared=square)
        points = reference.grouping.restored(coordinates_of(call, squared, 2, runner))
        shares = np.square(points).sum(axis=0) / (total_variation(squared, runner) or 1)
    titles = [
        f"Axis {axis}" if np.isnan(share) else f"Axis {axis} ({share:.0%} of the variation)"
        for axis, share in enumerate(shares, 1)
    ]
    if (
        not (options["defining"] or square)
        and (own := _other_axes(reference.frame, points)) is not None
    ):
        points, titles = own, ["Axis 1", "Axis 2"]

    rows = pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "cluster": NOT_FOUND})
    if call.id is not None and rows.height <= MOST_MARKS:
        rows = rows.with_columns(id=pl.Series(captions_of(reference.frame.get_column(call.id))))
    if cluster is None:
        return scatter(rows, None, titles)
    labels = reference.frame.get_column(cluster)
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

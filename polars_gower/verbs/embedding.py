"""`embed`: coordinates for the rows, to draw them or to hand to methods that need numbers."""

from __future__ import annotations

from typing import Unpack

import polars as pl

from polars_gower.errors import as_flag, check_count
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.grouped_input import GroupedInput, needed_columns, on_whole_table
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import EmbedOptions, Options
from polars_gower.frames.results import axis_names, frame_of, result_schema
from polars_gower.frames.signatures import verb
from polars_gower.frames.sources import Frame, Input
from polars_gower.metric.principal_coordinates import MOST_DIMENSIONS, principal_coordinates
from polars_gower.runtime.tasks import Runner

ARBITRARY_AXES = (
    "many axes show exactly as much variation as the last one, as happens with a column of equally "
    "common categories, so the choice among them is arbitrary and may differ between machines; "
    "leave that column out with on=, or give it less weight"
)


@verb
def embed(
    frame: Input, dimensions: int = 2, *, square: bool = False, **given: Unpack[EmbedOptions]
) -> Frame:
    """Add the rows' exact principal coordinates: `axis_1`, `axis_2` and so on.

    Like rows lie close together, and the first axis shows the most variation. Each `by` group has
    axes of its own. An axis for which no variation is left is 0, and a row without any compared
    value gets nulls.

    Parameters
    ----------
    dimensions
        How many axes to add.
    square
        Square the distances first, as R's `cmdscale` does. The time then grows with the square of
        the rows.

    Examples
    --------
    >>> pl.DataFrame({"x": [0, 1, 4, 10]}).gower.embed(1, square=True)
    shape: (4, 2)
    ┌─────┬────────┐
    │ x   ┆ axis_1 │
    │ --- ┆ ---    │
    │ i64 ┆ f64    │
    ╞═════╪════════╡
    │ 0   ┆ -0.375 │
    │ 1   ┆ -0.275 │
    │ 4   ┆ 0.025  │
    │ 10  ┆ 0.625  │
    └─────┴────────┘
    """
    check_count("dimensions", dimensions, most=MOST_DIMENSIONS)
    square = as_flag("square", square)
    options = Options.parse(given)
    inputs = Inputs.of(frame, options)
    fitter, added = Fitter.of(inputs, options), dict.fromkeys(axis_names(dimensions), pl.Float64)
    schema = result_schema(inputs.left.schema.items(), added, options.prefix)

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        spec = fitter.fit([frame], runner)
        grouped = GroupedInput.of(frame, inputs, needed_columns(spec, options))
        table = grouped.encode(spec, options.fill_distance, runner).measured_by(is_squared=square)
        coordinates, is_arbitrary = principal_coordinates(
            table, grouped.groups, int(dimensions), runner
        )
        if is_arbitrary:
            fitter.caller.warn(ARBITRARY_AXES)
        return frame_of(schema, [*frame, *map(grouped.spread, coordinates.T)])

    return on_whole_table(inputs.left.frame, schema, options, compute, adds_columns=True)

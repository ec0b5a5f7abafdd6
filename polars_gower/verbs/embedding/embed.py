"""`embed`: coordinates for the rows, to draw them or to hand to methods that need numbers."""

from typing import Unpack

import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.lazy import on_whole_table
from polars_gower.calls.options import Distance, Filling, Groups, Prefix, parsed
from polars_gower.calls.results import axis_names, frame_of, result_schema
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input
from polars_gower.errors import as_flag, check_count
from polars_gower.metric.distinct import GroupedTable
from polars_gower.runtime.arrays import Floats
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.embedding.principal_coordinates import (
    MOST_DIMENSIONS,
    principal_coordinates,
)


class EmbedOptions(Distance, Groups, Filling, Prefix): ...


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
    call = Call(frame, parsed(given))
    added = dict.fromkeys(axis_names(dimensions), pl.Float64)
    schema = result_schema(call.left.schema.items(), added, call.options["prefix"])

    def compute(frame: pl.DataFrame, runner: Runner) -> pl.DataFrame:
        reference = call.reference_of(frame, runner)
        rows = reference.encoded.measured_by(is_squared=square)
        coordinates = coordinates_of(call, rows, int(dimensions), runner)
        return frame_of(schema, [*frame, *map(reference.spread, coordinates.T)])

    return on_whole_table(call.left.frame, schema, call.options, compute, adds_columns=True)


def coordinates_of(call: Call, rows: GroupedTable, dimensions: int, runner: Runner) -> Floats:
    coordinates, is_arbitrary = principal_coordinates(rows, dimensions, runner)
    if is_arbitrary:
        call.warn(
            "many axes show exactly as much variation as the last one, as happens with a column of "
            "equally common categories, so the choice among them is arbitrary and may differ "
            "between machines; leave that column out with on=, or give it less weight"
        )
    return coordinates

"""The merge history as a frame, which is a lasting format: writing it and reading it back."""

from typing import Any

import numpy as np
import polars as pl

from polars_gower.columns import dtypes
from polars_gower.columns.ranks import NOT_FOUND, dense_ranks, positions_in
from polars_gower.columns.selection import require_column
from polars_gower.columns.series import gathered, shown
from polars_gower.errors import GowerValueError
from polars_gower.hierarchy.copies import misfit_merge
from polars_gower.hierarchy.forest import Forest, forest_from_nodes, merge_bounds
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Ints, inverse_of, owners_of
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.call import Call
from polars_gower.verbs.lazy import as_frame, frame_of
from polars_gower.verbs.options import Frame, Input
from polars_gower.verbs.rows import Grouping, matching_groups

COLUMNS = {
    "node": pl.UInt32,
    "left": pl.UInt32,
    "right": pl.UInt32,
    "height": pl.Float64,
    "size": pl.UInt32,
}
_SIDES = ("left", "right")


def schema_for(call: Call) -> pl.Schema:
    ids = {} if call.id is None else {f"{side}_id": call.schema[call.id] for side in _SIDES}
    return call.result_schema(call.by_columns(), COLUMNS | ids)


def columns_of(forest: Forest) -> list[Any]:
    merges = forest.rows + np.arange(len(forest.left))
    nodes = map(forest.numbered_by_group, (merges, forest.left, forest.right))
    return [*nodes, forest.heights, forest.sizes[forest.rows :]]


def write(forest: Forest, call: Call, frame: pl.DataFrame, grouping: Grouping) -> pl.DataFrame:
    columns = [*grouping.keys(frame, call.by, forest.merge_groups()), *columns_of(forest)]
    if call.id is not None:
        rows = np.append(grouping.order, np.full(len(forest.left), NOT_FOUND))
        columns += [gathered(frame.get_column(call.id), rows[side]) for side in forest[:2]]
    return frame_of(schema_for(call), columns)


def prefix_of(schema: pl.Schema) -> str:
    """The prefix that a history was written with."""
    prefixes = [name.removesuffix("node") for name in reversed(schema) if name.endswith("node")]
    for prefix in prefixes:
        if all(prefix + name in schema and schema[prefix + name].is_numeric() for name in COLUMNS):
            return prefix
    raise GowerValueError(
        f"a history needs the numeric columns {', '.join(COLUMNS)}; pass a result of cluster()"
    )


def checked(given: Input | None, call: Call) -> Frame | None:
    """A history whose schema fits the call."""
    if given is None:
        return None
    saved = as_frame(given, "history")
    schema = saved.collect_schema()
    prefix = prefix_of(schema)
    matched = {name: name for name in call.by}
    if f"{prefix}left_id" in schema:
        if call.id is None:
            raise GowerValueError("the history names its rows by id; pass the same id= here")
        matched |= {f"{prefix}{side}_id": call.id for side in _SIDES}
    elif call.id is not None:
        raise GowerValueError(
            f"the history has no ids, so its rows cannot be matched by id={call.id!r}; pass that "
            "id= to cluster() too, or leave it out here if the rows are still in the same order"
        )
    elif call.is_lazy:
        raise GowerValueError(
            "a history without ids goes by row position, which a LazyFrame does not fix; "
            "pass id= to both cluster() and this call, or collect the frame first"
        )
    for theirs, ours in matched.items():
        require_column(schema, theirs, "by or id", "the history")
        cure = f"if the history comes from CSV, read it with schema_overrides= for {theirs!r}"
        dtypes.check_comparable(ours, call.schema[ours], schema[theirs], "the history", cure)
    return saved


def read_for(saved: pl.DataFrame, call: Call, frame: pl.DataFrame, grouping: Grouping) -> Forest:
    """The history's forest over the frame's rows, in the order of `grouping`."""
    bounds, prefix = grouping.bounds, prefix_of(saved.schema)
    numbers = _groups_of_merges(saved, prefix, call.by, frame, grouping)
    if not np.array_equal(np.sort(numbers), owners_of(merge_bounds(bounds))):
        raise _misfit(
            f"it has {saved.height:,} merges, and {frame.height:,} rows in {len(bounds) - 1:,} "
            f"group(s) need {merge_bounds(bounds)[-1]:,}, one fewer than its rows for each group"
        )
    order, sides = _in_order(saved, prefix, numbers)
    if call.id is not None and f"{prefix}left_id" in saved:
        groups, place_of = numbers[order], inverse_of(grouping.order)
        for side, nodes in zip(_SIDES, sides, strict=True):
            leaves = np.flatnonzero(nodes < np.diff(bounds)[groups])
            ids, group = (
                gathered(saved.get_column(f"{prefix}{side}_id"), order[leaves]),
                groups[leaves],
            )
            rows = positions_in(frame.get_column(call.id), ids)
            is_lost = (rows == NOT_FOUND) | (owners_of(bounds)[place_of[rows]] != group)
            if is_lost.any():
                where = "that group of the table" if call.by else "the table"
                raise _misfit(
                    f"it names the id {shown(ids, is_lost.argmax())}, which {where} lacks"
                )
            nodes[leaves] = place_of[rows] - bounds[group]
    return _forest(saved, prefix, order, sides, bounds)


def _groups_of_merges(
    saved: pl.DataFrame, prefix: str, by: list[str], frame: pl.DataFrame, grouping: Grouping
) -> Ints:
    """The frame's group for each merge, once the history's keys are found to be the frame's."""
    for name in saved.columns[: saved.columns.index(f"{prefix}node")]:
        # The history of one group still has that group's key, even if the call has no `by`.
        theirs = saved.get_column(name)
        if name in by or name not in frame or dense_ranks(theirs).max(initial=0) > 1:
            continue
        ours = frame.get_column(name)
        if len(theirs) and (positions_in(theirs.slice(0, 1), ours) == NOT_FOUND).any():
            raise _misfit(
                f"it is of the rows where {name!r} is {shown(theirs, 0)}, and these differ"
            )

    groups = len(grouping.bounds) - 1
    keys = grouping.keys(frame, by, np.arange(groups))
    found = matching_groups(keys, groups, saved)
    if (is_lost := found == groups).any():
        merge = is_lost.argmax()
        values = (f"{name!r} is {shown(saved.get_column(name), merge)}" for name in by)
        raise _misfit(f"it has a group where {' and '.join(values)}, which the table lacks")
    return found


def check_distance(forest: Forest, table: Table, runner: Runner) -> None:
    if misfit := misfit_merge(forest, table, runner):
        raise GowerValueError(
            f"the history was made with another distance, or rounded: it merges two rows at "
            f"{misfit[0]:.8g} that are {misfit[1]:.8g} apart by default; pass the spec=, or the "
            "on=, kinds= and weights=, that cluster() was given"
        )


def read_tree(saved: pl.DataFrame) -> tuple[Forest, pl.Series | None]:
    """A history of one group by itself, and its rows' ids if it has them."""
    prefix, rows = prefix_of(saved.schema), saved.height + 1
    order, sides = _in_order(saved, prefix, np.zeros(saved.height, np.int64))
    forest = _forest(saved, prefix, order, sides, np.array([0, rows]))
    if f"{prefix}left_id" not in saved or not saved.height:
        return forest, None
    ids = pl.concat([gathered(saved.get_column(f"{prefix}{side}_id"), order) for side in _SIDES])
    return forest, gathered(ids, np.argsort(np.concatenate(sides))[:rows])


def _in_order(saved: pl.DataFrame, prefix: str, groups: Ints) -> tuple[Ints, list[Ints]]:
    """The order of the merges, however the frame was sorted, and their two sides."""
    nodes, *sides = (
        saved.get_column(prefix + name).cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        for name in ("node", *_SIDES)
    )
    order = np.lexsort([nodes, groups])
    return order, [side[order] for side in sides]


def _forest(
    saved: pl.DataFrame, prefix: str, order: Ints, sides: list[Ints], bounds: Ints
) -> Forest:
    heights = saved.get_column(f"{prefix}height").cast(pl.Float64).to_numpy()[order]
    forest = forest_from_nodes(sides[0], sides[1], heights, bounds)
    if forest is None or not np.isfinite(heights).all():
        raise _misfit("its merges do not form one whole tree for each group")
    return forest


def _misfit(reason: str) -> GowerValueError:
    return GowerValueError(
        f"the history does not fit: {reason}; use it whole, with the rows, id= and by= that it "
        "was made with, or cluster again"
    )

"""Writing a dendrogram as a merge history, which is a lasting format, and reading it back."""

from typing import Any

import numpy as np
import polars as pl

from polars_gower.calls.inputs import Inputs
from polars_gower.calls.results import numeric_columns, prefix_in, result_schema
from polars_gower.columns.series import gathered
from polars_gower.errors import GowerValueError
from polars_gower.hierarchy.dendrogram import Dendrogram, dendrogram_from_nodes
from polars_gower.reference.grouped_rows import GroupedRows
from polars_gower.runtime.arrays import NOT_FOUND, Ints, Offsets, inverse_of, owners_of

COLUMNS = {
    "node": pl.UInt32,
    "left": pl.UInt32,
    "right": pl.UInt32,
    "height": pl.Float64,
    "size": pl.UInt32,
}
ID_COLUMNS = ("left_id", "right_id")


def history_schema(inputs: Inputs) -> pl.Schema:
    ids = {} if inputs.id is None else dict.fromkeys(ID_COLUMNS, inputs.left.schema[inputs.id])
    return result_schema(inputs.by_columns(), COLUMNS | ids, inputs.options["prefix"])


def merge_columns(dendrogram: Dendrogram) -> list[Any]:
    """The values of `COLUMNS`."""
    merges = dendrogram.row_count + np.arange(len(dendrogram.left))
    nodes = map(dendrogram.numbered_by_group, (merges, dendrogram.left, dendrogram.right))
    return [*nodes, dendrogram.heights, dendrogram.sizes[dendrogram.row_count :]]


def history_columns(dendrogram: Dendrogram, rows: GroupedRows) -> list[Any]:
    """The values of `history_schema`. A history numbers a group's rows in the table's order."""
    keys = rows.keys_of(dendrogram.merge_groups())
    if rows.id is None:  # They lie in that order already.
        return [*keys, *merge_columns(dendrogram)]
    order, ids = rows.grouping.order, rows.frame.get_column(rows.id)
    numbers = inverse_of(np.lexsort([order, owners_of(rows.groups)]))
    row_of_node = np.append(order, np.full(len(dendrogram.left), NOT_FOUND))
    named = [gathered(ids, row_of_node[side]) for side in (dendrogram.left, dendrogram.right)]
    return [*keys, *merge_columns(dendrogram.with_rows_numbered(numbers)), *named]


def prefix_of(schema: pl.Schema) -> str:
    """The prefix that a history was written with."""
    if (prefix := prefix_in(numeric_columns(schema), COLUMNS)) is not None:
        return prefix
    raise GowerValueError(
        f"a history needs the numeric columns {', '.join(COLUMNS)}; pass a result of cluster()"
    )


class History:
    """A merge history that was given, in any row order."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self._prefix = frame, prefix_of(frame.schema)
        self.has_ids = self._prefix + ID_COLUMNS[0] in frame
        self.keys = frame.columns[: frame.columns.index(f"{self._prefix}node")]

    def __getitem__(self, name: str) -> pl.Series:
        return self.frame.get_column(self._prefix + name)

    def in_order(self, group_of_each: Ints) -> tuple[Ints, list[Ints]]:
        """The order of the merges, and the nodes on their two sides."""
        nodes, left, right = (
            self[name].cast(pl.Int64, strict=False).fill_null(NOT_FOUND).to_numpy()
            for name in ("node", "left", "right")
        )
        order = np.lexsort([nodes, group_of_each])
        return order, [left[order], right[order]]

    def dendrogram(self, order: Ints, sides: list[Ints], groups: Offsets) -> Dendrogram:
        heights = self["height"].cast(pl.Float64).to_numpy()[order]
        dendrogram = dendrogram_from_nodes(sides[0], sides[1], heights, groups)
        if dendrogram is None or not np.isfinite(heights).all():
            raise misfit_error("its merges do not form one whole tree for each group")
        return dendrogram

    def one_tree(self) -> tuple[Dendrogram, pl.Series | None]:
        """The history of one group by itself, and its rows' ids if it has them."""
        rows = self.frame.height + 1
        order, sides = self.in_order(np.zeros(self.frame.height, np.int64))
        dendrogram = self.dendrogram(order, sides, np.array([0, rows]))
        if not self.has_ids or rows == 1:
            return dendrogram, None
        ids = pl.concat([gathered(self[name], order) for name in ID_COLUMNS])
        return dendrogram, gathered(ids, np.argsort(np.concatenate(sides))[:rows])


def misfit_error(reason: str) -> GowerValueError:
    return GowerValueError(
        f"the history does not fit: {reason}; use it whole, with the rows, id= and by= that it "
        "was made with, or cluster again"
    )

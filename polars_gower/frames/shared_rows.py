"""Noticing that the cases of a matching are among its controls too."""

import numpy as np
import polars as pl

from polars_gower.columns.ranks import group_numbers, positions_in
from polars_gower.columns.series import by_position, unnamed
from polars_gower.columns.spec import Spec
from polars_gower.frames.paired_inputs import PairedInputs
from polars_gower.frames.sources import collected, narrowed

_NEARLY_ALL = 0.9
_FEWEST_ROWS = 3  # Fewer may well agree by chance.


def shared_rows_warning(tables: PairedInputs, spec: Spec, replaces: bool) -> str | None:
    """With replacement and without ids, equal rows are just what a look-up hopes for."""
    inputs = tables.inputs
    names = [column.name for column in spec.weighted if _is_alike(tables, column.name)]
    if inputs.id is not None and inputs.id_right in tables.right.columns:
        count = _count_by_id(tables, names)
        keys = f"on={inputs.id!r}"
        if inputs.id_right != inputs.id:
            keys = f"left_on={inputs.id_right!r}, right_on={inputs.id!r}"
    elif not replaces:
        names = [name for name in inputs.left.schema if _is_alike(tables, name)]
        count = _count_by_value(collected(tables.left), tables.right, names)
        keys = f"on={names!r}, nulls_equal=True"
    else:
        return None
    if not count:
        return None
    return (
        f"{count:,} of the rows are in the other table too, so they can be matched with "
        f"themselves; take them out of it with other.join(frame, {keys}, how='anti')"
    )


def _is_alike(tables: PairedInputs, name: str) -> bool:
    """Rows that come from one table have the same dtypes."""
    dtype = tables.inputs.left.schema[name]
    return tables.right.schema.get(name) == dtype and dtype != pl.Object


def _count_by_id(tables: PairedInputs, names: list[str]) -> int:
    """Two tables may each count their rows from 1, so the values must agree as well."""
    inputs, right = tables.inputs, tables.right
    assert inputs.id is not None
    assert inputs.id_right is not None
    known = right.get_column(inputs.id_right)
    if not names or inputs.left.schema[inputs.id] != known.dtype:
        return 0
    rows = narrowed(tables.left.lazy(), [inputs.id, *names])
    has_known_id = by_position(rows.collect_schema())[inputs.id].is_in(unnamed(known).implode())
    left = collected(rows.filter(has_known_id))
    if not left.height:
        return 0
    right = right[positions_in(known, left.get_column(inputs.id))]
    ours, theirs = np.split(group_numbers([left, right], names), 2)
    count = int(np.count_nonzero(ours == theirs))
    return count if count >= _NEARLY_ALL * left.height else 0


def _count_by_value(left: pl.DataFrame, right: pl.DataFrame, names: list[str]) -> int:
    """It takes nearly all the cases, and controls that seldom equal one another."""
    if not names or min(left.height, right.height) < _FEWEST_ROWS:
        return 0
    ours, theirs = (
        pl.DataFrame([side.get_column(name) for name in names]).hash_rows()
        for side in (left, right)
    )
    count = int(ours.is_in(theirs.implode()).sum())
    is_telling = count >= _NEARLY_ALL * left.height
    return count if is_telling and theirs.n_unique() >= _NEARLY_ALL * right.height else 0

"""Noticing that the cases of a matching are among its controls too."""

import numpy as np
import polars as pl

from polars_gower.calls.pairing import Pairing
from polars_gower.calls.sources import collected, narrowed
from polars_gower.columns.ranks import group_numbers, positions_in
from polars_gower.columns.series import by_position, unnamed

_NEARLY_ALL = 0.9
_FEWEST_ROWS = 3  # Fewer may well agree by chance.


def shared_rows_warning(pairing: Pairing, replaces: bool) -> str | None:
    """With replacement and without ids, equal rows are just what a look-up hopes for."""
    inputs = pairing.call
    names = [
        column.name for column in pairing.reference.spec.weighted if _is_alike(pairing, column.name)
    ]
    if inputs.id is not None and inputs.id_right in pairing.reference.frame.columns:
        count = _count_by_id(pairing, names)
        keys = f"on={inputs.id!r}"
        if inputs.id_right != inputs.id:
            keys = f"left_on={inputs.id_right!r}, right_on={inputs.id!r}"
    elif not replaces:
        names = [name for name in inputs.left.schema if _is_alike(pairing, name)]
        count = _count_by_value(collected(pairing.left.frame), pairing.reference.frame, names)
        keys = f"on={names!r}, nulls_equal=True"
    else:
        return None
    if not count:
        return None
    return (
        f"{count:,} of the rows are in the other table too, so they can be matched with "
        f"themselves; take them out of it with other.join(frame, {keys}, how='anti')"
    )


def _is_alike(pairing: Pairing, name: str) -> bool:
    """Rows that come from one table have the same dtypes."""
    dtype = pairing.call.left.schema[name]
    return pairing.call.right.schema.get(name) == dtype and dtype != pl.Object


def _count_by_id(pairing: Pairing, names: list[str]) -> int:
    """Two tables may each count their rows from 1, so the values must agree as well."""
    inputs, right = pairing.call, pairing.reference.frame
    assert inputs.id is not None
    assert inputs.id_right is not None
    known = right.get_column(inputs.id_right)
    if not names or inputs.left.schema[inputs.id] != known.dtype:
        return 0
    rows = narrowed(pairing.left.frame.lazy(), [inputs.id, *names])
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

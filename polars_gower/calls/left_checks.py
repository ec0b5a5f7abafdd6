"""Checking the left table of two before any of it is measured. A lazy one is summarised."""

from functools import partial
from typing import NamedTuple

import polars as pl

from polars_gower.calls.inputs import Inputs
from polars_gower.calls.sources import Frame
from polars_gower.columns import dtypes, summaries
from polars_gower.columns.checks.inferred_columns import near_misses
from polars_gower.columns.kinds import Categorical, Summary
from polars_gower.columns.ranks import joined
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.columns.text_cleaning import distinct_texts
from polars_gower.reference.ids import id_ranks, null_id_error
from polars_gower.reference.reference import Reference
from polars_gower.runtime.arrays import Ints


class LeftTable(NamedTuple):
    frame: Frame  # It is lazy only if it streams.
    height: int
    values: ValuesByName  # Of a streamed table, their summaries.
    id_ranks: Ints | None  # None for a streamed table too.


def checked_left(inputs: Inputs, left: Frame, right: pl.DataFrame, spec: Spec) -> LeftTable:
    if isinstance(left, pl.LazyFrame):
        return _summarised(inputs, left, right, spec)
    ranks = id_ranks(left, inputs.id, compared=spec.needed)
    return LeftTable(left, left.height, spec.values_in(left), ranks)


def warn_of_near_misses(inputs: Inputs, left: LeftTable, reference: Reference) -> None:
    for name in _enums_met_by_text(inputs, reference.spec):
        known = reference.memo.get(("texts", name), partial(distinct_texts, reference.values[name]))
        if message := near_misses(name, known, distinct_texts(left.values[name])):
            inputs.warn(message)


def _enums_met_by_text(inputs: Inputs, spec: Spec) -> list[str]:
    return [
        column.name
        for column in spec.columns
        if isinstance(column.dtype, pl.Enum)
        and column.kind == Categorical(exact=True)
        and inputs.left.schema[column.name] in (pl.String, pl.Categorical)
    ]


def _summarised(inputs: Inputs, left: pl.LazyFrame, right: pl.DataFrame, spec: Spec) -> LeftTable:
    schema = left.collect_schema()
    columns = [column for column in spec.columns if column.fits(schema[column.name])]
    wanted = {c.name: c.kind.summary(_has_other_dtype(inputs, c.name)) for c in columns}
    keys = [name for name in (*inputs.by, *inputs.bounds) if _has_other_dtype(inputs, name)]
    for name in (*keys, *_enums_met_by_text(inputs, spec)):
        if wanted.get(name, Summary.NOTHING) is Summary.NOTHING:
            wanted[name] = Summary.DISTINCT

    outputs = summaries.outputs_for(schema, wanted) | {"rows": pl.len()}
    if inputs.id is not None:
        needed = columns if spec.skips_nulls else None
        outputs["missing ids"] = summaries.missing_ids(schema, inputs.id, needed)
    row = left.select(**outputs).collect(engine="streaming").to_dict()
    if inputs.id is not None and (missing := row["missing ids"][0]):
        raise null_id_error(inputs.id, f"{missing:,} of the rows")
    for name, values in summaries.values_of(row, keys).items():
        joined([right.get_column(name), values])
    names = [column.name for column in spec.columns]
    return LeftTable(left, row["rows"][0], summaries.values_of(row, names), None)


def _has_other_dtype(inputs: Inputs, name: str) -> bool:
    """Whether a column's values must be cast to meet the right table's, which can fail."""
    ours, theirs = inputs.left.schema[name], inputs.right.schema[name]
    is_cast = ours not in (theirs, pl.Null) and not dtypes.is_text(ours)
    return is_cast and dtypes.are_comparable(ours, theirs)

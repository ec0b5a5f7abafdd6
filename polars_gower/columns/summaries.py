"""A lazy table's columns, reduced by one Polars aggregation to the values that matter.

A summary stands in for its column when a spec is fitted or bad values are looked for.
"""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from polars_gower.columns.kinds import Categorical, Column, Summary
from polars_gower.columns.missing import has_value
from polars_gower.columns.series import by_position
from polars_gower.columns.spec import ValuesByName


def can_summarise(frame: pl.DataFrame | pl.LazyFrame) -> bool:
    """Polars cannot aggregate objects, which are in memory in any case."""
    return isinstance(frame, pl.LazyFrame) and pl.Object not in frame.collect_schema().dtypes()


def outputs_for(schema: pl.Schema, wanted: Mapping[str, Summary]) -> dict[str, pl.Expr]:
    """The aggregation whose one row `values_of` reads."""
    outputs: dict[str, pl.Expr] = {}
    selected = by_position(schema)
    for name, summary in wanted.items():
        column = selected[name]
        if schema[name] == pl.Null:
            continue
        if summary is Summary.EXTREMES:
            outputs |= {f"least {name}": column.min(), f"most {name}": column.max()}
        elif summary is Summary.DISTINCT:
            outputs[f"values {name}"] = column.unique().implode()
        elif summary is Summary.EVERYTHING:
            outputs[f"values {name}"] = column.implode()
    return outputs


def values_of(row: Mapping[str, pl.Series], names: Collection[str]) -> ValuesByName:
    summaries = {}
    for name in names:
        if f"least {name}" in row:
            values = pl.concat([row[f"least {name}"], row[f"most {name}"]])
        else:
            values = row[f"values {name}"][0] if f"values {name}" in row else pl.Series()
        summaries[name] = values.alias(name)
    return summaries


def missing_ids(schema: pl.Schema, id: str, needed: Sequence[Column] | None) -> pl.Expr:
    """Counts the rows without an id, but not those that have no value in any `needed` column."""
    selected = by_position(schema)
    lacks_id = ~has_value(selected[id], schema[id], Categorical(exact=True))
    if needed is None:
        return lacks_id.sum()
    filled = [has_value(selected[c.name], schema[c.name], c.kind) for c in needed if c.weight]
    return (lacks_id & pl.any_horizontal(False, *filled)).sum()

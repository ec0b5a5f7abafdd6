"""The spec of a call that is given none: it is inferred, checked and fitted on the tables."""

from collections.abc import Mapping, Sequence

import polars as pl

from polars_gower.calls.dtype_clashes import dtypes_of
from polars_gower.calls.inputs import Inputs
from polars_gower.calls.results import added_by_verbs
from polars_gower.columns import selection
from polars_gower.columns.checks.inferred_columns import (
    refuse_misread_text,
    suspicions,
    tells_tables_apart,
)
from polars_gower.columns.checks.value_statistics import Statistics, held_statistics
from polars_gower.columns.contributions import balanced
from polars_gower.columns.inference import as_kind, column_for
from polars_gower.columns.kinds import Kind
from polars_gower.columns.spec import Spec, as_weight
from polars_gower.errors import GowerValueError
from polars_gower.runtime.tasks import Runner


def inferred_spec(inputs: Inputs) -> Spec:
    """The columns, kinds and weights as far as the schemas tell, without ranges."""
    options, names = inputs.options, compared_names(inputs)
    if not names:
        raise GowerValueError("no column is left to compare; name at least one with on=")
    given = given_kinds(inputs)
    declared = {**inputs.left.declared, **inputs.right.declared}
    named = None if is_balanced(inputs) else options["weights"]
    weights = selection.by_column(inputs.left.schema, named, "weights")
    weights = {name: as_weight(weight, name) for name, weight in weights.items()}

    columns = []
    for name in names:
        inputs.right.require(name, "the comparison (see on=)")
        found = dtypes_of(name, given.get(name), inputs.sources)
        weight = weights.get(name, 1.0)
        columns.append(column_for(name, found, given.get(name), declared.get(name), weight))
    spec = Spec(columns, options["combine"], float(options["min_coverage"]), options["nulls"])
    spec.check_weights()
    return spec


def fitted_spec(inputs: Inputs, spec: Spec, frames: Sequence[pl.DataFrame], runner: Runner) -> Spec:
    tables = list(map(spec.values_in, frames))
    check_inferred(inputs, spec, held_statistics(spec, tables))
    for column in spec.columns if len(tables) == 2 else ():
        ours, theirs = (table[column.name] for table in tables)
        if column.is_inferred and (message := tells_tables_apart(column, ours, theirs)):
            inputs.warn(message)
    spec = spec.fitted_on(tables)
    return balanced(spec, tables, runner) if is_balanced(inputs) else spec


def check_inferred(inputs: Inputs, spec: Spec, statistics: Mapping[str, Statistics]) -> None:
    """Refuse, or warn of, the inferred columns that are probably not what they seem."""
    refuse_misread_text(statistics)
    is_alone, wants_id = len(spec.columns) == 1, inputs.takes_id and inputs.id is None
    for name, kind in ((each.name, each.kind) for each in spec.columns if each.is_inferred):
        for message in suspicions(name, kind, statistics[name], is_alone, wants_id):
            inputs.warn(message)


def is_balanced(inputs: Inputs) -> bool:
    weights = inputs.options["weights"]
    return isinstance(weights, str) and weights == "balanced"


def compared_names(inputs: Inputs) -> list[str]:
    """The columns that `on` selects, by default all but the keys and what verbs have added."""
    schema, options = inputs.left.schema, inputs.options
    named = selection.named_outright(options["kinds"]) | selection.named_outright(
        options["weights"]
    )
    hidden = inputs.keys | (added_by_verbs(schema, options["prefix"]) - named)
    if options["on"] is None:
        return [name for name in schema if name not in hidden]
    return selection.expand(schema, options["on"], "on", hidden)


def given_kinds(inputs: Inputs) -> dict[str, Kind]:
    given = selection.by_column(inputs.left.schema, inputs.options["kinds"], "kinds")
    return {name: as_kind(kind, name) for name, kind in given.items()}

"""Where a call's spec comes from: it is given, or it is inferred and fitted on the tables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import polars as pl

from polars_gower.columns import dtypes, selection, spec_format
from polars_gower.columns.checks.inferred_columns import (
    refuse_misread_text,
    suspicions,
    tells_tables_apart,
)
from polars_gower.columns.checks.value_statistics import Statistics, held_statistics
from polars_gower.columns.contributions import balanced
from polars_gower.columns.inference import as_kind, column_for
from polars_gower.columns.kinds import Custom, Kind
from polars_gower.columns.spec import Spec, ValuesByName, as_weight
from polars_gower.errors import GowerValueError
from polars_gower.frames.caller import Caller
from polars_gower.frames.dtype_clashes import check_against_spec, dtypes_of
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import Options
from polars_gower.frames.results import added_by_verbs
from polars_gower.frames.sources import Frame, Source, collected, narrowed
from polars_gower.runtime.tasks import Runner


class Fitter(ABC):
    """It is made at the call, where it reads no lazy row, and serves every run of the plan."""

    def __init__(self, inputs: Inputs, options: Options) -> None:
        self._inputs, self._options = inputs, options
        self.caller = Caller()

    @staticmethod
    def of(inputs: Inputs, options: Options) -> "Fitter":
        return (Inferring if options.spec is None else Given)(inputs, options)

    @abstractmethod
    def outline(self) -> Spec:
        """The columns and their kinds as far as the schemas tell, perhaps without ranges."""

    @abstractmethod
    def fit(self, frames: Sequence[pl.DataFrame], runner: Runner) -> Spec:
        """The spec for these frames together."""

    def narrowed(self, frame: Frame) -> Frame:
        """Without the columns that the call does not need."""
        if isinstance(frame, pl.DataFrame):
            return frame
        names = {column.name for column in self.outline().columns} | self._inputs.keys
        names.update(self._inputs.bounds)
        id_right = self._inputs.id_right
        return narrowed(frame, names if id_right is None else names | {id_right})


class Given(Fitter):
    def __init__(self, inputs: Inputs, options: Options) -> None:
        super().__init__(inputs, options)
        assert options.spec is not None
        self._source = Source.of(options.spec, "spec")
        self._functions = given_kinds(inputs, options)  # A frame cannot hold a Custom function.
        are_functions = all(isinstance(kind, Custom) for kind in self._functions.values())
        for name in options.defining:
            if name != "spec" and not (name == "kinds" and are_functions):
                raise GowerValueError(
                    f"spec already fixes {name}; leave {name}= out here and give it to fit()"
                )
        spec_format.check_schema(self._source.schema)
        # A lazy spec in a lazy plan is read anew on each run.
        self._spec: Spec | None = None
        if not (inputs.left.is_lazy and self._source.is_lazy):
            self._spec = self.outline()

    def outline(self) -> Spec:
        return self._spec or self._read(may_read_rows=False)

    def fit(self, frames: Sequence[pl.DataFrame], runner: Runner) -> Spec:
        self._inputs.check_keys(may_read_rows=True)
        return self._read(may_read_rows=True)

    def narrowed(self, frame: Frame) -> Frame:
        return frame if self._spec is None else super().narrowed(frame)

    def _read(self, may_read_rows: bool) -> Spec:
        spec = self._spec or spec_format.from_frame(collected(self._source.frame), self._functions)
        check_against_spec(spec, self._inputs.sources, may_read_rows)
        return spec


class Inferring(Fitter):
    def __init__(self, inputs: Inputs, options: Options) -> None:
        super().__init__(inputs, options)
        self._outline = self._infer(may_read_rows=False)

    def outline(self) -> Spec:
        return self._outline

    def fit(self, frames: Sequence[pl.DataFrame], runner: Runner) -> Spec:
        self._inputs.check_keys(may_read_rows=True)
        # Where the dtypes of two tables clash, only their rows tell which of them leads.
        spec = self._infer(may_read_rows=True) if self._has_clashes() else self._outline
        tables = list(map(spec.values_in, frames))
        self.check(spec, held_statistics(spec, tables))
        if len(tables) == 2:
            self._check_split(spec, *tables)
        spec = spec.fitted_on(tables)
        return balanced(spec, tables, runner) if self._options.is_balanced else spec

    def check(self, spec: Spec, statistics: Mapping[str, Statistics]) -> None:
        """Refuse, or warn of, the inferred columns that are probably not what they seem."""
        refuse_misread_text(statistics)
        is_alone, inputs = len(spec.columns) == 1, self._inputs
        wants_id = self._options.takes_id and inputs.id is None
        for name, kind in ((each.name, each.kind) for each in spec.columns if each.is_inferred):
            for message in suspicions(name, kind, statistics[name], is_alone, wants_id):
                self.caller.warn(message)

    def _check_split(self, spec: Spec, ours: ValuesByName, theirs: ValuesByName) -> None:
        for column in (column for column in spec.columns if column.is_inferred):
            if message := tells_tables_apart(column, ours[column.name], theirs[column.name]):
                self.caller.warn(message)

    def _has_clashes(self) -> bool:
        ours, theirs = self._inputs.left.schema, self._inputs.right.schema
        names = (column.name for column in self._outline.columns if self._inputs.has_other)
        return not all(dtypes.are_comparable(ours[name], theirs[name]) for name in names)

    def _infer(self, may_read_rows: bool) -> Spec:
        inputs, options = self._inputs, self._options
        names = compared_names(inputs, options)
        if not names:
            raise GowerValueError("no column is left to compare; name at least one with on=")
        given = given_kinds(inputs, options)
        declared = {**inputs.left.declared, **inputs.right.declared}
        weights = selection.by_column(inputs.left.schema, options.weights, "weights")
        weights = {name: as_weight(weight, name) for name, weight in weights.items()}

        columns = []
        for name in names:
            inputs.right.require(name, "the comparison (see on=)")
            found = dtypes_of(name, given.get(name), inputs.sources, may_read_rows)
            weight = weights.get(name, 1.0)
            columns.append(column_for(name, found, given.get(name), declared.get(name), weight))
        spec = Spec(columns, options.combine, options.min_coverage, options.nulls)
        spec.check_weights()
        return spec


def compared_names(inputs: Inputs, options: Options) -> list[str]:
    """The columns that `on` selects, by default all but the keys and what verbs have added."""
    schema = inputs.left.schema
    named = selection.named_outright(options.kinds) | selection.named_outright(options.weights)
    hidden = inputs.keys | (added_by_verbs(schema, options.prefix) - named)
    if options.on is None:
        return [name for name in schema if name not in hidden]
    return selection.expand(schema, options.on, "on", hidden)


def given_kinds(inputs: Inputs, options: Options) -> dict[str, Kind]:
    given = selection.by_column(inputs.left.schema, options.kinds, "kinds")
    return {name: as_kind(kind, name) for name, kind in given.items()}

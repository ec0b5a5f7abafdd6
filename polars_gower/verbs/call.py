"""One call of a verb: its tables and options, checked against the schemas alone."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from polars_gower.columns import dtypes, kinds, selection, spec, suspects
from polars_gower.columns.balancing import balanced
from polars_gower.columns.encoding import Columns, compared_columns
from polars_gower.columns.evidence import Evidence, HeldColumn
from polars_gower.columns.fitting import fit_column
from polars_gower.columns.kinds import Kind
from polars_gower.columns.selection import Choice, require_column
from polars_gower.columns.spec import Fitted, Spec
from polars_gower.errors import GowerTypeError, GowerValueError, check_flag, check_number
from polars_gower.runtime.remote import check_executor
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs import mismatches
from polars_gower.verbs.caller import Caller
from polars_gower.verbs.lazy import as_frame, collected, frame_and_kinds, narrowed
from polars_gower.verbs.options import Frame, Input, option

DETAILS = {"is_clustroid": pl.Boolean, "silhouette": pl.Float64}
ASSIGNED = {"distance": pl.Float64, "coverage": pl.Float64}
_FIXED_BY_A_SPEC = ("on", "weights", "combine", "min_coverage")


def check_run_options(options: Mapping[str, Any]) -> None:
    if options.get("memory_limit") is not None:
        check_number("memory_limit", options["memory_limit"])
    if options.get("executor") is not None:
        check_executor(options["executor"])
    if not isinstance(option(options, "prefix"), str):
        raise GowerTypeError(f"prefix must be a string; got {options['prefix']!r}")
    check_flag("prefer_complete", option(options, "prefer_complete"))


def require_named_distance(options: Mapping[str, Any], verb: str) -> None:
    if options.get("spec") is None and options.get("on") is None:
        raise GowerValueError(
            f"{verb} needs the distance that the rows were clustered with, and a frame cannot "
            "remember it; pass spec=, or on= with the same kinds and weights"
        )


def runners_for(options: Mapping[str, Any]) -> Callable[[], Runner]:
    """Counts the threads now, because Polars reports one while it runs a plan."""
    settings = map(options.get, ("executor", "progress", "memory_limit"))
    return functools.partial(Runner, pl.thread_pool_size(), *settings)


class Call:
    def __init__(
        self,
        frame: Input,
        options: Mapping[str, Any],
        other: Input | None = None,
        *,
        labels: Sequence[str] = (),
        compares: bool = True,
    ) -> None:
        """`labels` names columns of cluster labels in the last table, which are not compared."""
        check_run_options(options)
        self.runner = runners_for(options)
        self.options, self.prefix = options, option(options, "prefix")
        self.frame, self._declared = frame_and_kinds(frame, "the table")
        self.other = self.frame if other is frame else None  # A stream can be read only once.
        if other is not None and other is not frame:
            self.other, declared = frame_and_kinds(other, "the other table")
            self._declared = {**self._declared, **declared}
        self.is_lazy = isinstance(self.frame, pl.LazyFrame)
        self.schema = self.frame.collect_schema()
        self.other_schema = self.schema if self.other is None else self.other.collect_schema()
        self.caller = Caller()

        self.id: str | None = options.get("id")
        self.id_right: str | None = (
            self.id if options.get("id_right") is None else options["id_right"]
        )
        if self.id is not None:
            require_column(self.schema, self.id, "id")
        if self.other is None and self.id_right != self.id:
            raise GowerValueError("id_right names the rows of a second table; pass id= alone")
        for name in labels:
            table = "the table" if self.other is None else "the labelled table"
            require_column(self.other_schema, name, "cluster", table)
        self.by = (
            [] if options.get("by") is None else selection.expand(self.schema, options["by"], "by")
        )
        for name in self.by:
            require_column(self.other_schema, name, "by", "the other table")

        self.compares, self._labels = compares, labels
        self.choices: list[Choice] = []
        self._spec: Spec | Frame | None = None
        if compares and options.get("spec") is not None:
            self._take_spec(as_frame(options["spec"], "spec"))
        elif compares:
            spec.check_combination(option(options, "combine"), option(options, "min_coverage"))
            self.choices = self._choose_columns(reads=False)
        self._check_keys(reads=False)

    @property
    def has_spec(self) -> bool:
        return self._spec is not None

    @property
    def is_balanced(self) -> bool:
        weights = self.options.get("weights")
        return isinstance(weights, str) and weights == "balanced"

    @property
    def names_distance(self) -> bool:
        return any(
            self.options.get(name) is not None for name in (*_FIXED_BY_A_SPEC, "kinds", "spec")
        )

    def result_schema(
        self,
        kept: Iterable[tuple[str, Any]],
        added: Mapping[str, Any] | Iterable[tuple[str, Any]],
        fix: str = "rename it",
    ) -> pl.Schema:
        """Columns from the input, then the verb's own. `fix` is for a clash among the former."""
        schema: dict[str, Any] = {}
        columns = [(name, dtype, fix) for name, dtype in kept]
        advice = "rename or drop it, or pass a prefix= for the added columns"
        own = added.items() if isinstance(added, Mapping) else added
        columns += [(self.prefix + name, dtype, advice) for name, dtype in own]
        for name, dtype, remedy in columns:
            if name in schema:
                raise GowerValueError(
                    f"column {name!r} clashes with a column of the result; {remedy}"
                )
            schema[name] = dtype
        return pl.Schema(schema)

    def by_columns(self) -> list[tuple[str, Any]]:
        return [(name, self.schema[name]) for name in self.by]

    def narrowed(self, frame: Frame, *extra: str | None) -> Frame:
        """Without the columns that the call does not need."""
        if isinstance(self._spec, pl.LazyFrame):
            return frame
        compared = self._spec.columns if isinstance(self._spec, Spec) else self.choices
        keys = [name for name in (self.id, self.id_right, *self.by, *extra) if name is not None]
        return narrowed(frame, {*keys, *(column.name for column in compared)})

    def given_spec(self, reads: bool = True) -> Spec:
        """Reads a lazy spec, anew on each run of the plan. `reads` allows a look at lazy rows."""
        assert self._spec is not None
        given = self._spec
        if not isinstance(given, Spec):
            given = spec.from_frame(collected(given), self._functions)
        mismatches.check_against_spec(given, self._tables(), reads)
        return given

    def columns(self) -> Sequence[Choice | Fitted]:
        """The compared columns, for a verb that needs no ranges."""
        return self.given_spec().columns if self.has_spec else self._settled_choices()

    def visible_names(self) -> list[str]:
        """The columns that would be compared, for a call that measures nothing."""
        if (given := self.options.get("spec")) is not None:
            listed = collected(as_frame(given, "spec")).get_column("column")
            return [name for name in listed if name in self.schema]
        return selection.compared_names(self.schema, self.options.get("on"), self._hidden())

    def spec_for(self, frames: Sequence[pl.DataFrame], runner: Runner) -> Spec:
        """The spec that was given, or else one fitted on these frames together."""
        self._check_keys(reads=True)
        if self.has_spec:
            return self.given_spec()
        choices = self._settled_choices()
        tables = [compared_columns(frame, choices) for frame in frames]
        self.check_inferred(choices, held_evidence(choices, tables))
        fitted = self.fitted_on(choices, tables)
        return balanced(fitted, tables, runner) if self.is_balanced else fitted

    def fitted_on(self, choices: Sequence[Choice], tables: Sequence[Columns]) -> Spec:
        columns = [
            fit_column(choice, [table[choice.name] for table in tables]) for choice in choices
        ]
        return Spec(
            columns, option(self.options, "combine"), float(option(self.options, "min_coverage"))
        )

    def check_inferred(self, choices: Sequence[Choice], evidence: Mapping[str, Evidence]) -> None:
        suspects.refuse_misread_text(evidence)
        for name, _, kind, *_ in choices:
            if name in evidence:
                for message in suspects.suspicions(name, kind, evidence[name], len(choices) == 1):
                    self.caller.warn(message)

    def _tables(self) -> list[mismatches.Table]:
        tables = [mismatches.Table(self.frame, self.schema, "the table")]
        if self.other is not None:
            tables.append(mismatches.Table(self.other, self.other_schema, "the other table"))
        return tables

    def _check_keys(self, reads: bool) -> None:
        for name in self.by:
            mismatches.dtypes_of(name, kinds.Categorical(exact=True), self._tables(), reads)

    def _hidden(self) -> set[str]:
        named = selection.named_outright(self.options.get("kinds"))
        named |= selection.named_outright(self.options.get("weights"))
        hidden = {name for name in (self.id, *self._labels, *self.by) if name is not None}
        return hidden | (_added_by_verbs(self.schema, self.prefix) - named)

    def _settled_choices(self) -> list[Choice]:
        """Where the dtypes of two tables clash, only their rows tell which of them leads."""
        ours, theirs = self.schema, self.other_schema
        names = () if self.other is None else (choice.name for choice in self.choices)
        if all(dtypes.are_comparable(ours[name], theirs[name]) for name in names):
            return self.choices
        return self._choose_columns(reads=True)

    def _choose_columns(self, reads: bool) -> list[Choice]:
        options, schema, tables = self.options, self.schema, self._tables()
        names = selection.compared_names(schema, options.get("on"), self._hidden())
        if not names:
            raise GowerValueError("no column is left to compare; name at least one with on=")
        given = self._given_kinds()
        weighted = None if self.is_balanced else options.get("weights")
        weights = {
            name: selection.as_weight(weight, name)
            for name, weight in selection.by_column(schema, weighted, "weights").items()
        }
        choices = []
        for name in names:
            require_column(self.other_schema, name, "the comparison (see on=)", "the other table")
            found = mismatches.dtypes_of(name, given.get(name), tables, reads)
            kind, declared = given.get(name), self._declared.get(name)
            choices.append(selection.choose(name, found, kind, declared, weights.get(name, 1.0)))
        selection.check_weights([each.weight for each in choices], option(options, "combine"))
        return choices

    def _given_kinds(self) -> dict[str, Kind]:
        given = selection.by_column(self.schema, self.options.get("kinds"), "kinds")
        return {name: kinds.as_kind(kind, name) for name, kind in given.items()}

    def _take_spec(self, frame: Frame) -> None:
        self._functions = self._given_kinds()
        fixed = [name for name in _FIXED_BY_A_SPEC if self.options.get(name) is not None]
        if not all(isinstance(kind, kinds.Custom) for kind in self._functions.values()):
            fixed.append("kinds")
        if fixed:
            raise GowerValueError(
                f"spec already fixes {fixed[0]}; leave {fixed[0]}= out here and give it to fit()"
            )
        spec.check_schema(frame.collect_schema())
        self._spec = frame
        if not (self.is_lazy and isinstance(frame, pl.LazyFrame)):
            self._spec = self.given_spec(reads=False)


def held_evidence(choices: Sequence[Choice], tables: Sequence[Columns]) -> dict[str, Evidence]:
    return {
        choice.name: HeldColumn([table[choice.name] for table in tables], choice.dtype)
        for choice in choices
        if choice.is_unconfirmed
    }


def _added_by_verbs(schema: pl.Schema, prefix: str) -> set[str]:
    """Our labels, and what was added beside them, describe a clustering and not the rows."""
    labels = {name for name in ("cluster", f"{prefix}cluster") if name in schema}
    found = {name for name in labels if schema[name].is_integer()}
    # They are known by standing side by side, under any prefix.
    for before, first, second in zip(["", *schema], schema, schema.names()[1:], strict=False):
        start = first.removesuffix("is_clustroid")
        if (first, second) == tuple(start + name for name in DETAILS):
            found |= {first, second}
        start = first.removesuffix("distance")
        if (before, first, second) == tuple(start + name for name in ("cluster", *ASSIGNED)):
            found |= {first, second}
    return found

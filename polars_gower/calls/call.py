"""A call that measures: its inputs, its spec, and the reference that it makes of a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from polars_gower.calls.dtype_clashes import check_against_spec
from polars_gower.calls.index import Index
from polars_gower.calls.inferring import fitted_spec, given_kinds, inferred_spec
from polars_gower.calls.inputs import NO_LABELS, Inputs
from polars_gower.calls.options import Options
from polars_gower.calls.sources import Frame, Input, Source, collected, narrowed
from polars_gower.columns import dtypes, spec_format
from polars_gower.columns.kinds import Column, Custom
from polars_gower.columns.spec import Spec
from polars_gower.errors import GowerValueError
from polars_gower.reference.grouped_rows import Layout, rows_with_values
from polars_gower.reference.reference import Reference
from polars_gower.reference.windows import Bound
from polars_gower.runtime.tasks import Runner


class Call(Inputs):
    """It reads no lazy row when it is made, and then serves every run of the plan."""

    def __init__(
        self,
        frame: Input | Source,
        options: Options,
        other: Input | Index | None = None,
        labels: str = NO_LABELS,
        within: Mapping[Any, Bound] | None = None,
    ) -> None:
        super().__init__(frame, options, other, labels, within)
        self.is_inferred = options["spec"] is None and self.index is None
        self._outline: Spec | None = None  # A lazy spec in a lazy plan is read anew on each run.
        if self.is_inferred:
            self._outline = inferred_spec(self)
        elif self.index is not None:
            self._refuse_to_redefine("the index", "index()", allowed=[])
            self._outline = self.index._spec
            check_against_spec(self._outline, self.sources)
        else:
            self._take_spec()

    def outline(self) -> Spec:
        """The columns and their kinds as far as the schemas tell, perhaps without ranges."""
        return self._outline or self._given_spec(self)

    def fit(self, frames: Sequence[pl.DataFrame], runner: Runner) -> Spec:
        """The spec for these frames together."""
        spec = self._outline
        if spec is None or not all(source.may_be_read for source in self.sources):
            spec = self._checked_against_rows()
        return fitted_spec(self, spec, frames, runner) if self.is_inferred else spec

    def narrowed(self, frame: Frame) -> Frame:
        """Without the columns that the call does not need."""
        if isinstance(frame, pl.DataFrame) or self._outline is None:
            return frame
        names = {column.name for column in self._outline.columns} | self.keys | set(self.bounds)
        return narrowed(frame, names if self.id_right is None else names | {self.id_right})

    def needed(self, spec: Spec) -> list[Column]:
        """A row must have a value in one of these to have distances, unless they are filled."""
        return spec.needed if self.options["fill_distance"] is None else []

    def reference_of(
        self,
        frame: pl.DataFrame,
        runner: Runner,
        spec: Spec | None = None,
        labels: str | None = None,
        by: Sequence[str] | None = None,
    ) -> Reference:
        """The rows that have values, and `labels`. Every pair within a group has a distance."""
        spec = spec or self.fit([frame], runner)
        layout = Layout(tuple(self.by if by is None else by), self.id)
        takes_part = rows_with_values(frame, self.needed(spec), labels)
        reference = Reference(frame, spec, layout, runner, takes_part)
        reference.define_every_distance(self.options["fill_distance"], runner)
        return reference

    def _checked_against_rows(self) -> Spec:
        """The outline, after the checks that had to wait for a lazy table's rows."""
        inputs = self.running()
        inputs.check_keys()
        if not self.is_inferred:
            return self._given_spec(inputs)
        # Where the dtypes of two tables clash, only their rows tell which of them leads.
        return inferred_spec(inputs) if self._has_clashes() else self.outline()

    def _take_spec(self) -> None:
        assert self.options["spec"] is not None
        self._spec_source = Source.of(self.options["spec"], "spec")
        self._functions = given_kinds(self)  # A frame cannot hold a Custom function.
        are_functions = all(isinstance(kind, Custom) for kind in self._functions.values())
        self._refuse_to_redefine("spec", "fit()", ["spec", "kinds"] if are_functions else ["spec"])
        spec_format.check_schema(self._spec_source.schema)
        if not (self.left.is_lazy and self._spec_source.is_lazy):
            self._outline = self._given_spec(self)

    def _given_spec(self, inputs: Inputs) -> Spec:
        spec = self._outline or spec_format.from_frame(
            collected(self._spec_source.frame), self._functions
        )
        check_against_spec(spec, inputs.sources)
        return spec

    def _refuse_to_redefine(self, holder: str, maker: str, allowed: list[str]) -> None:
        for name in self.options["defining"]:
            if name not in allowed:
                raise GowerValueError(
                    f"{holder} already fixes {name}; leave {name}= out here and give it to {maker}"
                )

    def _has_clashes(self) -> bool:
        ours, theirs = self.left.schema, self.right.schema
        names = (column.name for column in self.outline().columns if self.has_other)
        return not all(dtypes.are_comparable(ours[name], theirs[name]) for name in names)


def require_named_distance(options: Options, verb: str) -> None:
    if options["spec"] is None and options["on"] is None:
        raise GowerValueError(
            f"{verb} needs the distance that the rows were clustered with, and a frame cannot "
            "remember it; pass spec=, or on= with the same kinds and weights"
        )

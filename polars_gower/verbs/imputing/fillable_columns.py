"""Which columns `impute` fills, with which kinds, and in which dtypes."""

import polars as pl

from polars_gower.calls.dtype_clashes import dtypes_of
from polars_gower.calls.inferring import given_kinds
from polars_gower.calls.inputs import Inputs
from polars_gower.calls.results import added_by_verbs
from polars_gower.columns import dtypes, selection
from polars_gower.columns.dtypes import Family
from polars_gower.columns.inference import column_for
from polars_gower.columns.kinds import Categorical, Column
from polars_gower.columns.selection import Names
from polars_gower.columns.spec import Spec

_NOT_INFERRED = (Family.LIST, Family.STRUCT, Family.OBJECT)


class FillableColumns:
    """They are chosen at the call, from the schemas."""

    def __init__(self, inputs: Inputs, chosen: Names | None) -> None:
        self._inputs, self._kinds = inputs, given_kinds(inputs)
        ours, theirs = inputs.left.schema, inputs.right.schema
        hidden = inputs.keys | added_by_verbs(ours, "")
        shared = [name for name in ours if name in theirs and name not in hidden]
        self._usual = [name for name in shared if dtypes.family_of(ours[name]) is not Family.OPAQUE]
        self._names, self.named = self._usual, set[str]()
        if chosen is not None:
            entries = selection.entries_of(chosen)
            self._names = selection.expand(ours, entries, "columns", hidden)
            self.named = {entry for entry in entries if isinstance(entry, str)}
        for name in self._names:
            inputs.right.require(name, "columns")
        self.schema = pl.Schema(ours | {name: self._result_dtype(name) for name in self._names})

    def under(self, spec: Spec) -> list[Column]:
        """A column that is not compared gets the kind that it would have."""
        compared = {column.name: column for column in spec.columns}
        columns, sources = [], self._inputs.running().sources
        for name in self._names:
            found = dtypes_of(name, Categorical(), sources)
            columns.append(compared.get(name) or self._uncompared(name, found))
        return columns

    def possible_markers(self, spec: Spec) -> list[Column]:
        """The columns whose values might show that a null means "none"."""
        compared = {column.name: column for column in spec.columns}
        ours, theirs, columns = self._inputs.left.schema, self._inputs.right.schema, []
        for name in self._usual:
            dtype = theirs[name]
            is_plain = dtypes.family_of(dtype) not in _NOT_INFERRED
            if is_plain and (name in compared or dtypes.are_comparable(ours[name], dtype)):
                columns.append(compared.get(name) or Column(name, dtype, Categorical()))
        return columns

    def _uncompared(self, name: str, found: list[pl.DataType]) -> Column:
        given, sources = self._kinds.get(name), self._inputs.sources
        declared = next((s.declared[name] for s in sources if name in s.declared), None)
        if given is None and any(dtypes.family_of(dtype) in _NOT_INFERRED for dtype in found):
            given = Categorical()
        return column_for(name, found, given, declared, weight=0)

    def _result_dtype(self, name: str) -> pl.DataType:
        """A column without values has whatever dtype a reader gave it, and takes the donors'."""
        left, right = self._inputs.left, self._inputs.right
        found = dtypes_of(name, Categorical(), self._inputs.sources)
        may_be_given = found[-1] != pl.Null or (right.is_lazy and right.schema[name] != pl.Null)
        return right.schema[name] if found[0] == pl.Null and may_be_given else left.schema[name]

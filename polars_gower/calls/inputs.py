"""A call's one or two tables, and the columns that name, group and label their rows."""

import copy
from collections.abc import Mapping
from typing import Any, Self

import polars as pl

from polars_gower.calls.caller import Caller
from polars_gower.calls.dtype_clashes import dtypes_of
from polars_gower.calls.index import Index
from polars_gower.calls.options import Options
from polars_gower.calls.sources import Input, Source
from polars_gower.columns import selection
from polars_gower.columns.dtypes import MEASURABLE, family_of
from polars_gower.columns.kinds import Categorical
from polars_gower.columns.kinds.base import check_amount
from polars_gower.columns.numbers import amount_in
from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.reference.windows import Bound

NO_LABELS: Any = object()  # Not None, which a user may pass by mistake.


class Inputs:
    """They are checked at the call, against the schemas alone."""

    takes_id = True  # Whether a warning may advise id=, which the estimators lack.

    def __init__(
        self,
        frame: Input | Source,
        options: Options,
        other: Input | Index | None = None,
        labels: str = NO_LABELS,
        within: Mapping[Any, Bound] | None = None,
    ) -> None:
        """`labels` names a column of the right table, and `within` columns of both."""
        self.options, self.warn = options, Caller().warn
        self.index = other if isinstance(other, Index) else None
        self.left = self.right = Source.of(frame, "the table")
        if isinstance(other, Index):
            self.right = other._source
        elif other is frame:  # An Arrow stream can be read only once.
            self.right = self.left._replace(role="the other table")
        elif other is not None:
            self.right = Source.of(other, "the other table")
        self.has_other = other is not None

        self.labels = None if labels is NO_LABELS else self._checked_labels(labels)
        self.id, self.id_right = self._ids()
        by = self.index.by if self.index and options["by"] is None else options["by"]
        self.by = [] if by is None else selection.expand(self.left.schema, by, "by")
        for name in self.by:
            self.right.require(name, "by")
        self.bounds = selection.by_column(self.left.schema, within, "within")
        for name, bound in self.bounds.items():
            self.right.require(name, "within")
            check_amount(f"the bound that within= gives column {name!r}", bound, allow_zero=True)
        self.check_keys()

    @property
    def sources(self) -> list[Source]:
        return [self.left, self.right] if self.has_other else [self.left]

    @property
    def keys(self) -> set[str]:
        """The left table's columns that are not compared by default, since they have a role."""
        return {name for name in (self.id, self.labels, *self.by) if name is not None}

    def by_columns(self) -> list[tuple[str, pl.DataType]]:
        return [(name, self.left.schema[name]) for name in self.by]

    def pair_columns(self) -> list[tuple[str, pl.DataType]]:
        """The `by` and id columns of a frame of pairs."""
        name = "index" if self.id is None else self.id
        if self.id_right is not None:
            self.right.require(self.id_right, "id (see id_right=)")
        left = pl.UInt32() if self.id is None else self.left.schema[self.id]
        right = pl.UInt32() if self.id_right is None else self.right.schema[self.id_right]
        return [*self.by_columns(), (name, left), (f"{name}_right", right)]

    def running(self) -> Self:
        """The same, once the plan runs and lazy rows may be read."""
        inputs = copy.copy(self)
        inputs.left = self.left._replace(may_be_read=True)
        inputs.right = self.right._replace(may_be_read=True)
        return inputs

    def check_keys(self) -> None:
        for name in self.by:
            dtypes_of(name, Categorical(exact=True), self.sources)
        for name, bound in self.bounds.items():
            for dtype in dtypes_of(name, Categorical(), self.sources):
                if dtype != pl.Null and family_of(dtype) not in MEASURABLE:
                    raise GowerTypeError(
                        f"within= bounds the gap between numbers or dates, and column {name!r} is "
                        f"{family_of(dtype).value}; convert it, or use by= for values that must be "
                        "equal"
                    )
                amount_in(bound, name, dtype)

    def _checked_labels(self, name: str) -> str:
        role = "the labelled table" if self.has_other else "the table"
        selection.require_column(self.right.schema, name, "cluster", role)
        return name

    def _ids(self) -> tuple[str | None, str | None]:
        """An index's id names its rows, and the left table's too if that has the column."""
        id, id_right = self.options["id"], self.options["id_right"]
        if isinstance(id, list | tuple):
            raise GowerTypeError(
                f"id must be a column name; got {id!r}. Pass one as id=, and leave the others out "
                "with on=pl.exclude(...)"
            )
        if self.index and self.index.id is not None and self.labels is None:
            id_right = self.index.id if id_right is None else id_right
            if id is None and self.index.id in self.left.schema:
                id = self.index.id
        if id is not None:
            self.left.require(id, "id")
        if not self.has_other and id_right not in (None, id):
            raise GowerValueError("id_right names the rows of a second table; pass id= alone")
        return id, id if id_right is None else id_right

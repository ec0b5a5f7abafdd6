"""A call's one or two tables, and the columns that name, group and label their rows."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import polars as pl

from polars_gower.columns import selection
from polars_gower.columns.dtypes import MEASURABLE, family_of
from polars_gower.columns.kinds import Categorical
from polars_gower.columns.kinds.base import check_amount
from polars_gower.columns.numbers import amount_in
from polars_gower.columns.windows import Bound
from polars_gower.errors import GowerTypeError, GowerValueError
from polars_gower.frames.dtype_clashes import dtypes_of
from polars_gower.frames.options import Options
from polars_gower.frames.sources import Input, Source


class Inputs(NamedTuple):
    """They are checked against the schemas alone."""

    left: Source
    right: Source  # The left one again, if there is no other.
    id: str | None
    id_right: str | None
    by: list[str]
    labels: str | None = None  # A column of the right table.
    bounds: Mapping[str, Bound] = MappingProxyType({})  # On the gaps in columns of both tables.

    @staticmethod
    def of(frame: Input, options: Options, other: Input | None = None) -> "Inputs":
        left = right = Source.of(frame, "the table")
        if other is frame:  # An Arrow stream can be read only once.
            right = left._replace(role="the other table")
        elif other is not None:
            right = Source.of(other, "the other table")

        id_right = options.id if options.id_right is None else options.id_right
        if isinstance(options.id, list | tuple):
            raise GowerTypeError(
                f"id must be a column name; got {options.id!r}. Pass one as id=, and leave the "
                "others out with on=pl.exclude(...)"
            )
        if options.id is not None:
            left.require(options.id, "id")
        if other is None and id_right != options.id:
            raise GowerValueError("id_right names the rows of a second table; pass id= alone")
        by = [] if options.by is None else selection.expand(left.schema, options.by, "by")
        for name in by:
            right.require(name, "by")
        inputs = Inputs(left, right, options.id, id_right, by)
        inputs.check_keys(may_read_rows=False)
        return inputs

    def labelled_by(self, name: str) -> "Inputs":
        if not isinstance(name, str):
            raise GowerTypeError(f"cluster must be a column name; got {name!r}")
        role = "the labelled table" if self.has_other else "the table"
        self.right._replace(role=role).require(name, "cluster")
        return self._replace(labels=name)

    def bounded_by(self, within: Mapping[Any, Bound] | None) -> "Inputs":
        bounds = selection.by_column(self.left.schema, within, "within")
        for name, bound in bounds.items():
            self.right.require(name, "within")
            check_amount(f"the bound that within= gives column {name!r}", bound, allow_zero=True)
        inputs = self._replace(bounds=bounds)
        inputs.check_keys(may_read_rows=False)
        return inputs

    @property
    def has_other(self) -> bool:
        return self.right is not self.left

    @property
    def sources(self) -> list[Source]:
        return [self.left, self.right] if self.has_other else [self.left]

    @property
    def keys(self) -> set[str]:
        """The left table's columns that are not compared by default, since they have a role."""
        return {name for name in (self.id, self.labels, *self.by) if name is not None}

    def by_columns(self) -> list[tuple[str, pl.DataType]]:
        return [(name, self.left.schema[name]) for name in self.by]

    def check_keys(self, may_read_rows: bool) -> None:
        """See `dtype_clashes` for `may_read_rows`."""
        for name in self.by:
            dtypes_of(name, Categorical(exact=True), self.sources, may_read_rows)
        for name, bound in self.bounds.items():
            for dtype in dtypes_of(name, Categorical(), self.sources, may_read_rows):
                if dtype != pl.Null and family_of(dtype) not in MEASURABLE:
                    raise GowerTypeError(
                        f"within= bounds the gap between numbers or dates, and column {name!r} is "
                        f"{family_of(dtype).value}; convert it, or use by= for values that must be "
                        "equal"
                    )
                amount_in(bound, name, dtype)

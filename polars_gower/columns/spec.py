"""The spec: all that defines a distance."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from polars_gower.columns.kinds import Column
from polars_gower.errors import GowerValueError, as_number, check_choice, check_number

_WIDEST_RATIO = 1e100  # Of two weights, so that the lesser does not underflow in the kernel.
_LARGEST_SUMMED_WEIGHT = 1e30  # Squares and sums of distances must stay finite.

ValuesByName = Mapping[str, pl.Series]  # The compared columns of a table, or their summaries.


class Spec(NamedTuple):
    columns: list[Column]
    combine: str = "mean"
    min_coverage: float = 0.0
    nulls: str = "skip"

    @property
    def skips_nulls(self) -> bool:
        return self.nulls == "skip"

    @property
    def weighted(self) -> list[Column]:
        """The columns that count."""
        return [column for column in self.columns if column.weight]

    @property
    def needed(self) -> list[Column]:
        """A row without a value in any of these is empty. There are none if nulls are compared."""
        return self.weighted if self.skips_nulls else []

    def part_of(self, column: Column) -> int:
        """Each part of the columns is averaged by itself."""
        return int(self.combine == "blocks" and not column.kind.is_quantity)

    def values_in(self, frame: pl.DataFrame) -> ValuesByName:
        return {column.name: column.values_in(frame) for column in self.columns}

    def fitted_on(self, tables: Sequence[ValuesByName]) -> "Spec":
        columns = [
            column.kind.fit(column, [table[column.name] for table in tables])
            for column in self.columns
        ]
        return self._replace(columns=columns)

    def without(self, name: str) -> "Spec":
        spec = self._replace(columns=[column for column in self.columns if column.name != name])
        if not spec.weighted:
            raise GowerValueError(
                f"no column but {name!r} is left to compare; name others with on="
            )
        return spec

    def each_alone(self) -> list["Spec"]:
        """For each column, a spec whose distance is that column's term."""
        return [Spec([column._replace(weight=1.0)], nulls=self.nulls) for column in self.columns]

    def check_weights(self) -> None:
        weights = [column.weight for column in self.weighted]
        if not weights:
            raise GowerValueError("all weights are 0; give at least one column a positive weight")
        if min(weights) < max(weights) / _WIDEST_RATIO:
            raise GowerValueError("the weights differ by more than 1e100; make the least of them 0")
        if self.combine == "sum" and max(weights) > _LARGEST_SUMMED_WEIGHT:
            raise GowerValueError(
                f'combine="sum" takes weights up to {_LARGEST_SUMMED_WEIGHT:g}; '
                "divide them by a constant"
            )


def check_combination(combine: Any, min_coverage: Any, nulls: Any) -> None:
    check_choice("combine", combine, ("mean", "sum", "blocks"))
    check_number("min_coverage", min_coverage, most=1)
    check_choice("nulls", nulls, ("skip", "differ"))
    if nulls == "differ" and min_coverage:
        raise GowerValueError(
            'with nulls="differ" every column counts for every pair; leave out min_coverage='
        )


def as_weight(weight: Any, name: str) -> float:
    value = as_number(f"the weight of column {name!r}", weight)
    if not 0 <= value < math.inf:
        raise GowerValueError(
            f"the weight of column {name!r} must be finite and at least 0; got {weight!r}"
        )
    return value

"""An encoded table."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from polars_gower.metric.layout import Blocks, Rows, pack
from polars_gower.metric.metric import Field, Metric
from polars_gower.metric.terms import MISSING, Values
from polars_gower.runtime.arrays import Array, Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Table:
    metric: Metric
    rows: Rows
    vocabularies: dict[int, Array]  # By place among a row's numbers.
    # These may overstate what the rows hold, and only choose the kernel's shortcuts.
    nullable: Flags
    low: Floats
    high: Floats

    @staticmethod
    def of(metric: Metric, columns: Sequence[Values]) -> "Table":
        count = len(columns[0].data)
        numbers = np.empty((len(metric.numbers), count))
        codes, vocabularies = np.empty((len(columns), count), np.int32), {}
        for field in metric.numbers:
            numbers[field.number], vocabulary, _ = columns[field.position]
            codes[field.code] = ~np.isnan(numbers[field.number])
            if vocabulary is not None:
                vocabularies[field.number] = vocabulary
        for field in metric.categories:
            codes[field.code] = columns[field.position].data
        missing = codes == MISSING
        return Table(
            metric,
            Rows(numbers.T.copy(), codes.T.copy(), ~missing.any(axis=0)),
            vocabularies,
            nullable=np.asarray(missing.any(axis=1)),
            low=np.fmin.reduce(numbers, axis=1, initial=np.inf),
            high=np.fmax.reduce(numbers, axis=1, initial=-np.inf),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Blocks are quicker to pack again than to send, and then they are aligned."""
        return {name: value for name, value in vars(self).items() if name != "blocks"}

    def __len__(self) -> int:
        return len(self.rows.complete)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.rows)

    def take(self, rows: Ints | slice) -> "Table":
        return replace(self, rows=self.rows.take(rows))

    def measured_by(self, **changes: Any) -> "Table":
        """The same rows under a metric that differs in how it finishes a distance."""
        return replace(self, metric=replace(self.metric, **changes))

    def compacted(self) -> "Table":
        """The same rows, with vocabularies cut down to the values that they use."""
        if not self.vocabularies:
            return self
        numbers, vocabularies = self.rows.numbers.copy(), {}
        for place, vocabulary in self.vocabularies.items():
            present = ~np.isnan(numbers[:, place])
            used, numbers[present, place] = np.unique(numbers[present, place], return_inverse=True)
            vocabularies[place] = vocabulary[used.astype(np.int64)]
        return replace(self, rows=self.rows._replace(numbers=numbers), vocabularies=vocabularies)

    @functools.cached_property
    def blocks(self) -> Blocks:
        return pack(self.rows)

    def column(self, field: Field) -> Array:
        """Its floats, or its codes."""
        rows = self.rows
        return rows.codes[:, field.code] if field.is_category else rows.numbers[:, field.number]

    def columns(self) -> list[Array]:
        """In the order of the metric's terms."""
        return list(map(self.column, sorted(self.metric.fields, key=attrgetter("position"))))

    def coverage(self, rows: Ints, other: "Table", others: Ints) -> Floats:
        """For pairs of rows, the share of the weight that is missing in neither."""
        shares = np.ones(len(rows))
        partial = np.flatnonzero(~(self.rows.complete[rows] & other.rows.complete[others]))
        if len(partial):
            rows, others, weights = rows[partial], others[partial], self.metric.weights
            shared = np.zeros(len(partial))
            for place, weight in enumerate(weights):
                lesser = np.minimum(self.rows.codes[rows, place], other.rows.codes[others, place])
                shared += weight * (lesser != MISSING)
            shares[partial] = shared / sum(weights)
        return shares

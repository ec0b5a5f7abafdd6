"""An encoded table."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polars_gower.metric.layout import Blocks, Rows, pack
from polars_gower.metric.metric import Metric
from polars_gower.metric.terms import MISSING, Mismatch, Values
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
        numbers = np.empty((len(metric.number_order), count))
        codes = np.empty((len(columns), count), np.int32)
        for place, index in enumerate(metric.number_order):
            numbers[place] = columns[index].data
        for place, index in enumerate(metric.code_order):
            data = columns[index].data
            is_category = isinstance(metric.columns[index].term, Mismatch)
            codes[place] = data if is_category else ~np.isnan(data)
        vocabularies = {
            place: vocabulary
            for place, index in enumerate(metric.number_order)
            if (vocabulary := columns[index].vocabulary) is not None
        }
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

    def columns(self) -> list[Array]:
        """Each column's floats or codes, in the metric's order."""
        arrays = dict(zip(self.metric.code_order, self.rows.codes.T, strict=True))
        arrays |= dict(zip(self.metric.number_order, self.rows.numbers.T, strict=True))
        return [arrays[index] for index in range(len(arrays))]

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

"""The fitted metric, which turns frames into the encoded tables that the kernel reads."""

import polars as pl

from polars_gower.columns.kinds.base import Coder
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.metric.metric import Metric
from polars_gower.metric.null_values import with_null_as_value
from polars_gower.metric.table import Table
from polars_gower.metric.terms import Values, WeightedTerm


class FittedMetric:
    """A spec together with a reference table, whose categories it has learned.

    It encodes any table for comparison with that one, and it can be pickled.
    """

    def __init__(
        self, spec: Spec, reference: ValuesByName, expected: ValuesByName | None = None
    ) -> None:
        """`expected` may hold values that will be encoded later, to prepare for them just once."""
        self.spec = spec
        self._coders: dict[str, Coder] = {}
        encoded = []
        for column in spec.weighted:
            others = [] if expected is None else [expected[column.name]]
            coder, values = column.kind.encode_reference(column, reference[column.name], others)
            self._coders[column.name] = coder
            encoded.append(values)
        self.reference = self._table_of(encoded)

    def encode(self, frame: pl.DataFrame) -> Table:
        values = self.spec.values_in(frame)
        return self._table_of([coder.encode(values[name]) for name, coder in self._coders.items()])

    def check(self, summaries: ValuesByName) -> None:
        """Raise what encoding the summarised table would."""
        for name, coder in self._coders.items():
            coder.encode(summaries[name])

    def _table_of(self, encoded: list[Values]) -> Table:
        spec, terms, columns = self.spec, [], []
        for column, values in zip(spec.weighted, encoded, strict=True):
            term = values.lookup or self._coders[column.name].term
            if not spec.skips_nulls:
                term, values = with_null_as_value(term, values)
            terms.append(WeightedTerm(term, column.weight, spec.part_of(column)))
            columns.append(values)
        return Table.of(Metric(tuple(terms), spec.combine == "sum", spec.min_coverage), columns)

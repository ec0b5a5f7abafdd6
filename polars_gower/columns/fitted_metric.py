"""The fitted metric, which turns frames into the encoded tables that the kernel reads."""

import polars as pl

from polars_gower.columns.kinds.base import Coder
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.metric.metric import Metric
from polars_gower.metric.null_values import with_null_as_value
from polars_gower.metric.table import Table
from polars_gower.metric.terms import Values, WeightedTerm


class FittedMetric:
    """A spec, and the categories of a reference table.

    It encodes any table for comparison with that one, and it can be pickled.
    """

    def __init__(self, spec: Spec, coders: dict[str, Coder]) -> None:
        self.spec, self._coders = spec, coders
        self._metric: Metric | None = None  # The reference's, which has worked out its formula.

    def encode(self, frame: pl.DataFrame) -> Table:
        coders = zip(self.spec.weighted, self._coders.values(), strict=True)
        return self.table_of([coder.encode(column.values_in(frame)) for column, coder in coders])

    def check(self, summaries: ValuesByName) -> None:
        """Raise what encoding the summarised table would."""
        for name, coder in self._coders.items():
            coder.encode(summaries[name])

    def table_of(self, encoded: list[Values]) -> Table:
        spec, terms, columns = self.spec, [], []
        for column, values in zip(spec.weighted, encoded, strict=True):
            term = values.lookup or self._coders[column.name].term
            if not spec.skips_nulls:
                term, values = with_null_as_value(term, values)
            terms.append(WeightedTerm(term, column.weight, spec.part_of(column)))
            columns.append(values)
        metric = Metric(tuple(terms), spec.combine == "sum", spec.min_coverage)
        self._metric = self._metric or metric
        return Table.of(self._metric if metric.terms == self._metric.terms else metric, columns)


def fitted_metric(
    spec: Spec, reference: ValuesByName, expected: ValuesByName | None = None
) -> tuple[FittedMetric, Table]:
    """The metric, and the encoded reference.

    `expected` may hold values that will be encoded later, to prepare for them just once.
    """
    coders, encoded = {}, []
    for column in spec.weighted:
        name = column.name
        others = [] if expected is None else [expected[name]]
        coders[name], values = column.kind.encode_reference(column, reference[name], others)
        encoded.append(values)
    metric = FittedMetric(spec, coders)
    return metric, metric.table_of(encoded)

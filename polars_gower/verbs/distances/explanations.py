"""What `distance(explain=True)` adds: each pair's coverage, and its term for each column."""

from typing import Any

import numpy as np
import polars as pl

from polars_gower.calls.pairing import Batch
from polars_gower.columns.spec import Spec
from polars_gower.metric.explicit_pairs import Pairs, pair_distances
from polars_gower.metric.table import Table
from polars_gower.metric.terms import ABSENT
from polars_gower.reference.reference import Reference
from polars_gower.runtime.arrays import NOT_FOUND
from polars_gower.runtime.tasks import Runner


def explained_columns(spec: Spec) -> dict[str, Any]:
    terms = pl.Struct({column.name: pl.Float64 for column in spec.columns})
    return {"coverage": pl.Float64, "terms": terms}


class Explainer:
    """A column's term is the distance under a spec of that column alone."""

    def __init__(self, reference: Reference, runner: Runner) -> None:
        self._runner, self._target_of_row = runner, reference.places
        self._alone = reference.each_alone()
        self._batch: Batch | None = None  # The last one, whose columns are encoded in `_left`.
        self._left: dict[str, Table] = {}

    def columns(self, batch: Batch, pairs: Pairs) -> list[Any]:
        if batch is not self._batch:
            self._batch = batch
            self._left = {
                name: metric.encode(batch.frame) for name, (metric, _) in self._alone.items()
            }
        named = np.flatnonzero((pairs.rows != NOT_FOUND) & (pairs.others != NOT_FOUND))
        rows, others = pairs.rows[named].astype(np.int64), pairs.others[named].astype(np.int64)

        coverage, fields = np.full(len(pairs.rows), np.nan), {}
        left, right = batch.comparison.left, batch.comparison.right
        coverage[named] = left.coverage(
            batch.queries.rows[rows], right, self._target_of_row[others]
        )
        for name, (_, right) in self._alone.items():
            left, terms = self._left[name], np.full(len(coverage), np.nan)
            terms[named] = pair_distances(left, right, rows, others, self._runner)
            if left.metric.formula.skips_absences:
                ours, theirs = left.rows.codes[rows, 0], right.rows.codes[others, 0]
                terms[named[(ours == ABSENT) & (theirs == ABSENT)]] = np.nan
            fields[name] = pl.Series(terms, nan_to_null=True)
        return [coverage, pl.DataFrame(fields).to_struct()]

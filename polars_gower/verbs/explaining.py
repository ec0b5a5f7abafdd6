"""What `distance(explain=True)` adds: each pair's coverage, and its term for each column."""

from typing import Any

import numpy as np
import polars as pl

from polars_gower.columns.encoding import compared_columns
from polars_gower.metric.pairwise import Pairs, listed_distances
from polars_gower.metric.table import Table
from polars_gower.metric.terms import ABSENT
from polars_gower.runtime.arrays import inverse_of
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.call import Call
from polars_gower.verbs.meeting import Batch, Meeting


def explained_columns(call: Call) -> dict[str, Any]:
    columns = call.given_spec(reads=False).columns if call.has_spec else call.choices
    return {
        "coverage": pl.Float64,
        "terms": pl.Struct({column.name: pl.Float64 for column in columns}),
    }


class Explainer:
    def __init__(self, meeting: Meeting, runner: Runner) -> None:
        self._meeting, self._runner = meeting, runner
        alone = meeting.spec.each_alone()
        self._encoders = {spec.columns[0].name: meeting.encoder_for(spec) for spec in alone}
        self._targets = inverse_of(meeting.grouping.order)
        self._batch: Batch | None = None
        self._left: dict[str, Table] = {}

    def columns(self, batch: Batch, pairs: Pairs) -> list[Any]:
        if batch is not self._batch:
            values = compared_columns(batch.frame, self._meeting.spec.columns)
            self._batch = batch
            self._left = {name: encoder.encode(values) for name, encoder in self._encoders.items()}
        met = np.flatnonzero((pairs.rows >= 0) & (pairs.others >= 0))
        rows, others = pairs.rows[met].astype(np.int64), pairs.others[met].astype(np.int64)

        coverage, fields = np.full(len(pairs.rows), np.nan), {}
        left, right = batch.comparison[:2]
        coverage[met] = left.shared_weight(batch.queries.rows[rows], right, self._targets[others])
        for name, encoder in self._encoders.items():
            left, right, terms = self._left[name], encoder.targets, np.full(len(coverage), np.nan)
            terms[met] = listed_distances(left, right, rows, others, self._runner)
            if left.metric.formula.skips_absences:
                marks = (left.rows.marks[rows, 0], right.rows.marks[others, 0])
                terms[met[(marks[0] == ABSENT) & (marks[1] == ABSENT)]] = np.nan
            fields[name] = pl.Series(terms, nan_to_null=True)
        return [coverage, pl.DataFrame(fields).to_struct()]

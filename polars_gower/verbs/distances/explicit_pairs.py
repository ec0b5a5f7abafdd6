"""`distance(pairs=...)`: measuring only the pairs that a frame names."""

import numpy as np
import polars as pl

from polars_gower.calls.inputs import Inputs
from polars_gower.calls.pairing import Pairing
from polars_gower.calls.sources import Input, Source, collected
from polars_gower.columns import dtypes
from polars_gower.columns.ranks import plain, positions_in
from polars_gower.columns.series import shown
from polars_gower.errors import GowerValueError
from polars_gower.metric.explicit_pairs import Pairs, pair_distances
from polars_gower.metric.tolerance import inclusive
from polars_gower.runtime.arrays import NOT_FOUND, Ints
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.distances.pair_batches import PairBatches


class ExplicitPairs:
    """Its schema is checked at the call, and its rows are read on each run of the plan."""

    def __init__(self, pairs: Input, inputs: Inputs) -> None:
        self._source, self._columns = Source.of(pairs, "pairs"), dict(inputs.pair_columns()[-2:])
        for source, id in ((inputs.left, inputs.id), (inputs.right, inputs.id_right)):
            if id is None and source.is_lazy:
                raise GowerValueError(
                    "pairs= without id= goes by row position, which a LazyFrame does not fix; "
                    "pass id=, or collect the frame first"
                )
        for name, dtype in self._columns.items():
            self._source.require(name, "the result")
            dtypes.check_comparable(name, dtype, self._source.schema[name], "pairs")

    def measured(self, pairing: Pairing, limit: float | None, runner: Runner) -> PairBatches:
        """A null on either side, or rows of different groups, give no distance."""
        (batch,), inputs = pairing.batches(), pairing.call
        names, other_names = map(collected(self._source.frame).get_column, self._columns)
        rows = _rows_named(names, batch.frame, inputs.id)
        others = _rows_named(other_names, pairing.reference.frame, inputs.id_right)

        named = np.flatnonzero((rows != NOT_FOUND) & (others != NOT_FOUND))
        queries = batch.queries.take(rows[named])
        targets = pairing.reference.places[others[named]]
        left, right = batch.comparison.left, batch.comparison.right
        found = pair_distances(left, right, queries.rows, targets, runner)
        share_a_group = (queries.ranges.start <= targets) & (targets < queries.ranges.stop)
        pairs = Pairs(rows, others, np.full(len(rows), np.nan))
        pairs.distances[named[share_a_group]] = found[share_a_group]
        if limit is not None:
            pairs = pairs.take(pairs.distances <= inclusive(limit))
        return iter([(batch, pairs)])


def _rows_named(names: pl.Series, frame: pl.DataFrame, id: str | None) -> Ints:
    known = pl.Series(np.arange(frame.height)) if id is None else frame.get_column(id)
    rows = positions_in(known, names)
    is_unknown = (rows == NOT_FOUND) & plain(names).is_not_null().to_numpy()
    if is_unknown.any():
        at = is_unknown.argmax()
        raise GowerValueError(
            f"pairs names {shown(names, at)} in column {names.name!r}, row {at}, and the table has "
            "no such row; filter the pairs to rows that exist"
        )
    return rows

"""The sparse graph of distances that estimators with `metric="precomputed"` take."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.neighbors import sort_graph_by_row_values

from polars_gower.calls.sources import collected
from polars_gower.columns.kinds import Kind
from polars_gower.columns.selection import Names
from polars_gower.errors import GowerValueError, check_count
from polars_gower.runtime.arrays import Ints
from polars_gower.sklearn.base import GowerEstimator
from polars_gower.verbs.distances.distance import distance
from polars_gower.verbs.neighbours.nearest import nearest


class GowerNeighborsTransformer(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    GowerEstimator,
    auto_wrap_output_keys=None,  # type: ignore[call-arg]
):
    """Turn rows into a sparse graph of their distances to the nearest fitted rows.

    It stands where `KNeighborsTransformer` would, before an estimator with `metric="precomputed"`.
    A row's distances are stored from the nearest up, and those of 0 are stored too.

    Parameters
    ----------
    n_neighbors
        Each row gets this many neighbours and one more, since a fitted row is its own nearest.
    radius
        If given, each row gets all the rows within this distance instead, as DBSCAN needs.
    on, kinds, weights, combine, nulls, prefer_complete
        As for every verb.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 30, 60], "plan": ["free", "free", "pro"]})
    >>> GowerNeighborsTransformer(n_neighbors=1).fit_transform(df).toarray()
    array([[0.   , 0.125, 0.   ],
           [0.125, 0.   , 0.   ],
           [0.   , 0.875, 0.   ]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        radius: float | None = None,
        on: Names | None = None,
        kinds: Mapping[Any, Kind | type[Kind]] | None = None,
        weights: Mapping[Any, float] | Literal["balanced"] | None = None,
        combine: Literal["mean", "sum", "blocks"] = "mean",
        nulls: Literal["skip", "differ"] = "skip",
        prefer_complete: bool = True,
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self.on, self.kinds, self.weights = on, kinds, weights
        self.combine, self.nulls, self.prefer_complete = combine, nulls, prefer_complete

    def fit(self, X: Any, y: Any = None) -> Self:
        check_count("n_neighbors", self.n_neighbors)
        self._learn(X)
        self.n_samples_fit_ = self._n_features_out = self.rows_.height
        return self

    def transform(self, X: Any) -> csr_matrix:
        return self._graph(self._new_rows(X))

    def fit_transform(self, X: Any, y: Any = None) -> csr_matrix:
        # The index's very own frame is not encoded again.
        return self.fit(X)._graph(collected(self.index_._source.frame))

    def set_output(self, *, transform: str | None = None) -> Self:
        """The graph stays sparse, whichever frames the rest of a pipeline gives."""
        return self

    def _graph(self, rows: pl.DataFrame) -> csr_matrix:
        pairs = self._nearest(rows) if self.radius is None else self._within_radius(rows)
        every_row = np.arange(rows.height + 1, dtype=np.uint32)
        offsets = np.searchsorted(pairs["index"].to_numpy(), every_row)
        columns = pairs["index_right"].to_numpy().astype(np.int32)
        distances = pairs["distance"].to_numpy(writable=True)
        graph = csr_matrix((distances, columns, offsets), (rows.height, self.n_samples_fit_))
        # Distances that tie to the tolerance may still differ in their last bits.
        return sort_graph_by_row_values(graph, warn_when_not_sorted=False) if graph.nnz else graph

    def _within_radius(self, rows: pl.DataFrame) -> pl.DataFrame:
        pairs = distance(rows, self.index_, max_distance=self.radius)
        return pairs.sort("index", "distance", maintain_order=True)

    def _nearest(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Estimators need a full list, so a row with too few complete candidates takes any."""
        k = min(self.n_neighbors + 1, self.n_samples_fit_)
        pairs = nearest(rows, self.index_, k=k, prefer_complete=self.prefer_complete)
        if not len(short := _short_rows(pairs, rows.height, k)):
            return pairs
        again = nearest(rows[short], self.index_, k=k, prefer_complete=False)
        if len(lonely := _short_rows(again, len(short), k)):
            raise GowerValueError(
                f"row {short[lonely[0]]} of X shares a value with fewer than {k} of the fitted "
                'rows, so it has too few neighbours; drop or fill such rows, or pass nulls="differ"'
            )
        again = again.with_columns(index=pl.Series(short, dtype=pl.UInt32).gather(again["index"]))
        full = pairs.filter(~np.isin(pairs["index"].to_numpy(), short))
        return pl.concat([full, again]).sort("index", maintain_order=True)


def _short_rows(pairs: pl.DataFrame, count: int, k: int) -> Ints:
    if pairs.height == count * k and not pairs["distance"].has_nulls():
        return np.empty(0, np.int64)
    found = pairs.drop_nulls("distance")["index"].to_numpy()
    return np.flatnonzero(np.bincount(found, minlength=count) < k)

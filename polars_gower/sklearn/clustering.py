"""Clustering as an estimator that can also label new rows."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import ClusterMixin

from polars_gower.columns import spec_format
from polars_gower.columns.kinds import Kind
from polars_gower.columns.missing import empty_rows
from polars_gower.columns.selection import Names
from polars_gower.errors import NoDistanceError
from polars_gower.frames.options import MethodName
from polars_gower.frames.sources import collected
from polars_gower.runtime.arrays import Ints
from polars_gower.sklearn.base import GowerEstimator
from polars_gower.verbs.clustering import with_clusters
from polars_gower.verbs.neighbours import assign

_NOISE = -1
_PREFIX = "polars_gower "  # So that the added columns clash with none of the user's.
_LABEL = "label"


class GowerClustering(ClusterMixin, GowerEstimator):  # type: ignore[misc]
    """Cluster rows as `with_clusters` does, and give a new row the label of its nearest.

    Labels count from 0 for the largest cluster. Noise, and a row without any value, get -1.
    Two rows that have nothing to compare count as being as far apart as rows can be.

    Parameters
    ----------
    n_clusters
        The number of clusters. It is not used with `height`, or with `method="hdbscan"`.
    method, height, min_size, min_samples, refine
        As for `with_clusters`.
    on, kinds, weights, combine, nulls, prefer_complete
        As for every verb.

    Examples
    --------
    >>> model = GowerClustering(n_clusters=2)
    >>> model.fit_predict(pl.DataFrame({"age": [20, 24, 60]}))
    array([0, 0, 1])
    >>> model.predict(pl.DataFrame({"age": [50]}))
    array([1])
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        method: MethodName = "ward",
        height: float | None = None,
        min_size: int | None = None,
        min_samples: int | None = None,
        refine: bool = False,
        on: Names | None = None,
        kinds: Mapping[Any, Kind | type[Kind]] | None = None,
        weights: Mapping[Any, float] | Literal["balanced"] | None = None,
        combine: Literal["mean", "sum", "blocks"] = "mean",
        nulls: Literal["skip", "differ"] = "skip",
        prefer_complete: bool = True,
    ) -> None:
        self.n_clusters, self.method, self.height = n_clusters, method, height
        self.min_size, self.min_samples, self.refine = min_size, min_samples, refine
        self.on, self.kinds, self.weights = on, kinds, weights
        self.combine, self.nulls, self.prefer_complete = combine, nulls, prefer_complete

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(X)
        try:
            self.labels_ = self._labels_of(self.rows_, fill_distance=None)
        except NoDistanceError:  # One fold of a search should not fail for two of its rows.
            self.labels_ = self._labels_with_farthest_fill()
        self.n_clusters_ = int(self.labels_.max(initial=_NOISE)) + 1
        return self

    def predict(self, X: Any) -> Ints:
        """A row that lies nearest to noise is noise."""
        rows, name = self._new_rows(X), _PREFIX + _LABEL
        labelled = self.rows_.hstack([pl.Series(name, self.labels_)])
        found = assign(rows, labelled, cluster=name, prefix=_PREFIX, **self._fitted_options)
        return _as_array(collected(found)[_PREFIX + name])

    def _labels_with_farthest_fill(self) -> Ints:
        spec = spec_format.from_frame(self.spec_, self._custom_kinds())
        greatest = {"mean": 1, "blocks": 2, "sum": self.spec_["weight"].sum()}[self.combine]
        labels = np.full(self.rows_.height, _NOISE)
        kept = np.delete(np.arange(self.rows_.height), empty_rows(self.rows_, spec.needed))
        labels[kept] = self._labels_of(self.rows_[kept], float(greatest))
        return labels

    def _labels_of(self, rows: pl.DataFrame, fill_distance: float | None) -> Ints:
        labelled = with_clusters(
            rows,
            self.n_clusters if self.height is None and self.method != "hdbscan" else None,
            name=_LABEL,
            prefix=_PREFIX,
            method=self.method,
            height=self.height,
            min_size=self.min_size,
            min_samples=self.min_samples,
            refine=self.refine,
            fill_distance=fill_distance,
            **self._fitted_options,
        )
        return _as_array(labelled[_PREFIX + _LABEL])


def _as_array(labels: pl.Series) -> Ints:
    return labels.cast(pl.Int64).fill_null(_NOISE).to_numpy(writable=True)

"""Clustering as an estimator that can also label new rows."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import ClusterMixin

from polars_gower.columns import spec_format
from polars_gower.columns.fitted_metric import FittedMetric
from polars_gower.columns.kinds import Kind
from polars_gower.columns.missing import empty_rows
from polars_gower.columns.selection import Names
from polars_gower.errors import NoDistanceError
from polars_gower.frames.fitter import Fitter
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.options import MethodName, Options
from polars_gower.frames.stopping_rules import StoppingRule
from polars_gower.metric.tolerance import inclusive
from polars_gower.partitions.centres import Centres
from polars_gower.partitions.partition import top_heights
from polars_gower.runtime.arrays import Floats, Ints
from polars_gower.sklearn.base import GowerEstimator
from polars_gower.verbs.clustering import Clustering, clustering_of
from polars_gower.verbs.neighbours import assign, nearest

_NOISE = -1
_PREFIX = "polars_gower "  # So that the added columns clash with none of the user's.
_LABEL = _PREFIX + "label"


class GowerClustering(ClusterMixin, GowerEstimator):  # type: ignore[misc]
    """Cluster rows as `with_clusters` does, and label new rows by the method's own rule.

    Labels count from 0 for the largest cluster. Noise, and a row without any value, get -1.
    Two rows that have nothing to compare count as being as far apart as rows can be.

    Parameters
    ----------
    n_clusters
        The number of clusters. It is not used with `height`, or with `method="hdbscan"`.
    method, height, min_size, min_samples, allow_single_cluster, refine
        As for `with_clusters`.
    on, kinds, weights, combine, nulls, prefer_complete
        As for every verb.

    Attributes
    ----------
    labels_, n_clusters_
        Each fitted row's label, and the number of clusters.
    medoid_indices_, medoids_
        With `method="pam"`, the position and the row of each label's medoid. Otherwise None.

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
        allow_single_cluster: bool = False,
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
        self.allow_single_cluster = allow_single_cluster
        self.on, self.kinds, self.weights = on, kinds, weights
        self.combine, self.nulls, self.prefer_complete = combine, nulls, prefer_complete

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(X)
        spec = spec_format.from_frame(self.spec_, self._custom_kinds())
        kept = np.arange(self.rows_.height)
        kept = np.delete(kept, empty_rows(self.rows_, spec.needed)) if spec.needed else kept
        self.labels_ = np.full(self.rows_.height, _NOISE)
        self.medoid_indices_: Ints | None = None
        self.medoids_: pl.DataFrame | None = None
        self._reaches: Floats | None = None
        self._centres: Centres | None = None
        if len(kept):
            try:
                found = self._clustering(self.rows_[kept], fill_distance=None)
            except NoDistanceError:  # One fold of a search should not fail for two of its rows.
                found = self._clustering(self.rows_[kept], self._farthest)
            self.labels_[kept] = found.partition.labels()
            self._learn_rule(found, kept)
        self.n_clusters_ = int(self.labels_.max(initial=_NOISE)) + 1
        return self

    def predict(self, X: Any) -> Ints:
        """A row gets the label of its nearest medoid for k-medoids, and else of its nearest row.

        With `refine`, it then moves to the nearest centre, unless it is noise. With HDBSCAN, it is
        noise if it lies farther from that row than any member was when it joined the cluster.
        """
        rows = self._new_rows(X)
        if self.medoid_indices_ is not None:
            options: dict[str, Any] = self._fitted_options | {"prefer_complete": False}
            found = nearest(rows, self.rows_[self._medoids_by_value], **options)
            return np.append(self.labels_[self._medoids_by_value], _NOISE)[_filled(found[:, 1])]

        labelled = self.rows_.hstack([pl.Series(_LABEL, self.labels_).replace(_NOISE, None)])
        found = assign(rows, labelled, cluster=_LABEL, prefix=_PREFIX, **self._fitted_options)
        labels, distances = _filled(found[_PREFIX + _LABEL]), found[_PREFIX + "distance"].to_numpy()
        if self._reaches is not None:
            labels[distances > self._reaches[labels]] = _NOISE
        if self._centres is not None:
            self._move_to_nearest_centres(rows, labels)
        return labels

    @property
    def _farthest(self) -> float:
        return float({"mean": 1, "blocks": 2, "sum": self.spec_["weight"].sum()}[self.combine])

    def _clustering(self, rows: pl.DataFrame, fill_distance: float | None) -> Clustering:
        own = ("method", "min_size", "min_samples", "allow_single_cluster", "refine")
        given = {name: getattr(self, name) for name in own} | {"fill_distance": fill_distance}
        options = Options.parse(self._fitted_options | given)
        k = self.n_clusters if self.height is None and self.method != "hdbscan" else None
        stop, inputs = (
            StoppingRule.among(options, k=k, height=self.height),
            Inputs.of(rows, options),
        )
        with options.runner() as runner:
            return clustering_of(rows, inputs, Fitter.of(inputs, options), stop, None, runner)

    def _learn_rule(self, found: Clustering, kept: Ints) -> None:
        if self.method == "pam":
            self._medoids_by_value = medoids = kept[found.partition.medoids]
            self.medoid_indices_ = medoids[np.argsort(self.labels_[medoids])]
            self.medoids_ = self.rows_[self.medoid_indices_]
        elif self.method == "hdbscan":
            heights = top_heights(self.labels_[kept], found.leaves)
            self._reaches = np.append(inclusive(heights), np.inf)  # The last is for noise.
        elif self.refine and len(members := np.flatnonzero(self.labels_ != _NOISE)):
            spec = spec_format.from_frame(self.spec_, self._custom_kinds())
            self._metric = FittedMetric(spec, spec.values_in(self.rows_[members]))
            table = self._metric.reference.measured_by(fill=self._farthest)
            with Options.parse({}).runner() as runner:
                self._centres = Centres.of(table, self.labels_[members], runner)

    def _move_to_nearest_centres(self, rows: pl.DataFrame, labels: Ints) -> None:
        """In a tie a row stays, as it does in refinement."""
        assert self._centres is not None
        moving = np.flatnonzero(labels != _NOISE)
        with Options.parse({}).runner() as runner:
            distances = self._centres.distances_from(self._metric.encode(rows[moving]), runner)
        stays = distances[np.arange(len(moving)), labels[moving]] <= inclusive(
            distances.min(axis=1)
        )
        labels[moving] = np.where(stays, labels[moving], distances.argmin(axis=1))


def _filled(labels: pl.Series) -> Ints:
    return labels.cast(pl.Int64).fill_null(_NOISE).to_numpy(writable=True)

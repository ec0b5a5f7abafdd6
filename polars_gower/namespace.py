"""The `gower` namespace of DataFrame and LazyFrame, which binds the package's functions."""

from types import MethodType
from typing import Any

import polars as pl

import polars_gower

# Each verb's module in `verbs/`, which the package's `__getattr__` loads on first use.
VERBS = {
    "assign": "neighbours.nearest",
    "cluster": "clustering.cluster",
    "clustroids": "describing.clustroids",
    "contributions": "fitting.fit",
    "distance": "distances.distance",
    "embed": "embedding.embed",
    "fit": "fitting.fit",
    "impute": "imputing.impute",
    "index": "fitting.index",
    "join_nearest": "neighbours.nearest",
    "matrix": "distances.matrix",
    "nearest": "neighbours.nearest",
    "profile": "describing.profile",
    "scores": "clustering.scores",
    "with_clusters": "clustering.cluster",
}
_PLOTS = ("dendrogram", "heatmap", "map", "profile", "scores")


class PlotNamespace:
    """Altair charts of a history (`dendrogram`), of rows, and of `profile` and `scores`."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame

    def __getattr__(self, name: str) -> Any:
        if name not in _PLOTS:
            raise AttributeError(f"gower.plot has no chart {name!r}; it has {', '.join(_PLOTS)}")
        return MethodType(getattr(polars_gower.plot, name), self._frame)

    def __dir__(self) -> list[str]:
        return list(_PLOTS)


@pl.api.register_dataframe_namespace("gower")
@pl.api.register_lazyframe_namespace("gower")
class GowerNamespace:
    """Gower distances and hierarchical clustering. `df.gower.verb(...)` is `pg.verb(df, ...)`."""

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self._frame = frame

    @property
    def plot(self) -> PlotNamespace:
        return PlotNamespace(self._frame)

    def __getattr__(self, name: str) -> Any:
        if name not in VERBS:
            hint = "medoids are called clustroids here, and " if "medoid" in name else ""
            raise AttributeError(f"gower has no verb {name!r}; {hint}it has {', '.join(dir(self))}")
        return MethodType(getattr(polars_gower, name), self._frame)

    def __dir__(self) -> list[str]:
        return [*VERBS, "plot"]

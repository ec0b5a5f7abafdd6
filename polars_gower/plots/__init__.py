"""Altair charts of a merge history, of the rows, and of their profile and scores."""

from polars_gower.plots.dendrograms import dendrogram
from polars_gower.plots.heatmaps import heatmap
from polars_gower.plots.maps import map
from polars_gower.plots.profiles import profile
from polars_gower.plots.score_charts import scores

__all__ = ["dendrogram", "heatmap", "map", "profile", "scores"]

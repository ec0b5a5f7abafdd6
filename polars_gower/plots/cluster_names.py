"""What charts call the clusters of a column of labels, and which colours they get."""

from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.plots.captions import captions_of
from polars_gower.plots.style import colour_of
from polars_gower.runtime.arrays import Ints, inverse_of


class ClusterNames(NamedTuple):
    short: list[str]
    full: list[str]
    colours: list[str]
    order: Ints  # In which to list them.

    @staticmethod
    def of(labels: pl.Series, sizes: Ints) -> "ClusterNames":
        """Whole numbers take the dendrogram's colours. Other labels take them in order of size,
        so that clusters keep their colours when they are given names.
        """
        short = captions_of(labels)
        if labels.dtype.is_integer():
            colours = [colour_of(label) for label in labels.to_list()]
            full = [f"Cluster {caption}" for caption in short]
            return ClusterNames(short, full, colours, np.arange(len(sizes)))
        order = np.argsort(-sizes, stable=True)
        return ClusterNames(short, short, [colour_of(rank) for rank in inverse_of(order)], order)

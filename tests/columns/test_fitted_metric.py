"""The fitted metric by itself: it pickles, and encodes tables that it was not prepared for."""

import pickle

import naive
import numpy as np
import polars as pl
from samples import FUNCTIONS, KINDS, assert_close, every_kind

from polars_gower.columns import spec_format
from polars_gower.columns.fitted_metric import fitted_metric
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.pairwise import square_distances
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning


def test_a_pickled_metric_encodes_new_values_of_every_kind():
    known = every_kind(30)
    new = every_kind(12, seed=1).with_columns(
        pl.col("x", "dose", "stars") * 3,
        pl.col("colour", "word").replace({"red": "pink", "a": "new"}),
        pl.col("tags").list.concat(pl.lit(["z"])),
    )
    spec = spec_format.from_frame(known.gower.fit(kinds=KINDS), FUNCTIONS)
    metric, reference = pickle.loads(pickle.dumps(fitted_metric(spec, spec.values_in(known))))
    comparison = Comparison.of(metric.encode(new), reference, Tuning())
    found = square_distances(comparison, Runner(Tuning()))
    assert not np.isnan(found).any()
    assert_close(found, naive.matrix(new, known, kinds=KINDS, fitted_on=[known]))

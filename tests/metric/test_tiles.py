"""The tile loop gives each reduction every wanted pair once, whatever the ranges."""

import generators
import numpy as np
import pytest
from samples import assert_close, encoded

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.pairwise import distances_of
from polars_gower.metric.ranges import Ranges
from polars_gower.runtime.tuning import Tuning
from polars_gower.sums.pair_by_pair import Members, reduce_by_cluster

FRAME = generators.nulls_40(700, np.random.default_rng(0))
TABLE, SQUARE = encoded(FRAME), FRAME.gower.matrix()
COMPARISON = Comparison.of(TABLE, TABLE, Tuning())


def test_ranges_of_every_length_and_alignment_are_written():
    start, stop = np.sort(np.random.default_rng(1).integers(0, 701, (2, 700)), axis=0)
    found = distances_of(COMPARISON, (slice(None), Ranges(start, stop)))
    expected = [row[a:b] for row, a, b in zip(SQUARE, start, stop, strict=True)]
    np.testing.assert_array_equal(found, np.concatenate(expected))


@pytest.mark.parametrize(("takes_greatest", "reduce"), [(False, np.add), (True, np.maximum)])
def test_clusters_that_straddle_strips_are_reduced(takes_greatest, reduce):
    starts = np.array([0, 1, 2, 40, 41, 450, 699])
    members = Members(np.repeat(np.arange(7), np.diff([*starts, 700])), np.ones(700))
    found = np.zeros((7, 5))
    reduce_by_cluster(COMPARISON, slice(None), members, members, slice(2, 7), takes_greatest, found)
    assert_close(found, reduce.reduceat(reduce.reduceat(SQUARE, starts), starts, axis=1)[:, 2:])

"""Silhouettes against scikit-learn."""

import generators
import numpy as np
import polars as pl
import pytest
from cases import cases
from polars.testing import assert_frame_equal, assert_series_equal
from sklearn.metrics import silhouette_samples

from polars_gower.runtime.tuning import Tuning

CASES = {name: (frame, options) for name, frame, options in cases(300, seed=3)}


PATHS = {
    "sweeps": Tuning(rows_per_cluster_for_sweeps=0),
    "pairs": Tuning(rows_per_cluster_for_sweeps=np.inf),
    "products": Tuning(
        most_cost_of_products=1e100, most_rows_for_dense_products=0, least_gain_of_a_pattern=0
    ),
    "search": Tuning(most_share_in_searched_clusters=1, pairs_per_target_for_a_tree=0),
}


@pytest.fixture(params=PATHS)
def path(request):
    return {"_tuning": PATHS[request.param]}


def check_against_scikit_learn(frame, distances, **options):
    scores = frame.gower.scores([2, 5, 40], **options)
    for k, silhouette, _, smallest, largest in scores.iter_rows():
        labelled = frame.gower.with_clusters(k, details=True, **options)
        expected = silhouette_samples(distances, labelled["cluster"], metric="precomputed")
        np.testing.assert_allclose(labelled["silhouette"], expected, rtol=0, atol=1e-12)
        assert silhouette == pytest.approx(expected.mean(), abs=1e-12)
        sizes = np.bincount(labelled["cluster"])
        assert (smallest, largest) == (sizes.min(), sizes.max())
    assert scores["k"].to_list() == [2, 5, 40]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.filterwarnings("ignore:k is .* parts rows")
def test_equals_scikit_learn(case, path):
    frame, options = CASES[case]
    check_against_scikit_learn(frame, frame.gower.matrix(**options), **options, **path)


@pytest.mark.parametrize("method", ["ward", "single"])
@pytest.mark.filterwarnings("ignore:k is .* parts rows")
def test_every_cut_of_a_history_at_once(method):
    frame = generators.copies(120, np.random.default_rng(2))
    distances, scores = frame.gower.matrix(), frame.gower.scores(range(2, 120), method=method)
    for k, silhouette in scores.select("k", "silhouette").iter_rows():
        labels = frame.gower.with_clusters(k, method=method)["cluster"]
        expected = silhouette_samples(distances, labels, metric="precomputed").mean()
        assert silhouette == pytest.approx(expected, abs=1e-12)


def test_details_by_group_are_those_of_each_group_alone(path):
    frame = CASES["copies"][0].with_columns(group=pl.int_range(pl.len()).sqrt().cast(pl.Int8))
    options = {"height": 0.3, "details": True, "spec": frame.gower.fit(by="group")}
    labelled = frame.gower.with_clusters(by="group", **options, **path)
    for (group,), rows in frame.group_by("group"):
        expected = rows.gower.with_clusters(**options)["silhouette"]
        assert_series_equal(labelled.filter(group=group)["silhouette"], expected)


def test_filled_distances_count(path):
    frame = generators.undefined_pairs(200, np.random.default_rng(0))
    distances = np.nan_to_num(frame.gower.matrix(), nan=0.7)
    check_against_scikit_learn(frame, distances, fill_distance=0.7, **path)


def test_many_rows_span_several_tasks(path):
    frame = generators.few_nulls(2500, np.random.default_rng(1))
    check_against_scikit_learn(frame, frame.gower.matrix(), method="average", **path)


@pytest.mark.filterwarnings("ignore:k is .* parts rows")
def test_copies_forced_apart_have_silhouette_zero(path):
    frame = pl.DataFrame({"x": [0.1] * 6 + [0.7] * 6})
    found = frame.gower.with_clusters(k=4, details=True, **path)
    expected = silhouette_samples(frame.gower.matrix(), found["cluster"], metric="precomputed")
    np.testing.assert_array_equal(found["silhouette"], expected)


def test_each_group_is_scored_as_it_would_be_alone(path):
    frame = CASES["few_nulls"][0].with_columns(group=pl.int_range(pl.len()).sqrt().cast(pl.Int8))
    spec, scores = frame.gower.fit(by="group"), frame.gower.scores(by="group", **path)
    for (group,), rows in frame.group_by("group"):
        assert_frame_equal(
            scores.filter(group=group).drop("group"), rows.gower.scores(spec=spec, **path)
        )

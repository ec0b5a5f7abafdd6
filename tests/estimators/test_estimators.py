"""The estimators, under scikit-learn's own checks and beside the same on a dense matrix."""

import pickle

import generators
import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
from samples import KINDS, assert_close, assert_same, every_kind
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

import polars_gower as pg
from polars_gower.sklearn import GowerClustering, GowerImputer, GowerNeighborsTransformer

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")

TABLE = generators.tie_free(260, np.random.default_rng(0))
TRAIN, TEST = TABLE[:200], TABLE[200:]
LABELS = (TABLE["x0"] > TABLE["x0"].median()).to_numpy()
HOLED = generators.with_nulls(TABLE, 0.1, np.random.default_rng(1))
SPEC = TRAIN.gower.fit()
SQUARE, TO_TRAIN = TRAIN.gower.matrix(), TEST.gower.matrix(TRAIN, spec=SPEC)
ESTIMATORS = [GowerNeighborsTransformer(), GowerClustering(), GowerImputer()]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)


def output(estimator, rows):
    """As a list with an entry for each row."""
    if isinstance(estimator, GowerClustering):
        return estimator.predict(rows).tolist()
    found = estimator.transform(rows)
    if isinstance(estimator, GowerImputer):
        return [str(row) for row in pl.DataFrame(found).rows()]
    return [(row.indices.tolist(), row.data.tolist()) for row in found]


@pytest.mark.filterwarnings("ignore::polars_gower.GowerWarning")
@checks.parametrize_with_checks(ESTIMATORS)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_output_transform_pandas,
    ],
)
def test_its_checks_of_names_and_outputs(check):
    check("GowerImputer", GowerImputer())


@each_estimator
def test_a_row_does_not_depend_on_its_batch_on_pandas_or_on_pickling(estimator):
    train, test = HOLED[:200], HOLED[200:].with_columns(cs.float() * 3)
    fitted = clone(estimator).fit(train)
    expected = output(fitted, test)
    assert [output(fitted, test[row : row + 1])[0] for row in range(test.height)] == expected
    from_pandas = pickle.loads(pickle.dumps(clone(estimator).fit(train.to_pandas())))
    one_by_one = (pd.DataFrame([row]) for row in test.to_pandas().to_dict("records"))
    assert [output(from_pandas, row)[0] for row in one_by_one] == expected


@each_estimator
def test_kinds_and_selectors_survive_cloning(estimator):
    frame = every_kind(40)
    estimator = clone(estimator).set_params(kinds=KINDS, weights={cs.float(): 2}, on=~cs.date())
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(frame)))
    assert_same(fitted.spec_, frame.gower.fit(on=~cs.date(), kinds=KINDS, weights={cs.float(): 2}))
    assert len(output(fitted, frame)) == 40


def test_knn_and_the_outlier_factor_agree_with_the_dense_matrix():
    graph = GowerNeighborsTransformer(n_neighbors=7)
    sparse = graph.fit_transform(TRAIN), graph.transform(TEST)
    found = []
    for train, test in (sparse, (SQUARE, TO_TRAIN)):
        knn = KNeighborsClassifier(7, weights="distance", metric="precomputed")
        factor = LocalOutlierFactor(7, metric="precomputed", novelty=True).fit(train)
        chances = knn.fit(train, LABELS[:200]).predict_proba(test)[:, 0]
        found.append([*chances, *factor.negative_outlier_factor_, *factor.score_samples(test)])
    assert_close(*found)


@pytest.mark.parametrize("options", [{"radius": 0.15}, {"n_neighbors": 60}])
def test_dbscan_agrees_with_the_dense_matrix(options):
    dbscan = DBSCAN(0.15, min_samples=3, metric="precomputed")
    expected = dbscan.fit_predict(SQUARE)
    assert len(set(expected)) > 2
    found = make_pipeline(GowerNeighborsTransformer(**options), dbscan).fit_predict(TRAIN)
    np.testing.assert_array_equal(found, expected)


def test_tsne_agrees_with_the_dense_matrix():
    tsne = TSNE(perplexity=5, metric="precomputed", init="random", random_state=0, max_iter=250)
    graph = GowerNeighborsTransformer(n_neighbors=16).fit_transform(TRAIN)
    assert_close(tsne.fit_transform(graph), tsne.fit_transform(SQUARE.copy()), 1e-4)


@pytest.mark.parametrize("options", [{"n_neighbors": 2}, {"radius": 0}])
def test_distances_of_zero_are_stored(options):
    graph = GowerNeighborsTransformer(**options).fit_transform(
        pl.DataFrame({"x": [1, 1, 1, 5, 5, 5]})
    )
    assert graph.data.tolist() == [0] * 18
    assert DBSCAN(0.1, min_samples=3, metric="precomputed").fit_predict(graph).tolist() == [
        0,
        0,
        0,
        1,
        1,
        1,
    ]


def test_rows_are_sorted_to_the_last_bit():
    frame = pl.DataFrame(np.random.default_rng(0).integers(0, 11, (300, 5)))
    graph = GowerNeighborsTransformer(20).fit_transform(frame)
    assert (np.diff(graph.data.reshape(300, 21)) >= 0).all()


def test_rows_with_many_nulls_are_neighbours_only_to_fill_a_list():
    frame = pl.DataFrame({"x": [0, 1, 9, 0], "y": [0, 1, 9, None]})
    for count, expected in ((2, [0, 1, 2]), (3, [0, 3, 1, 2])):
        assert GowerNeighborsTransformer(count).fit_transform(frame)[0].indices.tolist() == expected
    with pytest.raises(pg.GowerValueError, match=r"row 1 of X.*nulls="):
        GowerNeighborsTransformer(1).fit(frame).transform(pl.concat([frame[:1], frame.clear(1)]))


@pytest.mark.parametrize("container", ["default", "polars", "pandas"])
@pytest.mark.parametrize("rows", [HOLED, HOLED.to_pandas()], ids=["polars", "pandas"])
@pytest.mark.slow
def test_a_grid_search_on_two_processes(rows, container):
    knn = KNeighborsClassifier(metric="precomputed")
    pipeline = make_pipeline(GowerImputer(), GowerNeighborsTransformer(), knn)
    grid = {"gowerneighborstransformer__weights": [{"x0": 0}, {"x0": 50}]}
    search = GridSearchCV(pipeline.set_output(transform=container), grid, n_jobs=2, cv=2)
    search.set_params(error_score="raise").fit(rows, LABELS)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.85


@pytest.mark.parametrize(
    "options",
    [{"method": "pam"}, {"refine": True}, {"height": 0.4}, {"method": "hdbscan", "min_size": 4}],
)
def test_clustering_gives_the_labels_of_with_clusters(options):
    frame = pl.concat([HOLED, HOLED.clear(1)]).with_columns(distance=pl.col("x1"))
    k = None if {"height", "min_size"} & set(options) else 3
    expected = frame.gower.with_clusters(k, **options)["cluster"].fill_null(-1).to_list()
    model = GowerClustering(3, **options)
    assert model.fit_predict(frame).tolist() == model.predict(frame).tolist() == expected


def test_rows_with_nothing_in_common_lie_far_apart():
    frame = pl.DataFrame({"x": [0, 1, None, None, None, 9], "y": [None, None, 0, 1, None, 9]})
    labels = GowerClustering(3).fit_predict(frame)
    assert labels[0] == labels[1] != labels[2] == labels[3]
    assert (labels[4], labels[5]) == (-1, 2)


def test_the_imputer_equals_impute_and_keeps_the_index_and_dtypes_of_pandas():
    assert_same(GowerImputer().fit_transform(HOLED), HOLED.gower.impute())
    whole = pd.DataFrame(
        {
            "x": [0.0, 0, 9],
            "count": pd.array([3, 3, 8], "Int16"),
            "zip": pd.Categorical([101, 101, 941]),
            "size": pd.Categorical(["s", "s", "l"], ["s", "l"], ordered=True),
            "band": pd.cut([1, 1, 7], [0, 5, 10]),
            "month": pd.PeriodIndex(["2020-01", "2020-01", "2021-01"], freq="M"),
            "name": ["a", "a", "b"],
        },
        index=[7, 7, 2],
    )
    holed = whole.copy()
    holed.iloc[1, 1:] = None
    pd.testing.assert_frame_equal(GowerImputer(1).fit_transform(holed), whole)
    with pytest.raises(pg.GowerValueError, match="no row depends on its batch"):
        GowerImputer(ties="random").fit(holed)


def test_hdbscan_predicts_noise_far_from_its_clusters():
    points = np.random.default_rng(0).normal(np.repeat([[0, 0], [6, 0]], 60, axis=0), 0.2)
    model = GowerClustering(method="hdbscan", min_size=20).fit(points)
    assert model.predict(points).tolist() == model.labels_.tolist()
    expected = [-1, model.labels_[0], model.labels_[-1]]
    assert model.predict([[500, 900], [0.1, 0], [6, 0.1]]).tolist() == expected
    assert GowerClustering(method="hdbscan", allow_single_cluster=True).fit(points[:60]).n_clusters_


def test_k_medoids_predicts_the_nearest_medoid():
    model = GowerClustering(method="pam").fit(pl.DataFrame({"x": [0, 1, 2, 9, 19, 20, 21]}))
    assert (model.medoid_indices_.tolist(), model.medoids_["x"].to_list()) == ([1, 5], [1, 20])
    assert model.predict(pl.DataFrame({"x": [13, 10, None]})).tolist() == [1, 0, -1]


def test_refined_clusters_predict_the_nearest_centre():
    train, test = HOLED[:200], HOLED[200:]
    model = GowerClustering(6, refine=True).fit(train)
    inner, outer = train.gower.matrix(), test.gower.matrix(train, spec=model.spec_)
    members = [model.labels_ == label for label in range(6)]
    costs = [outer[:, rows].mean(axis=1) - inner[np.ix_(rows, rows)].mean() / 2 for rows in members]
    assert model.predict(test).tolist() == np.argmin(costs, axis=0).tolist()
    assert (model.predict(test) != model.labels_[outer.argmin(axis=1)]).any()


@each_estimator
@pytest.mark.parametrize(
    "library", [pl.DataFrame, pl.DataFrame.lazy, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_columns_in_another_order_are_refused(estimator, library):
    fitted = clone(estimator).fit(library(TRAIN))
    assert fitted.feature_names_in_.tolist() == TRAIN.columns
    assert output(fitted, library(TEST)) == output(fitted, TEST)
    for other in (TEST.select(TEST.columns[::-1]), TEST.drop("x0")):
        with pytest.raises(ValueError, match="feature names should match"):
            output(fitted, library(other))


@each_estimator
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_editing_the_fitted_table_changes_no_model(estimator, library):
    columns = np.random.default_rng(0).random((2, 40))
    train = library({"x": columns[0], "y": columns[1]})
    new = pl.DataFrame({"x": [0.2, 0.7, None], "y": [None, 0.3, 0.9]})
    fitted = clone(estimator).fit(train)
    expected = output(fitted, new)
    columns[:] = 0.5
    if library is pd.DataFrame:
        train.iloc[:, :] = 0.5
    assert output(fitted, new) == expected


def test_the_imputer_rounds_no_whole_number():
    big = 2**53 + 1
    frame = pd.DataFrame({"x": [1.0, 1, None], "n": pd.array([big, None, None], "Int64")})
    assert GowerImputer(1).fit_transform(frame)["n"].tolist() == [big] * 3
    assert GowerImputer(1, columns="x").fit_transform(frame)["n"][0] == big


def test_the_imputer_fills_everything():
    frame = pl.DataFrame({"area": [0] * 6 + [5, 6, 7] * 3, "garage": [None] * 6 + list("abb") * 3})
    imputer = GowerImputer().fit(frame)
    assert imputer.transform(frame)["garage"].null_count() == 0
    assert imputer.transform(frame.clear(1)).rows() == [(5, "b")]


@pytest.mark.parametrize("rows", [0, 2])
def test_a_batch_without_neighbours_gives_an_empty_graph(rows):
    model = GowerNeighborsTransformer(radius=0.01).fit(pl.DataFrame({"x": [0, 10]}))
    graph = model.transform(pl.DataFrame({"x": [4, 6]}).head(rows))
    assert (graph.shape, graph.nnz) == ((rows, 2), 0)


@each_estimator
@pytest.mark.parametrize("on", [pl.exclude("x0"), ~cs.float(), [pl.col("x1"), "x0"]])
def test_an_estimator_shows_in_a_notebook(estimator, on):
    estimator = clone(estimator).set_params(on=on, weights={cs.float(): 2})
    for shown in (estimator, make_pipeline(clone(estimator).fit(TRAIN))):
        assert type(estimator).__name__ in shown._repr_mimebundle_()["text/html"]


def test_a_warning_advises_no_id_since_estimators_take_none():
    with pytest.warns(pg.GowerWarning, match="row counter.*quantity; leave it out") as caught:
        make_pipeline(GowerClustering()).fit(TRAIN.with_row_index("n").cast({"n": pl.Int64}))
    assert caught[0].filename == __file__

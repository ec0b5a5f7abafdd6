"""Bounds from cluster summaries, against the distances that the full matrix gives."""

import itertools

import generators
import numpy as np
import pytest

import polars_gower as pg
from polars_gower.columns import spec_format
from polars_gower.columns.fitted_metric import fitted_metric
from polars_gower.hierarchy.matrix_free.cluster_bounds import bounds_between, can_bound
from polars_gower.hierarchy.matrix_free.cluster_search import lists_by_search
from polars_gower.hierarchy.matrix_free.clusters import Clusters, unite_all
from polars_gower.hierarchy.matrix_free.lazy_complete import merge_lazily
from polars_gower.hierarchy.methods import MERGE, Method
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.pairwise import square_distances
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning
from polars_gower.search.index import SearchIndex

TUNING = Tuning(most_measuring_cost=np.inf, searched_list=4, long_list=400)
each_method = pytest.mark.parametrize("method", [Method.AVERAGE, Method.WEIGHTED, Method.WARD])


def compared(frame, **options):
    spec = spec_format.from_frame(frame.gower.fit(**options), {})
    _, table = fitted_metric(spec, spec.values_in(frame))
    return Comparison.of(table, table, TUNING)


def random_comparison(rows, rng):
    """Tied numbers far from 0 and categories, with nulls and weights of any size."""
    width = rng.choice([1, 3, 150])
    values = rng.integers(0, rng.choice([3, 1000]), (rows, width)) + rng.choice([0, 1e9])
    labels = generators.labels(rng.integers(0, rng.choice([2, 9]), (rows, width)))
    frame = generators.numbers(values).hstack(labels)
    frame = generators.with_nulls(frame, rng.choice([0, 0.05, 0.6]), rng)
    weights = 10 ** rng.uniform(-1, 1, frame.width)
    weights = weights ** rng.choice([0, 1, 6])
    comparison = compared(
        frame,
        weights=dict(zip(frame.columns, weights, strict=True)),
        combine=str(rng.choice(["mean", "sum"])),
    )
    table = comparison.left.measured_by(is_squared=bool(rng.integers(2)))
    return Comparison.of(table, table, TUNING)


def random_clusters(method, distances, count, rng):
    """Clusters of rows with copies, merged at their true heights but in any order."""
    clusters = Clusters.of(method, rng.integers(1, 4, len(distances)) * 1.0)
    while len(live := np.flatnonzero(clusters.sizes)) > count:
        a, b = np.sort(rng.choice(live, 2, replace=False))
        merge = np.zeros(1, MERGE)
        merge["a"], merge["b"], merge["height"] = a, b, between(clusters, distances, a, b)
        unite_all(clusters, merge)
    return clusters.compacted()


def all_bounds(bounds):
    """A search for every cluster prunes no box."""
    count = len(bounds.left)
    index, square = SearchIndex(bounds.left, np.array([0, count]), TUNING), np.zeros((count, count))
    found = index.nearest_to_each(bounds, count - 1, Runner(TUNING))
    np.put_along_axis(square, found.targets, found.distances, axis=1)
    return square


def between(clusters, distances, a, b):
    ours, theirs = (clusters.rows_of(np.array([cluster]))[0] for cluster in (a, b))
    total = clusters.weights[ours] @ distances[np.ix_(ours, theirs)] @ clusters.weights[theirs]
    sizes, inner = clusters.sizes[[a, b]], clusters.inner[[a, b]]
    if clusters.method == Method.WARD:
        return (2 * total - sizes @ inner[::-1]) / sizes.sum()
    return total / sizes.prod() if clusters.method == Method.AVERAGE else total


@each_method
@pytest.mark.parametrize("seed", range(30))
def test_no_bound_exceeds_the_distance(method, seed):
    rng, runner = np.random.default_rng(seed), Runner(TUNING)
    rows = random_comparison(60, rng)
    distances = square_distances(rows, runner)
    clusters = random_clusters(method, distances, 15, rng)
    live = np.arange(clusters.number)
    bounds = all_bounds(bounds_between(clusters, live, rows, runner))
    for i, j in itertools.permutations(live, 2):
        # Clusters that were merged out of order can have a Ward distance below 0.
        assert bounds[i, j] <= max(0, between(clusters, distances, i, j))


@each_method
@pytest.mark.parametrize("seed", range(30))
def test_no_box_exceeds_the_bounds_within_it(method, seed):
    rng, runner = np.random.default_rng(seed), Runner(TUNING)
    rows = random_comparison(300, rng)
    clusters = random_clusters(method, square_distances(rows, runner), 120, rng)
    bounds = bounds_between(clusters, np.arange(120), rows, runner)
    expected = all_bounds(bounds) + np.diag(np.full(120, np.inf))
    # Small groups make small boxes, whose bounds are the tightest.
    index = SearchIndex(bounds.left, np.arange(0, 121, 4), TUNING)
    found = index.nearest_to_each(bounds, 2, runner)
    np.testing.assert_array_equal(np.sort(found.distances), np.sort(expected)[:, :2])


@pytest.mark.parametrize("seed", range(30))
def test_no_box_hides_the_greatest_distance_of_two_clusters(seed):
    rng, runner = np.random.default_rng(seed), Runner(TUNING)
    table = random_comparison(200, rng).left.measured_by(is_squared=False)
    rows = Comparison.of(table, table, TUNING)
    distances = square_distances(rows, runner)
    clusters = random_clusters(Method.COMPLETE, distances, rng.choice([3, 40]), rng)
    members = {row: clusters.rows_of([at])[0] for at, row in enumerate(clusters.firsts)}
    first = clusters.merge_count[0]
    merge_lazily(clusters, rows, Runner(Tuning(most_share_measured_lazily=np.inf)))
    for a, b, height in clusters.merges[first:][["a", "b", "height"]].tolist():
        assert height == distances[np.ix_(members[a], members[b])].max()
        members[a] = np.append(members[a], members.pop(b))
    assert len(members) == 1


@each_method
def test_the_bound_of_two_rows_is_their_distance(method):
    rows, runner = compared(generators.few_nulls(50, np.random.default_rng(0))), Runner(TUNING)
    summaries = bounds_between(Clusters.of(method, np.ones(50)), np.arange(50), rows, runner)
    found, expected = all_bounds(summaries), square_distances(rows, runner)
    np.testing.assert_allclose(found, expected, atol=1e-9)


@each_method
@pytest.mark.parametrize("seed", range(12))
def test_searched_lists_hold_bounds_and_a_floor_below_all_the_rest(method, seed):
    rng, runner = np.random.default_rng(seed), Runner(TUNING)
    rows = random_comparison(200, rng)
    distances = square_distances(rows, runner)
    clusters = random_clusters(method, distances, 70, rng)
    lists = lists_by_search(clusters, rows, 1, runner)
    for ours in range(0, 70, 7):
        true = np.array([between(clusters, distances, ours, theirs) for theirs in range(70)])
        listed, is_exact = true[lists.neighbours[ours]], lists.is_exact[ours]
        margin = 1e-9 * np.abs(true).max()
        np.testing.assert_allclose(lists.distances[ours, is_exact], listed[is_exact], atol=margin)
        assert (lists.distances[ours] <= np.maximum(listed, 0) + margin).all()
        unlisted = np.delete(true, [ours, *lists.neighbours[ours]])
        assert (lists.floors[ours] <= np.maximum(unlisted, 0) + margin).all()


@pytest.mark.parametrize(
    "kind", [pg.Numeric(range=0.1), pg.Numeric(power=2), pg.Circular(1)], ids=repr
)
def test_terms_that_are_not_linear_have_no_bound(kind):
    frame = generators.tie_free(20, np.random.default_rng(0))
    assert can_bound(compared(frame).formula)
    assert not can_bound(compared(frame, kinds={"x0": kind}).formula)

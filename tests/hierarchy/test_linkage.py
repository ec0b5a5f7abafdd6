"""Merge histories against SciPy, fastcluster and the definitions, on every algorithm."""

from dataclasses import replace

import fastcluster
import generators
import naive_trees
import numpy as np
import pytest
from cases import cases
from polars.testing import assert_frame_equal
from scipy.cluster import hierarchy

import polars_gower as pg
from polars_gower.hierarchy.matrix_free import cluster_bounds
from polars_gower.hierarchy.matrix_free.clusters import Clusters
from polars_gower.runtime.tuning import Tuning

MATRIX_FREE = ["single", "complete", "average", "weighted", "ward"]
LANCE_WILLIAMS = [*MATRIX_FREE, "centroid", "median"]
METHODS = [*LANCE_WILLIAMS, "clustroid", "minimax", "divisive"]
CASES = {name: (frame, options) for name, frame, options in cases(150)}


# Short lists and a small final matrix, so that small tables need several refreshes.
SMALL = Tuning(
    most_rows_on_a_matrix=4,
    most_tree_cost_if_narrow=0,
    short_list=3,
    searched_list=2,
    most_final_side=8,
    boruvka_neighbours=2,
)
NARROW = replace(
    SMALL,
    most_tree_cost_if_narrow=np.inf,
    rows_per_category_if_narrow=1,
    most_measuring_cost=np.inf,
)
IN_A_TREE = {"pairs_per_target_for_a_tree": 0, "most_tree_cost": np.inf}
IN_TILES = {"most_tree_cost": 1e-9, "fewest_rows_per_chunk": 32}
PATHS = {
    "tree and sweeps": replace(SMALL, **IN_A_TREE, rows_per_cluster_for_sweeps=0),
    "tiles and pairs": replace(
        SMALL, **IN_TILES, most_resident_terms=0, rows_per_cluster_for_sweeps=np.inf
    ),
    "screen": replace(
        SMALL,
        **IN_TILES,
        most_resident_terms=0,
        pairs_per_row_for_a_screen=0,
        most_screen_cost=np.inf,
    ),
    "cached rows": replace(SMALL, least_shrinkage=1e9),
    "searches in a tree": replace(NARROW, **IN_A_TREE, most_share_measured_lazily=np.inf),
    "searches in tiles": replace(NARROW, **IN_TILES),
    # Complete linkage finishes lazily from many clusters, or soon gives that up.
    "lazy matrix": replace(NARROW, most_final_side=200, most_share_measured_lazily=np.inf),
    "lazy matrix given up": replace(NARROW, most_final_side=200, most_share_measured_lazily=0.5),
}
each_path = pytest.mark.parametrize("tuning", PATHS.values(), ids=PATHS)


def as_linkage(history):
    return history.select("left", "right", "height", "size").to_numpy()


def sorted_by_value(frame):
    return frame.sort(frame.columns, nulls_last=True)


@pytest.mark.parametrize("method", LANCE_WILLIAMS)
@pytest.mark.parametrize("square", [False, True])
def test_equals_scipy_without_ties(method, square):
    frame = generators.few_nulls(200, np.random.default_rng(1))
    distances, is_centred = frame.gower.matrix(condensed=True), method in LANCE_WILLIAMS[4:]
    power = 2 if is_centred and not square else 1
    expected = hierarchy.linkage(distances ** (1 / power), method)
    found = as_linkage(frame.gower.cluster(method=method, square=square and is_centred))
    assert hierarchy.is_valid_linkage(found)
    np.testing.assert_allclose(found[:, 2], expected[:, 2] ** power, rtol=1e-12)
    np.testing.assert_array_equal(np.sort(found[:, :2], axis=1), expected[:, :2])


@pytest.mark.parametrize("method", MATRIX_FREE)
def test_equals_fastcluster_above_the_matrix_threshold(method):
    frame = generators.few_nulls(Tuning().most_rows_on_a_matrix + 1500, np.random.default_rng(2))
    power = 2 if method == "ward" else 1
    expected = fastcluster.linkage(frame.gower.matrix(condensed=True) ** (1 / power), method)
    found = as_linkage(frame.gower.cluster(method=method))
    np.testing.assert_allclose(found[:, 2], expected[:, 2] ** power, rtol=1e-10)
    np.testing.assert_array_equal(found[:, 3], expected[:, 3])


@pytest.mark.parametrize("case", CASES)
def test_replays_on_the_matrix(case):
    frame, options = CASES[case]
    distances = frame.gower.matrix(**options)
    for method in LANCE_WILLIAMS:
        naive_trees.replay(frame.gower.cluster(method=method, **options), distances, method)


@each_path
@pytest.mark.parametrize("case", CASES)
def test_replays_without_the_matrix(case, tuning):
    frame, options = CASES[case]
    distances = frame.gower.matrix(**options)
    for method, square in [*((method, False) for method in MATRIX_FREE), ("ward", True)]:
        history = frame.gower.cluster(method=method, square=square, _tuning=tuning, **options)
        naive_trees.replay(history, distances, method, square)


@each_path
@pytest.mark.parametrize("fill", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("min_coverage", [0, 0.5])
def test_filled_distances_replay(fill, min_coverage, tuning):
    frame = generators.undefined_pairs(120, np.random.default_rng(3))
    distances = np.nan_to_num(frame.gower.matrix(min_coverage=min_coverage), nan=fill)
    for method in LANCE_WILLIAMS:
        history = frame.gower.cluster(
            method=method, fill_distance=fill, min_coverage=min_coverage, _tuning=tuning
        )
        naive_trees.replay(history, distances, method)


@pytest.mark.parametrize("seed", range(20))
def test_names_a_pair_without_a_distance_whenever_there_is_one(seed):
    rng = np.random.default_rng(seed)
    frame = generators.with_nulls(generators.numbers(rng.random((12, 70))), 0.75, rng, keep=0)
    if np.isnan(distances := frame.gower.matrix()).any():
        with pytest.raises(pg.GowerValueError, match="fill_distance") as raised:
            frame.gower.cluster()
        words = str(raised.value).split()
        assert np.isnan(distances[int(words[1]), int(words[3])])
    else:
        naive_trees.replay(frame.gower.cluster(), distances, "ward")


def refreshes_of(frame, method, **options):
    """The history, and how many clusters there were at each search and at each pass."""
    searches, passes = [], []

    def noting(counts, function):
        def noted(clusters, *arguments):
            counts.append(clusters.number)
            return function(clusters, *arguments)

        return noted

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cluster_bounds, "summarise", noting(searches, cluster_bounds.summarise))
        patch.setattr(Clusters, "distances", noting(passes, Clusters.distances))
        return frame.gower.cluster(method=method, **options), set(searches), set(passes)


def test_the_small_settings_take_the_paths_of_large_tables():
    def taken(path, method):
        return refreshes_of(CASES["tie_free"][0], method, _tuning=PATHS[path])[1:]

    for path in ("tree and sweeps", "tiles and pairs", "screen"):
        searches, passes = taken(path, "average")
        assert not searches
        assert len(passes) >= 3
    for path in ("searches in a tree", "searches in tiles"):
        assert len(taken(path, "average")[0]) >= 2
    (only_pass,) = taken("cached rows", "average")[1]
    assert only_pass > SMALL.most_final_side
    assert not taken("lazy matrix", "complete")[1]
    assert taken("lazy matrix given up", "complete")[1]


@pytest.mark.parametrize("method", MATRIX_FREE[1:])
@pytest.mark.parametrize("table", ["tie_free", "few_nulls", "smooth"])
def test_searches_give_the_heights_of_fastcluster(method, table):
    frame = getattr(generators, table)(4000, np.random.default_rng(4))
    power = 2 if method == "ward" else 1
    expected = fastcluster.linkage(frame.gower.matrix(condensed=True) ** (1 / power), method)
    tuning = replace(NARROW, searched_list=8, most_final_side=60, most_share_measured_lazily=np.inf)
    found = as_linkage(frame.gower.cluster(method=method, _tuning=tuning))
    np.testing.assert_allclose(found[:, 2], expected[:, 2] ** power, rtol=1e-10)


@pytest.mark.parametrize("method", MATRIX_FREE[1:])
@pytest.mark.parametrize("table", ["grid", "categories", "many_nulls"])
def test_searches_break_ties_alike_in_any_order_and_by_any_route(method, table):
    frame = getattr(generators, table)(1000, np.random.default_rng(5))
    in_a_tree = replace(NARROW, **IN_A_TREE, searched_list=8, threads=1)
    in_tiles = replace(in_a_tree, **IN_TILES, threads=3)
    expected = frame.gower.cluster(method=method, _tuning=in_a_tree)
    assert_frame_equal(
        frame.gower.cluster(method=method, _tuning=in_tiles), expected, check_exact=True
    )
    backward = frame.reverse().gower.cluster(method=method, _tuning=in_tiles)
    assert_frame_equal(backward["height", "size"], expected["height", "size"], check_exact=True)


@pytest.mark.parametrize("method", MATRIX_FREE[1:])
def test_a_chain_of_merges_needs_no_pass_but_the_last(method):
    frame = generators.smooth(6000, None)
    history, _, passes = refreshes_of(frame, method)
    assert all(count < 1000 for count in passes)
    power = 2 if method == "ward" else 1
    expected = fastcluster.linkage(frame.gower.matrix(condensed=True) ** (1 / power), method)
    np.testing.assert_allclose(history["height"], expected[:, 2] ** power, rtol=1e-9)


@pytest.mark.parametrize("case", ["tie_free", "copies", "grid", "many_nulls", "categories"])
@pytest.mark.parametrize("rule", ["sum", "max", "sum_squares"])
def test_clustroid_linkage_follows_its_definition(case, rule):
    frame = sorted_by_value(CASES[case][0].head(50))
    distances = frame.gower.matrix()

    def between(a, b):
        return distances[tuple(naive_trees.clustroid(distances, rows, rule) for rows in (a, b))]

    naive_trees.replay_by_definition(frame.gower.cluster(method="clustroid", rule=rule), between)


@pytest.mark.parametrize("case", ["tie_free", "copies", "grid", "many_nulls", "every_kind"])
def test_minimax_follows_its_definition(case):
    frame, options = CASES[case][0].head(60), CASES[case][1]
    distances = frame.gower.matrix(**options)
    naive_trees.replay_by_definition(
        frame.gower.cluster(method="minimax", **options),
        lambda a, b: naive_trees.radius(distances, a + b, "max"),
    )


@pytest.mark.parametrize("case", ["tie_free", "few_nulls", "clump", "scales"])
def test_divisive_follows_its_definition(case):
    frame, options = CASES[case]
    history = frame.gower.cluster(method="divisive", **options)
    splits = map(frozenset, naive_trees.members_of(history)[frame.height :])
    found = dict(zip(splits, history["height"], strict=True))
    assert found == pytest.approx(naive_trees.divisive(frame.gower.matrix(**options)), abs=1e-15)


def splits_of(history):
    members = naive_trees.members_of(history)[history.height + 1 :]
    splits = zip(map(frozenset, members), history["height"], strict=True)
    return {rows: height for rows, height in splits if height}


def test_divisive_parts_copies_as_it_would_on_the_full_matrix():
    parted = 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        distinct = generators.with_nulls(generators.numbers(rng.random((25, 4))), 0.5, rng)
        frame = sorted_by_value(distinct[rng.integers(0, 25, 60)])
        splits = splits_of(frame.gower.cluster(method="divisive"))
        assert splits == splits_of(pg.cluster_matrix(frame.gower.matrix(), method="divisive"))
        copies = naive_trees.partition_of(frame["x0"].rank("dense"))
        parted += any(rows & split and rows - split for rows in copies for split in splits)
    assert parted > 0


@pytest.mark.parametrize("case", CASES)
def test_divisive_heights_are_diameters(case):
    frame, options = CASES[case]
    history, distances = (
        frame.gower.cluster(method="divisive", **options),
        pg.matrix(frame, **options),
    )
    members = naive_trees.members_of(history)[frame.height :]
    assert history["height"].to_list() == [
        naive_trees.diameter(distances, rows) for rows in members
    ]
    assert history["height"].is_sorted()


def labels_by_id(frame, **options):
    return frame.gower.with_clusters(k=7, id="id", **options).sort("id")["cluster"].to_list()


@pytest.mark.parametrize("case", ["copies", "grid", "categories", "many_nulls", "every_kind"])
def test_row_order_changes_no_label(case):
    frame, options = CASES[case]
    frame = frame.with_row_index("id")
    shuffled = frame.sample(fraction=1, shuffle=True, seed=4)
    for method in METHODS:
        assert labels_by_id(shuffled, method=method, **options) == labels_by_id(
            frame, method=method, **options
        )


@pytest.mark.parametrize("make", [generators.grid, generators.many_nulls, generators.categories])
def test_row_order_and_threads_change_no_bit_without_the_matrix(make):
    frame = make(3000, np.random.default_rng(5)).with_row_index("id")
    for method in MATRIX_FREE:
        histories = []
        for threads in (1, 3):
            shuffled = frame.sample(fraction=1, shuffle=True, seed=threads)
            history = shuffled.gower.cluster(
                id="id", method=method, _tuning=Tuning(threads=threads)
            )
            histories.append(history.drop("left", "right"))
        assert_frame_equal(*histories, check_exact=True)


@pytest.mark.parametrize("method", METHODS)
def test_each_group_is_clustered_as_it_would_be_alone(method):
    options = {"method": method, "_tuning": Tuning(most_rows_on_a_matrix=40)}
    rng = np.random.default_rng(6)
    groups = rng.permutation(np.repeat(np.arange(7), [1, 2, 30, 1, 90, 5, 21]))
    frame = CASES["many_nulls"][0].with_columns(group=groups)
    spec, history = frame.gower.fit(by="group"), frame.gower.cluster(by="group", **options)
    for (group,), rows in frame.group_by("group"):
        alone = rows.gower.cluster(spec=spec, **options)
        assert_frame_equal(history.filter(group=group).drop("group"), alone, check_exact=True)

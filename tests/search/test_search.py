"""Searches against brute force, down the tree and tile by tile."""

from dataclasses import replace

import generators
import naive
import numpy as np
import polars as pl
import pytest
from cases import cases

from polars_gower.runtime.tuning import Tuning

CASES = {name: (frame, options) for name, frame, options in cases(400, seed=1)}
CASES["undefined"] = (
    generators.undefined_pairs(400, np.random.default_rng(0)),
    {"min_coverage": 0.4},
)
CASES["tied nulls"] = (
    generators.tied_nulls(400, np.random.default_rng(0)),
    {"weights": {"x1": 2.5}},
)
CASES["mostly null"] = (generators.mostly_null(400, np.random.default_rng(0)), {})


TREE = Tuning(
    pairs_per_target_for_a_tree=0,
    most_tree_cost=np.inf,
    most_hits_per_task=5000,
    fewest_rows_per_chunk=64,
)
SCREEN = replace(
    TREE, pairs_per_target_for_a_tree=np.inf, pairs_per_row_for_a_screen=0, most_screen_cost=np.inf
)
PATHS = {
    "screen": SCREEN,
    "screen with letters": replace(SCREEN, most_resident_terms=0),
    "tree": TREE,
    "brute force": replace(TREE, pairs_per_target_for_a_tree=np.inf, most_resident_terms=0),
    "tree with text outside": replace(TREE, most_resident_terms=0),
}
each_path = pytest.mark.parametrize("tuning", PATHS.values(), ids=PATHS)


def brute_force(distances, k, limit, keeps_ties, meets, fills):
    found = naive.neighbours(distances, k, meets, fills, limit, keeps_ties)
    return [(row, at, None if at is None else distances[row, at], rank) for row, at, rank in found]


def scenes(case, tuning):
    """One table, two, and each in groups: the tables, the options, the distances that count."""
    frame, options = CASES[case]
    frame = frame.with_columns(
        group=np.random.default_rng(2).choice(5, 400, p=[0.7, 0.2, 0.09, 0.005, 0.005])
    )
    options = options | {"on": CASES[case][0].columns, "_tuning": tuning}
    for left, right in ((frame, None), (frame.head(90), frame.tail(330))):
        distances = left.gower.matrix(right, **options)
        if right is None:
            np.fill_diagonal(distances, np.nan)
        yield left, right, options, distances
        is_same = (
            left["group"].to_numpy()[:, None]
            == (left if right is None else right)["group"].to_numpy()
        )
        yield left, right, options | {"by": "group"}, np.where(is_same, distances, np.nan)


@pytest.mark.parametrize("case", CASES)
@each_path
def test_nearest_equals_brute_force(case, tuning, prefer_complete):
    for left, right, options, distances in scenes(case, tuning):
        meets, sides = (
            naive.meetings(left, right, options.get("by")),
            (left, left if right is None else right),
        )
        fills = [naive.filled(side, **options) for side in sides] if prefer_complete else None
        options = options | {"prefer_complete": prefer_complete}
        near = np.nanquantile(distances, 0.01)
        for k, limit, ties in ((1, np.inf, "first"), (40, np.inf, "first"), (3, near, "all")):
            found = left.gower.nearest(right, k=k, max_distance=limit, ties=ties, **options)
            found = found.select("index", "index_right", "distance", "rank").rows()
            assert found == brute_force(distances, k, limit, ties == "all", meets, fills)


@pytest.mark.parametrize("case", CASES)
@each_path
def test_close_pairs_equal_brute_force(case, tuning):
    for left, right, options, distances in scenes(case, tuning):
        for limit in (0.0, *np.nanquantile(distances, [0.02, 0.6])):
            is_close = distances <= limit + 1e-12
            rows, others = np.nonzero(is_close if right is not None else np.triu(is_close))
            found = left.gower.distance(right, max_distance=limit, **options)
            np.testing.assert_array_equal(found["index"], rows)
            np.testing.assert_array_equal(found["index_right"], others)
            np.testing.assert_array_equal(found["distance"], distances[rows, others])


@each_path
def test_a_tree_of_several_levels_is_exact(tuning):
    rng = np.random.default_rng(3)
    targets, queries = generators.few_nulls(40_000, rng), generators.few_nulls(30, rng)
    found = queries.gower.nearest(targets, k=4, _tuning=tuning).select(
        "index", "index_right", "distance", "rank"
    )
    fills = naive.filled(queries), naive.filled(targets)
    assert found.rows() == brute_force(queries.gower.matrix(targets), 4, np.inf, False, True, fills)


@each_path
def test_ties_go_to_the_smaller_id_in_any_row_order(tuning):
    frame = pl.DataFrame({"id": list("dbca"), "x": [1, 1, 1, 1]})
    assert frame.gower.nearest(id="id", _tuning=tuning)["id_right"].to_list() == list("aaab")

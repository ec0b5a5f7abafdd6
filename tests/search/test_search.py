"""Searches against brute force, down the tree and tile by tile."""

import generators
import naive
import numpy as np
import polars as pl
import pytest
from searches import CASES, PATHS, brute_force, each_path, scenes


@pytest.mark.parametrize("case", CASES)
def test_nearest_equals_brute_force_on_every_path(case, prefer_complete):
    for left, right, options, distances in scenes(case, None):
        meets = naive.meetings(left, right, options.get("by"))
        sides = (left, left if right is None else right)
        fills = [naive.filled(side, **options) for side in sides] if prefer_complete else None
        near = np.nanquantile(distances, 0.01)
        for k, limit, ties in ((1, np.inf, "first"), (40, np.inf, "first"), (3, near, "all")):
            expected = brute_force(distances, k, limit, ties == "all", meets, fills)
            asked = {
                "k": k,
                "max_distance": limit,
                "ties": ties,
                "prefer_complete": prefer_complete,
            }
            for path, tuning in PATHS.items():
                found = left.gower.nearest(right, **options | asked | {"_tuning": tuning})
                assert (
                    found.select("index", "index_right", "distance", "rank").rows() == expected
                ), path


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

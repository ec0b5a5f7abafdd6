"""`join_nearest(replace=False)` against the optimum of the whole matrix."""

from dataclasses import replace

import generators
import naive
import naive_neighbours
import numpy as np
import polars as pl
import pytest
from cases import cases
from samples import COMPARED, assert_close, assert_same, collected, customers

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning

CASES = {name: (frame, options) for name, frame, options in cases(260, seed=4)}
CASES["undefined"] = generators.undefined_pairs(260, np.random.default_rng(0)), {}
LISTS = Tuning(spare_targets_of_a_match=0, fewest_cells_of_a_matching=np.inf)
PATHS = {
    "lists": LISTS,
    "lists on the tree": replace(LISTS, pairs_per_target_for_a_tree=0, most_tree_cost=np.inf),
    "lists, then a matrix": replace(LISTS, fewest_cells_of_a_matching=0, most_share_listed=0.1),
    "matrix": Tuning(most_work_on_lists=0, most_hits_per_task=500),
}


def split(case, cases):
    """The cases lie to one side, so that they compete for the same controls."""
    frame, rng = CASES[case][0], np.random.default_rng(1)
    frame = frame.sort(frame.columns[0], maintain_order=True).with_columns(
        group=rng.choice(4, frame.height, p=[0.7, 0.2, 0.09, 0.01]),
        age=pl.Series(rng.integers(0, 30, frame.height)).scatter([3, 200], None),
        id=rng.permutation(frame.height),
    )
    order = np.argsort(np.arange(frame.height) + rng.normal(0, 60, frame.height))
    return frame[order[:cases]], frame[order[cases:]]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("tuning", PATHS.values(), ids=PATHS)
def test_the_count_and_the_total_equal_the_optimum(case, tuning):
    options = CASES[case][1] | {"on": CASES[case][0].columns, "_tuning": tuning, "id": "id"}
    for count, k, by, within, share, prefers in (
        (50, 1, None, {}, None, True),
        (50, 3, "group", {}, None, False),
        (130, 1, None, {}, 0.2, True),
        (200, 1, None, {}, None, True),
        (200, 2, "group", {"age": 4}, 0.5, True),
        (70, 2, None, {"age": 2}, None, False),
    ):
        left, right = split(case, count)
        distances, meets = left.gower.matrix(right, **options), naive.meetings(left, right, by)
        if prefers:
            fills = (naive.filled(side, **options) for side in (left, right))
            meets = naive.preferences(*fills, meets)[0]
        limit = np.nanquantile(distances, share) if share else np.inf
        meets &= naive_neighbours.are_within(left, right, within) & (distances <= limit + 1e-12)
        allowed = np.where(meets, distances, np.nan)

        found = left.gower.join_nearest(
            right.with_row_index("at"),
            replace=False,
            k=k,
            by=by,
            within=within,
            max_distance=limit,
            prefer_complete=prefers,
            **options,
        )
        assert found["id"].unique(maintain_order=True).equals(left["id"])
        matches = found.drop_nulls("at").join(left.with_row_index("row")["row", "id"], on="id")
        assert matches["at"].is_unique().all()
        assert_close(matches["distance"], allowed[matches["row"], matches["at"]], 0)
        expected_count, total = naive_neighbours.best_matching(allowed, k)
        assert matches.height == expected_count
        assert_close(matches["distance"].sum(), total, 1e-9)
        for (_,), own in found.group_by("id"):
            assert own["rank"].to_list() in ([None], list(range(1, min(own.height, k) + 1)))
            assert own["distance"].is_sorted()


def test_one_more_match_beats_a_nearer_one(given):
    cases, controls = pl.DataFrame({"x": [0, 4, 20]}), pl.DataFrame({"x": [4, 8]})
    found = given(cases).gower.join_nearest(controls, replace=False, within={"x": 4})
    assert collected(found).select("x", "x_right").rows() == [(0, 4), (4, 8), (20, None)]


@pytest.mark.parametrize("id", [None, "id"])
@pytest.mark.parametrize("by", [None, "shop"])
def test_row_order_and_threads_do_not_matter(id, by):
    left, right = customers(300), customers(500, seed=1)

    def pairs(left, right, **more):
        found = left.gower.join_nearest(right, replace=False, on=COMPARED, id=id, by=by, **more)
        names = ["id"] if id else COMPARED
        found = found.select(*names, *(f"{name}_right" for name in names))
        return found.sort(found.columns)

    expected = pairs(left, right)
    assert_same(pairs(left.reverse(), right.reverse(), _tuning=Tuning(threads=1)), expected)
    assert not (id and pairs(left, right, seed=1).equals(expected))


def test_many_copies_need_no_long_lists():
    left, right = (pl.DataFrame({"c": ["a", "b"] * rows}) for rows in (10_000, 60_000))
    found = left.gower.join_nearest(right.with_row_index(), replace=False, memory_limit=100e6)
    assert found["index"].n_unique() == found.height == 20_000
    assert found["distance"].sum() == 0


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (60_000, {}),
        (2_000, {"memory_limit": 20e6}),
        (3_000, {"memory_limit": 3e6, "max_distance": 1}),
    ],
)
def test_a_matching_that_is_too_large_is_refused_with_its_cures(rows, options, tmp_path):
    rng = np.random.default_rng(0)
    left, right = (pl.DataFrame({"x": rng.random(rows), "g": range(rows)}) for _ in range(2))
    (path := tmp_path / "out.parquet").write_text("last night's result")
    options = options | {"replace": False, "on": "x"}
    with pytest.raises(pg.GowerMemoryError, match=r"by=.*within=.*max_distance="):
        left.lazy().gower.join_nearest(right, **options).sink_parquet(path)
    assert path.read_text() == "last night's result"
    for cure in ({"by": "g"}, {"within": {"g": 0}}, {"max_distance": 1e-6}):
        assert left.gower.join_nearest(right, **options | cure).height == rows


def test_all_ties_cannot_be_kept():
    with pytest.raises(pg.GowerValueError, match="leave out ties="):
        customers(3).gower.join_nearest(customers(3), replace=False, ties="all")

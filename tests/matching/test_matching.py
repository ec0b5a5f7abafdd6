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
from scipy import sparse
from scipy.optimize import linprog

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning

CASES = {name: (frame, options) for name, frame, options in cases(260, seed=4)}
CASES["undefined"] = generators.undefined_pairs(260, np.random.default_rng(0)), {}
VALUES = {"x": 4, "y": 2, "g": 2, "age": 4}
SHORT = Tuning(spare_targets_of_a_match=0)
PATHS = {
    "usual": Tuning(),
    "short lists": replace(SHORT, most_hits_per_task=500, neighbours_per_batch=100),
    "on the tree": replace(SHORT, pairs_per_target_for_a_tree=0, most_tree_cost=np.inf),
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
def test_the_counts_and_the_total_equal_the_optimum(case, tuning):
    options = CASES[case][1] | {"on": CASES[case][0].columns, "_tuning": tuning, "id": "id"}
    for count, k, by, within, share, prefers in (
        (50, 1, None, {}, None, True),
        (50, 3, "group", {}, None, False),
        (130, 1, None, {}, 0.2, True),
        (200, 1, None, {}, None, True),
        (200, 2, "group", {"age": 4}, 0.5, True),
        (120, 3, None, {}, None, True),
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
        levels, total = naive_neighbours.best_matching(allowed, k)
        assert [(matches["rank"] == rank).sum() for rank in range(1, k + 1)] == levels
        assert_close(matches["distance"].sum(), total, 1e-9)
        for (_,), own in found.group_by("id"):
            assert own["rank"].to_list() in ([None], list(range(1, min(own.height, k) + 1)))
            assert own["distance"].is_sorted()


@pytest.mark.parametrize("seed", range(60))
def test_small_tables_equal_the_best_of_all_matchings(seed):
    rng = np.random.default_rng(seed)
    left, right = (
        pl.DataFrame({name: rng.integers(0, count, rows) for name, count in VALUES.items()})
        for rows in (rng.integers(1, 5), rng.integers(1, 7))
    )
    k, by = rng.integers(1, 4), rng.choice([None, "g"])
    within, limit = rng.choice([{}, {"age": 1}]), rng.choice([0.3, 0.6, np.inf])
    distances = naive.matrix(left, right, on=["x", "y"])
    meets = naive.meetings(left, right, by) & naive_neighbours.are_within(left, right, within)
    allowed = np.where(meets & (distances <= limit + 1e-12), distances, np.nan)
    levels, total = naive_neighbours.best_matching_by_trying_all(allowed, k)

    found = left.gower.join_nearest(
        right.with_row_index(),
        replace=False,
        k=k,
        on=["x", "y"],
        by=by,
        within=within,
        max_distance=limit,
    )
    assert found["index"].drop_nulls().is_unique().all()
    assert [(found["rank"] == rank).sum() for rank in range(1, k + 1)] == levels
    assert_close(found["distance"].sum(), total)


def test_every_case_gets_one_control_before_any_gets_two(given):
    cases, controls = given({"age": [40, 44]}), pl.DataFrame({"age": [40, 41]})
    found = collected(cases.gower.join_nearest(controls, k=2, replace=False))
    assert found.select("age", "age_right").rows() == [(40, 40), (44, 41)]


def test_coarse_tables_are_solved_over_their_distinct_rows():
    rng = np.random.default_rng(0)
    cases, controls = (
        pl.DataFrame(
            {"age": rng.normal(mean, 13, rows).round(), "sex": rng.choice(["f", "m"], rows)}
        )
        for mean, rows in ((65, 4_000), (50, 12_000))
    )
    found = cases.gower.join_nearest(controls.with_row_index(), replace=False, memory_limit=20e6)
    assert found["index"].n_unique() == found["index"].count() == 4_000

    ours, theirs = (side.group_by("age", "sex").len() for side in (cases, controls))
    costs = ours.gower.matrix(theirs, on=["age", "sex"])
    by_case = sparse.kron(sparse.eye(ours.height), np.ones((1, theirs.height)))
    by_control = sparse.kron(np.ones((1, ours.height)), sparse.eye(theirs.height))
    best = linprog(costs.ravel(), by_control, theirs["len"], by_case, ours["len"])
    assert_close(found["distance"].sum(), best.fun, 1e-9)


@pytest.mark.parametrize(
    "options", [{"id": "id"}, {"id": "id", "replace": False}, {"replace": False}], ids=str
)
def test_cases_among_the_controls_get_a_warning_whose_cure_works(given, options):
    other = customers(60)
    frame, options = other.filter(plan="pro"), options | {"on": ["age", "spend"]}
    with pytest.warns(pg.GowerWarning, match=f"^{frame.height} of the rows are in") as caught:
        collected(given(frame).gower.join_nearest(given(other), **options))
    controls = eval(str(caught[0].message).partition(" of it with ")[2])
    assert_same(controls, other.filter(plan="free"), check_row_order=False)
    collected(given(frame).gower.join_nearest(controls, **options))


@pytest.mark.parametrize("id", [None, "id"])
def test_tables_that_agree_by_chance_get_no_warning(id):
    left, right = (customers(200, seed).with_columns(id=pl.int_range(200)) for seed in (0, 1))
    left, right = (left, right) if id else (left.drop("id"), right.drop("id"))
    assert left.gower.join_nearest(right, id=id, on="plan", replace=False).height == 200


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
    left, right = (pl.DataFrame({"x": rng.random(rows) ** p, "g": range(rows)}) for p in (1, 2))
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

"""`within=` against brute force, and `ties="random"` against the list of all the ties."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import naive
import naive_neighbours
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from samples import COMPARED, assert_same, collected, customers
from searches import CASES, PATHS, brute_force, each_path, scenes

import polars_gower as pg
from polars_gower.runtime.tuning import Tuning

DAY = timedelta(days=1)


def with_bounded_columns(frame, seed):
    rng = np.random.default_rng(seed)
    return frame.with_columns(
        age=pl.Series(rng.integers(0, 40, frame.height)).scatter([0, 9], None),
        day=pl.Series(rng.integers(0, 300, frame.height)).cast(pl.Date),
    )


@pytest.mark.parametrize("case", ["few_nulls", "copies", "every_kind", "mostly null"])
@each_path
def test_within_equals_brute_force(case, tuning):
    for left, right, options, distances in scenes(case, tuning):
        left, right = (
            with_bounded_columns(left, 0),
            right if right is None else with_bounded_columns(right, 1),
        )
        sides = (left, left if right is None else right)
        fills = [naive.filled(side, **options) for side in sides]
        meets = naive.meetings(left, right, options.get("by"))
        for k, ties, within in (
            (1, "first", {"age": 0}),
            (30, "first", {"day": 20 * DAY, "age": 9.5}),
            (2, "all", {"day": 50}),
        ):
            allowed = np.where(naive_neighbours.are_within(*sides, within), distances, np.nan)
            found = left.gower.nearest(right, k=k, ties=ties, within=within, **options)
            found = found.select("index", "index_right", "distance", "rank").rows()
            assert found == brute_force(allowed, k, np.inf, ties == "all", meets, fills)


def test_within_on_a_tree_of_several_levels():
    rng = np.random.default_rng(0)
    left, right = (
        with_bounded_columns(pl.DataFrame({"x": rng.random(n)}), n) for n in (40, 40_000)
    )
    within = {"age": 1, "day": 3}
    distances = left.gower.matrix(right, on="x")
    distances[~naive_neighbours.are_within(left, right, within)] = np.inf
    found = left.gower.nearest(right, on="x", within=within, _tuning=PATHS["tree"])
    np.testing.assert_array_equal(found["distance"].fill_null(np.inf), distances.min(axis=1))


NANOSECONDS = pl.Series([1_700_000_000 * 10**9 + gap for gap in (0, 1000, 1001)])
# A value, one that lies just on the bound, and one that lies beyond it.
ON_AND_BEYOND = {
    "floats": (pl.Series([0.7, 0.8, 0.8000001]), 0.1),
    "singles": (pl.Series([0.7, 0.8, 0.80001], dtype=pl.Float32), 0.1),
    "large singles": (pl.Series([1e7, 1e7, 1e7 + 1], dtype=pl.Float32), 0),
    "bytes": (pl.Series([250, 255, 0], dtype=pl.UInt8), 5.9),
    "large integers": (pl.Series([2**64 - 4, 2**64 - 2, 2**64 - 1], dtype=pl.UInt64), 2),
    "decimals": (pl.Series([Decimal("0.70"), Decimal("1.00"), Decimal("1.01")]), 0.3),
    "dates": (pl.Series([date(2020, 1, day) for day in (5, 3, 8)]), 2.5 * DAY),
    "nanoseconds": (NANOSECONDS.cast(pl.Datetime("ns")), timedelta(microseconds=1)),
    "times": (pl.Series([time(9), time(8), time(10, 0, 1)]), 3600),
    "not finite": (pl.Series([1.0, 2, np.inf]), 1),
}


@pytest.mark.parametrize(("values", "bound"), ON_AND_BEYOND.values(), ids=ON_AND_BEYOND)
def test_a_bound_is_inclusive_and_hard(given, values, bound):
    frame = pl.DataFrame({"v": values, "x": [0, 9, 0]})
    found = given(frame[:1]).gower.nearest(frame[1:], k=2, on="x", within={"v": bound})
    assert collected(found)["index_right"].to_list() == [0]


def test_dates_meet_datetimes_and_a_blank_column_meets_nothing(given):
    right = pl.DataFrame({"v": [datetime(2020, 1, 2, 0, 1), datetime(2020, 1, 2)], "x": [0, 1]})
    options = {"spec": right.gower.fit(on="x"), "within": {"v": DAY}}
    for value, expected in ((date(2020, 1, 1), 1), (" ", None), (None, None), (np.nan, None)):
        found = given({"v": [value], "x": [0]}).gower.nearest(right, **options)
        assert collected(found)["index_right"].to_list() == [expected]


@pytest.mark.parametrize(
    ("within", "message"),
    [
        ({"plan": 1}, "'plan' is text.*use by="),
        ({"Age": 1}, "did you mean 'age'"),
        ({"age": -1}, "'age' must be finite and at least 0"),
        ({"age": DAY}, "give a number"),
        (5, "must map column names"),
    ],
)
def test_bounds_that_make_no_sense(given, within, message):
    with pytest.raises(pg.GowerError, match=message):
        given(customers(3)).gower.nearest(within=within)


@pytest.fixture(params=[0, np.inf], ids=["shared lists", "own draws"])
def most_copies(request):
    return request.param


@pytest.mark.parametrize("case", ["grid", "tied nulls", "every_kind"])
def test_a_draw_is_the_same_on_every_path(case):
    frame, options = CASES[case]
    first, *others = (
        frame.gower.nearest(k=3, ties="random", _tuning=tuning, **options)
        for tuning in PATHS.values()
    )
    assert all(first.equals(other) for other in others)


@pytest.mark.parametrize("case", ["grid", "copies", "tied nulls", "undefined", "every_kind"])
@pytest.mark.parametrize("path", ["tree", "brute force"])
def test_random_ties_are_drawn_from_all_the_ties(case, path, most_copies):
    tuning = replace(PATHS[path], most_copies_for_own_draws=most_copies)
    for left, right, options, _ in scenes(case, tuning):
        for k in (1, 6):
            first, drawn, every = (
                left.gower.nearest(right, k=k, ties=ties, **options)
                for ties in ("first", "random", "all")
            )
            assert_frame_equal(
                drawn.drop("index_right", "coverage"), first.drop("index_right", "coverage")
            )
            pairs = drawn.select("index", "index_right").rows()
            assert len(set(pairs)) == len(pairs)
            assert set(pairs) <= set(every.select("index", "index_right").rows())


@pytest.mark.parametrize("k", [1, 2])
def test_every_tied_row_is_as_likely_at_every_rank(k, most_copies):
    donors = pl.DataFrame({"x": [4, 6, 4, 6, 6, 9, 5], "y": [0, 0, 0, 0, 0, 0, None]})
    rows = pl.DataFrame({"x": [5] * 10_000, "y": 0})
    found = rows.gower.nearest(
        donors, k=k, ties="random", _tuning=Tuning(most_copies_for_own_draws=most_copies)
    )
    counts = found.group_by("index_right", "rank").len()
    assert counts.height == 5 * k
    assert (counts["len"].cast(int) - 2_000).abs().max() < 160  # Four standard deviations.


@pytest.mark.parametrize("path", ["tree", "screen", "brute force"])
def test_a_row_draws_any_of_its_copies_but_itself(path, most_copies):
    frame = pl.DataFrame({"x": [1] * 2_000})
    tuning = replace(PATHS[path], most_copies_for_own_draws=most_copies)
    found = frame.gower.nearest(ties="random", _tuning=tuning)
    assert (found["index"] != found["index_right"]).all()
    assert 1_200 < found["index_right"].n_unique() < 1_330  # 1 - 1 / e of them, by chance.


@pytest.mark.parametrize("dtype", [pl.Int64, pl.String, pl.Date])
def test_draws_follow_the_seed_and_the_id_and_not_the_batch(dtype):
    left, right = customers(200).cast({"id": dtype}), customers(300, seed=1)
    options = {"spec": right.gower.fit(on=COMPARED), "id": "id", "ties": "random", "k": 2}
    expected = left.gower.nearest(right, **options)
    small = Tuning(rows_per_batch=7, neighbours_per_batch=6)
    found = left.reverse().lazy().gower.nearest(right.reverse(), _tuning=small, **options)
    assert_same(found.sort("id", "rank"), expected.sort("id", "rank"))
    assert not left.gower.nearest(right, seed=1, **options).equals(expected)

"""The screen never rules out a pair that is within reach, and rules out most that are not."""

import generators
import numpy as np
import polars as pl
import pytest
from cases import cases
from samples import encoded

import polars_gower as pg
from polars_gower.metric.comparison import Comparison
from polars_gower.metric.pairwise import distances_of
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.screen_encoding import screen_of
from polars_gower.runtime.tuning import Tuning

ROWS = 70
CASES = {name: (frame, options) for name, frame, options in cases(ROWS, seed=4)}
OWN_LOOKUPS = Tuning(most_resident_terms=0)


def passes_and_distances(left, right, share_of_distance=1.0):
    """For each pair, whether it passes at a reach of this share of its own distance."""
    comparison = Comparison.of(left, right, OWN_LOOKUPS)
    screen, everything = screen_of(comparison), Ranges.everything(len(left), len(right))
    distances = distances_of(comparison, (slice(None), everything)).reshape(len(left), -1)
    passes = np.zeros(distances.shape, np.bool_)
    for target in range(len(right)):
        alone = Ranges.spanning(1, slice(target, target + 1))
        for row in range(target % 3, len(left), 3):
            reach = np.nan_to_num(distances[row, target : target + 1]) * share_of_distance
            passes[row, target] = len(screen.survivors(np.array([row]), alone, reach)[0])
    tried = np.subtract.outer(np.arange(len(left)), np.arange(len(right))) % 3 == 0
    return passes[tried], distances[tried]


def assert_loses_no_pair(table):
    for left, right in ((table, table), (table.take(slice(0, 20)), table.take(slice(9, None)))):
        passes, distances = passes_and_distances(left, right)
        assert passes[~np.isnan(distances)].all()


@pytest.mark.parametrize("is_squared", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_term(case, is_squared):
    frame, options = CASES[case]
    assert_loses_no_pair(encoded(frame, **options).measured_by(is_squared=is_squared))


@pytest.mark.parametrize("seed", range(24))
def test_extreme_weights_scales_and_caps_on_hundreds_of_columns(seed):
    rng = np.random.default_rng(seed)
    width = [1, 3, 20, 300][seed % 4]
    scales, offsets = 10.0 ** rng.integers(-9, 9, (2, width))
    numbers = generators.numbers(rng.integers(0, 9, (40, width)) * scales + offsets)
    frame = numbers.hstack(generators.labels(rng.integers(0, 3, (40, width))))
    frame = generators.with_nulls(frame, [0, 0.02, 0.5][seed % 3], rng, keep=0)
    choices = [pg.Numeric(), pg.Numeric(range=3 * scales[0]), pg.Numeric(scaled=False)]
    kinds = {name: choices[rng.integers(2 + seed // 12)] for name in numbers.columns}
    spread = [0, 1, 12][seed // 4 % 3]
    weights = {name: 10 ** rng.uniform(-spread, spread) for name in frame.columns}
    assert_loses_no_pair(encoded(frame, kinds=kinds, weights=weights))


@pytest.mark.parametrize("fill", [0.0, 0.3, 1.0])
def test_filled_pairs_pass_whatever_their_terms(fill):
    table = encoded(generators.undefined_pairs(ROWS, np.random.default_rng(0)))
    assert_loses_no_pair(table.measured_by(fill=fill, min_coverage=0.6))


@pytest.mark.parametrize(
    "kind",
    [
        pg.Text("indel"),
        pg.Text("levenshtein"),
        pg.Text("jaro_winkler"),
        pg.Text("indel", scaled=False),
        pg.Text("levenshtein", scaled=False),
        pg.Set(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("others", [[], ["x"]])
def test_letter_counts(kind, others):
    rng = np.random.default_rng(5)
    letters = rng.choice(list("abcAé😀 1q"), (ROWS - 6, 12))
    words = ["".join(row[: rng.integers(13)]) for row in letters]
    words += ["", None, "abcd", "abcdzzzzzzzz", "a" * 300, "b" * 33_000]
    frame = pl.DataFrame({"name": words, "x": rng.random(ROWS)}).select("name", *others)
    if kind == pg.Set():
        frame = frame.with_columns(pl.col("name").str.split(""))
    assert_loses_no_pair(encoded(frame, kinds={"name": kind}))


@pytest.mark.parametrize("name", ["uniform", "nulls_40", "categories"])
def test_the_bound_is_tight(name):
    table = encoded(getattr(generators, name)(ROWS, np.random.default_rng(6)))
    passes, distances = passes_and_distances(table, table, share_of_distance=0.97)
    assert not passes[distances > 0.1].any()


def test_letter_counts_rule_out_unlike_names():
    names = generators.records(ROWS, np.random.default_rng(7)).select("name")
    table = encoded(names, kinds={"name": pg.Text})
    passes, distances = passes_and_distances(table, table, share_of_distance=0.3)
    assert passes[distances > 0].mean() < 0.1

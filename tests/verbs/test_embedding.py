"""Products with the distance matrix, and `embed`, against the dense matrix."""

import itertools

import generators
import naive_partitions
import numpy as np
import polars as pl
import pytest
from cases import cases
from samples import COMPARED, assert_close, assert_same, collected, customers, encoded

import polars_gower as pg
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning
from polars_gower.sums.products import products_of

CASES = {name: (frame, options) for name, frame, options in cases(140, seed=7)}
OUTLIERS = CASES["many_nulls"][0].with_columns(
    far=pl.Series([1e15, -1e12, *np.random.default_rng(0).normal(size=138)]), void=None
)
CASES["caps"] = (
    OUTLIERS,
    {
        "kinds": {
            "far": pg.Numeric(quantiles=(0.1, 0.9)),
            "x1": pg.Numeric(range=0),
            "void": pg.Numeric,
        }
    },
)
CASES["circles"] = (
    CASES["every_kind"][0],
    {
        "on": ["x", "y", "hour", "c"],
        "kinds": {"hour": pg.Circular(24), "y": pg.Circular(1.5)},
        "combine": "sum",
    },
)
LARGE = {"most_rows_for_dense_products": 0, "most_rows_for_dense_eigenvectors": 0}
PATHS = {
    "dense": Tuning(),
    "patterns": Tuning(**LARGE, least_gain_of_a_pattern=0),
    "common patterns": Tuning(**LARGE, least_gain_of_a_pattern=0.25),
    "pairs": Tuning(**LARGE, least_gain_of_a_pattern=np.inf, most_resident_terms=0),
}


@pytest.fixture(params=PATHS)
def path(request):
    return {"_tuning": PATHS[request.param]}


def axes_of(frame):
    return frame.select(pl.col("^axis_.*$")).to_numpy()


def check_axes(axes, distances):
    """Repeated eigenvalues leave the axes open, so each must just be one for its eigenvalue."""
    values, _ = naive_partitions.principal_coordinates(distances)
    scale, values = max(values[0], 1e-300), np.maximum(values[: axes.shape[1]], 0)
    centred = distances - distances.mean(axis=0)
    assert_close(axes.T @ axes / scale, np.diag(values / scale), 1e-9)
    assert_close(centred @ axes / -2 / scale**1.5, axes * values / scale**1.5, 1e-9)


@pytest.mark.parametrize("case", CASES)
def test_products_equal_those_of_the_matrix(case, path):
    frame, options = CASES[case]
    vectors = np.random.default_rng(0).normal(size=(3, frame.height))
    vectors[1, ::2] = vectors[2] = 0
    found = products_of(encoded(frame, **options), Runner(path["_tuning"])).times(vectors)
    assert_close(found, vectors @ frame.gower.matrix(**options), 1e-11)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("square", [False, True])
@pytest.mark.filterwarnings("ignore:many axes show exactly")
def test_axes_are_the_leading_eigenvectors(case, square, path):
    frame, options = CASES[case]
    found = frame.gower.embed(3, square=square, **options, **path)
    check_axes(axes_of(found), frame.gower.matrix(**options) ** (1 + square))
    assert_same(frame.reverse().gower.embed(3, square=square, **options, **path), found.reverse())


def test_axes_equal_the_dense_ones_and_the_farthest_row_is_positive():
    frame = generators.few_nulls(1500, np.random.default_rng(1))
    found = axes_of(frame.gower.embed(4))
    expected = naive_partitions.principal_coordinates(frame.gower.matrix())[1][:, :4]
    assert_close(
        found, expected * np.sign(expected[np.abs(expected).argmax(axis=0), range(4)]), 1e-9
    )


@pytest.mark.parametrize("dimensions", [1, 2, 5, 9, 30])
def test_balanced_categories_lose_no_repeated_eigenvalue(dimensions, path):
    frame = pl.DataFrame(list(itertools.product("abc", "abcd", "abcde", "abcdef")), orient="row")
    check_axes(axes_of(frame.gower.embed(dimensions, **path)), frame.gower.matrix())


def test_without_nulls_all_the_axes_give_back_the_distances():
    frame = CASES["copies"][0].drop_nulls().head(30)
    axes = axes_of(frame.gower.embed(40))
    assert_close(np.square(axes[:, None] - axes).sum(axis=2), frame.gower.matrix(), 1e-9)


@pytest.mark.parametrize("square", [False, True])
def test_filled_distances_count_and_empty_rows_get_nulls(square, path):
    frame = generators.undefined_pairs(100, np.random.default_rng(0))
    frame = frame.vstack(frame.clear(2))
    distances = np.nan_to_num(frame.gower.matrix(), nan=0.7) ** (1 + square)
    check_axes(axes_of(frame.gower.embed(square=square, fill_distance=0.7, **path)), distances)
    full = CASES["few_nulls"][0]
    assert_same(
        full.vstack(full.clear(1)).gower.embed(),
        (alone := full.gower.embed()).vstack(alone.clear(1)),
    )


def test_each_group_has_its_own_axes(given, path):
    table = customers(200).vstack(customers(1, seed=1).with_columns(shop=pl.lit("alone")))
    spec = table.gower.fit(on=COMPARED)
    found = collected(given(table).gower.embed(by="shop", spec=spec, **path))
    for part in found.partition_by("shop"):
        assert_same(part[table.columns].gower.embed(spec=spec, **path), part)
    assert found[-1, -2:].row(0) == (0, 0)


@pytest.mark.parametrize("prefix", ["", "map_"])
def test_axes_are_not_compared_unless_they_are_named(prefix):
    frame = CASES["copies"][0]
    with_axes = frame.gower.embed(3, prefix=prefix)
    for named in ([], [f"{prefix}axis_2"]):
        found = with_axes.gower.contributions(weights=dict.fromkeys(named, 2), prefix=prefix)
        assert found[f"{prefix}column"].to_list() == [*frame.columns, *named]


GRID = pl.DataFrame(list(itertools.product("abcde", "abcde", range(15))), orient="row")
TRIAL = pl.DataFrame(list(itertools.product("abc", range(50))), orient="row")


@pytest.mark.parametrize(("frame", "dimensions"), [(GRID, 5), (GRID, 1), (TRIAL, 2), (TRIAL, 3)])
def test_tied_axes_are_the_same_whatever_finds_them(frame, dimensions):
    dense, *others = (
        axes_of(frame.gower.embed(dimensions, _tuning=tuning))
        for tuning in (Tuning(most_rows_for_dense_eigenvectors=999), Tuning(), PATHS["patterns"])
    )
    check_axes(dense, frame.gower.matrix())
    for axes in others:
        assert_close(axes, dense, 1e-8)


def test_too_many_tied_axes_get_a_warning():
    frame = pl.DataFrame({"c": [f"c{row % 300}" for row in range(600)]})
    with pytest.warns(pg.GowerWarning, match="choice among them is arbitrary"):
        check_axes(axes_of(frame.gower.embed()), frame.gower.matrix())

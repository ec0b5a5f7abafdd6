"""A column's name is only a name: never a pattern, and never one that we use inside."""

import polars as pl
import polars.selectors as cs
import pytest
from samples import COMPARED, VERBS, assert_same, collected, customers, labelled

import polars_gower as pg

LEFT, RIGHT = labelled(customers(12), "label"), labelled(customers(8, seed=1), "label")
NAMES = [
    "index",
    "distance",
    "cluster",
    "x_right",
    "^a.*$",
    "*",
    "",
    "나이",
    "values",
    "rows",
    "size",
]
ROLES = {"age": "number", "plan": "category", "id": "id", "shop": "by"}


def renamed(frame, old, new):
    return pl.DataFrame({new if series.name == old else series.name: series for series in frame})


def values_of(result):
    """The columns without their names, but for those that hold names."""
    return [
        [list(v.values()) if isinstance(v, dict) else v for v in series.to_list()]
        for series in result
        if series.name.removeprefix("g_") not in ("column", "summary")
    ]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("column", ROLES, ids=ROLES.values())
@pytest.mark.filterwarnings("ignore:.* of the rows are in the other table")
def test_a_name_changes_nothing_or_is_said_to_clash(given, column, name):
    def options(new):
        on = [new if each == column else each for each in COMPARED]
        id, by = (new if each == column else each for each in ("id", "shop"))
        return {"on": on, "id": id, "by": by, "weights": {on[0]: 2}}

    left, right = (given(renamed(frame, column, name)) for frame in (LEFT, RIGHT))
    for verb in VERBS.values():
        expected, prefix = verb(LEFT, RIGHT, **options(column)), {}
        if name in expected and column in expected:
            with pytest.raises(pg.GowerValueError, match=f"'{name}' clashes.*prefix="):
                verb(left, right, **options(name))
            prefix = {"prefix": "g_"}
        found = collected(verb(left, right, **prefix, **options(name)))
        assert values_of(found) == values_of(expected)


@pytest.mark.parametrize("name", NAMES)
def test_a_name_survives_a_spec_a_history_and_a_list_of_pairs(given, name):
    frame = renamed(LEFT.drop("shop", "label"), "age", name)
    spec = given(frame).gower.fit(id="id", weights={name: 1})
    found = given(frame).gower.nearest(given(frame), spec=spec, id="id")
    assert_same(found, LEFT.gower.nearest(LEFT, on=COMPARED, id="id"))

    frame, options = renamed(LEFT, "id", name), {"on": COMPARED, "id": name, "prefix": "g_"}
    history, pairs = given(frame).gower.cluster(**options), frame.gower.distance(**options)
    found = collected(given(frame).gower.with_clusters(k=3, history=history, **options))
    assert values_of(found) == values_of(frame.gower.with_clusters(k=3, **options))
    listed = collected(given(frame).gower.distance(pairs=given(pairs), **options))
    assert values_of(listed) == values_of(pairs)


@pytest.mark.parametrize("name", ["^a.*$", "*", "", "나이"])
def test_labels_can_have_any_name(given, name):
    options = {"on": COMPARED}
    frame = collected(given(LEFT).gower.with_clusters(k=3, name=name, **options))
    plain = LEFT.gower.with_clusters(k=3, **options)
    for verb, tables in [(pg.profile, ()), (pg.clustroids, ()), (pg.assign, (RIGHT,))]:
        found = verb(*map(given, (*tables, frame)), cluster=name, **options)
        assert values_of(collected(found)) == values_of(verb(*tables, plain, **options))


def test_a_key_named_like_the_pair_columns_is_said_to_clash(given):
    with pytest.raises(pg.GowerValueError, match=r"'index' clashes.*rename"):
        given(LEFT.rename({"shop": "index"})).gower.distance(by="index")
    with pytest.raises(pg.GowerValueError, match=r"'age_right' clashes.*suffix="):
        given(LEFT.with_columns(age_right=1)).gower.join_nearest(RIGHT, on="age")


@pytest.mark.parametrize("name", [name for name in VERBS if not name.startswith(("fit", "impute"))])
def test_prefix_goes_before_the_added_columns_alone(given, name):
    verb = VERBS[name]
    plain = verb(LEFT, RIGHT, on=COMPARED, by="shop")
    found = collected(verb(given(LEFT), RIGHT, on=COMPARED, by="shop", prefix="g_"))
    kept = {*LEFT.columns, "index"}
    assert found.columns == [
        name if name.removesuffix("_right") in kept else f"g_{name}" for name in plain.columns
    ]
    assert found.rows() == plain.rows()


@pytest.mark.parametrize("dtype", [pl.UInt32, pl.Int64, pl.Int8])
def test_whole_numbers_named_cluster_are_left_out_unless_an_option_names_them(dtype):
    frame = pl.DataFrame({"x": [1, 2], "cluster": pl.Series([0, 1], dtype=dtype)})
    for options in ({}, {"on": cs.all()}, {"weights": {cs.all(): 2}}):
        assert frame.gower.fit(**options)["column"].to_list() == ["x"]
    for options in (
        {"on": frame.columns},
        {"kinds": {"cluster": pg.Numeric}},
        {"weights": {"cluster": 2}},
    ):
        assert frame.gower.fit(**options)["column"].to_list() == ["x", "cluster"]
    with pytest.warns(pg.GowerWarning, match="labels of a clustering"):
        assert frame[[0, 1] * 30].cast({"cluster": pl.String}).gower.fit().height == 2


def test_what_assign_and_details_add_is_left_out():
    frame = pl.DataFrame({"x": [0, 1, 9, 10]})
    assigned = frame.gower.assign(frame.gower.with_clusters(k=2), on="x")
    detailed = frame.gower.with_clusters(k=2, name="part", details=True).drop("part")
    for result in (assigned, detailed):
        assert result.gower.fit()["column"].to_list() == ["x"]
    prefixed = frame.gower.with_clusters(k=2, details=True, prefix="g_")
    assert prefixed.gower.contributions(prefix="g_")["g_column"].to_list() == ["x"]


@pytest.mark.parametrize(
    "names",
    [
        ["accel_axis_1", "accel_axis_2"],
        ["my_is_clustroid", "my_silhouette"],
        ["star_cluster", "star_distance", "star_coverage"],
    ],
)
def test_columns_that_only_end_like_ours_are_compared(given, names):
    frame = given({name: [0.5, 1.5, 4.0] for name in names})
    assert collected(frame.gower.fit())["column"].to_list() == names


def test_a_table_s_own_distance_and_coverage_are_compared():
    frame = pl.DataFrame({"distance": [1.0, 2, 90], "coverage": [5e3, 6e3, 9e4]})
    assert frame.gower.with_clusters(k=2).gower.fit()["column"].to_list() == frame.columns

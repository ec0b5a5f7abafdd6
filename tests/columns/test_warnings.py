"""GowerWarning. The suite turns it into an error, so a call outside `pytest.warns` is silent."""

import inspect
import warnings
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from cures import cures_in
from samples import VERBS, collected, labelled

import polars_gower as pg

ROWS = 200
RNG = np.random.default_rng(0)
NAMES = ["".join(RNG.choice(list("abcdefgh"), 9)) for _ in range(ROWS)]
DAYS = [date(2020, 1, 1) + timedelta(row % 40) for row in range(ROWS)]
SUSPECTS = {
    "counter": ("n", range(1, ROWS + 1), r"row counter.*id='n'.*pg\.Numeric"),
    "shuffled counter": ("n", RNG.permutation(ROWS), "row counter"),
    "sparse id": ("customer_id", RNG.choice(10**9, ROWS, replace=False), "row counter"),
    "names": ("name", NAMES, r"nearly every row.*id='name'.*pg\.Text"),
    "a name that repeats": ("name", [*NAMES[1:], NAMES[1]], "nearly every row.*distance; leave"),
    "a name that is null": ("name", [*NAMES[1:], None], "nearly every row.*distance; leave"),
    "a counter with a null": ("n", [*range(1, ROWS), None], "row counter.*quantity; leave"),
    "numbers with gaps": ("EmployeeNumber", RNG.choice(999, ROWS, replace=False), "row counter"),
    "ids that repeat": ("host_id", RNG.integers(10**6, size=20).repeat(10), "like codes"),
    "postcodes": ("Postal Code", RNG.integers(10**4, 10**5, 20).repeat(10), "like codes"),
    "postcodes from pandas": ("zip", [None, 10115.0, 80331.0, 20095.0] * 50, "like codes"),
    "pattern": ("^a.*$", NAMES, "nearly every row"),
    "counter named as a pattern": ("^a.*$", range(ROWS), "row counter"),
    "labels": ("part", pl.Series(np.arange(ROWS) % 7 // 2, dtype=pl.UInt32), "labels of a cluster"),
    "labels from CSV": ("segment", np.arange(ROWS) % 3, "labels of a clustering"),
    "labels from pandas": ("cluster", [None, 0.0, 1.0, 1.0] * 50, "labels of a clustering"),
    "spellings": ("home", ["Owner", "owner ", "rent", "rent"] * 50, "'Owner' and 'owner '"),
    **{
        word: ("home", ["own", "rent", word, "own"] * 50, "as a category.*null_values")
        for word in ("NA", "N/A", "?", "null")
    },
    "outlier": ("age", [*RNG.integers(20, 80, ROWS - 1), 99_999], r"squeeze.*quantiles="),
    "outliers at both ends": ("t", [-1e9, *RNG.normal(size=ROWS - 3), np.nan, 1e9], "squeeze"),
    "placeholder date": ("left", [*DAYS[1:], date(9999, 12, 31)], "squeeze"),
}
BY_HOW_OFTEN_VALUES_REPEAT = ["counter", "sparse id", "names", "labels", "outlier"]
INNOCENT = {
    "year": range(1800, 1800 + ROWS),
    "y": range(ROWS),
    "income": RNG.choice(10**6, ROWS, replace=False),
    "number_of_reviews": RNG.integers(0, 300, ROWS),
    "room_number": np.arange(ROWS) % 7,
    "paid": np.arange(ROWS) % 7,
    "sex_code": np.arange(ROWS) % 2 + 1,
    "code": [str(row % 4) for row in range(ROWS)],
    "zip": [f"0{row % 30:04}" for row in range(ROWS)],
    "area_code": [str(100 + row % 30) for row in range(ROWS)],
    "city": NAMES[:20] * 10,
    "joined": DAYS,
    "children": np.arange(ROWS) % 7 // 2,
    "rare": [0] * (ROWS - 1) + [1],
    "skewed": RNG.lognormal(size=ROWS),
    "blanks": ["a", "", " ", None] * 50,
    "grade": pl.Series(["a", "A"] * 100, dtype=pl.Enum(["a", "A"])),
}
each_suspect = pytest.mark.parametrize(
    ("name", "values", "message"), SUSPECTS.values(), ids=SUSPECTS
)


def table_with(name, values):
    return pl.DataFrame({name: values, "x": np.arange(ROWS) % 9 / 2})


@each_suspect
@pytest.mark.parametrize("verb", [pg.fit, pg.nearest, pg.cluster])
def test_it_names_the_column_and_the_fix_at_the_callers_line(given, verb, name, values, message):
    table = given(table_with(name, values))
    with pytest.warns(pg.GowerWarning, match=message) as caught:  # noqa: PT031
        result, line = getattr(table.gower, verb.__name__)(), inspect.currentframe().f_lineno
        collected(result)
    assert [(warning.filename, warning.lineno) for warning in caught] == [(__file__, line)]
    assert repr(name) in str(caught[0].message)


@pytest.mark.parametrize("verb", [name for name in VERBS if name != "profile"])
def test_every_verb_that_measures_warns_once(given, verb):
    table = labelled(table_with("name", NAMES), "label")
    with pytest.warns(pg.GowerWarning) as caught:
        collected(VERBS[verb](given(table), table.with_columns(x=-1.0), on=["name", "x"]))
    assert len(caught) == 1


@each_suspect
def test_it_is_silent_where_the_user_has_decided(given, name, values, message):
    table = table_with(name, values)
    spec = collected(given(table).gower.fit(kinds={name: pg.Categorical}))
    assert collected(given(table).gower.nearest(spec=spec)).height == ROWS
    for options in ({"on": "x"}, {"weights": {name: 0}}, {"by": name}):
        assert collected(given(table).gower.nearest(**options)).height == ROWS


@each_suspect
def test_each_cure_that_it_names_silences_it(given, name, values, message):
    table = table_with(name, values)
    with pytest.warns(pg.GowerWarning) as caught:
        table.gower.fit()
    cures = cures_in(caught[0].message)
    assert len(cures) >= 2
    for cure in cures:
        cured, options = cure(table)
        assert collected(given(cured).gower.nearest(**options)).height == ROWS


@pytest.mark.parametrize("suspect", BY_HOW_OFTEN_VALUES_REPEAT)
def test_it_is_silent_on_a_tiny_table(given, suspect):
    name, values, _ = SUSPECTS[suspect]
    assert collected(given(table_with(name, values).tail(30)).gower.fit()).height == 2


@pytest.mark.parametrize("name", INNOCENT)
def test_it_is_silent_on_ordinary_columns(given, name):
    assert collected(given(table_with(name, INNOCENT[name])).gower.fit()).height == 2


@pytest.mark.parametrize("seed", range(12))
def test_squeezing_is_judged_by_its_definition_in_any_order(given, seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_cauchy(3_000) * rng.random(3_000) ** rng.integers(3)
    values = np.sort(values)[:: rng.choice([-1, 1])] if seed % 2 else values
    middle = np.sort(values)[30:-30]
    with warnings.catch_warnings(record=True, action="always") as caught:
        collected(given({"x": values}).gower.fit())
    assert len(caught) == (np.ptp(middle) < 0.02 * np.ptp(values))


def test_text_that_only_an_exact_enum_keeps_from_matching(given):
    known = pl.DataFrame({"home": ["own", "rent"], "cluster": [0, 1]})
    known, new = known.cast({"home": pl.Enum(["own", "rent"])}), given({"home": ["Rent"]})
    with pytest.warns(pg.GowerWarning, match="'Rent' from matching 'rent'") as caught:
        collected(new.gower.assign(known, spec=known.gower.fit()))
    with pytest.warns(pg.GowerWarning, match="'' from matching a missing value"):
        collected(given({"home": [""]}).gower.assign(known, spec=known.gower.fit()))
    _, options = cures_in(caught[0].message)[0](known)
    for distance in ({"spec": known.gower.fit(**options)}, {"on": "home"}):
        assert collected(new.gower.assign(known, **distance)).row(0) == ("Rent", 1, 0, 1)


@pytest.mark.parametrize("values", [("yes", "no"), (1, 0), (True, False)])
def test_the_column_that_split_cases_from_controls(values):
    cases, controls = (pl.DataFrame({"x": np.arange(60) % 7, "group": [v] * 60}) for v in values)
    with pytest.warns(pg.GowerWarning, match=r"'group' is .* in all of one table.*pl.exclude"):
        cases.gower.join_nearest(controls, replace=False)
    assert cases.gower.nearest(controls, on="x")["distance"].max() == 0
    assert cases.gower.nearest(pl.concat([controls, cases]))["distance"].max() == 0


@pytest.mark.parametrize("values", [("yes", "Yes "), ("yes", " "), (1.0, np.nan), (1, None)])
def test_a_constant_column_that_adds_nothing_is_no_split(values):
    cases, controls = (pl.DataFrame({"x": np.arange(60) % 7, "group": [v] * 60}) for v in values)
    assert cases.gower.nearest(controls)["distance"].max() == 0


@pytest.mark.parametrize("weights", ["balanced", {"age": 1000}])
def test_a_squeezed_column_is_not_said_to_count_little(weights):
    with pytest.warns(pg.GowerWarning, match="squeeze") as caught:
        table_with(*SUSPECTS["outlier"][:2]).gower.fit(weights=weights)
    assert "count" not in str(caught[0].message)


def test_a_second_id_is_not_advised(given):
    table = table_with("name", NAMES).with_row_index("id")
    with pytest.warns(pg.GowerWarning, match="distance; leave it out"):
        collected(given(table).gower.nearest(id="id"))


@pytest.mark.parametrize("method", ["ward", "single", "divisive", "pam", "hdbscan"])
def test_parting_equal_rows(given, method):
    table = given({"x": [1, 1, 1, 5, 5, 9], "c": list("aaabbb")})
    options = {"method": method, "min_samples": 1 if method == "hdbscan" else None}
    for verb in (pg.with_clusters, pg.scores):
        collected(verb(table, 3, **options))
        with pytest.warns(pg.GowerWarning, match="k is 4, which parts rows that do not differ"):
            collected(verb(table, 4, **options))


def test_parting_equal_rows_of_a_history_or_in_a_heatmap():
    table = pl.DataFrame({"x": [1, 1, 1, 5, 5, 9]})
    for verb in (pg.with_clusters, pg.plot.heatmap):
        with pytest.warns(pg.GowerWarning, match="parts rows that do not differ"):
            verb(table, k=4, history=table.gower.cluster())

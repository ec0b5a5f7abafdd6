"""Bad input gets a GowerError that names the cause and the fix, eager or lazy."""

from datetime import timedelta

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from samples import collected

import polars_gower as pg

TABLE = pl.DataFrame({"age": [20, 30, 45], "plan": ["a", "b", "a"]})
SPEC = TABLE.gower.fit()
LABELLED = TABLE.gower.with_clusters(k=2)
Value, Type, Memory = pg.GowerValueError, pg.GowerTypeError, pg.GowerMemoryError


def case(verb, error, message, columns=None, **options):
    table = TABLE.hstack(pl.DataFrame(columns)) if columns else TABLE
    return pytest.param(verb, table, options, error, message, id=f"{verb}: {message}")


def custom(function):
    return {"age": pg.Custom(function)}


SHOWN_BY_THE_SCHEMA = [
    case("with_clusters", Value, "k must be at least 1", k=0),
    case("with_clusters", Type, "k must be a whole number", k=2.5),
    case("with_clusters", Value, "exactly one stopping rule.*got none"),
    case("with_clusters", Value, "exactly one stopping rule.*k and height", k=2, height=1),
    case("with_clusters", Value, "height must be at least 0", height=float("nan")),
    case("with_clusters", Value, "'plan' clashes.*prefix=", k=2, name="plan"),
    case("with_clusters", Value, "history needs.*result of cluster", k=2, history=TABLE),
    case("scores", Value, "k must be at least 1", k=[0, 2]),
    case("nearest", Value, "k must be at least 1", k=-1),
    case("nearest", Value, "unknown ties 'last'.*'first', 'all'", ties="last"),
    case("distance", Value, "max_distance must be at least 0", max_distance=-1),
    case("distance", Value, "on names column 'Age'.*did you mean 'age'", on="Age"),
    case(
        "with_clusters",
        Value,
        r'no tree to cut.*with_clusters\(k, method="pam"\)',
        method="pam",
        height=1,
    ),
    case("with_clusters", Value, "no tree to cut", method="pam"),
    case("with_clusters", Value, "leave out min_size=", method="pam", k=2, min_size=2),
    case("with_clusters", Value, "leave out refine=", method="pam", k=2, refine=True),
    case("with_clusters", Value, "leave out rule=", method="pam", k=2, rule="max"),
    case("with_clusters", Value, "break max_radius.*k= or height=", max_radius=1, refine=True),
    case("with_clusters", Value, "undo HDBSCAN's; leave out", method="hdbscan", refine=True),
    case("with_clusters", Value, "min_size= above 1", method="hdbscan", min_size=1),
    case("with_clusters", Value, "min_samples is for.*pass min_size=", k=2, min_samples=2),
    case("with_clusters", Type, "here it is called 'min_size'", k=2, min_cluster_size=2),
    case("cluster", Value, r'no tree.*with_clusters\(k, method="pam"\)', method="pam"),
    case("cluster", Type, r"for labels use with_clusters", min_size=3),
    case("scores", Value, "cluster= scores labels that exist, and k=", cluster="x", k=2),
    case("scores", Value, "and stability= is for making them", cluster="x", stability=2),
    case("scores", Type, "stability, the number of samples, must be a whole", stability=True),
    case("embed", Value, "dimensions must be at least 1", dimensions=0),
    case("embed", Value, "dimensions must be at most 1,000", dimensions=10**9),
    case("distance", Value, "id names column 'key'.*it has", id="key"),
    case("distance", Value, "by names column 'plans'.*did you mean 'plan'", by="plans"),
    case("distance", Value, "weights names column 'z'", weights={"z": 1}),
    case("distance", Value, "kinds names column 'z'", kinds={"z": pg.Text}),
    case("distance", Value, "on must name or select", on=pl.col("age") + 1),
    case("distance", Type, "no option 'weight'.*did you mean 'weights'", weight={}),
    case("cluster", Type, r"no option 'k'.*use with_clusters\(k=", k=5),
    case("with_clusters", Type, "no option 'n_clusters'.*called 'k'", n_clusters=2),
    case("nearest", Type, "no option 'right_on'; columns are matched by name", right_on="age"),
    case("matrix", Type, r"no option 'sparse'.*distance\(max_distance=", sparse=True),
    case("cluster", Type, "no option 'scale'; it has on, kinds", scale=True),
    case("nearest", Type, "prefer_complete must be True or False", prefer_complete="no"),
    case("distance", Value, "unknown combine.*'mean'", combine="max"),
    case("distance", Value, "min_coverage must be from 0 to 1", min_coverage=2),
    case("distance", Type, "prefix must be a string", prefix=1),
    case("distance", Type, "must be a Polars frame.*not list", other=[1, 2]),
    case("cluster", Value, "unknown method 'wards'.*'ward'", method="wards"),
    case("cluster", Value, "unknown rule.*'sum'", rule="mean"),
    case("cluster", Value, "square is for ward.*leave it out", method="single", square=True),
    case("cluster", Value, "fill_distance must be from 0", fill_distance=-1),
    case("fit", Type, "unknown kind 'text'.*pg.Text", kinds={"plan": "text"}),
    case("fit", Type, "unknown kind Categorical.*pg.Categorical", kinds={"plan": pl.Categorical}),
    case("fit", Type, r"needs its argument.*Circular\(24\)", kinds={"age": pg.Circular}),
    case("fit", Type, "'plan'.*String.*cannot be Numeric.*cast", kinds={"plan": pg.Numeric}),
    case("fit", Value, "'plan' is text.*list its levels", kinds={"plan": pg.Ordinal}),
    case("fit", Type, "'age'.*levels.*as the column holds", kinds={"age": pg.Ordinal(["a"])}),
    case("fit", Type, "'age'.*not a timedelta", kinds={"age": pg.Circular(timedelta(1))}),
    case("fit", Value, "weight of column 'age'.*at least 0", weights={"age": -1}),
    case("fit", Value, "weight of column 'plan' must be finite", weights={"plan": np.inf}),
    case("fit", Value, "all weights are 0.*positive", weights={cs.all(): 0}),
    case("fit", Type, 'weights must map.*"balanced"', weights="equal"),
    case("fit", Value, "no column is left.*on=", id="age", by="plan"),
    case("fit", Value, "no column is left", on=cs.temporal()),
    case("fit", Type, "'z' has dtype List.*pg.Set", {"z": [[1], [2], []]}),
    case("fit", Type, "'z' has dtype Struct.*unnest", {"z": [{"a": 1}] * 3}),
    case("fit", Type, "'z' has dtype Object.*on=", {"z": pl.Series([1, 2, 3], dtype=pl.Object)}),
    case("nearest", Value, "'plan', which the other table lacks", other=TABLE.drop("plan")),
    case("join_nearest", Type, "other table must be a Polars frame", other=None),
    case("join_nearest", Value, "'age' clashes.*suffix=", other=TABLE, suffix=""),
    case("assign", Value, "cannot remember.*spec=, or on=", labelled=LABELLED),
    case("assign", Value, "'cluster', which the labelled table lacks", labelled=TABLE, on="age"),
    case(
        "assign",
        Value,
        "'distance' clashes",
        labelled=TABLE.with_columns(distance=1),
        on="age",
        cluster="distance",
    ),
    case("profile", Type, "cluster must be a column name", cluster=None),
    case("nearest", Value, "id_right names the rows of a second table", id_right="age"),
    case("distance", Value, "max_distance is too large", max_distance=10**400),
    case("cluster", Value, "weights up to 1e.30; divide", weights={cs.all(): 1e300}, combine="sum"),
    case("clustroids", Value, "cannot remember.*spec=, or on="),
    case("profile", Value, "'cluster', which the table lacks"),
    case("matrix", Type, r"no groups.*distance\(by", by="plan"),
    case("matrix", Value, "only one table.*condensed", other=TABLE, condensed=True),
    case("matrix", Type, "dtype must be a NumPy float", dtype=int),
    case("matrix", Type, "dtype must be a NumPy float type", dtype=pl.Float32),
    case("distance", Value, "spec already fixes on", spec=SPEC, on="age"),
    case("distance", Value, "spec already fixes weights", spec=SPEC, weights="balanced"),
    case("distance", Value, "spec already fixes combine", spec=SPEC, combine="mean"),
    case("distance", Value, "spec already fixes min_coverage", spec=SPEC, min_coverage=0),
    case("distance", Value, "spec already fixes kinds", spec=SPEC, kinds={"plan": pg.Text}),
    case("distance", Value, "spec lacks.*result of fit", spec=TABLE),
    case(
        "distance",
        Value,
        "spec names column 'z', which the table lacks",
        spec=TABLE.rename({"age": "z"}).gower.fit(),
    ),
    case(
        "distance",
        Value,
        "pass its function again",
        spec=TABLE.gower.fit(kinds=custom(np.not_equal)),
    ),
]
DISJOINT = {"x": [1, None, 3], "y": [None, 2, 4]}
SHOWN_BY_THE_ROWS = [
    # A column of another dtype would fit if it had no values.
    case("nearest", Type, "'age' is a number.*text.*cast", other=TABLE.cast(pl.String)),
    case("distance", Type, "text.*in the spec; cast", spec=TABLE.cast(pl.String).gower.fit()),
    case("with_clusters", Value, "k is 4.*has 3 rows; use a k from 1", k=4),
    case("cluster", Value, "rows 0 and 1 have nothing.*fill_distance=", DISJOINT, on=["x", "y"]),
    case("cluster", Value, r"0 \(id 20\) and 1 \(id 30\)", DISJOINT, on=["x", "y"], id="age"),
    case("scores", Value, "less than min_coverage.*fill_distance=", DISJOINT, min_coverage=0.7),
    *(
        case(verb, Value, message, columns, **options)
        for verb in ("distance", "nearest", "cluster", "contributions", "fit")
        for message, columns, options in [
            ("'z' holds infinity.*replace it", {"z": [0.0, -np.inf, 1.0]}, {}),
            ("'plan' holds 'b'.*add it to the levels", {}, {"kinds": {"plan": pg.Ordinal(["a"])}}),
            ("Asymmetric but holds 2.*0 and 1", {"z": [0, 1, 2]}, {"kinds": {"z": pg.Asymmetric}}),
            ("'age'.*must stay within 0 to 1", {}, {"kinds": custom(lambda a, b: abs(a - b))}),
        ]
    ),
    *(
        case(verb, Value, message, {"z": ids}, id="z")
        for verb in ("distance", "nearest", "cluster")
        for message, ids in [
            ("'z' repeats 7, in rows 0 and 2.*unique", [7, 8, 7]),
            ("'z' is null in row 1.*give every row an id", [7, None, 9]),
        ]
    ),
    case("distance", Value, "must be symmetric", kinds=custom(lambda a, b: a > b)),
    case("distance", Value, "must give 0 for equal", kinds=custom(lambda a, b: a == b)),
    case("distance", Value, "one number a pair", kinds=custom(lambda a, b: 0)),
    case("distance", Value, "failed with.*two NumPy arrays", kinds=custom(lambda a: a)),
    case("with_clusters", Value, "min_size is 4, but the table has 3 rows; pass", k=1, min_size=4),
    case("with_clusters", Value, "min_size is 50, but the table has 3 rows", method="hdbscan"),
    case("cluster", Value, "min_samples is 50, but the table has 3 rows; pass", method="hdbscan"),
    case("cluster", Memory, "needs.*allowed by memory_limit", memory_limit=1, method="centroid"),
    case("matrix", Memory, "3 by 3 rows needs.*condensed=True", memory_limit=10),
]


@pytest.mark.parametrize(("verb", "table", "options", "error", "message"), SHOWN_BY_THE_SCHEMA)
def test_what_the_schema_shows_is_raised_at_the_call(given, verb, table, options, error, message):
    with pytest.raises(error, match=message):
        getattr(pg, verb)(given(table), **options)


@pytest.mark.parametrize(("verb", "table", "options", "error", "message"), SHOWN_BY_THE_ROWS)
def test_what_the_rows_show_is_raised_on_collection(given, verb, table, options, error, message):
    with pytest.raises(error, match=message):
        collected(getattr(pg, verb)(given(table), **options))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pg.Numeric(range=-1), "range must be finite and at least 0"),
        (lambda: pg.Numeric(power=0), "power must be finite and above 0"),
        (lambda: pg.Numeric(power=timedelta(1)), "power must be a number"),
        (lambda: pg.Numeric(range=1, scaled=False), "only one of"),
        (lambda: pg.Numeric(quantiles=(0.9, 0.1)), "two rising numbers"),
        (lambda: pg.Ordinal("abc"), "must be a list"),
        (lambda: pg.Ordinal([1, 1]), "must be distinct"),
        (lambda: pg.Circular("day"), "period must be a number"),
        (lambda: pg.Text("hamming"), "unknown Text metric.*'indel'"),
        (lambda: pg.Text("jaro_winkler", scaled=False), "leave out scaled=False"),
        (lambda: pg.Categorical("yes"), "exact must be True or False"),
        (lambda: pg.Custom(3), "needs a function"),
    ],
)
def test_bad_kinds(make, message):
    with pytest.raises(pg.GowerError, match=message):
        make()


def test_a_number_given_to_cluster_points_to_with_clusters():
    with pytest.raises(Type, match=r"too many arguments.*with_clusters\(k="):
        TABLE.gower.cluster(5)


def test_errors_are_also_the_built_in_that_fits():
    for ours, built_in in [(Value, ValueError), (Type, TypeError), (Memory, MemoryError)]:
        assert issubclass(ours, built_in)
        assert issubclass(ours, pg.GowerError)


def test_a_result_beyond_memory_is_refused():
    frame = pl.DataFrame({"x": np.arange(2000.0)})
    with pytest.raises(Memory, match=r"1,999,000 pairs needs.*sink_parquet"):
        frame.gower.distance(memory_limit=1e6)
    with pytest.raises(Memory, match=r"neighbours needs.*k="):
        frame.gower.nearest(k=1000, memory_limit=1e7)


def test_a_result_beyond_the_row_limit_is_refused_but_its_head_is_not(given):
    frame = given({"x": np.arange(100_000.0)})
    with pytest.raises(Memory, match=r"4,999,950,000 rows.*max_distance="):
        collected(frame.gower.distance())
    assert frame.lazy().gower.distance().head(3).collect()["index_right"].to_list() == [1, 2, 3]


def test_custom_states_its_limit(given):
    with pytest.raises(Value, match=r"5,001 distinct values.*at most 5,000; round or bin"):
        collected(given({"age": range(5001)}).gower.nearest(kinds=custom(np.not_equal)))


@pytest.mark.parametrize(
    ("guess", "hint"),
    [
        (lambda gower: gower.scores(id=["x", "c"]), r"one as id=.*on=pl.exclude"),
        (lambda gower: gower.impute("x"), "pass columns='x'"),
        (lambda gower: gower.nearest(spec="spec.parquet"), "pl.scan_parquet"),
        (lambda gower: gower.with_clusters(2, method="kmedoids"), 'k-medoids is method="pam"'),
        (lambda gower: gower.with_clusters(2, exclude="x"), "on=pl.exclude"),
        (lambda gower: gower.with_clusters(), "k, the number of clusters"),
        (lambda gower: gower.medoids(), "called clustroids"),
    ],
)
def test_a_natural_guess_is_told_what_to_write(guess, hint):
    with pytest.raises((pg.GowerError, AttributeError), match=hint):
        guess(pl.DataFrame({"x": [1, 2], "c": ["a", "b"]}).gower)

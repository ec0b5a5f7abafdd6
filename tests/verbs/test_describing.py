"""`clustroids`, `profile`, `contributions` and balanced weights, against their definitions."""

from collections import Counter
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import naive
import numpy as np
import polars as pl
import pytest
from samples import FUNCTIONS, KINDS, assert_close, assert_same, collected, every_kind

import polars_gower as pg

TABLE = every_kind(45)
LABELLED = TABLE.with_columns(cluster=pl.Series(np.arange(45) % 3), half=pl.int_range(45) > 20)
SPEC = TABLE.gower.fit(kinds=KINDS)
OPTIONS = {"spec": SPEC, "kinds": FUNCTIONS}
DISTANCES = naive.matrix(TABLE, kinds=KINDS)


def mean_terms(table):
    terms = naive.explained(table, kinds=KINDS)[2]
    return np.array([np.nanmean(t[np.triu_indices(table.height, 1)]) for t in terms.values()])


@pytest.mark.parametrize("rule", ["sum", "max", "sum_squares"])
@pytest.mark.parametrize("by", [[], ["half"]])
def test_clustroids(given, rule, by, prefer_complete, lookups):
    table = LABELLED.with_row_index("row")
    options = OPTIONS | lookups | {"rule": rule, "by": by, "prefer_complete": prefer_complete}
    found = collected(given(table).gower.clustroids(**options))
    standings = naive.standings(LABELLED, *by, on=TABLE.columns, kinds=KINDS)
    parts = table.sort(*by, "cluster").partition_by(*by, "cluster")
    assert_same(found[table.columns], table[found["row"]])
    for centre, part in zip(found.iter_rows(named=True), parts, strict=True):
        rows = part["row"].to_list()
        within, own = DISTANCES[np.ix_(rows, rows)], rows.index(centre["row"])
        costs = {"sum": within.sum(0), "max": within.max(0), "sum_squares": (within**2).sum(0)}
        if prefer_complete:
            costs[rule][standings[rows] < standings[rows].max()] = np.inf
        assert_close(
            [costs[rule][own], centre["size"], centre["radius"], centre["diameter"]],
            [costs[rule].min(), len(rows), within[own].max(), within.max()],
        )


@pytest.mark.parametrize("rule", ["sum", "max", "sum_squares"])
def test_details_mark_the_same_clustroids(rule, lookups):
    found = TABLE.gower.with_clusters(k=12, details=True, rule=rule, **OPTIONS, **lookups)
    assert found.gower.clustroids(rule=rule, **OPTIONS, **lookups)["is_clustroid"].all()


def test_noise_counts_in_the_ranges_as_it_did_when_the_rows_were_clustered():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(80, 2)) + np.repeat([[0], [20]], 40, axis=0)
    table = pl.DataFrame(np.vstack([points, [[900, 0]]]))
    found = table.gower.with_clusters(
        min_size=10, details=True, kinds={"column_0": pg.Numeric}, method="hdbscan"
    )
    assert found["cluster"].null_count() == 1
    assert found.gower.clustroids(on=table.columns)["is_clustroid"].to_list() == [True, True]
    assert_close(found.gower.scores(cluster="cluster")["silhouette"], [found["silhouette"].mean()])


def test_a_profile_names_the_level_that_stands_out(given):
    statuses = ["ok"] * 6 + ["fraud"] * 4 + ["ok"] * 54 + ["late"] * 36
    found = collected(given({"status": statuses, "cluster": [0] * 10 + [1] * 90}).gower.profile())
    assert found.columns[-1] == "level"
    assert found.select("mode", "mode_share", "overall_share", "level", "summary").row(0) == (
        *("ok", 0.6, 0.6, "fraud"),
        "status is more often fraud (40%, overall 4%)",
    )


def test_balancing_gives_a_rare_flag_no_cluster_of_its_own():
    rng, rows = np.random.default_rng(0), np.arange(1000)
    table = pl.DataFrame({"x": rng.normal(8 * (rows >= 500)), "a": rows == 7, "b": rows == 7})
    assert table.gower.fit(weights="balanced")["weight"][1:].to_list() == [10, 10]
    labels = table.gower.with_clusters(k=2, weights="balanced")["cluster"]
    assert labels.rle().struct["len"].to_list() == [500, 500]


@pytest.mark.parametrize("by", [[], ["half"]])
def test_profile(given, by):
    found = collected(given(LABELLED).gower.profile(by=by, **OPTIONS))
    assert found.columns[: len(by) + 3] == [*by, "cluster", "size", "column"]
    assert found["column"].to_list() == TABLE.columns * (6 if by else 3)
    for row in found.iter_rows(named=True):
        part = LABELLED.filter(**{key: row[key] for key in (*by, "cluster")})
        assert row["size"] == part.height
        name = row["column"]
        if name in ("x", "count", "day", "stars"):
            means = [frame[name].to_physical().mean() for frame in (part, TABLE)]
            assert_close([row["mean"], row["overall_mean"]], means)
            medians = [frame[name].to_physical().median() for frame in (part, TABLE)]
            assert_close([row["median"], row["overall_median"]], medians)
            assert_close(row["effect"], (means[0] - means[1]) / TABLE[name].to_physical().std(0))
        elif name != "hour":
            assert row["mean"] is None
        if name in ("colour", "grade", "word", "stars", "dose"):
            counts, overall = (Counter(frame[name].drop_nulls()) for frame in (part, TABLE))
            del counts[""], overall[""]
            mode = min(counts, key=lambda value: (-counts[value], value))
            assert row["mode"] == str(mode)
            assert_close(
                [row["mode_share"], row["overall_share"]],
                [counts[mode] / counts.total(), overall[mode] / overall.total()],
            )
        if name in ("colour", "grade", "word", "dose"):
            shares = {value: overall[value] / overall.total() for value in counts}
            effects = {
                value: (counts[value] / counts.total() - share) / np.sqrt(share * (1 - share))
                for value, share in shares.items()
            }
            level = min(counts, key=lambda value: (-effects[value].round(9), -counts[value], value))
            assert row["level"] == str(level)
            assert_close(row["effect"], effects[level])
        if name == "hour":
            ours, everyone = (
                np.exp(1j * np.pi / 12 * f[name].drop_nans().drop_nulls().to_numpy())
                for f in (part, TABLE)
            )
            assert_close(abs(row["effect"]), abs(ours.mean() - everyone.mean()) / everyone.std())


@pytest.mark.parametrize("top", [1, 3, 99])
def test_top_keeps_the_largest_effects_in_any_row_order(given, top):
    table = LABELLED.with_columns(void=None, constant=2)
    options = {"by": "half", "kinds": KINDS}
    size = pl.col("effect").abs().round(12)
    ranked = table.gower.profile(**options).sort(
        "half", "cluster", -size, nulls_last=True, maintain_order=True
    )
    expected = ranked.group_by("half", "cluster", maintain_order=True).head(top)
    assert_same(given(table.reverse()).gower.profile(top=top, **options), expected)


def test_effects_survive_huge_and_tiny_values():
    x = np.array([0.0, 1, 2, 5])
    table = pl.DataFrame({"x": x, "huge": x * 3e307, "tiny": x * 1e-300, "far": x + 1e15})
    effects = table.with_columns(cluster=pl.Series([0, 0, 1, 1])).gower.profile()["effect"]
    assert_close(effects, np.repeat([-1.5, 1.5], 4) / x.std())


NOON = datetime(2024, 3, 1, 12)


@pytest.mark.parametrize(
    ("values", "kind", "phrase"),
    [
        ([20, 21, 60, 61], None, "lower v (mean 20.5, overall 40.5)"),
        ([2009, 2009, 2007, 2008], None, "higher v (mean 2009, overall 2008.2)"),
        ([52000.0, 61000, 1000, 2000], None, "higher v (mean 56,500, overall 29,000)"),
        ([1, 9, 1, 9], None, "typical v (mean 5, overall 5)"),
        ([None, None, 1, 2], None, "v is missing"),
        (["a", "a", "b", "a"], None, "v is a (100%, overall 75%)"),
        (["a", "b", "a", "a"], None, "v is more often b (50%, overall 25%)"),
        (["a", "b", "a", "b"], None, "typical v (a 50%, overall 50%)"),
        ([True, True, False, False], None, "v is true (100%, overall 50%)"),
        (
            [date(2020, 1, day) for day in (1, 3, 9, 11)],
            None,
            "earlier v (mean 2020-01-02, overall 2020-01-06)",
        ),
        (
            [NOON + timedelta(hours=h) for h in (4, 4, 0, 0)],
            None,
            "later v (mean 2024-03-01 16:00, overall 2024-03-01 14:00)",
        ),
        (
            [
                NOON.replace(year=y, tzinfo=ZoneInfo("Asia/Tokyo"), hour=1)
                for y in (2022, 2022, 2020, 2020)
            ],
            None,
            "later v (mean 2022-03-01, overall 2021-03-01)",
        ),
        ([time(8), time(9), time(18), time(19)], None, "earlier v (mean 08:30, overall 13:30)"),
        (
            [timedelta(days) for days in (9, 9, 1, 1)],
            None,
            "longer v (mean 9 days, overall 5 days)",
        ),
        ([23, 1, 4, 4], pg.Circular(24), "v is around 0 (overall 2.04)"),
        ([0, 12, 3, 3], pg.Circular(24), "v is spread all round"),
        (
            [time(23), time(1), time(12), time(12, 0)],
            pg.Circular(86400),
            "v is around 00:00 (overall 12:00)",
        ),
        (
            [date(2024, 3, day) for day in (1, 8, 3, 10)],
            pg.Circular(7),
            "v is around Friday (overall Saturday)",
        ),
    ],
)
def test_summaries_are_phrases_for_people(values, kind, phrase):
    table = pl.DataFrame({"v": values, "cluster": [0, 0, 1, 1]})
    assert table.gower.profile(kinds=kind and {"v": kind})["summary"][0] == phrase


@pytest.mark.parametrize(
    ("values", "kind", "mean", "mode"),
    [
        ([23, 3], pg.Circular(24), 1, None),
        ([23, 1], pg.Circular(24), 0, None),
        ([0, 12], pg.Circular(24), None, None),
        ([1e308, 1e308], pg.Numeric, 1e308, None),
        ([None, None], pg.Numeric, None, None),
        ([None, None], pg.Categorical, None, None),
        ([datetime(1970, 1, 1), datetime(1970, 1, 1, 0, 1)], pg.Numeric, 30, None),
        ([date(2020, 1, 2)] * 2, pg.Categorical, None, "2020-01-02"),
        ([True, None], pg.Asymmetric, None, "true"),
        ([["b", "a"], ["a", "b", "a"]], pg.Set, None, "['a', 'b']"),
    ],
)
def test_the_centroid_of_two_values(values, kind, mean, mode):
    found = pl.DataFrame({"v": values, "cluster": [0, 0]}).gower.profile(kinds={"v": kind})
    assert_close(found["mean"], [mean])
    assert found["mode"].to_list() == [mode]


def test_contributions(given, lookups):
    options = lookups | {"kinds": KINDS, "weights": {"x": 3, "day": 0}}
    found = collected(given(TABLE).gower.contributions(**options))
    assert_same(found["column", "kind"], SPEC["column", "kind"])
    weighted = mean_terms(TABLE) * [3, 1, 0, *[1] * 9]
    assert_close(found["mean_term"], mean_terms(TABLE))
    assert_close(found["share"], weighted / weighted.sum())


def test_shares_depend_only_on_the_ratios_of_weights():
    huge = TABLE.gower.contributions(kinds=KINDS, weights=dict.fromkeys(TABLE.columns, 1e308))
    assert_close(huge["share"], TABLE.gower.contributions(kinds=KINDS)["share"])


def test_the_mean_term_of_many_distinct_values():
    table = pl.DataFrame({"x": np.random.default_rng(0).integers(0, 900, 700) / 7})
    assert_close(
        table.gower.contributions()["mean_term"], [table.gower.distance()["distance"].mean()]
    )


def test_balanced_weights_give_equal_shares(given):
    table, options = (
        TABLE.with_columns(constant=1, empty=None),
        {"kinds": KINDS, "weights": "balanced"},
    )
    found = collected(given(table).gower.contributions(**options))
    assert_close(found["weight"], [*1 / mean_terms(TABLE), 0, 0])
    assert_close(found["share"], [1 / 12] * 12 + [0, 0])
    spec = given(table).gower.fit(**options)
    assert_same(table.gower.distance(spec=spec, kinds=FUNCTIONS), table.gower.distance(**options))


def test_balanced_weights_of_two_tables_come_from_both():
    options = {"kinds": KINDS, "weights": "balanced"}
    assert_close(
        TABLE[:20].gower.matrix(TABLE[20:], **options), TABLE.gower.matrix(**options)[:20, 20:]
    )


def test_balanced_weights_do_not_depend_on_row_order():
    options = {"kinds": KINDS, "weights": "balanced"}
    assert_same(TABLE.reverse().gower.fit(**options), TABLE.gower.fit(**options))


def test_balancing_constant_columns_leaves_a_distance():
    assert pl.DataFrame({"x": [1, 1]}).gower.distance(weights="balanced")["distance"][0] == 0


def test_a_few_values_do_not_describe_a_cluster():
    frame = pl.DataFrame(
        {
            "cluster": [0] * 20 + [1] * 20,
            "area": [*range(20), *range(5, 25)],
            "pool": ["grand"] + [None] * 19 + ["small"] * 8 + [None] * 12,
        }
    )
    assert frame.gower.profile(top=1)["column"][0] == "area"
    pools = frame.gower.profile().filter(column="pool")
    assert pools["effect"].is_null().to_list() == [True, False]
    assert pools["summary"].to_list() == [
        "pool is mostly missing; 5% have a value",
        "pool is small (100%, overall 89%); 40% have a value",
    ]

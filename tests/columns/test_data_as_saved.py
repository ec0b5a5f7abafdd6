"""Data as people type and save it gives the clean result, or a message whose cure works."""

import io
import unicodedata
from datetime import date, datetime, time, timedelta

import naive
import numpy as np
import polars as pl
import pytest
from cures import cures_in
from samples import COMPARED, VERBS, assert_close, assert_same, collected, customers, labelled

import polars_gower as pg
from polars_gower.columns.checks import text_dates

CLEANED, EXACT = {"kinds": {"c": pg.Categorical}}, {"kinds": {"c": pg.Categorical(exact=True)}}


def from_csv(text, **options):
    return pl.read_csv(io.StringIO(text), **options)


def distances(frame, **options):
    return collected(frame.gower.distance(**options))["distance"].to_list()


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_spellings_are_one_category(given, dtype):
    table = given({"c": pl.Series(["Owner", "owner ", "rent"], dtype=dtype)})
    with pytest.warns(pg.GowerWarning, match="'Owner' and 'owner '"):
        assert distances(table) == [0, 1, 1]
    assert distances(table, **EXACT) == [1, 1, 1]


@pytest.mark.parametrize(
    "spellings",
    [
        [unicodedata.normalize(form, "Café 한글") for form in ("NFC", "NFD")],
        ["Straße", "STRASSE"],
        ["ΟΔΟΣ", "οδος"],
        ["\N{FULLWIDTH LATIN CAPITAL LETTER A}1", "a1"],
        ["\ufeffnew\xa0york\t", "\u3000New York\r\n"],
    ],
)
def test_unicode_forms_case_and_white_space(spellings):
    assert distances(pl.DataFrame({"c": [*spellings, "other"]}), **CLEANED) == [0, 1, 1]


@pytest.mark.parametrize("seed", range(5))
def test_cleaning_equals_the_naive_rule(seed):
    rng = np.random.default_rng(seed)
    pieces = ["a", "A", " ", "é", "e\u0301", "ß", "SS", "\xa0", ""]
    texts = ["".join(rng.choice(pieces, 2)) for _ in range(60)]
    table = pl.DataFrame({"c": [*texts, None], "x": rng.integers(0, 3, 61)})
    for options in (CLEANED, EXACT):
        found = table[:25].gower.matrix(table[25:], **options)
        assert_close(found, naive.matrix(table[:25], table[25:], **options))


TIDY = labelled(customers(40), "label")
MESSY = TIDY.with_columns(
    plan=pl.when(pl.col("age") > 22).then(" " + pl.col("plan").str.to_titlecase()).otherwise("plan")
)


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.filterwarnings("ignore:.* of the rows are in the other table")
def test_every_verb_gives_the_tidy_result(given, verb):
    options = {"spec": TIDY.gower.fit(on=COMPARED), "id": "id"}
    found = collected(VERBS[verb](given(MESSY), MESSY.reverse(), **options))
    expected = VERBS[verb](TIDY, TIDY.reverse(), **options)
    shown = [name for name in ("plan", "plan_right", "mode", "summary", "level") if name in found]
    assert_same(found.with_columns(pl.col(shown).str.strip_chars().str.to_lowercase()), expected)


def test_a_batch_in_title_case_gets_the_same_labels_and_keeps_its_spelling(given):
    known, batch = TIDY.gower.with_clusters(k=4, on=COMPARED), customers(50, seed=1)
    titled = batch.with_columns(pl.col("plan").str.to_titlecase())
    found = collected(given(titled).gower.assign(known, on=COMPARED))
    assert_same(found, batch.gower.assign(known, on=COMPARED).with_columns(titled["plan"]))


def test_the_mode_counts_all_spellings_and_shows_the_commonest():
    table = pl.DataFrame({"c": ["own", "Own", "Own", "rent", "rent", " "], "cluster": 0})
    assert table.gower.profile().select("mode", "mode_share").row(0) == ("Own", 0.6)


def test_ids_and_keys_are_exact(given):
    table = given({"id": ["a", "A", "a "], "g": ["p", "P", "p"], "x": [0, 1, 2]})
    found = collected(table.gower.nearest(id="id", by="g"))
    assert found["id_right"].to_list() == ["a ", None, "a"]


def test_ordinal_levels_are_found_in_any_spelling_that_leaves_no_doubt(given):
    table = pl.DataFrame({"c": ["Low ", "HIGH", " ", "high"], "x": 0, "cluster": 0})
    kinds = {"c": pg.Ordinal(["low", "high"])}
    assert distances(given(table), kinds=kinds) == [0.5, 0, 0.5, 0, 0, 0]
    assert table.gower.profile(on="c", kinds=kinds)["mode"].to_list() == ["high"]
    with pytest.raises(pg.GowerValueError, match="'HIGH', which is not one of"):
        distances(given(table), kinds={"c": pg.Ordinal(["low", "high", "High"])})


AMOUNTS = [f"{amount}.5" for amount in range(300)]
NUMBERS_AS_TEXT = {
    "one NA": ([*map(str, range(1, 11)), "NA"], [*range(1, 11), None]),
    "three values": (["0", "1", "n/a"], [0, 1, None]),
    "space after the comma": ([" 1", " 2", " 10"], [1, 2, 10]),
    "thousands": (["1,200", "950", "12,000"], [1200, 950, 12_000]),
    "percent": (["15%", "7.5 %", "0%"], [15, 7.5, 0]),
    "blanks": (["29.85", " ", "1889.5", "", "108.15"], [29.85, None, 1889.5, None, 108.15]),
    "late amounts": (["NA", *["0"] * 599, *AMOUNTS], [None, *[0] * 599, *map(float, AMOUNTS)]),
    "money": (["$1,200.50", "-$3", "($40.00)"], [1200.5, -3, -40]),
    "decimal comma": (["1.200,5 €", "3,25 €", "7 €"], [1200.5, 3.25, 7]),
    "spaced": (["1 200", "1\u202f000\u202f000", "1'500"], [1200, 1e6, 1500]),
    "lakhs": (["1,20,000", "5,000", "12"], [120_000, 5000, 12]),
    "both marks": (["1,5", "2.5", "3"], [1.5, 2.5, 3]),
    "minus sign": (["\N{MINUS SIGN}1", "2e3", "3"], [-1, 2000, 3]),
    "a word": ([*map(str, range(20)), "twenty"], [*range(20), None]),
}
DATES = [date(2020, 1, 2), date(2021, 11, 30), date(1999, 5, 13)]
MOMENTS = [datetime(2020, 1, 2, 3, 4, 5), datetime(2021, 11, 30, 23, 59), datetime(1999, 5, 13, 12)]
DATES_AS_TEXT = {
    "ISO": (list(map(str, DATES)), DATES),
    "unpadded": ([" 1/2/2020", " 11/30/2021", " 5/13/1999"], DATES),
    "with NA": ([*map(str, DATES), "NA", " "], [*DATES, None, None]),
    "mixed": (["2020-01-02", "30-11-21", "May 13, 1999"], DATES),
    "zero date": ([*map(str, DATES), "0000-00-00"], [*DATES, None]),
    "moments": (list(map(str, MOMENTS)), MOMENTS),
    "clock": (["9:30", "14:05", "00:00"], [time(9, 30), time(14, 5), time(0)]),
}
HELD_AS_TEXT = NUMBERS_AS_TEXT | DATES_AS_TEXT


def refusal(table):
    with pytest.raises(pg.GowerValueError, match=r"'c' holds \w+ as text") as raised:
        collected(table.gower.fit())
    return str(raised.value)


@pytest.mark.parametrize(("texts", "values"), HELD_AS_TEXT.values(), ids=HELD_AS_TEXT)
def test_numbers_and_dates_as_text_are_refused_with_cures_that_work(given, texts, values):
    table = pl.DataFrame({"c": texts})
    message = refusal(given(table))
    assert refusal(given(table.reverse())) == message
    cures = [cure(table) for cure in cures_in(message)]
    assert cures[0][0]["c"].to_list() == values
    for cured, options in cures:
        assert cured.gower.fit(**options).height == 1
    assert cures[-1][1] == {"kinds": {"c": pg.Categorical}}


@pytest.mark.parametrize("format", text_dates._FORMATS)
def test_the_cure_reads_every_spelling_of_dates_that_is_recognised(format):
    moments = pl.Series("c", MOMENTS).dt.replace_time_zone("UTC")
    written = format.replace("%#z", "%:z")
    table = moments.dt.to_string(written).to_frame()
    cured, _ = cures_in(refusal(table))[0](table)
    assert cured["c"].dt.to_string(written).equals(table["c"])


@pytest.mark.parametrize(
    ("texts", "readings"),
    [
        (["1,200", "3,500", "950"], [[1200, 3500, 950], [1.2, 3.5, 950]]),
        (["01/02/2020", "03/02/2020", "02/02/2020"], [[1, 3, 2], [2, 2, 2]]),
    ],
)
def test_both_readings_of_an_ambiguous_column_are_offered(texts, readings):
    table = pl.DataFrame({"c": texts})
    found = [cure(table)[0]["c"] for cure in cures_in(refusal(table))[:2]]
    assert [
        (each.dt.day() if each.dtype == pl.Date else each).to_list() for each in found
    ] == readings


@pytest.mark.parametrize("values", [DATES, MOMENTS])
def test_dates_from_a_plain_read_name_try_parse_dates(given, values):
    text = "\n".join(["c", *map(str, values)])
    assert "read the file with try_parse_dates=True" in refusal(given(from_csv(text)))
    assert from_csv(text, try_parse_dates=True).gower.fit()["kind"].to_list() == ["Numeric"]


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_refuses_them(given, verb):
    table = TIDY.with_columns(c=pl.format("{}%", "age"))
    with pytest.raises(pg.GowerValueError, match="'c' holds numbers as text"):
        collected(VERBS[verb](given(table), table, on=["c", "plan"]))


@pytest.mark.parametrize(
    "texts",
    [
        ["1", "2", "-30"],
        ["02134", "10001 ", "94110"],
        ["01.1", "01.2", "10.5"],
        ["1.5", "2.5"],
        [f"1234567890123456789{last} " for last in range(3)],
        ["1", "2", "3", "4+"],
        ["2001-1", "2001-2", "2002-1"],
        ["40-47-84", "20-32-53", "60-83-71"],
        ["18-24", "25-34", "35-44"],
    ],
)
def test_codes_stay_categories(given, texts):
    assert collected(given({"c": texts}).gower.fit())["kind"].to_list() == ["Categorical"]


def test_a_batch_whose_numbers_are_text_gets_the_cure(given):
    known, batch = pl.DataFrame({"pay": [10, 90], "cluster": [0, 1]}), from_csv("pay\n80\nNA\n")
    for options in ({"on": "pay"}, {"spec": known.gower.fit()}):
        with pytest.raises(pg.GowerTypeError, match="'pay' is text") as raised:
            collected(given(batch).gower.assign(known, **options))
        cured, _ = cures_in(raised.value)[0](batch)
        assert cured.gower.assign(known, **options)["cluster"].to_list() == [1, None]


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        ("id;age\na;30\nb;50\n", "separator=';'", {"separator": ";"}),
        ("id\tage\na\t30\nb\t50\n", r"separator='\\t'", {"separator": "\t"}),
        ("Staff,,\nid,age,job\na,30,vet\nb,50,cook\n", "skip_lines=", {"skip_lines": 1}),
    ],
)
@pytest.mark.parametrize("id", [None, "id"])
def test_a_misread_file_is_named(given, text, message, cure, id):
    with pytest.raises(pg.GowerValueError, match=message):
        distances(given(from_csv(text)), id=id)
    assert distances(given(from_csv(text, **cure)), id=id) == [1]


def test_empty_columns_after_the_last_change_nothing(given):
    assert distances(given(from_csv("age,job,,\n30,vet,,\n50,vet,,\n"))) == [0.5]


def test_labels_that_went_through_a_csv_file_are_not_compared(given):
    table = pl.DataFrame({"x": [0, 1, 9, 10], "c": list("abab")}).gower.with_clusters(k=2)
    assert_close(distances(given(from_csv(table.write_csv())))[:3], [0.55, 0.45, 1])


KNOWN = pl.DataFrame({"age": [20, 60], "pay": [1.5, 9.5], "job": ["a", "b"], "cluster": [0, 1]})
BLANK_COLUMNS = [
    pl.Series([None], dtype=dtype)
    for dtype in (pl.String, pl.Int32, pl.Date, pl.Boolean, pl.List(pl.String))
] + [pl.Series([" "]), pl.Series([np.nan])]


@pytest.mark.parametrize("blank", BLANK_COLUMNS, ids=lambda blank: f"{blank.dtype} {blank[0]}")
def test_a_column_without_values_fits_any_kind(given, blank):
    batch, on = pl.DataFrame({"age": [50], "pay": blank, "job": blank}), ["age", "pay", "job"]
    for known in (KNOWN, KNOWN.lazy()):
        for options in ({"on": on}, {"spec": KNOWN.gower.fit()}):
            found = collected(given(batch).gower.assign(known, **options))
            assert found.select("cluster", "distance").row(0) == (1, 0.25)
            assert found.schema["pay"] == blank.dtype
            assert distances(given(batch), other=known, **options) == [0.75, 0.25]
            assert distances(given(KNOWN), other=given(batch), **options) == [0.75, 0.25]


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.filterwarnings("ignore:.* of the rows are in the other table")
def test_every_verb_takes_such_a_column(given, verb):
    blank, options = TIDY.with_columns(spend=None), {"spec": TIDY.gower.fit(on=COMPARED)}
    found = collected(VERBS[verb](given(blank.cast({"spend": pl.String})), TIDY, **options))
    expected = VERBS[verb](blank, TIDY, **options)
    assert_same(found.drop("spend", strict=False), expected.drop("spend", strict=False))


def test_a_blank_column_fits_a_given_kind(given):
    options = {
        "other": pl.DataFrame({"x": [1, 5], "b": [True, False]}),
        "kinds": {"b": pg.Asymmetric},
    }
    assert distances(given(from_csv("x,b\n1, \n")), **options) == [0, 1]


def test_infinity_among_text_numbers_is_no_way_through(given):
    assert "numbers as text" in refusal(given({"c": ["1.5", "2.5", "Inf"]}))


def test_a_history_that_went_through_a_csv_file():
    table = pl.DataFrame({"id": ["001", "002", "003", "004"], "x": [0, 1, 3, 7]})
    text = table.gower.cluster(id="id").write_csv(float_precision=6)
    with pytest.raises(pg.GowerTypeError, match="schema_overrides= for 'left_id'"):
        table.gower.scores(history=from_csv(text), id="id")
    history = from_csv(text, schema_overrides={"left_id": pl.String, "right_id": pl.String})
    assert table.gower.scores(history=history, id="id").height == 2


def test_a_key_without_values_is_the_null_group(given):
    known = pl.DataFrame({"g": [1, None], "x": [0, 9]})
    batch = given(from_csv("g,x\n,0\n"))
    for options in ({}, {"spec": known.gower.fit(by="g")}):
        assert collected(batch.gower.nearest(known, by="g", **options))["index_right"][0] == 1


def test_circular_reads_each_table_s_own_clock(given):
    nine = pl.Series("t", [datetime(2024, 1, 15, 9), datetime(2024, 7, 15, 9)])
    berlin, seoul = (
        nine.dt.replace_time_zone(z).to_frame() for z in ("Europe/Berlin", "Asia/Seoul")
    )
    kinds = {"t": pg.Circular(timedelta(days=1))}
    assert distances(given(berlin), kinds=kinds) == [0]
    assert distances(given(berlin), other=seoul, kinds=kinds) == [0] * 4
    assert_close(berlin.with_columns(cluster=0).gower.profile(kinds=kinds)["mean"], [9 * 3600])
    in_utc = {"t": pg.Circular(timedelta(days=1), wall_clock=False)}
    assert_close(distances(given(berlin), kinds=in_utc), [1 / 12])

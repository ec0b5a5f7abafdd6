"""Each script in examples/ runs, and prints or writes what it should."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a script in an empty folder, and give what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)

    def run_script(name: str, *arguments: str) -> str:
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        with pl.Config():
            runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run_script


def run_in_a_new_process(folder: Path, *arguments: str | Path) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, encoding="utf-8", timeout=600)


def number_after(label: str, printed: str) -> float:
    return float(re.search(rf"{label}: ([\d.]+)", printed)[1])


def test_quickstart_needs_only_the_base_install(tmp_path):
    extras = ["altair", "dask", "distributed", "pandas", "scipy", "sklearn", "vl_convert"]
    code = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({extras})); "
        f"sys.path.insert(0, {str(EXAMPLES)!r}); runpy.run_module('quickstart')"
    )
    printed = run_in_a_new_process(tmp_path, "-X", "utf8", "-c", code)
    assert all(column in printed for column in ("distance", "height", "cluster"))
    labelled = pl.read_parquet(tmp_path / "output" / "quickstart_clusters.parquet")
    assert labelled["customer"].to_list() == list(range(1, 11))
    assert set(labelled["cluster"]) == {0, 1, 2}


def test_worked_examples(run):
    assert {
        "sum: 1.9571 2.5243 0.1119 1.9681 1.2571 3.4138 3.0186",
        "mean: 0.3914 0.5049 0.0224 0.3936 0.2514 0.6828 0.6037",
        "blocks: 0.4893 0.6311 0.0280 1.2420 1.0643 1.6035 1.5046",
        "nearest: row 3, farthest: row 6",
        "row 2, column by column: 0.1600 + 0.9643 + 0.4571 + 0.9429 + 0.0000 = 2.5243",
        "abcde to acfdeg: 3",
        "abcd to ecdab: 5",
        "sum: 11 7 9 11 -> aecdb",
        "max: 5 3 4 5 -> aecdb",
        "sum_squares: 43 17 29 45 -> aecdb",
        "centroid: (2, 1)",
        "centroid linkage heights: 2 4.5",
    } <= set(run("worked_examples").splitlines())


def assert_segments_follow_plans(path: str) -> None:
    labelled = pl.read_parquet(path).drop_nulls("cluster")
    usual = labelled.group_by("cluster").agg(pl.col("plan").mode().first()).sort("cluster")
    assert usual["plan"].to_list() == ["free", "pro", "team"]


def test_segmentation_and_then_nightly_labelling(run):
    printed = run("segmentation", "new/folder")
    assert number_after("under 100 customers", printed) == 3
    assert "plan," in printed.partition("New customers")[2]
    assert pl.read_parquet("new/folder/segments.parquet")["segment"].n_unique() == 3
    assert_segments_follow_plans("new/folder/segments.parquet")
    for chart in "scores", "profile", "map":
        assert Path(f"new/folder/{chart}.png").read_bytes().startswith(b"\x89PNG")

    run("nightly_labelling", "new/folder")
    assert "Ordinal" in pl.read_parquet("new/folder/spec.parquet")["kind"]
    assert_segments_follow_plans("new/folder/new_segments.parquet")


def test_labelling_service(run):
    small, large, unlike, bad = run("labelling_service").splitlines()
    assert small.startswith('200 {"cluster": 0,')
    assert large.startswith('200 {"cluster": 2,')
    assert unlike.startswith('200 {"cluster": null,')
    assert bad.startswith('400 {"error": "column \'seats\' is text')


def test_nightly_labelling_by_itself(run):
    run("nightly_labelling")
    labelled = pl.read_parquet("output/new_segments.parquet")
    assert labelled.height == 20_000
    assert 0 < labelled["cluster"].null_count() < 1_000
    assert labelled["distance"].max() <= 0.05
    assert_segments_follow_plans("output/new_segments.parquet")


def test_donor_matching(run):
    run("donor_matching")
    filled = pl.read_parquet("output/filled_customers.parquet")
    assert filled["customer"].to_list() == list(range(1, 5_001))
    assert filled.null_count().sum_horizontal().item() == 0
    given, imputed = (
        filled.filter(spend_is_imputed=flag)["monthly_spend"] for flag in (False, True)
    )
    assert len(imputed) > 300
    assert imputed.is_in(given.implode()).all()
    assert imputed.mean() == pytest.approx(given.mean(), rel=0.15)


def test_case_control_matching(run):
    run("case_control_matching")
    pairs = pl.read_parquet("output/matched_customers.parquet").drop_nulls("customer_control")
    assert pairs["customer_control"].n_unique() == pairs.height > 400
    assert (pairs["signed_up"] - pairs["signed_up_control"]).dt.total_days().abs().max() <= 90
    balance = pl.read_parquet("output/balance.parquet")
    assert balance["after"].abs().max() < 0.1 < balance["before"].abs().median()


def test_sklearn_pipeline(run):
    assert number_after("Accuracy on new customers", run("sklearn_pipeline")) > 0.9


def test_synthetic_closeness(run):
    verdicts = [line.rpartition(", ")[2] for line in run("synthetic_closeness").splitlines()[1:]]
    assert verdicts == ["fine", "fine", "too close", "too close"]


def test_near_duplicates(run):
    run("near_duplicates")
    kept = pl.read_parquet("output/suppliers.parquet")
    assert kept["copies"].to_list() == [3, 2, 1, 1, 1, 1]
    assert set(kept.filter(copies=1)["record"]) == {4, 6, 8, 9}


def test_other_libraries(run):
    printed = run("other_libraries")
    assert number_after("DBSCAN", printed) >= 3
    assert number_after("Its silhouette", printed) > 0.5
    assert number_after("Cophenetic correlation", printed) > 0.8
    assert number_after("cut with ours", printed) == 1


@pytest.mark.slow
def test_dask(tmp_path):
    printed = run_in_a_new_process(tmp_path, "-X", "utf8", EXAMPLES / "on_a_dask_cluster.py")
    assert "Same neighbours as on threads: True" in printed
    assert "Same history as on threads: True" in printed


CUSTOMERS = pl.read_csv(EXAMPLES / "customers.csv", try_parse_dates=True)
DATE = "signed_up"


def spelled(format):
    return CUSTOMERS.with_columns(pl.col(DATE).dt.to_string(format)).write_csv()


def with_blank_lines(text):
    header, *lines = text.splitlines()
    return "\n".join([header, "", *lines[:9], "," * header.count(","), *lines[9:], "", ""])


# The file's text, and either nothing or the cause that is named and the options that cure it.
SAVED_AS = {
    "Windows": ("\ufeff" + CUSTOMERS.write_csv(line_terminator="\r\n"), None, []),
    "empty rows": (with_blank_lines(CUSTOMERS.write_csv()), None, []),
    "upper case": (
        CUSTOMERS.with_columns(pl.col(pl.String).str.to_uppercase()).write_csv(),
        None,
        [],
    ),
    "NA": (CUSTOMERS.write_csv(null_value="NA"), "as text", ["--null", "NA"]),
    "tabs": (CUSTOMERS.write_csv(separator="\t"), "separator", ["--separator", "\t"]),
    "semicolons and decimal commas": (
        CUSTOMERS.write_csv(separator=";", decimal_comma=True),
        "--separator",
        ["--separator", ";", "--decimal-comma"],
    ),
    "title": ("Customers\n\n" + CUSTOMERS.write_csv(), "--skip-lines", ["--skip-lines", "2"]),
    "title in a sheet": (
        "Customers,,,,,,\n" + CUSTOMERS.write_csv(),
        "title",
        ["--skip-lines", "1"],
    ),
    "month first": (spelled("%m/%d/%Y"), "dates as text", ["--date", DATE, "%m/%d/%Y"]),
    "short years": (spelled("%d.%m.%y"), "dates as text", ["--date", DATE, "%d.%m.%y"]),
}


@pytest.mark.parametrize(("text", "cause", "cure"), SAVED_AS.values(), ids=SAVED_AS)
def test_a_csv_file_as_people_save_it(run, text, cause, cure):
    Path("saved.csv").write_bytes(text.encode())
    arguments = ["saved.csv", "--id", "customer", "-k", "3"]
    if cause:
        with pytest.raises(SystemExit, match=cause):
            run("segment_a_csv", *arguments)
    run("segment_a_csv", *arguments, *cure)
    found = pl.read_parquet("output/csv_segments.parquet")
    expected = CUSTOMERS.gower.with_clusters(k=3, id="customer")
    assert found.drop_nulls("customer")["cluster"].equals(expected["cluster"])
    assert found["cluster"].null_count() == found["customer"].null_count()

"""Every docstring example and every code block of the manual runs, and prints what it shows."""

import contextlib
import doctest
import importlib
import io
import pkgutil
import re
import shutil
from pathlib import Path

import polars as pl
import pytest

import polars_gower as pg

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.walk_packages(pg.__path__, "polars_gower.")
]
EXAMPLES = [
    test
    for module in MODULES
    for test in doctest.DocTestFinder().find(module, extraglobs={"pl": pl, "pg": pg})
    if test.examples
]


def blocks_of(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_docstring_examples(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_every_verb_has_an_example():
    verbs = {name for name in pg.__all__ if name.islower()} - {"plot"}
    assert verbs <= {example.name.rpartition(".")[2] for example in EXAMPLES}


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_code_blocks(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    with pl.Config():
        for code, shown in blocks_of(page):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(code, names)
            assert printed.getvalue() == shown


def test_every_call_in_the_table_of_jobs_runs():
    df = pl.read_csv(ROOT / "examples" / "customers.csv", try_parse_dates=True)
    df = df.drop("customer").rename({"region": "name"})
    names = {"pg": pg, "df": df, "cases": df[:20], "controls": df[20:]}
    calls = re.findall(r"^\|[^|]+\| `([^`]+)`", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    assert len(calls) == 8
    assert all(eval(call, names).height for call in calls)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(
        r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', page.read_text(encoding="utf-8")
    )
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_files_that_guide_a_contributor_exist(page):
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / page).read_text(encoding="utf-8"))
    package = ROOT / "polars_gower"
    assert paths
    assert [
        path for path in paths if not ((ROOT / path).exists() or any(package.rglob(path)))
    ] == []

"""Which layer may import which, and what `import polars_gower` may load."""

import ast
import inspect
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import polars as pl
import pytest

import polars_gower as pg
from polars_gower.columns import kinds, spec_format

NUMERIC = ["runtime", "metric", "sums", "search", "matching", "hierarchy", "partitions"]
LAYERS = [*NUMERIC, "columns", "reference", "calls", "verbs", "plots", "sklearn"]
BELOW = {layer: set(LAYERS[:at]) for at, layer in enumerate(LAYERS)}
BELOW["columns"] = {"runtime", "metric", "sums"}
BELOW["reference"] = {"runtime", "metric", "search", "columns"}
BELOW["calls"] = BELOW["reference"] | {"reference"}


def imports_of(layer):
    for path in (Path(pg.__file__).parent / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


@pytest.mark.parametrize("layer", BELOW)
def test_imports_point_one_way(layer):
    ours = {name[1] for name in imports_of(layer) if name[0] == "polars_gower"}
    assert ours <= BELOW[layer] | {layer, "errors"}


@pytest.mark.parametrize("layer", NUMERIC)
def test_the_numeric_layers_know_no_polars(layer):
    assert "polars" not in {name[0] for name in imports_of(layer)}


@pytest.mark.parametrize("layer", sorted(set(LAYERS) - {"sums"}))
def test_sums_are_taken_from_their_front_end(layer):
    assert all(len(name) == 3 for name in imports_of(layer) if name[:2] == ["polars_gower", "sums"])


def test_every_folder_is_a_layer_and_none_hides_a_verb():
    folders = {path.parent.name for path in Path(pg.__file__).parent.glob("*/__init__.py")}
    assert folders == set(BELOW)
    assert folders.isdisjoint(pg.__all__)


def test_import_loads_nothing_heavy():
    code = "import sys, polars; old = set(sys.modules); import polars_gower"
    code += "; print(*set(sys.modules) - old)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    packages = {name.partition(".")[0] for name in loaded.stdout.split()}
    assert packages - set(sys.stdlib_module_names) == {"polars_gower"}


@pytest.mark.parametrize("frame", [pl.DataFrame(), pl.LazyFrame()])
def test_the_namespace_shows_each_function_s_signature_and_docstring(frame):
    for name in set(dir(frame.gower)) - {"plot"}:
        bound, function = getattr(frame.gower, name), getattr(pg, name)
        assert bound.__doc__ == function.__doc__
        assert "\nweights\n" in bound.__doc__
        assert (
            list(inspect.signature(bound).parameters)
            == list(inspect.signature(function).parameters)[1:]
        )


def test_help_shows_the_type_of_every_option():
    for name in set(dir(pl.DataFrame().gower)) - {"plot"}:
        parameters = inspect.signature(getattr(pg, name)).parameters
        assert all("empty" not in each.annotation for each in parameters.values())
    assert str(inspect.signature(pg.cluster).parameters["square"]) == "square: 'bool' = False"


@pytest.mark.parametrize(
    ("verb", "unused"),
    [(pg.matrix, {"by", "prefix", "id_right"}), (pg.fit, {"prefix"}), (pg.assign, {"id_right"})],
)
def test_a_verb_offers_no_option_that_it_does_not_use(verb, unused):
    assert unused.isdisjoint(inspect.signature(verb).parameters)


@pytest.mark.parametrize("name", kinds.KINDS)
def test_a_kind_is_public_and_a_spec_has_a_column_for_each_of_its_options(name):
    assert name in pg.__all__
    not_stored = {field.name for field in fields(getattr(pg, name))} - set(spec_format.SCHEMA)
    # Fitting turns quantiles into the two ends, and a function is given again with the spec.
    assert not_stored == {"Numeric": {"quantiles"}, "Custom": {"function"}}.get(name, set())


@pytest.mark.slow
def test_a_type_checker_sees_the_shared_options(tmp_path):
    code = """import polars as pl, polars_gower as pg
lazy: pl.LazyFrame = pg.nearest(pl.LazyFrame(), pg.index(pl.DataFrame()), nulls="differ")
pg.nearest(pl.DataFrame(), nulls="ignore")
pg.embed(pl.DataFrame(), method="ward")
"""
    (script := tmp_path / "script.py").write_text(code)
    command = [sys.executable, "-m", "mypy", script]
    done = subprocess.run(command, cwd=Path(pg.__file__).parents[1], capture_output=True, text=True)
    assert set(re.findall(r"script\.py:(\d+): error", done.stdout)) == {"3", "4"}

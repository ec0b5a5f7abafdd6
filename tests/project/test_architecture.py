"""Which layer may import which, and what `import polars_gower` may load."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import polars_gower as pg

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
        assert all(each.annotation is not each.empty for each in parameters.values())
    assert str(inspect.signature(pg.cluster).parameters["square"]) == "square: bool = False"


@pytest.mark.parametrize(
    ("verb", "unused"),
    [(pg.matrix, {"by", "prefix", "id_right"}), (pg.fit, {"prefix"}), (pg.assign, {"id_right"})],
)
def test_a_verb_offers_no_option_that_it_does_not_use(verb, unused):
    assert unused.isdisjoint(inspect.signature(verb).parameters)

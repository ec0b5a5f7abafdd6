"""The decorator that spells out a verb's shared options in its signature and docstring."""

import difflib
import functools
import inspect
import re
from collections.abc import Callable
from typing import (
    Any,
    Concatenate,
    ParamSpec,
    Protocol,
    TypeVar,
    cast,
    overload,
)

import polars as pl

from polars_gower.errors import LIKELY_TYPO, GowerTypeError
from polars_gower.frames.options import DEFAULTS
from polars_gower.frames.sources import ArrowStream, Frame, Input

_DOCUMENTATION = """\
on
    Names or selectors of the columns to compare. By default all but `id`, `by` and what
    `with_clusters`, `assign` or `embed` added.
id
    A column that names the rows: unique, without nulls. By default, positions as `index`.
id_right
    The `id` of the other table, if it has another name there.
by
    Rows meet only rows with the same values in these columns.
kinds
    Maps names, selectors or dtypes to kinds, such as `pg.Text`, in place of the inferred ones.
weights
    Maps names or selectors to weights; 1 by default. "balanced" gives each column one over its
    mean term, but at most 10, so that all contribute about equally.
combine
    "mean" of the terms, their weighted "sum", or "blocks": the mean over the quantities plus
    the mean over the rest.
min_coverage
    A pair has no distance if less than this share of the weight is non-null in both rows.
nulls
    "skip" leaves a column out of a pair if either value is null. With "differ", null equals null
    and is at 1 from any value.
spec
    A result of `fit`, which fixes the columns, kinds, weights and ranges, and also `combine`,
    `min_coverage` and `nulls`.
method
    "ward", "average", "complete", "weighted", "single", "centroid", "median", "clustroid",
    "minimax", "divisive" or "hdbscan". "pam" is k-medoids, which gives labels but no tree.
min_samples
    For "hdbscan": how many rows, itself among them, set the density at a row. By default
    `min_size`, or else 50.
min_size
    The fewest rows in a cluster. The rows of smaller ones get null. With `k`, the cut is the
    highest at which k clusters are that large.
allow_single_cluster
    For "hdbscan": the table's densest part may be the only cluster.
refine
    After the cut, move rows to the cluster whose centre is nearest, until none moves. The clusters
    are then more repeatable, and no longer subtrees.
square
    Square the distances first and take the root of the heights, as SciPy does for ward, centroid
    and median.
rule
    A cluster's clustroid, or medoid, is its row with the least "sum", "max" or "sum_squares" of
    distances to the others.
fill_distance
    The distance of pairs that have nothing to compare. Without it they are an error.
prefer_complete
    Keep rows with many nulls, which look close to everything, from being picked as a neighbour,
    a clustroid or a medoid. If False, the distance alone decides.
prefix
    Put before the names of the columns that the verb adds.
progress
    Show a bar on standard error. By default only in a terminal or notebook, after two seconds.
memory_limit
    Refuse work that needs more bytes than this. By default, most of what is available.
executor
    A Dask `Client` or a `concurrent.futures.Executor` to run tasks on, in place of threads.
"""
_ENTRIES = {entry.split()[0]: entry for entry in re.findall(r"\w+\n(?: .*\n)+", _DOCUMENTATION)}

_STOPPING_RULES = ("k", "n_clusters", "height", "max_diameter", "max_radius", "min_size", "refine")
_CUT = "it gives the whole merge history, so for labels use with_clusters(k=...)"
# What SciPy, scikit-learn and the gower package call our options.
_ELSEWHERE_CALLED = {
    "n_clusters": "k",
    "n_neighbors": "k",
    "linkage": "method",
    "distance_threshold": "height",
    "min_cluster_size": "min_size",
    "n_components": "dimensions",
    "random_state": "seed",
    "cat_features": "kinds",
    "columns": "on",
    "caliper": "max_distance",
}

Parameters = ParamSpec("Parameters")
Function = TypeVar("Function", bound=Callable[..., Any])


class Verb(Protocol[Parameters]):
    """A function that returns a LazyFrame for a LazyFrame, and otherwise a DataFrame."""

    @overload
    def __call__(
        self, frame: pl.LazyFrame, /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> pl.LazyFrame: ...
    @overload
    def __call__(
        self,
        frame: pl.DataFrame | ArrowStream,
        /,
        *args: Parameters.args,
        **kwargs: Parameters.kwargs,
    ) -> pl.DataFrame: ...


def verb(function: Callable[Concatenate[Input, Parameters], Frame]) -> Verb[Parameters]:
    return cast(Verb[Parameters], with_options(function))


def with_options(function: Function) -> Function:
    """Spell out a function's `**options` in its signature and docstring, and reject others."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    options = function.__globals__[rest.annotation.removeprefix("Unpack[").removesuffix("]")]
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=DEFAULTS.get(name),
            annotation=options.__annotations__[name].__forward_arg__,
        )
        for name in _ENTRIES
        if name in options.__annotations__
    ]
    shown = [parameter.name for parameter in (*own, *shared)]
    accepted = {*shown, *options.__annotations__}
    positional = sum(parameter.kind != parameter.KEYWORD_ONLY for parameter in own)

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if unknown := [name for name in kwargs if name not in accepted]:
            hint = _hint(function.__name__, unknown[0], shown)
            raise GowerTypeError(f"{function.__name__}() has no option {unknown[0]!r}; {hint}")
        if len(args) > positional:
            hint = _CUT if function.__name__ == "cluster" else "give the others by name"
            raise GowerTypeError(f"{function.__name__}() got too many arguments; {hint}")
        return function(*args, **kwargs)

    checked.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    described = "".join(_ENTRIES[parameter.name] for parameter in shared)
    checked.__doc__ = (inspect.getdoc(function) or "").replace(
        "Examples\n-", f"Other Parameters\n----------------\n{described}\nExamples\n-"
    )
    return cast(Function, checked)


def _hint(verb: str, name: str, known: list[str]) -> str:
    if verb in ("cluster", "cluster_matrix") and name in _STOPPING_RULES:
        return _CUT
    if _ELSEWHERE_CALLED.get(name) in known:
        return f"here it is called {_ELSEWHERE_CALLED[name]!r}"
    if name in ("left_on", "right_on"):
        return "columns are matched by name, so rename them to agree and choose them with on="
    if (verb, name) == ("matrix", "by"):
        return "a matrix has no groups; use distance(by=...), or filter to one group"
    if name in ("exclude", "drop", "ignore"):
        return "leave columns out with on=pl.exclude(...)"
    if name == "sparse":
        return "for only the close pairs, use distance(max_distance=...) or nearest(k=...)"
    if close := difflib.get_close_matches(name, known, 1, LIKELY_TYPO):
        return f"did you mean {close[0]!r}?"
    return f"it has {', '.join(known[1:])}"

"""The decorator that spells out a verb's shared options in its signature and docstring."""

import difflib
import functools
import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, get_args, overload

import polars as pl

from polars_gower.calls.options import DECLARED
from polars_gower.calls.sources import ArrowStream, Frame, Input
from polars_gower.errors import LIKELY_TYPO, GowerTypeError

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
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
    (options,) = get_args(rest.annotation)
    shared, described = [], ""
    for name, (kind, option) in DECLARED.items():
        if name in options.__annotations__ and option.help is not None:
            shared.append(
                rest.replace(name=name, kind=_KEYWORD, annotation=kind, default=option.default)
            )
            described += f"{name}\n{textwrap.indent(textwrap.fill(option.help, 92), '    ')}\n"
    shown = [parameter.name for parameter in (*own, *shared)]
    accepted = {*shown, *options.__annotations__}
    positional = sum(parameter.kind != _KEYWORD for parameter in own)

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if unknown := [name for name in kwargs if name not in accepted]:
            hint = _hint(function.__name__, unknown[0], shown)
            raise GowerTypeError(f"{function.__name__}() has no option {unknown[0]!r}; {hint}")
        if len(args) > positional:
            hint = _CUT if function.__name__ == "cluster" else "give the others by name"
            raise GowerTypeError(f"{function.__name__}() got too many arguments; {hint}")
        return function(*args, **kwargs)

    parameters = [each.replace(annotation=_short(each.annotation)) for each in (*own, *shared)]
    signature = inspect.Signature(parameters, return_annotation=_short(signature.return_annotation))
    checked.__signature__ = signature  # type: ignore[attr-defined]
    checked.__doc__ = (inspect.getdoc(function) or "").replace(
        "Examples\n-", f"Other Parameters\n----------------\n{described}\nExamples\n-"
    )
    return cast(Function, checked)


def _short(annotation: Any) -> str:
    """A type without the modules of its parts, which would fill a screen."""
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return re.sub(r"(\w+\.)+", "", text)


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

"""The options that verbs share. Each is declared once, with its type, help, default and check.

A verb names the groups that it takes in a TypedDict, which type checkers and `help()` both read.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, cast, get_args, get_origin

import polars as pl

from polars_gower.calls.sources import Input
from polars_gower.columns.kinds import Kind
from polars_gower.columns.selection import Names
from polars_gower.columns.spec import check_combination
from polars_gower.errors import (
    GowerTypeError,
    GowerValueError,
    as_flag,
    check_choice,
    check_count,
    check_number,
)
from polars_gower.runtime.executors import check_executor
from polars_gower.runtime.tasks import Runner
from polars_gower.runtime.tuning import Tuning

MethodName = Literal[
    "single",
    "complete",
    "average",
    "weighted",
    "ward",
    "centroid",
    "median",
    "clustroid",
    "minimax",
    "divisive",
    "hdbscan",
    "pam",
]


class Option(NamedTuple):
    """A flag, count, string or choice is checked by its type. Column names are checked later."""

    help: str | None  # Without it, the option is hidden.
    default: Any = None
    check: Callable[[str, Any], None] | None = None  # It gets the name and a value but None.


def _check_method(name: str, method: Any) -> None:
    if "medoid" in str(method).lower():
        raise GowerValueError(f'unknown {name} {method!r}; k-medoids is method="pam"')


class Defining(TypedDict, total=False):
    """What a spec fixes, and the spec."""

    on: Annotated[
        Names | None,
        Option(
            "Names or selectors of the columns to compare. By default all but `id`, `by` and what "
            "`with_clusters`, `assign` or `embed` added."
        ),
    ]
    kinds: Annotated[
        Mapping[Any, Kind | type[Kind]] | None,
        Option(
            "Maps names, selectors or dtypes to kinds, such as `pg.Text`, in place of the inferred "
            "ones."
        ),
    ]
    weights: Annotated[
        Mapping[Any, float] | Literal["balanced"] | None,
        Option(
            'Maps names or selectors to weights; 1 by default. "balanced" gives each column one '
            "over its mean term, but at most 10, so that all contribute about equally."
        ),
    ]
    combine: Annotated[
        Literal["mean", "sum", "blocks"],
        Option(
            '"mean" of the terms, their weighted "sum", or "blocks": the mean over the quantities '
            "plus the mean over the rest.",
            default="mean",
        ),
    ]
    min_coverage: Annotated[
        float,
        Option(
            "A pair has no distance if less than this share of the weight is non-null in both "
            "rows.",
            default=0.0,
        ),
    ]
    nulls: Annotated[
        Literal["skip", "differ"],
        Option(
            '"skip" leaves a column out of a pair if either value is null. With "differ", null '
            "equals null and is at 1 from any value.",
            default="skip",
        ),
    ]
    spec: Annotated[
        Input | None,
        Option(
            "A result of `fit`, which fixes the columns, kinds, weights and ranges, and also "
            "`combine`, `min_coverage` and `nulls`."
        ),
    ]


class Running(TypedDict, total=False):
    progress: Annotated[
        bool | None,
        Option(
            "Show a bar on standard error. By default only in a terminal or notebook, after two "
            "seconds."
        ),
    ]
    memory_limit: Annotated[
        float | None,
        Option(
            "Refuse work that needs more bytes than this. By default, most of what is available.",
            check=check_number,
        ),
    ]
    executor: Annotated[
        Any,
        Option(
            "A Dask `Client` or a `concurrent.futures.Executor` to run tasks on, in place of "
            "threads.",
            check=lambda _, executor: check_executor(executor),
        ),
    ]
    _tuning: Annotated[Tuning, Option(None, default=Tuning())]  # For tests and benchmarks.


class Ids(TypedDict, total=False):
    id: Annotated[
        str | None,
        Option(
            "A column that names the rows: unique, without nulls. By default, positions as `index`."
        ),
    ]


class Distance(Defining, Ids, Running): ...


class OtherIds(TypedDict, total=False):
    id_right: Annotated[
        str | None, Option("The `id` of the other table, if it has another name there.")
    ]


class Groups(TypedDict, total=False):
    by: Annotated[
        Names | None, Option("Rows meet only rows with the same values in these columns.")
    ]


class Prefix(TypedDict, total=False):
    prefix: Annotated[
        str, Option("Put before the names of the columns that the verb adds.", default="")
    ]


class Picking(TypedDict, total=False):
    prefer_complete: Annotated[
        bool,
        Option(
            "Keep rows with many nulls, which look close to everything, from being picked as a "
            "neighbour, a clustroid or a medoid. If False, the distance alone decides.",
            default=True,
        ),
    ]


class Filling(TypedDict, total=False):
    fill_distance: Annotated[
        float | None,
        Option(
            "The distance of pairs that have nothing to compare. Without it they are an error.",
            check=functools.partial(check_number, most=1e100),
        ),
    ]


class Centres(Filling, total=False):
    rule: Annotated[
        Literal["sum", "max", "sum_squares"],
        Option(
            'The clustroid, or medoid, of a cluster is its row with the least "sum", "max" or '
            '"sum_squares" of distances to the others.',
            default="sum",
        ),
    ]


class Linking(Centres, total=False):
    method: Annotated[
        MethodName,
        Option(
            '"ward", "average", "complete", "weighted", "single", "centroid", "median", '
            '"clustroid", "minimax", "divisive" or "hdbscan". "pam" is k-medoids, which gives '
            "labels but no tree.",
            default="ward",
            check=_check_method,
        ),
    ]
    square: Annotated[
        bool,
        Option(
            "Square the distances first and take the root of the heights, as SciPy does for ward, "
            "centroid and median.",
            default=False,
        ),
    ]
    min_samples: Annotated[
        int | None,
        Option(
            'For "hdbscan": how many rows, itself among them, set the density at a row. By default '
            "`min_size`, or else 50."
        ),
    ]


class Shaping(TypedDict, total=False):
    min_size: Annotated[
        int | None,
        Option(
            "The fewest rows in a cluster. The rows of smaller ones get null. With `k`, the cut is "
            "the highest at which k clusters are that large."
        ),
    ]
    refine: Annotated[
        bool,
        Option(
            "After the cut, move rows to the cluster whose centre is nearest, until none moves. "
            "The clusters are then more repeatable, and no longer subtrees.",
            default=False,
        ),
    ]


class Density(TypedDict, total=False):
    allow_single_cluster: Annotated[
        bool,
        Option('For "hdbscan": the densest part of the table may be the only cluster.', False),
    ]


class _Every(Defining, Ids, OtherIds, Groups, Linking, Shaping, Density, Picking, Prefix, Running):
    """In the order in which `help()` lists them."""


class Options(_Every):
    """Every option's checked value, whichever the verb takes."""

    defining: list[str]  # The options that define the distance and were given.


# Each option's type and declaration.
DECLARED: dict[str, tuple[Any, Option]] = {
    name: get_args(annotation) for name, annotation in _Every.__annotations__.items()
}
_DEFAULTS = {name: option.default for name, (_, option) in DECLARED.items()}


def parsed(given: Mapping[str, Any]) -> Options:
    """An option that is None takes its default."""
    given = {name: _checked(name, value) for name, value in given.items() if value is not None}
    defining = [name for name in Defining.__annotations__ if name in given]
    options = cast(Options, _DEFAULTS | given | {"defining": defining})
    check_combination(options["combine"], options["min_coverage"], options["nulls"])
    # Polars reports one thread while it runs a plan, so they are counted now.
    options["_tuning"] = _with_threads(options["_tuning"], pl.thread_pool_size())
    return options


def runner_for(options: Options) -> Runner:
    """A new one for each run of a lazy plan."""
    return Runner(
        options["_tuning"], options["executor"], options["progress"], options["memory_limit"]
    )


def _checked(name: str, value: Any) -> Any:
    kind, option = DECLARED[name]
    if option.check is not None:
        option.check(name, value)
    if get_origin(kind) is Literal:
        check_choice(name, value, get_args(kind))
    elif kind is str and not isinstance(value, str):
        raise GowerTypeError(f"{name} must be a string; got {value!r}")
    elif kind in (bool, bool | None):
        return as_flag(name, value)
    elif kind in (int, int | None):
        if option.check is None:
            check_count(name, value)
        return int(value)
    return value


@functools.lru_cache(maxsize=1)
def _with_threads(tuning: Tuning, threads: int) -> Tuning:
    return replace(tuning, threads=tuning.threads or threads)

"""The options that verbs share: which verb takes which, and their checked values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypedDict

import polars as pl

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
from polars_gower.frames.sources import Input
from polars_gower.hierarchy.centrality import Rule
from polars_gower.hierarchy.methods import Linkage, Method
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

# The groups of options, from which each verb's are put together.


class _Running(TypedDict, total=False):
    progress: bool | None
    memory_limit: float | None
    executor: Any
    _tuning: Tuning  # For tests and benchmarks.


class _Distance(_Running, total=False):
    on: Names | None
    id: str | None
    kinds: Mapping[Any, Kind | type[Kind]] | None
    weights: Mapping[Any, float] | Literal["balanced"] | None
    combine: Literal["mean", "sum", "blocks"]
    min_coverage: float
    nulls: Literal["skip", "differ"]
    spec: Input | None


class _Groups(TypedDict, total=False):
    by: Names | None


class _Prefix(TypedDict, total=False):
    prefix: str


class _OtherIds(TypedDict, total=False):
    id_right: str | None


class _Picking(TypedDict, total=False):
    prefer_complete: bool


class _Filling(TypedDict, total=False):
    fill_distance: float | None


class _Centres(_Filling, total=False):
    rule: Literal["sum", "max", "sum_squares"]


class _Linking(_Centres, total=False):
    method: MethodName
    square: bool
    min_samples: int | None


class _Shaping(TypedDict, total=False):
    min_size: int | None
    refine: bool


class MatrixOptions(_Distance): ...


class FitOptions(_Distance, _Groups): ...


class SummaryOptions(_Distance, _Groups, _Prefix): ...


class PairOptions(_Distance, _Groups, _Prefix, _OtherIds): ...


class NeighbourOptions(_Distance, _Groups, _Prefix, _OtherIds, _Picking): ...


class ImputeOptions(_Distance, _Groups, _OtherIds, _Picking): ...


class AssignOptions(_Distance, _Groups, _Prefix, _Picking): ...


class ClustroidOptions(_Distance, _Groups, _Prefix, _Picking, _Centres): ...


class ClusterOptions(_Distance, _Groups, _Prefix, _Linking, _Picking): ...


class LabelOptions(ClusterOptions, _Shaping): ...


class WithClustersOptions(LabelOptions, total=False):
    allow_single_cluster: bool


class EmbedOptions(_Distance, _Groups, _Prefix, _Filling): ...


class MapOptions(_Distance, _Groups, _Filling): ...


class HeatmapOptions(_Distance, _Groups, _Linking, _Picking): ...


class ClusterMatrixOptions(_Running, _Prefix, _Linking): ...


DEFAULTS: Mapping[str, Any] = {
    "combine": "mean",
    "min_coverage": 0.0,
    "nulls": "skip",
    "method": "ward",
    "square": False,
    "rule": "sum",
    "refine": False,
    "allow_single_cluster": False,
    "prefer_complete": True,
    "prefix": "",
    "_tuning": Tuning(),
}
_DEFINING_THE_DISTANCE = ("on", "weights", "combine", "min_coverage", "nulls", "kinds", "spec")
_LARGEST_FILL = 1e100
HDBSCAN_MIN_SIZE = 50


@dataclass(frozen=True)
class Options:
    """Those that name columns are checked later, against the schema."""

    on: Names | None
    id: str | None
    id_right: str | None
    by: Names | None
    kinds: Any
    weights: Any  # None if they are balanced.
    is_balanced: bool
    combine: str
    min_coverage: float
    nulls: str
    spec: Input | None
    defining: tuple[str, ...]  # The options that define the distance and were given.
    method: str
    linkage: Linkage  # For k-medoids, that of the tree which it starts from.
    min_size: int | None
    refines: bool
    allows_single_cluster: bool
    fill_distance: float | None
    prefer_complete: bool
    prefix: str
    progress: bool | None
    memory_limit: float | None
    executor: Any
    tuning: Tuning
    takes_id: bool = True  # The estimators do not.

    @staticmethod
    def parse(given: Mapping[str, Any]) -> Options:
        """An option that is None takes its default."""
        given = {name: value for name, value in given.items() if value is not None}
        value = {**DEFAULTS, **given}
        check_combination(value["combine"], value["min_coverage"], value["nulls"])
        for name in ("prefer_complete", "refine", "square", "allow_single_cluster", "progress"):
            if name in given:
                value[name] = as_flag(name, given[name])
        for name in ("min_size", "min_samples"):
            if name in given:
                check_count(name, given[name])
        if not isinstance(value["prefix"], str):
            raise GowerTypeError(f"prefix must be a string; got {value['prefix']!r}")
        for name, most in (("memory_limit", math.inf), ("fill_distance", _LARGEST_FILL)):
            if name in given:
                check_number(name, given[name], most)
        if "executor" in given:
            check_executor(given["executor"])

        is_balanced = isinstance(given.get("weights"), str) and given["weights"] == "balanced"
        # Polars reports one thread while it runs a plan, so they are counted now.
        threads = value["_tuning"].threads or pl.thread_pool_size()
        return Options(
            on=given.get("on"),
            id=given.get("id"),
            id_right=given.get("id_right"),
            by=given.get("by"),
            kinds=given.get("kinds"),
            weights=None if is_balanced else given.get("weights"),
            is_balanced=is_balanced,
            combine=value["combine"],
            min_coverage=float(value["min_coverage"]),
            nulls=value["nulls"],
            spec=given.get("spec"),
            defining=tuple(name for name in _DEFINING_THE_DISTANCE if name in given),
            method=value["method"],
            linkage=_linkage(value),
            min_size=int(given["min_size"]) if "min_size" in given else None,
            refines=value["refine"],
            allows_single_cluster=value["allow_single_cluster"],
            fill_distance=float(given["fill_distance"]) if "fill_distance" in given else None,
            prefer_complete=value["prefer_complete"],
            prefix=value["prefix"],
            progress=value.get("progress"),
            memory_limit=given.get("memory_limit"),
            executor=given.get("executor"),
            tuning=replace(value["_tuning"], threads=threads),
        )

    def runner(self) -> Runner:
        """A new one for each run of a lazy plan."""
        return Runner(self.tuning, self.executor, self.progress, self.memory_limit)

    def require_tree(self) -> None:
        if self.method == "pam":
            raise GowerValueError(
                'method="pam" has no tree, and so no merge history; for its labels use '
                'with_clusters(k, method="pam"), without history='
            )

    def check_min_samples(self, rows: int) -> None:
        if self.linkage.min_samples > rows:
            raise GowerValueError(
                f"min_samples is {self.linkage.min_samples}, but the table has {rows} rows; pass "
                "a min_samples= well below that"
            )

    def require_named_distance(self, verb: str) -> None:
        if self.spec is None and self.on is None:
            raise GowerValueError(
                f"{verb} needs the distance that the rows were clustered with, and a frame cannot "
                "remember it; pass spec=, or on= with the same kinds and weights"
            )


_METHODS = {method.name.lower(): method for method in Method} | {"pam": Method.WARD}
_RULES = {rule.name.lower(): rule for rule in Rule}


def _linkage(value: Mapping[str, Any]) -> Linkage:
    method, rule, is_squared = value["method"], value["rule"], value["square"]
    if "medoid" in str(method).lower():
        raise GowerValueError(f'unknown method {method!r}; k-medoids is method="pam"')
    check_choice("method", method, _METHODS)
    check_choice("rule", rule, _RULES)
    if is_squared and method not in ("ward", "centroid", "median"):
        raise GowerValueError(f"square is for ward, centroid and median; leave it out for {method}")
    if method == "pam" and rule != "sum":
        raise GowerValueError(
            'method="pam" picks medoids by their sum of distances; leave out rule='
        )
    if method != "hdbscan":
        if "min_samples" in value:
            raise GowerValueError(
                'min_samples is for method="hdbscan"; for the least size of a cluster, pass '
                "min_size= to with_clusters()"
            )
        return Linkage(_METHODS[method], _RULES[rule], is_squared)
    min_samples = value.get("min_samples", value.get("min_size", HDBSCAN_MIN_SIZE))
    return Linkage(Method.HDBSCAN, _RULES[rule], False, int(min_samples), value["prefer_complete"])

"""The tree that a verb works on: which linkage the options ask for, and growing or loading it."""

from polars_gower.calls.inputs import Inputs
from polars_gower.calls.options import Options
from polars_gower.calls.sources import Input
from polars_gower.errors import GowerValueError
from polars_gower.hierarchy.centrality import Rule
from polars_gower.hierarchy.dendrogram import Dendrogram
from polars_gower.hierarchy.linkage import cluster_table
from polars_gower.hierarchy.methods import Linkage, Method
from polars_gower.reference.reference import Reference
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.clustering.saved_history import SavedHistory

HDBSCAN_MIN_SIZE = 50


def linkage_of(options: Options) -> Linkage:
    if options["method"] == "pam":
        raise GowerValueError(
            'method="pam" has no tree, and so no merge history; for its labels use '
            'with_clusters(k, method="pam"), without history='
        )
    check_fit_to_method(options)
    method, rule = Method[options["method"].upper()], Rule[options["rule"].upper()]
    if method != Method.HDBSCAN:
        return Linkage(method, rule, options["square"])
    min_samples = options["min_samples"] or options["min_size"] or HDBSCAN_MIN_SIZE
    return Linkage(method, rule, False, min_samples, options["prefer_complete"])


def check_fit_to_method(options: Options) -> None:
    method = options["method"]
    if options["square"] and method not in ("ward", "centroid", "median"):
        raise GowerValueError(f"square is for ward, centroid and median; leave it out for {method}")
    if options["min_samples"] and method != "hdbscan":
        raise GowerValueError(
            'min_samples is for method="hdbscan"; for the least size of a cluster, pass '
            "min_size= to with_clusters()"
        )


def check_min_samples(linkage: Linkage, rows: int) -> None:
    if linkage.min_samples > rows:
        raise GowerValueError(
            f"min_samples is {linkage.min_samples}, but the table has {rows} rows; pass a "
            "min_samples= well below that"
        )


def saved_history(history: Input | None, inputs: Inputs) -> SavedHistory | None:
    return None if history is None else SavedHistory(history, inputs, linkage_of(inputs.options))


def tree_of(
    reference: Reference, linkage: Linkage, saved: SavedHistory | None, runner: Runner
) -> Dendrogram:
    if saved is not None:
        return saved.for_reference(reference, runner)
    if not reference.by:
        check_min_samples(linkage, len(reference.table))
    return cluster_table(reference.encoded, linkage, runner)

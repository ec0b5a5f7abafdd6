"""The three ways from rows to clusters: cutting a tree, k-medoids and HDBSCAN."""

from abc import ABC, abstractmethod
from typing import Any

from polars_gower.calls.inputs import Inputs
from polars_gower.calls.options import Options
from polars_gower.errors import GowerValueError, check_count, check_number
from polars_gower.hierarchy.centrality import Rule
from polars_gower.hierarchy.cutting import (
    Leaves,
    merges_below,
    merges_for_count,
    merges_for_large_clusters,
)
from polars_gower.hierarchy.diameter_cut import merges_within
from polars_gower.hierarchy.methods import Linkage, Method
from polars_gower.metric.distinct import GroupedTable
from polars_gower.partitions.excess_of_mass import most_stable_merges
from polars_gower.partitions.k_medoids import k_medoids
from polars_gower.partitions.partition import Partition, parts_equal_rows
from polars_gower.partitions.refinement import refined
from polars_gower.reference.grouped_rows import GroupedRows
from polars_gower.reference.reference import Reference
from polars_gower.runtime.arrays import Flags
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.clustering.saved_history import SavedHistory
from polars_gower.verbs.clustering.trees import (
    HDBSCAN_MIN_SIZE,
    check_fit_to_method,
    linkage_of,
    tree_of,
)

_BOUNDS = ("max_diameter", "max_radius")


class Strategy(ABC):
    """It starts from a tree of its `linkage`. The encoded rows are there if it `needs_rows`."""

    linkage: Linkage
    k: int | None = None
    min_size = 1
    needs_rows = False
    is_plain_cut = False  # Whether the clusters are all the subtrees of a cut.

    @abstractmethod
    def partition(self, leaves: Leaves, rows: GroupedTable | None, runner: Runner) -> Partition: ...

    def clusters(
        self, inputs: Inputs, reference: Reference, saved: SavedHistory | None, runner: Runner
    ) -> tuple[Leaves, Partition]:
        self.check_against(reference)
        leaves = Leaves.of(tree_of(reference, self.linkage, saved, runner))
        return leaves, self.judged_partition(inputs, leaves, reference.encoded, runner)

    def judged_partition(
        self, inputs: Inputs, leaves: Leaves, rows: GroupedTable | None, runner: Runner
    ) -> Partition:
        """With an error or a warning if it is not what was asked for."""
        partition = self.partition(leaves, rows, runner)
        if self.k and not inputs.by and (most := partition.cluster_counts()[0]) < self.k:
            raise GowerValueError(
                f"no cut of the tree has {self.k} clusters of at least {self.min_size} rows, "
                f"and the most that one has is {most}; pass k={most}, or a smaller min_size="
            )
        if message := self.warning_about(partition, leaves, rows):
            inputs.warn(message)
        return partition

    def check_against(self, rows: GroupedRows) -> None:
        count = rows.frame.height
        which = "" if count == rows.table_height else " that are not empty"
        if self.k and self.k > count and not rows.by:
            raise GowerValueError(
                f"k is {self.k}, but the table has {count} rows{which}; use a k from 1 to that"
            )
        if self.min_size > count:
            raise GowerValueError(
                f"min_size is {self.min_size}, but the table has {count} rows{which}; pass a "
                "min_size= well below that"
            )

    def warning_about(
        self, partition: Partition, leaves: Leaves, rows: GroupedTable | None
    ) -> str | None:
        if self.k and parts_equal_rows(partition, leaves, rows.table if rows else None):
            return (
                f"k is {self.k}, which parts rows that do not differ, so their labels are "
                "arbitrary; pass a smaller k, or compare more columns"
            )
        return None


class TreeCut(Strategy):
    """The subtrees that a stopping rule leaves, perhaps refined."""

    def __init__(self, options: Options, rule: str, value: Any) -> None:
        self.linkage, self.min_size = linkage_of(options), options["min_size"] or 1
        self.k = int(value) if rule == "k" else None
        self._options, self._rule, self._value = options, rule, value
        self.needs_rows = rule in _BOUNDS or options["refine"]
        self.is_plain_cut = self.min_size == 1 and not options["refine"]
        if options["refine"] and rule in _BOUNDS:
            raise GowerValueError(
                f"refine moves rows, which could break {rule}; leave out refine=, or cut with k= "
                "or height="
            )

    def partition(self, leaves: Leaves, rows: GroupedTable | None, runner: Runner) -> Partition:
        cut = Partition.of_cut(leaves, self._merges(leaves, rows, runner), self.min_size)
        if not (self._options["refine"] and len(cut.sizes)):
            return cut
        assert rows is not None
        return refined(rows, cut, self.min_size, runner)

    def _merges(self, leaves: Leaves, rows: GroupedTable | None, runner: Runner) -> Flags:
        if self.k and self.min_size > 1:
            return merges_for_large_clusters(leaves.dendrogram, self.k, self.min_size)
        if self.k:
            return merges_for_count(leaves.dendrogram, self.k)
        if self._rule == "height":
            return merges_below(leaves.dendrogram, self._value)
        assert rows is not None
        centrality = self.linkage.rule if self._rule == "max_radius" else None
        prefer_complete = self._options["prefer_complete"]
        return merges_within(rows.table, leaves, self._value, centrality, prefer_complete, runner)


class KMedoids(Strategy):
    """Every row goes to its nearest medoid. The search starts from Ward's clusters."""

    k: int
    linkage = Linkage(Method.WARD, Rule.SUM, False)
    needs_rows = True

    def __init__(self, options: Options, k: int) -> None:
        self.k, self._prefers_complete = int(k), options["prefer_complete"]
        check_fit_to_method(options)
        if options["rule"] != "sum":
            raise GowerValueError(
                'method="pam" picks medoids by their sum of distances; leave out rule='
            )
        if options["refine"] or options["min_size"]:
            name = "refine" if options["refine"] else "min_size"
            raise GowerValueError(
                f'method="pam" gives every row to its nearest medoid, which {name}= would undo; '
                f'leave out {name}=, or use it with method="ward"'
            )

    def partition(self, leaves: Leaves, rows: GroupedTable | None, runner: Runner) -> Partition:
        assert rows is not None
        start = Partition.of_cut(leaves, merges_for_count(leaves.dendrogram, self.k))
        return k_medoids(rows, start, self._prefers_complete, runner)


class Hdbscan(Strategy):
    """The most stable dense groups, by their excess of mass."""

    def __init__(self, options: Options) -> None:
        self.linkage, self.min_size = linkage_of(options), options["min_size"] or HDBSCAN_MIN_SIZE
        self._allows_one = options["allow_single_cluster"]
        if self.min_size < 2:
            raise GowerValueError("HDBSCAN's clusters have several rows; pass a min_size= above 1")

    def partition(self, leaves: Leaves, rows: GroupedTable | None, runner: Runner) -> Partition:
        merges = most_stable_merges(leaves.dendrogram, self.min_size, self._allows_one)
        return Partition.of_cut(leaves, merges, self.min_size)

    def warning_about(
        self, partition: Partition, leaves: Leaves, rows: GroupedTable | None
    ) -> str | None:
        if len(partition.sizes):
            return None
        return (
            f"HDBSCAN found no two dense groups of {self.min_size} rows, so every row is noise "
            "and gets null; try a smaller min_size= or min_samples=, pass "
            "allow_single_cluster=True, or use with_clusters(k)"
        )


def strategy_for(options: Options, **rules: Any) -> Strategy:
    """`rules` has the verb's stopping rules, with None for those that were not given."""
    given, method = [name for name, value in rules.items() if value is not None], options["method"]
    if method == "pam" and given != ["k"]:
        raise GowerValueError(
            'method="pam" has no tree to cut, and needs k alone; write '
            'with_clusters(k, method="pam"), or use another method'
        )
    if method == "hdbscan" and options["refine"]:
        raise GowerValueError(
            "refine makes clusters round, which would undo HDBSCAN's; leave out refine=, or "
            'write with_clusters(k, refine=True) without method="hdbscan"'
        )
    if method == "hdbscan" and not given:
        return Hdbscan(options)
    if len(given) != 1:
        usual = 'none. Usually that is k, the number of clusters; method="hdbscan" needs none'
        got = " and ".join(given) or usual
        raise GowerValueError(f"give exactly one stopping rule of {', '.join(rules)}; got {got}")
    (rule,) = given
    check = check_count if rule == "k" else check_number
    check(rule, rules[rule])
    if options["allow_single_cluster"]:
        raise GowerValueError(
            'allow_single_cluster is for method="hdbscan" when it chooses the clusters itself; '
            f"leave it out, or pass that method without {rule}="
        )
    return (
        KMedoids(options, rules[rule]) if method == "pam" else TreeCut(options, rule, rules[rule])
    )

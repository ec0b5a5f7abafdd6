"""How a tree becomes clusters: where it is cut, and what is done with the cut."""

from typing import Any, NamedTuple

from polars_gower.errors import GowerValueError, check_count, check_number
from polars_gower.frames.grouped_input import GroupedInput
from polars_gower.frames.options import HDBSCAN_MIN_SIZE, Options
from polars_gower.hierarchy.cutting import (
    Leaves,
    merges_below,
    merges_for_count,
    merges_for_large_clusters,
)
from polars_gower.hierarchy.diameter_cut import merges_within
from polars_gower.metric.table import Table
from polars_gower.partitions.excess_of_mass import most_stable_merges
from polars_gower.partitions.k_medoids import k_medoids
from polars_gower.partitions.partition import Partition, parts_equal_rows
from polars_gower.partitions.refinement import refined
from polars_gower.runtime.arrays import Flags, Ints
from polars_gower.runtime.tasks import Runner

_BY_DENSITY = "excess of mass"  # HDBSCAN's own rule, which needs no value.
_BOUNDS = ("max_diameter", "max_radius")


class StoppingRule(NamedTuple):
    name: str
    value: Any
    options: Options

    @staticmethod
    def among(options: Options, **rules: float | None) -> "StoppingRule":
        given = {name: value for name, value in rules.items() if value is not None}
        if options.method == "pam" and list(given) != ["k"]:
            raise GowerValueError(
                'method="pam" has no tree to cut, and needs k alone; write '
                'with_clusters(k, method="pam"), or use another method'
            )
        if not given and options.method == "hdbscan":
            rule = StoppingRule(_BY_DENSITY, None, options)
        elif len(given) == 1:
            rule = StoppingRule(*given.popitem(), options)
            check = check_count if rule.name == "k" else check_number
            check(rule.name, rule.value)
        else:
            got = " and ".join(given) or "none"
            usual = '. Usually that is k, the number of clusters; method="hdbscan" needs none'
            hint = "" if given else usual
            raise GowerValueError(
                f"give exactly one stopping rule of {', '.join(rules)}; got {got}{hint}"
            )
        rule._check_options()
        return rule

    @property
    def min_size(self) -> int:
        return self.options.min_size or (HDBSCAN_MIN_SIZE if self.name == _BY_DENSITY else 1)

    @property
    def is_plain_cut(self) -> bool:
        """Whether the clusters are all the subtrees of a cut."""
        return self.min_size == 1 and not self._moves_rows

    @property
    def needs_distances(self) -> bool:
        return self.name in _BOUNDS or self._moves_rows

    def check_against(self, grouped: GroupedInput) -> None:
        rows = grouped.frame.height
        which = "" if rows == grouped.table_height else " that are not empty"
        if self.name == "k" and self.value > rows and not grouped.inputs.by:
            raise GowerValueError(
                f"k is {self.value}, but the table has {rows} rows{which}; use a k from 1 to that"
            )
        if self.min_size > rows:
            raise GowerValueError(
                f"min_size is {self.min_size}, but the table has {rows} rows{which}; pass a "
                "min_size= well below that"
            )

    def check_result(self, partition: Partition, grouped: GroupedInput) -> None:
        most = partition.cluster_counts()[0]
        if self.name == "k" and not grouped.inputs.by and most < self.value:
            raise GowerValueError(
                f"no cut of the tree has {self.value} clusters of at least {self.min_size} rows, "
                f"and the most that one has is {most}; pass k={most}, or a smaller min_size="
            )

    def warning_about(
        self, partition: Partition, leaves: Leaves, table: Table | None
    ) -> str | None:
        if self.name == "k" and parts_equal_rows(partition, leaves, table):
            return (
                f"k is {self.value}, which parts rows that do not differ, so their labels are "
                "arbitrary; pass a smaller k, or compare more columns"
            )
        if self.name == _BY_DENSITY and not len(partition.sizes):
            return (
                f"HDBSCAN found no two dense groups of {self.min_size} rows, so every row is noise "
                "and gets null; try a smaller min_size= or min_samples=, pass "
                "allow_single_cluster=True, or use with_clusters(k)"
            )
        return None

    def partition(
        self, leaves: Leaves, table: Table | None, tie_order: Ints | None, runner: Runner
    ) -> Partition:
        """The table may be left out unless `needs_distances`."""
        cut = Partition.of_cut(leaves, self._merges(leaves, table, runner), self.min_size)
        if not self._moves_rows:
            return cut
        assert table is not None
        if self.options.refines:
            return refined(table, cut, self.min_size, runner)
        return k_medoids(table, cut, self.options.prefer_complete, tie_order, runner)

    @property
    def _moves_rows(self) -> bool:
        return self.options.refines or self.options.method == "pam"

    def _merges(self, leaves: Leaves, table: Table | None, runner: Runner) -> Flags:
        tree, options = leaves.dendrogram, self.options
        if self.name == _BY_DENSITY:
            return most_stable_merges(tree, self.min_size, options.allows_single_cluster)
        if self.name == "k" and self.min_size > 1:
            return merges_for_large_clusters(tree, self.value, self.min_size)
        if self.name == "k":
            return merges_for_count(tree, self.value)
        if self.name == "height":
            return merges_below(tree, self.value)
        assert table is not None
        centrality = options.linkage.rule if self.name == "max_radius" else None
        return merges_within(table, leaves, self.value, centrality, options.prefer_complete, runner)

    def _check_options(self) -> None:
        options = self.options
        if options.method == "pam" and (options.refines or options.min_size):
            name = "refine" if options.refines else "min_size"
            raise GowerValueError(
                f'method="pam" gives every row to its nearest medoid, which {name}= would undo; '
                f'leave out {name}=, or use it with method="ward"'
            )
        if options.refines and self.name in _BOUNDS:
            raise GowerValueError(
                f"refine moves rows, which could break {self.name}; leave out refine=, or cut "
                "with k= or height="
            )
        if options.refines and options.method == "hdbscan":
            raise GowerValueError(
                "refine makes clusters round, which would undo HDBSCAN's; leave out refine=, or "
                'write with_clusters(k, refine=True) without method="hdbscan"'
            )
        if options.allows_single_cluster and self.name != _BY_DENSITY:
            raise GowerValueError(
                'allow_single_cluster is for method="hdbscan" when it chooses the clusters itself; '
                f"leave it out, or pass that method without {self.name}="
            )
        if self.name == _BY_DENSITY and self.min_size < 2:
            raise GowerValueError("HDBSCAN's clusters have several rows; pass a min_size= above 1")

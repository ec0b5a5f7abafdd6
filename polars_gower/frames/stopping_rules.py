"""Where `with_clusters` cuts the tree."""

from typing import Any, NamedTuple

from polars_gower.errors import GowerValueError, check_count, check_number
from polars_gower.frames.grouped_input import GroupedInput
from polars_gower.frames.options import Options
from polars_gower.hierarchy.cutting import Leaves, merges_below, merges_for_count
from polars_gower.hierarchy.diameter_cut import merges_within
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Offsets
from polars_gower.runtime.tasks import Runner


class StoppingRule(NamedTuple):
    name: str
    value: Any

    @staticmethod
    def among(**rules: float | None) -> "StoppingRule":
        given = {name: value for name, value in rules.items() if value is not None}
        if len(given) != 1:
            got = " and ".join(given) or "none"
            raise GowerValueError(
                f"give exactly one stopping rule of {', '.join(rules)}; got {got}"
            )
        rule = StoppingRule(*given.popitem())
        check = check_count if rule.name == "k" else check_number
        check(rule.name, rule.value)
        return rule

    @property
    def needs_distances(self) -> bool:
        return self.name in ("max_diameter", "max_radius")

    def check_against(self, grouped: GroupedInput) -> None:
        row_count = grouped.frame.height
        if self.name == "k" and self.value > row_count and not grouped.inputs.by:
            which = "" if row_count == grouped.table_height else " that are not empty"
            raise GowerValueError(
                f"k is {self.value}, but the table has {row_count} rows{which}; "
                "use a k from 1 to that"
            )

    def cut(self, leaves: Leaves, table: Table | None, options: Options, runner: Runner) -> Offsets:
        """The clusters, as runs of rows in leaf order."""
        if self.name == "k":
            return leaves.clusters(merges_for_count(leaves.dendrogram, self.value))
        if self.name == "height":
            return leaves.clusters(merges_below(leaves.dendrogram, self.value))
        assert table is not None
        centrality = options.linkage.rule if self.name == "max_radius" else None
        made = merges_within(table, leaves, self.value, centrality, options.prefer_complete, runner)
        return leaves.clusters(made)

"""The centres of refined clusters, which label new rows as refinement labelled the old."""

from typing import NamedTuple

import numpy as np

from polars_gower.metric.comparison import Comparison
from polars_gower.metric.distinct import GroupedTable
from polars_gower.metric.table import Table
from polars_gower.runtime.arrays import Floats, Ints, owners_of, slices_of, split_evenly
from polars_gower.runtime.tasks import Runner
from polars_gower.sums import Members, products_of, reduce_by_cluster


class Centres(NamedTuple):
    table: Table  # The distinct members, cluster by cluster.
    members: Members  # Their weights add up to 1 in each cluster.
    spreads: Floats  # Half the members' mean distance to each other.

    @staticmethod
    def of(grouped: GroupedTable, owners: Ints, runner: Runner) -> "Centres":
        distinct = grouped.distinct_in(owners)
        clusters, copies = owners_of(distinct.groups), distinct.copies
        shares, spreads = copies / np.bincount(clusters, copies)[clusters], []
        for rows in slices_of(distinct.groups):
            products = products_of(distinct.table.take(rows), runner)
            spreads.append(products.times(shares[None, rows])[0] @ shares[rows] / 2)
        return Centres(distinct.table, Members(clusters, shares), np.array(spreads))

    def distances_from(self, rows: Table, runner: Runner) -> Floats:
        """For each row and centre."""
        comparison = Comparison.of(rows, self.table, runner.tuning)
        means, clusters = np.zeros((len(rows), len(self.spreads))), slice(0, len(self.spreads))

        def measure(task: slice) -> None:
            count = task.stop - task.start
            each_alone = Members(np.arange(count), np.ones(count))
            reduce_by_cluster(
                comparison, task, each_alone, self.members, clusters, False, means[task]
            )

        runner.run(measure, (), split_evenly(len(rows), comparison.rows_per_task(len(self.table))))
        return means - self.spreads

"""The reference: a table as fitted, grouped and encoded, which every verb makes or takes."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from polars_gower.columns.fitted_metric import FittedMetric, fitted_metric
from polars_gower.columns.ranks import dense_ranks
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.errors import NoDistanceError
from polars_gower.metric.coverage import is_always_defined, lacks_coverage, undefined_pair
from polars_gower.metric.distinct import GroupedTable, distinct_rows_by
from polars_gower.metric.ranges import Ranges
from polars_gower.metric.table import Table
from polars_gower.reference.grouped_rows import GroupedRows, Layout
from polars_gower.reference.grouping import matching_groups
from polars_gower.reference.ids import row_name
from polars_gower.reference.memory_checks import require_room_to_encode, require_room_to_look_up
from polars_gower.reference.windows import BoundedColumn
from polars_gower.runtime.arrays import Flags, Ints, inverse_of
from polars_gower.runtime.memo import Memo
from polars_gower.runtime.tasks import Runner
from polars_gower.search.index import SearchIndex


class Reference(GroupedRows):
    """`encoded` has the rows in the order of `grouping`, and collapses their copies.

    What else a verb needs is built on demand, and kept in `memo`.
    """

    def __init__(
        self,
        table: pl.DataFrame,
        spec: Spec,
        layout: Layout,
        runner: Runner,
        takes_part: Flags | None = None,
        expected: ValuesByName | None = None,
        is_lasting: bool = False,
    ) -> None:
        """`expected` has values that will meet these. If it `is_lasting`, it serves many calls.

        Without `takes_part` it is the right side of a pairing, which keeps even its empty rows.
        """
        is_paired = takes_part is None
        super().__init__(table, layout, takes_part, spec.needed if is_paired else ())
        self.spec, self.values, self.is_lasting = spec, spec.values_in(self.frame), is_lasting
        self.memo, self._expected, self._tuning = Memo(), expected, runner.tuning
        require_room_to_encode(spec, self.frame.height, [self.values], runner)
        self.metric, encoded = fitted_metric(spec, self.values, expected)

        # A history without ids goes by position, so only a search may move rows for their values.
        ranks = self.id_ranks if layout.ranks_ties else None
        if is_paired and layout.ranks_ties:
            ranks = self._tie_ranks(encoded, layout.labels)
        if ranks is not None:
            self.grouping = self.grouping.ordered_by(ranks)
        if ranks is not None or self.grouping.group_count > 1:
            encoded = encoded.take(self.grouping.order)
        self.encoded = GroupedTable(encoded, self.groups)

    @property
    def table(self) -> Table:
        return self.encoded.table

    @property
    def places(self) -> Ints:
        """Where each of the frame's rows lies in the encoded table."""
        return self.memo.get("places", lambda: inverse_of(self.grouping.order))

    def define_every_distance(self, fill_distance: float | None, runner: Runner) -> None:
        """For verbs that measure the rows of a group against each other."""
        table = self.table
        require_room_to_look_up(table, table, runner)
        if fill_distance is not None:
            if not is_always_defined(table):
                self.encoded = self.encoded.measured_by(fill=fill_distance)
        elif pair := undefined_pair(table, self.groups, runner):
            rows = sorted(int(self.grouping.order[place]) for place in pair)
            a, b = (row_name(self.frame, self.id, row, self.positions[row]) for row in rows)
            cause = "have nothing to compare"
            if self.spec.min_coverage:
                cause = "share less than min_coverage"
            raise NoDistanceError(
                f"rows {a} and {b} {cause} because of their nulls, so they have no distance; drop "
                "or fill such rows, or give those pairs a distance with fill_distance="
            )

    def search_index(self, bounded: Sequence[str] = ()) -> SearchIndex:
        """For queries that have windows on the `bounded` columns."""

        def build() -> SearchIndex:
            ranks = np.empty((len(self.table), len(bounded)), np.int32)
            for place, name in enumerate(bounded):
                ranks[:, place] = self.bounded_column(name).ranks[self.grouping.order]
            return SearchIndex(self.table, self.groups, self._tuning, None, ranks, self.is_lasting)

        return self.memo.get(("search index", *bounded), build)

    def bounded_column(self, name: str) -> BoundedColumn:
        return self.memo.get(("bounded", name), lambda: BoundedColumn(self.frame.get_column(name)))

    def each_alone(self) -> dict[str, tuple[FittedMetric, Table]]:
        """For each column, the metric that gives its term, and the frame's rows under that."""
        return self.memo.get(
            "each alone",
            lambda: {
                spec.columns[0].name: fitted_metric(spec, self.values, self._expected)
                for spec in self.spec.each_alone()
            },
        )

    def ranges_for(self, frame: pl.DataFrame) -> Ranges:
        """For each row of another table, the encoded rows of its group."""
        if not self.by:
            return Ranges.everything(frame.height, len(self.table))
        count = self.grouping.group_count
        keys = self.memo.get("keys", lambda: self.keys_of(np.arange(count)))
        with_empty_group = np.append(self.groups, self.groups[-1])
        return Ranges.within(with_empty_group, matching_groups(keys, count, frame))

    def _tie_ranks(self, encoded: Table, labels: str | None) -> Ints | None:
        """By id; or by label, null last, and then by value, so that row order cannot matter."""
        if labels is not None:
            by_label = dense_ranks(self.frame.get_column(labels))
            by_label[by_label == 0] = len(by_label) + 1
            return inverse_of(distinct_rows_by(encoded, [by_label]).order)
        is_empty = lacks_coverage(encoded)
        if not is_empty.any():
            return self.id_ranks
        # Empty rows go last, so that they move no other row and change no draw.
        ranks = np.arange(len(encoded)) if self.id_ranks is None else self.id_ranks
        return ranks + len(encoded) * is_empty

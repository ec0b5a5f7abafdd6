"""`history=`: fitting a saved merge history to the rows of a call, or refusing it."""

import numpy as np
import polars as pl

from polars_gower.calls.inferring import compared_names
from polars_gower.calls.inputs import Inputs
from polars_gower.calls.sources import Input, Source, collected
from polars_gower.columns import dtypes
from polars_gower.columns.kinds import Categorical, Column
from polars_gower.columns.ranks import dense_ranks, positions_in
from polars_gower.columns.selection import require_column
from polars_gower.columns.series import gathered, shown
from polars_gower.errors import GowerValueError
from polars_gower.hierarchy.copy_subtrees import misfit_merge
from polars_gower.hierarchy.dendrogram import Dendrogram, merge_offsets
from polars_gower.hierarchy.methods import Linkage, Method
from polars_gower.reference.grouped_rows import GroupedRows, Layout, rows_with_values
from polars_gower.reference.grouping import Grouping, matching_groups
from polars_gower.reference.reference import Reference
from polars_gower.runtime.arrays import NOT_FOUND, Ints, inverse_of, owners_of
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.clustering.history_format import (
    ID_COLUMNS,
    History,
    misfit_error,
    prefix_of,
)


class SavedHistory:
    """Its schema is checked at the call, and its rows are read on each run of the plan."""

    def __init__(self, history: Input, inputs: Inputs, linkage: Linkage) -> None:
        self._source, self._inputs = Source.of(history, "history"), inputs
        self._options, self._is_hdbscan = inputs.options, linkage.method == Method.HDBSCAN
        _check_schema(self._source.schema, inputs)

    def for_reference(self, reference: Reference, runner: Runner) -> Dendrogram:
        """The history must fit the call's distance."""
        dendrogram, table = _dendrogram_over(self._read(), reference), reference.table
        is_named = self._options["defining"]
        if misfit := misfit_merge(dendrogram, table, self._is_hdbscan, runner):
            height, distance = misfit
            may_be_hdbscan = misfit_merge(dendrogram, table, True, runner) is None
            raise GowerValueError(
                "the history was made with another distance, or rounded: it merges two rows at "
                f"{height:.8g} that are {distance:.8g} apart "
                f"{'in this call' if is_named else 'by default'}; pass the spec=, or the on=, "
                "kinds= and weights=, that cluster() was given"
                + (', or method="hdbscan" if it was made with that' if may_be_hdbscan else "")
            )
        return dendrogram

    def with_its_rows(self, frame: pl.DataFrame) -> tuple[GroupedRows, Dendrogram]:
        """For a call that measures nothing. A history that is too short leaves out empty rows."""
        history, needed = self._read(), []
        merges = frame.height - Grouping.of(frame, self._inputs.by).group_count
        if history.frame.height != merges and self._options["fill_distance"] is None:
            needed = [Column(name, frame.schema[name], Categorical()) for name in self._compared()]
        layout = Layout(tuple(self._inputs.by), self._inputs.id)
        grouped = GroupedRows(frame, layout, rows_with_values(frame, needed))
        return grouped, _dendrogram_over(history, grouped)

    def _read(self) -> History:
        return History(collected(self._source.frame))

    def _compared(self) -> list[str]:
        if (spec := self._options["spec"]) is None:
            return compared_names(self._inputs)
        names = collected(Source.of(spec, "spec").frame).get_column("column")
        return [name for name in names if name in self._inputs.left.schema]


def _check_schema(schema: pl.Schema, inputs: Inputs) -> None:
    prefix, ours_of = prefix_of(schema), {name: name for name in inputs.by}
    if prefix + ID_COLUMNS[0] in schema:
        if inputs.id is None:
            raise GowerValueError("the history names its rows by id; pass the same id= here")
        ours_of |= {prefix + name: inputs.id for name in ID_COLUMNS}
    elif inputs.id is not None:
        raise GowerValueError(
            f"the history has no ids, so its rows cannot be matched by id={inputs.id!r}; if the "
            "rows are still in the same order, leave id= out and pass "
            f"on=pl.exclude({inputs.id!r}) with a collected frame, or else make the history again "
            "with cluster() and that id"
        )
    elif inputs.left.is_lazy:
        raise GowerValueError(
            "a history without ids goes by row position, which a LazyFrame does not fix; "
            "collect the frame first, or make the history again with cluster() and an id= that "
            "this call gets too"
        )
    for theirs, ours in ours_of.items():
        require_column(schema, theirs, "by or id", "the history")
        cure = f"if the history comes from CSV, read it with schema_overrides= for {theirs!r}"
        dtypes.check_comparable(ours, inputs.left.schema[ours], schema[theirs], "the history", cure)


def _dendrogram_over(history: History, grouped: GroupedRows) -> Dendrogram:
    """With its leaves numbered as the encoded table has the rows."""
    _check_other_keys(history, grouped)
    group_of_each, offsets = _groups_of_merges(history, grouped), merge_offsets(grouped.groups)
    if not np.array_equal(np.sort(group_of_each), owners_of(offsets)):
        raise misfit_error(
            f"it has {history.frame.height:,} merges, and {grouped.frame.height:,} rows in "
            f"{grouped.grouping.group_count:,} group(s) need {offsets[-1]:,}, one fewer than its "
            "rows for each group"
        )
    order, sides = history.in_order(group_of_each)
    if grouped.id is not None:
        for name, nodes in zip(ID_COLUMNS, sides, strict=True):
            leaves = np.flatnonzero(nodes < np.diff(grouped.groups)[group_of_each[order]])
            ids, groups = gathered(history[name], order[leaves]), group_of_each[order[leaves]]
            nodes[leaves] = _places_in_groups(
                ids, groups, grouped.frame.get_column(grouped.id), grouped
            )
    return history.dendrogram(order, sides, grouped.groups)


def _places_in_groups(ids: pl.Series, groups: Ints, known: pl.Series, grouped: GroupedRows) -> Ints:
    found = positions_in(known, ids)
    places = inverse_of(grouped.grouping.order)[found]
    is_lost = (found == NOT_FOUND) | (owners_of(grouped.groups)[places] != groups)
    if is_lost.any():
        where = "that group of the table" if grouped.by else "the table"
        raise misfit_error(f"it names the id {shown(ids, is_lost.argmax())}, which {where} lacks")
    return places - grouped.groups[groups]


def _check_other_keys(history: History, grouped: GroupedRows) -> None:
    """The history of one group still has that group's key, even if the call has no `by`."""
    for name in history.keys:
        theirs = history.frame.get_column(name)
        is_one_value = len(theirs) > 0 and dense_ranks(theirs).max() <= 1
        if name in grouped.by or name not in grouped.frame or not is_one_value:
            continue
        if (positions_in(theirs.slice(0, 1), grouped.frame.get_column(name)) == NOT_FOUND).any():
            raise misfit_error(
                f"it is of the rows where {name!r} is {shown(theirs, 0)}, and these differ"
            )


def _groups_of_merges(history: History, grouped: GroupedRows) -> Ints:
    count = grouped.grouping.group_count
    groups = matching_groups(grouped.keys_of(np.arange(count)), count, history.frame)
    if (is_lost := groups == count).any():
        merge = is_lost.argmax()
        values = (f"{n!r} is {shown(history.frame.get_column(n), merge)}" for n in grouped.by)
        raise misfit_error(f"it has a group where {' and '.join(values)}, which the table lacks")
    return groups

"""`nearest`, `join_nearest` and `assign`: each row's closest rows."""

import math
from collections.abc import Callable, Generator, Iterator
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
import polars as pl

from polars_gower.columns.ranks import NOT_FOUND
from polars_gower.columns.selection import require_column
from polars_gower.columns.series import as_positions, gathered
from polars_gower.errors import GowerTypeError, check_choice, check_count, check_number
from polars_gower.metric.completeness import candidate_coverage
from polars_gower.metric.distinct import distinct_rows
from polars_gower.metric.nearest import ranked_neighbours
from polars_gower.runtime.arrays import Floats, Ints, inverse_of, split_by_cost, split_evenly
from polars_gower.runtime.memory import NEGLIGIBLE
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.call import ASSIGNED, Call, require_named_distance
from polars_gower.verbs.lazy import batched, check_row_limit, frame_of, required
from polars_gower.verbs.meeting import Batch, Meeting, pair_columns
from polars_gower.verbs.options import Frame, Input, NeighbourOptions, option, verb
from polars_gower.verbs.rows import Grouping

Ties = Literal["first", "all"]

_ADDED = {"distance": pl.Float64, "rank": pl.UInt32, "coverage": pl.Float64}
_NEIGHBOURS_A_BATCH = 1 << 21
_BYTES_A_BATCH = 16 << 20
_BYTES_TO_RANK = 120  # For each neighbour of a batch, as measured.
_FEWER = "ask for fewer with k= or max_distance="


class _Request(NamedTuple):
    k: int
    limit: float
    keeps_ties: bool

    @staticmethod
    def of(k: int, max_distance: float | None, ties: Ties) -> "_Request":
        check_count("k", k)
        check_choice("ties", ties, ("first", "all"))
        limit = math.inf if max_distance is None else max_distance
        check_number("max_distance", limit)
        return _Request(int(k), float(limit), ties == "all")


class _Matches(NamedTuple):
    """Positions in the two frames. A left row without a match meets `NOT_FOUND`."""

    batch: Batch
    rows: Ints
    others: Ints
    distances: Floats
    ranks: pl.Series
    coverage: Floats

    def take(self, part: slice) -> "_Matches":
        return _Matches._make([self.batch, *(values[part] for values in self[1:])])


@verb
def nearest(
    frame: Input,
    other: Input | None = None,
    *,
    k: int = 1,
    max_distance: float | None = None,
    ties: Ties = "first",
    **options: Unpack[NeighbourOptions],
) -> Frame:
    """Find each row's k nearest rows, exactly: `<id>, <id>_right, distance, rank, coverage`.

    A row without a match stays, with nulls. `coverage` is the share of the weight that both rows
    have values for. A neighbour has values for at least 3/4 of the weight that the row has, unless
    no row does.

    Parameters
    ----------
    other
        The table to search. By default the same one, where a row is not its own neighbour.
    k
        How many neighbours to find for each row.
    max_distance
        Leave out neighbours farther than this.
    ties
        "first" gives a tie to the row whose nulls differ least, and then to the smaller id. "all"
        keeps every row that ties with the k-th.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 30, 40], "plan": ["free", "pro", "free"]})
    >>> df.gower.nearest()
    shape: (3, 5)
    ┌───────┬─────────────┬──────────┬──────┬──────────┐
    │ index ┆ index_right ┆ distance ┆ rank ┆ coverage │
    │ ---   ┆ ---         ┆ ---      ┆ ---  ┆ ---      │
    │ u32   ┆ u32         ┆ f64      ┆ u32  ┆ f64      │
    ╞═══════╪═════════════╪══════════╪══════╪══════════╡
    │ 0     ┆ 2           ┆ 0.5      ┆ 1    ┆ 1.0      │
    │ 1     ┆ 0           ┆ 0.75     ┆ 1    ┆ 1.0      │
    │ 2     ┆ 0           ┆ 0.5      ┆ 1    ┆ 1.0      │
    └───────┴─────────────┴──────────┴──────┴──────────┘
    """
    call, request = Call(frame, options, other), _Request.of(k, max_distance, ties)
    schema = call.result_schema(pair_columns(call), _ADDED)

    def columns(meeting: Meeting, found: _Matches) -> list[Any]:
        return [*meeting.names(found.batch, found.rows, found.others), *found[3:]]

    return _search(call, request, schema, columns, keeps_columns=False)


@verb
def join_nearest(
    frame: Input,
    other: Input,
    *,
    k: int = 1,
    max_distance: float | None = None,
    ties: Ties = "first",
    suffix: str = "_right",
    **options: Unpack[NeighbourOptions],
) -> Frame:
    """Left-join each row to its k nearest rows of another table.

    The result has both tables' columns, then `distance`, `rank` and `coverage`. See `nearest`
    for `k`, `max_distance` and `ties`.

    Parameters
    ----------
    other
        The table to search. Its columns that are not compared are only carried.
    suffix
        Added to the names of its columns that the left table has too. `by` columns appear once.

    Examples
    --------
    >>> people = pl.DataFrame({"age": [22, 58]})
    >>> donors = pl.DataFrame({"age": [20, 60], "income": [30, 70]})
    >>> people.gower.join_nearest(donors).select("age", "age_right", "income", "distance")
    shape: (2, 4)
    ┌─────┬───────────┬────────┬──────────┐
    │ age ┆ age_right ┆ income ┆ distance │
    │ --- ┆ ---       ┆ ---    ┆ ---      │
    │ i64 ┆ i64       ┆ i64    ┆ f64      │
    ╞═════╪═══════════╪════════╪══════════╡
    │ 22  ┆ 20        ┆ 30     ┆ 0.05     │
    │ 58  ┆ 60        ┆ 70     ┆ 0.05     │
    └─────┴───────────┴────────┴──────────┘
    """
    call = Call(frame, options, required(other, "the other table"))
    request = _Request.of(k, max_distance, ties)
    if not isinstance(suffix, str):
        raise GowerTypeError(f"suffix must be a string; got {suffix!r}")
    if (id_right := options.get("id_right")) is not None:
        require_column(call.other_schema, id_right, "id_right", "the other table")
    carried = [name for name in call.other_schema if name not in call.by]
    renamed = [(name + suffix * (name in call.schema), call.other_schema[name]) for name in carried]
    schema = call.result_schema([*call.schema.items(), *renamed], _ADDED, "pass another suffix=")

    def columns(meeting: Meeting, found: _Matches) -> list[Any]:
        rows, others = as_positions(found.rows), as_positions(found.others)
        left = [series[rows] for series in found.batch.frame]
        return [
            *left,
            *(meeting.right.get_column(name)[others] for name in carried),
            *found[3:],
        ]

    return _search(call, request, schema, columns, keeps_columns=True)


@verb
def assign(
    frame: Input,
    labelled: Input,
    *,
    cluster: str = "cluster",
    max_distance: float | None = None,
    **options: Unpack[NeighbourOptions],
) -> Frame:
    """Give new rows the `cluster`, `distance` and `coverage` of their nearest labelled row.

    Needs `spec` or `on`. Ranges come from the spec or the labelled rows, so a row's label does
    not depend on its batch. Ties go to the row whose nulls differ least, and then to the smaller
    label. A lazy result streams.

    Parameters
    ----------
    labelled
        Rows with their labels, such as a result of `with_clusters`.
    cluster
        Its column of labels. Rows where that is null are passed over.
    max_distance
        Rows farther than this from every labelled row get nulls.

    Examples
    --------
    >>> labelled = pl.DataFrame({"age": [20, 24, 60]}).gower.with_clusters(k=2)
    >>> pl.DataFrame({"age": [26, 50]}).gower.assign(labelled, on="age")
    shape: (2, 4)
    ┌─────┬─────────┬──────────┬──────────┐
    │ age ┆ cluster ┆ distance ┆ coverage │
    │ --- ┆ ---     ┆ ---      ┆ ---      │
    │ i64 ┆ u32     ┆ f64      ┆ f64      │
    ╞═════╪═════════╪══════════╪══════════╡
    │ 26  ┆ 0       ┆ 0.05     ┆ 1.0      │
    │ 50  ┆ 1       ┆ 0.25     ┆ 1.0      │
    └─────┴─────────┴──────────┴──────────┘
    """
    require_named_distance(options, "assign")
    call = Call(frame, options, required(labelled, "labelled"), labels=[cluster])
    added = [(cluster, call.other_schema[cluster]), *ASSIGNED.items()]
    schema = call.result_schema(call.schema.items(), added)

    def columns(meeting: Meeting, found: _Matches) -> list[Any]:
        labels = gathered(meeting.right.get_column(cluster), found.others)
        left = found.batch.frame.slice(int(found.rows[0]), len(found.rows))
        return [*left, labels, found.distances, found.coverage]

    return _search(call, _Request.of(1, max_distance, "first"), schema, columns, True, cluster)


def _search(
    call: Call,
    request: _Request,
    schema: pl.Schema,
    columns: Callable[[Meeting, _Matches], list[Any]],
    keeps_columns: bool,
    labels: str | None = None,
) -> Frame:
    prefer_complete = option(call.options, "prefer_complete")

    def refuse_too_many(count: int, wanted: int | None, size: int, runner: Runner) -> None:
        """A lazy result is held only a batch at a time."""
        check_row_limit(count, wanted, _FEWER)
        searching = _BYTES_TO_RANK * min(count, max(request.k, _NEIGHBOURS_A_BATCH))
        held = min(count * size, _BYTES_A_BATCH) if call.is_lazy else count * size
        if held + searching > NEGLIGIBLE or not call.is_lazy:
            runner.require(held + searching, f"a frame of {count:,} neighbours", _FEWER)

    def produce(wanted: int | None) -> Generator[pl.DataFrame | None]:
        with call.runner() as runner:
            meeting = Meeting(call, runner, keeps_columns=keeps_columns, labels=labels)
            ranks = meeting.right_ranks if labels is None else _ranks_by_label(meeting, labels)
            if ranks is not None:
                meeting.arrange(ranks)
            k = min(request.k, int(np.diff(meeting.grouping.bounds).max(initial=1)))
            size = 24 + 8 * len(schema)
            if keeps_columns:
                size += _nested_bytes(meeting.left) + (
                    0 if labels else _nested_bytes(meeting.right)
                )
            if request.limit == math.inf:
                count = meeting.left_rows * k
                if call.by and k > 1:
                    count = min(count, meeting.count_pairs() * (1 + meeting.is_self))
                refuse_too_many(count, wanted, size, runner)
            batches, total = meeting.batches(), 0
            yield None
            for batch in batches:
                asked = request._replace(k=k)
                for found in _matches(meeting, batch, asked, prefer_complete, runner):
                    refuse_too_many(total := total + len(found.rows), wanted, size, runner)
                    step = _BYTES_A_BATCH // size + 1 if call.is_lazy else len(found.rows)
                    for part in split_evenly(len(found.rows), step):
                        yield frame_of(schema, columns(meeting, found.take(part)))

    return batched(call.frame, schema, produce)


def _nested_bytes(frame: Frame) -> int:
    """What a row's lists and structs take. Repeating a row copies those, but shares its text."""
    nested = [name for name, dtype in frame.collect_schema().items() if dtype.is_nested()]
    if isinstance(frame, pl.LazyFrame):  # Only an Array's size shows in the schema.
        frame = pl.DataFrame(schema=frame.collect_schema()).clear(1 if nested else 0)
    return int(
        sum(frame.get_column(name).estimated_size() for name in nested) / max(frame.height, 1)
    )


def _ranks_by_label(meeting: Meeting, labels: str) -> Ints:
    """By label and then by value, so that no tie depends on the order of the labelled rows."""
    by_label = Grouping.of(meeting.right, [labels])
    distinct = distinct_rows(meeting.encoded_right.take(by_label.order), by_label.bounds)
    return inverse_of(by_label.order[distinct.order])


def _matches(
    meeting: Meeting, batch: Batch, request: _Request, prefer_complete: bool, runner: Runner
) -> Iterator[_Matches]:
    left, right = batch.comparison[:2]
    queries = batch.queries._replace(limits=np.full(batch.frame.height, request.limit))
    if prefer_complete and (left.nullable | right.nullable).any():
        needed = candidate_coverage(
            batch.comparison, queries.rows, queries.ranges, queries.labels, runner
        )
        queries = queries._replace(least_coverage=needed)
    for part in split_by_cost(np.full(batch.frame.height, request.k), _NEIGHBOURS_A_BATCH):
        asked = queries.take(part)
        for rows, targets, distances, ranks in ranked_neighbours(
            meeting.index, batch.comparison, asked, request.k, request.keeps_ties, runner
        ):
            met = np.flatnonzero(ranks)
            others, coverage = np.full(len(rows), NOT_FOUND), np.full(len(rows), np.nan)
            others[met] = meeting.grouping.order[targets[met]]
            coverage[met] = left.shared_weight(asked.rows[rows[met]], right, targets[met])
            numbered = as_positions(np.where(ranks, ranks, NOT_FOUND))
            yield _Matches(batch, rows + part.start, others, distances, numbered, coverage)

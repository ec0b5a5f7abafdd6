"""`nearest`, `join_nearest` and `assign`: each row's closest rows."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any, Unpack

import polars as pl

from polars_gower.calls.call import Call, require_named_distance
from polars_gower.calls.index import Index
from polars_gower.calls.options import Distance, Groups, OtherIds, Picking, Prefix, parsed
from polars_gower.calls.results import ASSIGNED, result_schema
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input, required
from polars_gower.errors import GowerTypeError
from polars_gower.verbs.neighbours.matches import search_neighbours
from polars_gower.verbs.neighbours.request import Request, Ties

_ADDED = {"distance": pl.Float64, "rank": pl.UInt32, "coverage": pl.Float64}


class AssignOptions(Distance, Groups, Picking, Prefix): ...


class NeighbourOptions(AssignOptions, OtherIds): ...


@verb
def nearest(
    frame: Input,
    other: Input | Index | None = None,
    *,
    k: int = 1,
    max_distance: float | None = None,
    within: Mapping[Any, float | timedelta] | None = None,
    ties: Ties = "first",
    seed: int = 0,
    **given: Unpack[NeighbourOptions],
) -> Frame:
    """Find each row's k nearest rows, exactly: `<id>, <id>_right, distance, rank, coverage`.

    A row without a match stays, with nulls. `coverage` is the share of the weight that both rows
    have values for. A neighbour has values for at least 3/4 of the weight that the row has, unless
    no row does.

    Parameters
    ----------
    other
        The table or index to search. By default the same table, where a row is not its own
        neighbour.
    k
        How many neighbours to find for each row.
    max_distance
        Leave out neighbours farther than this.
    within
        Maps columns of numbers or dates, compared or not, to the greatest gap that a neighbour may
        have there, such as `{"age": 5}`. A null on either side fails it.
    ties
        "first" gives a tie to the row whose nulls differ least, and then to the smaller id.
        "random" draws among those for each row afresh. "all" keeps every row that ties with the
        k-th.
    seed
        Chooses the random draws.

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
    options = parsed(given)
    request = Request.of(options, k, max_distance, ties, seed)
    call = Call(frame, options, other, within=within)
    schema = result_schema(call.pair_columns(), _ADDED, options["prefix"])
    return search_neighbours(call, request, schema)


@verb
def join_nearest(
    frame: Input,
    other: Input | Index,
    *,
    k: int = 1,
    max_distance: float | None = None,
    within: Mapping[Any, float | timedelta] | None = None,
    replace: bool = True,
    ties: Ties = "first",
    seed: int = 0,
    suffix: str = "_right",
    **given: Unpack[NeighbourOptions],
) -> Frame:
    """Left-join each row to its k nearest rows of another table.

    The result has both tables' columns, then `distance`, `rank` and `coverage`. See `nearest`
    for `k`, `max_distance`, `within`, `ties` and `seed`.

    Parameters
    ----------
    other
        The table or index to search. Its columns that are not compared are only carried.
    replace
        If False, each row of `other` is used at most once. As many rows as possible then get one
        match, then as many as possible a second, and so on, with the least total distance. `seed`
        chooses among equally good matchings.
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
    if not isinstance(suffix, str):
        raise GowerTypeError(f"suffix must be a string; got {suffix!r}")
    options = parsed(given)
    request = Request.of(options, k, max_distance, ties, seed, replace)
    call = Call(frame, options, _required(other, "the other table"), within=within)
    if options["id_right"] is not None:
        call.right.require(options["id_right"], "id_right")
    ours, theirs = call.left.schema, call.right.schema
    carried = [name for name in theirs if name not in call.by]
    renamed = [(name + suffix if name in ours else name, theirs[name]) for name in carried]
    kept = [*ours.items(), *renamed]
    schema = result_schema(kept, _ADDED, options["prefix"], "pass another suffix=")
    return search_neighbours(call, request, schema, carried)


@verb
def assign(
    frame: Input,
    labelled: Input | Index,
    *,
    cluster: str = "cluster",
    max_distance: float | None = None,
    **given: Unpack[AssignOptions],
) -> Frame:
    """Give new rows the `cluster`, `distance` and `coverage` of their nearest labelled row.

    Needs `spec`, `on` or an index. Ranges come from the spec or the labelled rows, so a row's
    label does not depend on its batch. Ties go to the row whose nulls differ least, and then to
    the smaller label, with null last. A lazy result streams.

    Parameters
    ----------
    labelled
        Rows with their labels, such as a result of `with_clusters`, or an index of them.
    cluster
        Its column of labels. Null is a label too, so a row that is nearest to noise is noise. To
        pass over such rows, filter them out first.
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
    options = parsed(given)
    request = Request.of(options, max_distance=max_distance)
    if not isinstance(labelled, Index):
        require_named_distance(options, "assign")
    call = Call(frame, options, _required(labelled, "labelled"), labels=cluster)
    added = [(cluster, call.right.schema[cluster]), *ASSIGNED.items()]
    schema = result_schema(call.left.schema.items(), added, options["prefix"])
    return search_neighbours(call, request, schema, [cluster])


def _required(table: Input | Index, role: str) -> Input | Index:
    return table if isinstance(table, Index) else required(table, role)

"""`impute`: filling nulls from the nearest rows that have a value."""

from collections.abc import Iterator
from typing import Unpack

import polars as pl

from polars_gower.calls.call import Call
from polars_gower.calls.index import Index
from polars_gower.calls.lazy import batched
from polars_gower.calls.options import Distance, Groups, OtherIds, Picking, parsed
from polars_gower.calls.pairing import Pairing
from polars_gower.calls.signatures import verb
from polars_gower.calls.sources import Frame, Input
from polars_gower.columns.selection import Names
from polars_gower.errors import GowerTypeError
from polars_gower.runtime.tasks import Runner
from polars_gower.verbs.imputing.fillable_columns import FillableColumns
from polars_gower.verbs.imputing.imputer import Imputer
from polars_gower.verbs.neighbours.request import Request, Ties


class ImputeOptions(Distance, Groups, OtherIds, Picking): ...


@verb
def impute(
    frame: Input,
    donors: Input | Index | None = None,
    *,
    k: int = 5,
    columns: Names | None = None,
    ties: Ties = "all",
    seed: int = 0,
    **given: Unpack[ImputeOptions],
) -> Frame:
    """Fill each null from the k nearest rows that have a value in its column.

    Quantities and ordinals get the lower median of those values. The other kinds get the commonest,
    and the nearer donor breaks a tie. Distances are those of the unfilled table. Rows, dtypes and
    given values stay as they are. A null stays too, with a warning, if it has no donor or if
    another column shows that it means "none".

    Parameters
    ----------
    donors
        The table or index to take values from. By default the same table. With a `spec` or an
        index, a lazy table streams.
    k
        How many donors each null has.
    columns
        Names or selectors of the columns to fill, compared or not. By default all that the donors
        have too, except `id`, `by` and cluster labels. In a column that is named here, no null
        means "none".
    ties
        With "all", every row that ties with the k-th is a donor too. "random" draws among tied rows
        for each row afresh, which with `k=1` keeps the spread of the values. "first" takes the
        smaller id, so that a few rows may serve many.
    seed
        Chooses the random draws.

    Examples
    --------
    >>> df = pl.DataFrame({"age": [20, 22, 60, None], "plan": ["free", None, "pro", "pro"]})
    >>> df.gower.impute(k=1)
    shape: (4, 2)
    ┌─────┬──────┐
    │ age ┆ plan │
    │ --- ┆ ---  │
    │ i64 ┆ str  │
    ╞═════╪══════╡
    │ 20  ┆ free │
    │ 22  ┆ free │
    │ 60  ┆ pro  │
    │ 60  ┆ pro  │
    └─────┴──────┘
    """
    if isinstance(donors, str | list):
        raise GowerTypeError(f"donors must be a table; to choose columns, pass columns={donors!r}")
    options = parsed(given)
    request = Request.of(options, k, ties=ties, seed=seed)
    return imputed(Call(frame, options, donors), request, columns)


def imputed(
    call: Call, request: Request, columns: Names | None, fills_everything: bool = False
) -> Frame:
    fillable = FillableColumns(call, columns)

    def produce(_: int | None, runner: Runner) -> Iterator[pl.DataFrame]:
        pairing = Pairing(call, runner, ranks_ties=True, keeps_columns=True)
        imputer = Imputer(pairing, fillable, request, fills_everything, runner)
        return imputer.each_filled(pairing.batches())

    return batched(call.left.frame, fillable.schema, call.options, produce)

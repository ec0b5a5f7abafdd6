"""The lazy contract: a LazyFrame in gives a LazyFrame out, and no row is read before collection.

Two runs of a plan can order their rows differently, so a verb reads the rows that it labels or
numbers once. Errors are raised before the first batch, which keeps a sink's file as it was.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from polars_gower.calls.options import Options, runner_for
from polars_gower.calls.sources import Frame
from polars_gower.reference.grouped_rows import NoRowsError
from polars_gower.runtime.tasks import Runner, with_heartbeats

# It reads and checks the input before it returns the batches. It is told how many rows will be
# read at most, if that is known.
Producer = Callable[[int | None, Runner], Iterator[pl.DataFrame]]


def whole(
    frame: Frame, schema: pl.Schema, compute: Callable[[pl.DataFrame], pl.DataFrame]
) -> Frame:
    """A result that depends on all the rows at once."""
    if isinstance(frame, pl.DataFrame):
        return compute(frame)
    return frame.map_batches(
        compute,
        schema=schema,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )


def on_whole_table(
    frame: Frame,
    schema: pl.Schema,
    options: Options,
    compute: Callable[[pl.DataFrame, Runner], pl.DataFrame],
    *,
    adds_columns: bool = False,
) -> Frame:
    """The same for a verb that needs rows to take part. Without any, it gives nothing, or nulls."""

    def run(table: pl.DataFrame) -> pl.DataFrame:
        if table.height:
            with suppress(NoRowsError), runner_for(options) as runner:
                return compute(table, runner)
        nothing = pl.DataFrame(schema=schema)
        if not adds_columns:
            return nothing
        return table.hstack(nothing.clear(table.height).get_columns()[table.width :])

    return whole(frame, schema, run)


def batched(frame: Frame, schema: pl.Schema, options: Options, produce: Producer) -> Frame:
    """A result that comes a batch at a time, and streams if it is lazy."""

    def run(wanted: int | None) -> Generator[pl.DataFrame | None]:
        with runner_for(options) as runner:
            batches = produce(wanted, runner)
            yield None
            yield from batches

    if isinstance(frame, pl.DataFrame):
        batches = [batch for batch in run(None) if batch is not None]
        return pl.concat(batches, rechunk=False) if batches else pl.DataFrame(schema=schema)

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, n_rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        batches = run(n_rows)
        next(batches)
        return _pushed_down(_interruptible(batches, schema), columns, predicate, n_rows)

    return register_io_source(source, schema=schema, validate_schema=True)


def _interruptible(batches: Generator[Any], schema: pl.Schema) -> Generator[pl.DataFrame]:
    """Polars heeds Ctrl-C only between batches, so empty ones fill a long wait."""
    with closing(with_heartbeats(batches)) as beats:
        for batch in beats:
            yield pl.DataFrame(schema=schema) if batch is None else batch


def _pushed_down(
    batches: Generator[pl.DataFrame],
    columns: list[str] | None,
    predicate: pl.Expr | None,
    n_rows: int | None,
) -> Iterator[pl.DataFrame]:
    with _despite_pending_interrupt(), closing(batches):
        for batch in batches:
            if n_rows is not None:
                batch = batch.head(n_rows)
                n_rows -= batch.height
            if predicate is not None:
                batch = batch.filter(predicate)
            if columns is not None:
                kept = list(map(batch.get_column, columns))
                batch = pl.DataFrame(kept) if kept else pl.DataFrame(height=batch.height)
            yield batch
            if n_rows == 0:
                return


@contextmanager
def _despite_pending_interrupt() -> Iterator[None]:
    """Polars reports Ctrl-C itself, and Python would print it again as the source is closed."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if not isinstance(interrupt.__context__, GeneratorExit):
            raise

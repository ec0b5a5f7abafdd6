"""The lazy contract: a LazyFrame in gives a LazyFrame out, and no row is read before collection.

Two runs of a plan can order their rows differently, so a verb reads the rows that it labels or
numbers once. Errors are raised before the first batch, which keeps a sink's file as it was.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from polars_gower.frames.options import Options
from polars_gower.frames.sources import Frame
from polars_gower.runtime.tasks import Runner, with_heartbeats

# Yields None once the input is read and found good, and then the batches. It is told how many
# rows will be read at most, if that is known.
Producer = Callable[[int | None, Runner], Generator[pl.DataFrame | None]]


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


def batched(frame: Frame, schema: pl.Schema, options: Options, produce: Producer) -> Frame:
    """A result that comes a batch at a time, and streams if it is lazy."""

    def run(wanted: int | None) -> Generator[pl.DataFrame | None]:
        with options.runner() as runner:
            yield from produce(wanted, runner)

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

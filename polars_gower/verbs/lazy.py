"""The lazy contract: a LazyFrame in gives a LazyFrame out, and no row is read before collection.

Two runs of a plan can order their rows differently, so a verb reads the rows that it labels or
numbers once. Errors are raised before the first batch, which keeps a sink's file as it was.
"""

from collections.abc import Callable, Collection, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from polars_gower.columns.kinds import Kind
from polars_gower.errors import GowerMemoryError, GowerTypeError
from polars_gower.runtime.tasks import with_heartbeats
from polars_gower.verbs.options import Frame, Input

# Yields None once the input is read and found good, and then the batches. Its argument is how
# many rows will be read at most, if that is known.
Producer = Callable[[int | None], Generator[pl.DataFrame | None]]


def required(table: Input, role: str) -> Input:
    is_stream = hasattr(table, "__arrow_c_stream__") and not isinstance(table, pl.Series)
    if not (is_stream or isinstance(table, pl.LazyFrame)):
        raise GowerTypeError(
            f"{role} must be a Polars frame or an Arrow stream (a pyarrow Table, a pandas frame, "
            f"a DuckDB relation), not {type(table).__name__}"
        )
    return table


def as_frame(table: Input, role: str = "the table") -> Frame:
    return frame_and_kinds(table, role)[0]


def frame_and_kinds(table: Input, role: str) -> tuple[Frame, Mapping[str, Kind]]:
    """With the kinds that an Arrow stream declares, which a frame cannot hold."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table, {}
    from polars_gower.verbs.arrow import read_stream  # pyarrow takes long to import.

    return read_stream(required(table, role), role)


def collected(frame: Frame) -> pl.DataFrame:
    return frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def narrowed(frame: Frame, names: Collection[str]) -> Frame:
    """Let a lazy scan skip the other columns. They go by position: names could be patterns."""
    if isinstance(frame, pl.DataFrame):
        return frame
    places = [place for place, name in enumerate(frame.collect_schema()) if name in names]
    return frame.select(pl.nth(places)) if places else frame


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


def batched(frame: Frame, schema: pl.Schema, produce: Producer) -> Frame:
    """A result that comes a batch at a time, and streams if it is lazy."""
    if isinstance(frame, pl.DataFrame):
        batches = [batch for batch in produce(None) if batch is not None]
        return pl.concat(batches, rechunk=False) if batches else pl.DataFrame(schema=schema)

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, n_rows: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        batches = produce(n_rows)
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


def check_row_limit(rows: int, wanted: int | None, advice: str) -> None:
    """Past its limit Polars fails late, or panics."""
    most = (1 << 32) - 2 if pl.get_index_type() == pl.UInt32 else 1 << 62
    if min(rows, rows if wanted is None else wanted) > most:
        raise GowerMemoryError(
            f"the result would have {rows:,} rows, and Polars holds at most {most:,}; {advice}"
        )


def frame_of(schema: pl.Schema, columns: list[Any]) -> pl.DataFrame:
    """Name and type arrays or series by a schema. NaN in an array becomes null."""
    named = []
    for (name, dtype), values in zip(schema.items(), columns, strict=True):
        series = (
            values.alias(name)
            if isinstance(values, pl.Series)
            else pl.Series(name, values, nan_to_null=True)
        )
        named.append(series if series.dtype == dtype else series.cast(dtype))
    return pl.DataFrame({series.name: series for series in named})

"""`pg.Index`: a table and its spec, with the references that calls have made of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from polars_gower.calls.sources import Source, collected
from polars_gower.columns import spec_format
from polars_gower.columns.kinds import Kind
from polars_gower.reference.grouped_rows import Layout
from polars_gower.reference.reference import Reference
from polars_gower.runtime.memo import Memo
from polars_gower.runtime.tasks import Runner


class Index:
    """A table that is fitted, encoded and ready to search. `df.gower.index()` makes one.

    Pass it to a verb in place of the other table. It never changes, serves many threads at once,
    and pickles. To keep it across releases, store `table` and `spec` in Parquet.
    """

    def __init__(
        self,
        source: Source,
        spec: pl.DataFrame,
        functions: Mapping[str, Kind],
        id: str | None = None,
        by: Sequence[str] = (),
    ) -> None:
        """Nothing else may be able to write to the source's frame."""
        self._source = source._replace(role="the index", may_be_read=True)
        self._spec_frame, self._functions, self._id, self._by = spec, functions, id, tuple(by)
        self._spec = spec_format.from_frame(spec, functions)
        self._references = Memo()

    @property
    def table(self) -> pl.DataFrame:
        """The rows, with all their columns."""
        return collected(self._source.frame).clone()

    @property
    def spec(self) -> pl.DataFrame:
        """The distance, as `fit` gives it."""
        return self._spec_frame.clone()

    @property
    def id(self) -> str | None:
        """The column that names the rows."""
        return self._id

    @property
    def by(self) -> tuple[str, ...]:
        """The columns that group the rows."""
        return self._by

    def __repr__(self) -> str:
        rows, compared = self.table.height, len(self._spec.weighted)
        return f"<polars_gower.Index of {rows:,} rows, compared on {compared:,} columns>"

    def __reduce__(self) -> tuple[Any, ...]:
        """What was built from the table is quicker to build again than to read."""
        return Index, (self._source, self._spec_frame, self._functions, self._id, self._by)

    def _with_table(self, table: pl.DataFrame) -> "Index":
        source = self._source._replace(frame=table, schema=table.schema)
        return Index(source, self._spec_frame, self._functions, self._id, self._by)

    def _reference(self, layout: Layout, runner: Runner) -> Reference:
        frame = collected(self._source.frame)
        return self._references.get(
            layout, lambda: Reference(frame, self._spec, layout, runner, is_lasting=True)
        )

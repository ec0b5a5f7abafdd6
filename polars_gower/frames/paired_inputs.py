"""Reading and checking the two sides of a comparison. The right is held; the left may stream."""

from typing import NamedTuple

import polars as pl

from polars_gower.columns import dtypes, summaries
from polars_gower.columns.checks.inferred_columns import near_misses
from polars_gower.columns.kinds import Categorical, Summary
from polars_gower.columns.ranks import joined
from polars_gower.columns.spec import Spec, ValuesByName
from polars_gower.columns.text_cleaning import distinct_texts
from polars_gower.frames.caller import Caller
from polars_gower.frames.fitter import Fitter, Given
from polars_gower.frames.ids import id_ranks, null_id_error
from polars_gower.frames.inputs import Inputs
from polars_gower.frames.sources import Frame, collected
from polars_gower.runtime.arrays import Ints


class Checked(NamedTuple):
    """What checking the two tables has found."""

    left_height: int
    left_values: ValuesByName  # Of a streamed table, their summaries.
    right_values: ValuesByName
    left_id_ranks: Ints | None  # None for a streamed table too.
    right_id_ranks: Ints | None


class PairedInputs(NamedTuple):
    inputs: Inputs
    left: Frame  # It is lazy only if it streams.
    right: pl.DataFrame
    fitted_on: list[pl.DataFrame]  # The frames that set the ranges.
    caller: Caller

    @staticmethod
    def read(
        inputs: Inputs, fitter: Fitter, *, may_stream: bool = True, keeps_columns: bool = False
    ) -> "PairedInputs":
        """With labels, the right table alone sets the ranges."""
        left = inputs.left.frame if keeps_columns else fitter.narrowed(inputs.left.frame)
        is_labelled = inputs.labels is not None
        ignores_left = isinstance(fitter, Given) or is_labelled or not inputs.has_other
        if not (may_stream and inputs.has_other and ignores_left and summaries.can_summarise(left)):
            left = collected(left)

        is_same_frame = inputs.right.frame is inputs.left.frame and not is_labelled
        if is_same_frame and isinstance(left, pl.DataFrame):
            right = left  # Read once, so that both sides have one order.
        elif keeps_columns and not is_labelled:
            right = collected(inputs.right.frame)
        else:
            right = collected(fitter.narrowed(inputs.right.frame))
        fitted_on = [right] if ignores_left else [collected(left), right]
        return PairedInputs(inputs, left, right, fitted_on, fitter.caller)

    def check(self, spec: Spec) -> Checked:
        """Find bad ids and keys now, before the first batch of the result."""
        inputs, right_values = self.inputs, spec.values_in(self.right)
        if not inputs.has_other:
            ranks = id_ranks(self.right, inputs.id, compared=spec.needed)
            return Checked(self.right.height, right_values, right_values, ranks, ranks)

        if isinstance(self.left, pl.DataFrame):
            left_ranks = id_ranks(self.left, inputs.id, compared=spec.needed)
            height, left_values = self.left.height, spec.values_in(self.left)
        else:
            left_ranks, (height, left_values) = None, self._summarise(self.left, spec)
        has_ids = inputs.labels is None and inputs.id_right in self.right.columns
        ranks = id_ranks(self.right, inputs.id_right if has_ids else None, compared=spec.needed)
        for name in self._enums_met_by_text(spec):
            known, texts = distinct_texts(right_values[name]), distinct_texts(left_values[name])
            if message := near_misses(name, known, texts):
                self.caller.warn(message)
        return Checked(height, left_values, right_values, left_ranks, ranks)

    def _summarise(self, left: pl.LazyFrame, spec: Spec) -> tuple[int, ValuesByName]:
        inputs, schema = self.inputs, left.collect_schema()
        columns = [column for column in spec.columns if column.fits(schema[column.name])]
        wanted = {c.name: c.kind.summary(self._has_other_dtype(c.name)) for c in columns}
        keys = list(filter(self._has_other_dtype, [*inputs.by, *inputs.bounds]))
        for name in (*keys, *self._enums_met_by_text(spec)):
            if wanted.get(name, Summary.NOTHING) is Summary.NOTHING:
                wanted[name] = Summary.DISTINCT

        outputs = summaries.outputs_for(schema, wanted) | {"rows": pl.len()}
        if inputs.id is not None:
            needed = columns if spec.skips_nulls else None
            outputs["missing ids"] = summaries.missing_ids(schema, inputs.id, needed)
        row = left.select(**outputs).collect(engine="streaming").to_dict()
        if inputs.id is not None and (missing := row["missing ids"][0]):
            raise null_id_error(inputs.id, f"{missing:,} of the rows")
        for name, values in summaries.values_of(row, keys).items():
            joined([self.right.get_column(name), values])
        return row["rows"][0], summaries.values_of(row, [column.name for column in spec.columns])

    def _has_other_dtype(self, name: str) -> bool:
        """Whether a column's values must be cast to meet the right table's, which can fail."""
        ours, theirs = self.inputs.left.schema[name], self.inputs.right.schema[name]
        is_cast = ours not in (theirs, pl.Null) and not dtypes.is_text(ours)
        return is_cast and dtypes.are_comparable(ours, theirs)

    def _enums_met_by_text(self, spec: Spec) -> list[str]:
        return [
            column.name
            for column in spec.columns
            if isinstance(column.dtype, pl.Enum)
            and column.kind == Categorical(exact=True)
            and self.inputs.left.schema[column.name] in (pl.String, pl.Categorical)
        ]

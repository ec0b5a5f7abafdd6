"""For each kind, the term that it reduces to and the encoding of its values.

A coder is made from the table of targets, and then encodes any table that meets those.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_gower.columns import custom, dtypes, kinds, levels, numbers
from polars_gower.columns.ranks import (
    NOT_FOUND,
    dense_ranks,
    distinct_values,
    joined,
    plain,
    positions_in,
)
from polars_gower.columns.series import shown
from polars_gower.columns.spec import Fitted
from polars_gower.columns.spelling import all_cleaned, factorised
from polars_gower.errors import GowerValueError
from polars_gower.metric.lookups import SET_ELEMENT, EditDistance, Jaccard, Tabulated
from polars_gower.metric.terms import ABSENT, MISSING, PRESENT, Arc, Gap, Mismatch, Term, Values
from polars_gower.runtime.arrays import Array, Floats, Ints

_LARGEST_TERM = 1e100  # Squares and sums of unscaled terms must stay finite.


class Coder(NamedTuple):
    term: Term
    encode: Callable[[pl.Series], Values]


def coder_for(column: Fitted, targets: pl.Series, others: Sequence[pl.Series]) -> Coder:
    """`others` holds, or summarises, the values that will meet the targets."""
    match kind := column.kind:
        case kinds.Numeric():
            return _numeric(column, kind)
        case kinds.Circular():
            return _circular(column, kind)
        case kinds.Ordinal():
            return _ordinal(column, kind)
        case kinds.Asymmetric():
            return Coder(Mismatch(skips_absences=True), _presences)
        case kinds.Text():
            return Coder(EditDistance(kind.metric, bool(kind.scaled)), _strings)
        case kinds.Set():
            return _sets(targets)
        case kinds.Custom():
            return _custom(kind, joined([targets, *others]))
        case kinds.Categorical(exact=False) if _is_text(column, [targets, *others]):
            return _cleaned_categories(targets)
    return _categorical(targets)


def _is_text(column: Fitted, tables: Sequence[pl.Series]) -> bool:
    if column.dtype != "Null":
        return dtypes.family_of(column.dtype) == dtypes.TEXT
    return any(dtypes.family_of(series.dtype) == dtypes.TEXT for series in tables)


def _span(column: Fitted) -> Fraction:
    return Fraction(column.high or 0) - Fraction(column.low or 0)


def _floats(series: pl.Series, column: Fitted) -> Floats:
    origin = numbers.origin_within(column.low, column.high, column.dtype)
    return numbers.as_floats(series, origin, column.dtype)


def _numeric(column: Fitted, kind: kinds.Numeric) -> Coder:
    if not kind.scaled:
        return Coder(Gap(None, float(kind.power)), lambda series: _unscaled(series, column, kind))
    span = _span(column)
    if kind.range is not None:
        span = Fraction(numbers.amount_in(kind.range, column.name, column.dtype))
    # A power of two brings an extreme span within reach of the kernel, and rounds nothing.
    exponent = span.numerator.bit_length() - span.denominator.bit_length()
    exponent *= abs(exponent) > 300

    def encode(series: pl.Series) -> Values:
        values = _floats(series, column)
        with np.errstate(over="ignore"):
            return Values(np.ldexp(values, -exponent).clip(-1e308, 1e308) if exponent else values)

    return Coder(Gap(float(span / Fraction(2) ** exponent), float(kind.power)), encode)


def _unscaled(series: pl.Series, column: Fitted, kind: kinds.Numeric) -> Values:
    values = _floats(series, column)
    greatest = np.fmax.reduce(np.abs(values), initial=1.0)
    if max(1.0, kind.power) * math.log(greatest) > math.log(_LARGEST_TERM):
        raise GowerValueError(
            f"column {column.name!r} has unscaled terms beyond {_LARGEST_TERM:g}; "
            "divide it by a constant, or leave out scaled=False"
        )
    return Values(values)


def _circular(column: Fitted, kind: kinds.Circular) -> Coder:
    period = numbers.amount_in(kind.period, column.name, column.dtype)

    def encode(series: pl.Series) -> Values:
        series = numbers.on_wall_clock(series) if kind.wall_clock else series
        return Values(numbers.around_circle(series, period, column.dtype))

    return Coder(Arc(period), encode)


def _ordinal(column: Fitted, kind: kinds.Ordinal) -> Coder:
    known, are_ranks = kind.levels or column.ranks or [], kind.levels is None
    return Coder(
        Gap(float(_span(column))),
        lambda series: Values(levels.positions(series, known, are_ranks, column.dtype)),
    )


def _presences(series: pl.Series) -> Values:
    values = numbers.as_floats(series, 0, "Float64")
    codes = np.select([values == 0, values == 1], [ABSENT, PRESENT], MISSING)
    for row in np.flatnonzero((codes == MISSING) & ~np.isnan(values))[:1]:
        raise GowerValueError(
            f"column {series.name!r} is Asymmetric but holds {shown(series, row)}; it must be "
            "Boolean or hold 0 and 1, so compare it with 0 first"
        )
    return Values(codes)


def _categorical(targets: pl.Series) -> Coder:
    ranks = dense_ranks(targets)

    def encode(series: pl.Series) -> Values:
        if series is targets:
            return Values(ranks)
        vocabulary = distinct_values(targets, ranks)
        positions = positions_in(vocabulary, series)
        # Values that no target has can share a code, since they never meet each other.
        codes = np.where(positions == NOT_FOUND, len(vocabulary), positions) + 1
        return Values(np.where(plain(series).is_null().to_numpy(), MISSING, codes))

    return Coder(Mismatch(), encode)


def _cleaned_categories(targets: pl.Series) -> Coder:
    def values_in(series: pl.Series) -> tuple[list[str], Array]:
        texts, positions = factorised(series)
        return all_cleaned(texts), positions

    in_targets = values_in(targets)
    # The blank sorts first, and so gets the code of a missing value.
    known = sorted(dict.fromkeys(["", *in_targets[0]]))
    code_of = dict(zip(known, itertools.count(MISSING)))

    def encode(series: pl.Series) -> Values:
        values, positions = in_targets if series is targets else values_in(series)
        # Values that no target has can share a code, since they never meet each other.
        codes = map(code_of.get, values, itertools.repeat(len(known)))
        return Values(np.array([*codes, MISSING], np.int32)[positions])

    return Coder(Mismatch(), encode)


def _looked_up(positions: Ints, vocabulary: Array) -> Values:
    return Values(np.where(positions == NOT_FOUND, np.nan, positions), vocabulary)


def _strings(series: pl.Series) -> Values:
    ranks = dense_ranks(series)
    return _looked_up(ranks - 1, np.array(distinct_values(series, ranks).to_list(), object))


def _sets(targets: pl.Series) -> Coder:
    known = _elements(targets)[0]
    known = distinct_values(known, dense_ranks(known))

    def encode(series: pl.Series) -> Values:
        elements, rows = _elements(series)
        ranks, codes = dense_ranks(elements), positions_in(known, elements)
        codes = np.where(codes == NOT_FOUND, len(known) + ranks, codes)
        keys = np.unique((rows << 32 | codes)[ranks > 0])
        packed = (keys & 0xFFFFFFFF).astype(SET_ELEMENT).tobytes()
        ends = (
            np.searchsorted(keys >> 32, np.arange(len(series) + 1)) * SET_ELEMENT.itemsize
        ).tolist()
        sets = pl.Series([packed[a:b] for a, b in itertools.pairwise(ends)], dtype=pl.Binary)
        return _strings(sets.set(plain(series).is_null(), None))

    return Coder(Jaccard(), encode)


def _elements(series: pl.Series) -> tuple[pl.Series, Ints]:
    """The elements of all the lists, and the row of each."""
    if series.dtype == pl.Null:
        return series.clear(), np.empty(0, np.int64)
    lists = plain(series)
    lengths = lists.list.len().fill_null(0).to_numpy()
    elements = lists.explode(empty_as_null=False, keep_nulls=False)
    return elements, np.repeat(np.arange(len(series)), lengths)


def _custom(kind: kinds.Custom, values: pl.Series) -> Coder:
    vocabulary = distinct_values(values, dense_ranks(values))
    term, numbered = Tabulated(custom.tabulate(kind, vocabulary)), np.arange(len(vocabulary))
    return Coder(term, lambda series: _looked_up(positions_in(vocabulary, series), numbered))

"""Text without regard to surrounding white space, letter case or Unicode form.

Each distinct value is cleaned once, however many rows hold it.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from polars_gower.columns.series import unnamed
from polars_gower.runtime.arrays import Array

# Unicode's white space, then the zero-width space and the byte-order mark, which are as invisible.
WHITE_SPACE = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\u200b\ufeff"
)
_ASCII_SPACE = " \t\n\v\f\r"
_MOST_ROWS_IN_PYTHON = 400  # Up to here, a call to Polars costs more than the work.


def cleaned(text: str) -> str:
    """The form in which spellings are compared. Blank text gives the empty string."""
    if text.isascii():
        return text.strip(_ASCII_SPACE).lower()
    folded = unicodedata.normalize("NFKC", text).casefold()
    return unicodedata.normalize("NFKC", folded).strip(WHITE_SPACE)


def all_cleaned(texts: Sequence[str]) -> list[str]:
    """`cleaned` of each. Lowering them in one piece is several times quicker."""
    joined = "\0".join(texts)
    if not joined.isascii() or joined.count("\0") != len(texts) - 1:
        return list(map(cleaned, texts))
    lowered = joined.lower().split("\0")
    if any(space in joined for space in _ASCII_SPACE):
        return [text.strip(_ASCII_SPACE) for text in lowered]
    return lowered


def distinct_texts(series: pl.Series) -> list[str]:
    """The values of a text column other than null, in no order."""
    is_short = len(series) <= _MOST_ROWS_IN_PYTHON
    texts = set(series.to_list()) if is_short else unnamed(series).unique().to_list()
    return [text for text in texts if text is not None] if series.has_nulls() else list(texts)


def factorised(series: pl.Series) -> tuple[list[str], Array]:
    """The distinct values in order, and each row's position among them. Null is past the last."""
    if len(series) <= _MOST_ROWS_IN_PYTHON:
        values = series.to_list()
        texts = sorted(set(values) - {None})
        position_of = {text: position for position, text in enumerate([*texts, None])}
        return texts, np.fromiter(map(position_of.__getitem__, values), np.int64, len(values))

    series = unnamed(series)
    distinct = series.unique().cast(pl.String).sort(nulls_last=True)
    distinct = distinct.slice(0, len(distinct) - series.has_nulls())
    if distinct.is_empty():
        return [], np.zeros(len(series), np.int64)
    positions = series.cast(pl.Enum(distinct)).to_physical()
    if positions.has_nulls():
        positions = positions.cast(pl.UInt32).fill_null(len(distinct))
    return distinct.to_list(), positions.to_numpy()


def united_spellings(texts: Iterable[str]) -> list[list[str]]:
    """The groups of two or more spellings that clean to the same value, blanks aside."""
    groups = defaultdict(list)
    for text in texts:
        groups[cleaned(text)].append(text)
    return sorted(sorted(group) for value, group in groups.items() if value and len(group) > 1)


def in_commonest_spelling(series: pl.Series) -> pl.Series:
    """Each value as most rows write it, and null for blank text, in an Enum of sorted levels."""
    texts, positions = factorised(series)
    counts = np.bincount(positions, minlength=len(texts))[: len(texts)]
    commonest: dict[str, str | None] = {"": None}
    for _, text in sorted(zip((-counts).tolist(), texts, strict=True)):
        commonest.setdefault(cleaned(text), text)
    spellings = [commonest[cleaned(text)] for text in texts]
    levels = pl.Enum(sorted(set(filter(None, spellings))))
    return pl.Series([*spellings, None], dtype=levels).gather(positions)

"""Text without regard to surrounding white space, letter case or Unicode form.

Each distinct value is cleaned once, however many rows hold it.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

from polars_gower.columns.series import unnamed
from polars_gower.runtime.arrays import Array

# Unicode's white space, then the zero-width space and the byte-order mark, which are as invisible.
WHITE_SPACE = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\u200b\ufeff"
)


def cleaned(text: str) -> str:
    """The form in which spellings are compared. Blank text gives the empty string."""
    if text.isascii():
        return text.strip(" \t\n\v\f\r").lower()
    folded = unicodedata.normalize("NFKC", text).casefold()
    return unicodedata.normalize("NFKC", folded).strip(WHITE_SPACE)


def distinct_texts(series: pl.Series) -> list[str]:
    """The values of a text column other than null, in no order."""
    texts: list[str] = unnamed(series).unique().to_list()
    return [text for text in texts if text is not None] if series.has_nulls() else texts


def factorised(series: pl.Series) -> tuple[list[str], Array]:
    """The distinct values, and each row's position among them. Null is one past the last."""
    texts = distinct_texts(series)
    if not texts:
        return texts, np.zeros(len(series), np.int64)
    positions = unnamed(series).cast(pl.Enum(pl.Series(texts, dtype=pl.String))).to_physical()
    if positions.has_nulls():
        positions = positions.cast(pl.UInt32).fill_null(len(texts))
    return texts, positions.to_numpy()


def united_spellings(texts: Iterable[str]) -> list[list[str]]:
    """The groups of two or more spellings that clean to the same value, blanks aside."""
    groups = defaultdict(list)
    for text in texts:
        groups[cleaned(text)].append(text)
    return sorted(sorted(group) for value, group in groups.items() if value and len(group) > 1)


def in_commonest_spelling(series: pl.Series) -> pl.Series:
    """Each value as most rows write it, and null for blank text."""
    texts, positions = factorised(series)
    counts = np.bincount(positions, minlength=len(texts))[: len(texts)]
    commonest: dict[str, str | None] = {"": None}
    for _, text in sorted(zip((-counts).tolist(), texts, strict=True)):
        commonest.setdefault(cleaned(text), text)
    spellings = [commonest[cleaned(text)] for text in texts]
    return pl.Series([*spellings, None], dtype=pl.String).gather(positions)

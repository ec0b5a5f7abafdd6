"""Users' values as text. It goes into a chart's data only, never a field name or an expression."""

import re

import polars as pl

# SVG cannot hold most control characters, and Vega's expressions no line or paragraph separator.
_UNPRINTABLE = (*range(32), 0x2028, 0x2029, 0xFFFE, 0xFFFF)
_ESCAPES = {code: repr(chr(code))[1:-1] for code in _UNPRINTABLE}
# Altair writes the data unescaped into a <script> element, which these could end or extend.
_MARKUP = re.compile("<(?=/script|!--)", re.IGNORECASE)


def captions_of(values: pl.Series) -> list[str]:
    """Numbers become text too, since JavaScript would round a 64-bit id."""
    values = values.alias("value")  # Polars would read some names as patterns.
    if values.dtype.is_temporal():  # Python's own types would drop the nanoseconds.
        values = values.dt.to_string("polars" if values.dtype == pl.Duration else None)
    texts = ("null" if value is None else str(value).translate(_ESCAPES) for value in values)
    return [_MARKUP.sub("<\N{ZERO WIDTH SPACE}", text) for text in texts]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

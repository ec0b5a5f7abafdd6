"""Recognising dates and times that are held as text, and writing the expression to parse them."""

import functools
import re
from collections.abc import Sequence

from polars_gower.columns.checks.conversion import Conversion, unmatched
from polars_gower.columns.text_cleaning import WHITE_SPACE

_MONTHS = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?"
)
_FIELDS = {
    "%Y": r"[12]\d{3}|9999",
    "%y": r"\d\d",
    "%m": r"0?[1-9]|1[0-2]",
    "%d": r"0?[1-9]|[12]\d|3[01]",
    "%B": _MONTHS,
    "%A": r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?",
    "%H": r"[01]?\d|2[0-3]",
    "%I": r"0?[1-9]|1[0-2]",
    "%M": r"[0-5]\d",
    "%S": r"[0-5]\d",
    "%.f": r"(\.\d{1,9})?",
    "%p": r"[ap]m",
    "%#z": r"Z|[-+]\d\d(:?\d\d)?",
}
_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"%d{mark}%m{mark}{year}" for mark in "-/." for year in ("%Y", "%y")),
    *(f"%m{mark}%d{mark}{year}" for mark in "-/." for year in ("%Y", "%y")),
    *(f"%d{mark}%B{mark}{year}" for mark in ("-", " ", "") for year in ("%Y", "%y")),
    *("%B %d, %Y", "%B %d %Y", "%A, %B %d, %Y", "%A, %d %B %Y", "%d. %m. %Y"),
    *("%Y. %m. %d.", "%Y. %m. %d", "%Y년 %m월 %d일", "%Y年%m月%d日"),
]
_MONTHS_ALONE = ["%Y-%m", "%Y/%m", "%m/%Y", "%Y %B", "%B %Y", "%B-%Y", "%B-%y"]
_CLOCKS = ["%H:%M", "%H:%M:%S%.f", "%I:%M %p", "%I:%M:%S %p"]
_AFTER_A_DAY = [
    *(f" {clock}" for clock in _CLOCKS),
    *("T%H:%M", "T%H:%M:%S%.f", "T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z", " %H:%M:%S%.f UTC"),
]
_FORMATS = [
    *(day + time for time in ("", *_AFTER_A_DAY) for day in _DAYS),
    *_MONTHS_ALONE,
    *_CLOCKS,
]
_ISO = re.compile(r"%Y-%m-%d([ T]%H:%M:%S%\.f)?")
_DIGIT = re.compile(r".*\d.*", re.DOTALL)


def conversion_of(column: str, texts: Sequence[str]) -> Conversion | None:
    """None unless nearly all of these distinct values are dates or times."""
    if unmatched(_DIGIT, texts) is None or (strays := unmatched(_any_format(), texts)) is None:
        return None
    padded = sorted(set(texts).difference(strays))
    dates = [text.strip(WHITE_SPACE) for text in padded]
    source = f"pl.col({column!r})"
    is_padded = dates != padded
    if is_padded:
        padding = "".join(sorted(set("".join(padded)).intersection(WHITE_SPACE)))
        source += f".str.strip_chars({padding!r})"

    def expression(formats: list[str]) -> str:
        # A year of four digits would also read one of two, so those of two go first.
        formats = sorted(formats, key=lambda format: "%y" not in format)
        if all(format in _CLOCKS for format in formats):
            method = "to_time"
        else:
            method = "to_datetime" if any("%M" in format for format in formats) else "to_date"
        options = ", strict=False" if strays or len(formats) > 1 else ""
        if len(formats) > 1 and any("%#z" in format for format in formats):
            options += ", time_zone='UTC'"
        parsed = [f"{source}.str.{method}({format!r}{options})" for format in formats]
        return parsed[0] if len(parsed) == 1 else f"pl.coalesce({', '.join(parsed)})"

    day_first = _formats_covering(dates, _FORMATS)
    month_first = _formats_covering(dates, _FORMATS[::-1])
    other = None
    if sorted(day_first) != sorted(month_first):
        other = ("the month comes first", expression(month_first))
    is_iso = len(day_first) == 1 and _ISO.fullmatch(day_first[0]) and not (strays or is_padded)
    reader = (
        "or read the file with try_parse_dates=True"
        if is_iso
        else "which is safer than try_parse_dates for this spelling"
    )
    what = "times" if all(format in _CLOCKS for format in day_first) else "dates"
    return Conversion(what, dates[0], expression(day_first), strays, other, reader)


def _formats_covering(dates: list[str], formats: list[str]) -> list[str]:
    """Few formats that read all the dates. Of two that read as many, the earlier is taken."""
    chosen = []
    while dates:
        unread = {
            format: [date for date in dates if not _pattern_of(format).fullmatch(date)]
            for format in formats
            if _pattern_of(format).fullmatch(dates[0])
        }
        chosen.append(min(unread, key=lambda format: len(unread[format])))
        dates = unread[chosen[-1]]
    return chosen


def _regex_of(*formats: str) -> str:
    def translated(format: str) -> str:
        # Without a day, "2001-2" is more likely a term or a season than a month.
        fields = _FIELDS if "%d" in format else _FIELDS | {"%m": "0[1-9]|1[0-2]"}
        pieces = re.split(r"(%[.#]?[A-Za-z])", format)
        return "".join(f"({fields[p]})" if p in fields else re.escape(p) for p in pieces)

    return f"({'|'.join(map(translated, formats))})"


@functools.cache
def _pattern_of(format: str) -> re.Pattern[str]:
    return re.compile(_regex_of(format), re.ASCII | re.IGNORECASE)


@functools.cache
def _any_format() -> re.Pattern[str]:
    days = f"{_regex_of(*_DAYS)}{_regex_of(*_AFTER_A_DAY)}?"
    return re.compile(f"{days}|{_regex_of(*_MONTHS_ALONE, *_CLOCKS)}", re.ASCII | re.IGNORECASE)

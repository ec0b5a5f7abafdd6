"""Recognising numbers that are held as text, and writing the expression that converts them."""

import re
from collections.abc import Sequence

from polars_gower.columns.checks.conversion import Conversion, unmatched
from polars_gower.columns.text_cleaning import WHITE_SPACE

_SYMBOLS = "$€£¥₩₹%"
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_MINUS = "\N{MINUS SIGN}"
_WHOLE = re.compile(r"[-+]?[0-9]+")
_ALL_WHOLE = re.compile(r"([-+]?[0-9]++\0)++")
_CODE = re.compile(r"0[0-9]|[0-9]{17}")


def _number(decimal_mark: str, group_mark: str) -> str:
    groups = rf"[1-9]\d{{0,2}}(,\d\d)*([{group_mark}{_SPACERS}]\d{{3}})+"
    digits = rf"(({groups}|\d+)([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)([eE][-+]?\d+)?"
    sign, symbol = f"[-+{_MINUS}]?", f"([{_SPACERS}]?[{_SYMBOLS}][{_SPACERS}]?)?"
    bracketed = rf"{symbol}\({symbol}{digits}{symbol}\)"
    return rf"{sign}{symbol}{sign}{digits}{symbol}|{bracketed}|{sign}(?i:inf(inity)?)"


_WITH_POINT = re.compile(_number(".", ","), re.ASCII)
_WITH_COMMA = re.compile(_number(",", "."), re.ASCII)
_EITHER = re.compile(f"{_WITH_POINT.pattern}|{_WITH_COMMA.pattern}", re.ASCII)


def are_codes(texts: Sequence[str]) -> bool:
    """Clean whole numbers were cast on purpose, since any reader would have parsed them."""
    return _ALL_WHOLE.fullmatch("\0".join(texts) + "\0") is not None


def look_like_codes(texts: Sequence[str]) -> bool:
    """Whether any has a leading zero, or more digits than a float keeps."""
    return any(_CODE.match(text.lstrip(WHITE_SPACE)) for text in texts)


def conversion_of(column: str, texts: Sequence[str]) -> Conversion | None:
    """None unless nearly all of these distinct values are numbers."""
    if (strays := unmatched(_EITHER, texts)) is None:
        return None
    padded = sorted(set(texts).difference(strays))
    numbers = [text.strip(WHITE_SPACE) for text in padded]
    fits_point = all(map(_WITH_POINT.fullmatch, numbers))
    fits_comma = all(map(_WITH_COMMA.fullmatch, numbers))
    characters = set("".join(padded))
    noise = characters & set(_SYMBOLS + _SPACERS + WHITE_SPACE)

    def expression(dropped: set[str], has_decimal_comma: bool) -> str:
        code = f"pl.col({column!r})"
        if dropped := dropped & characters:
            code += f".str.replace_all({'[' + ''.join(sorted(dropped)) + ']'!r}, '')"
        if has_decimal_comma and "," in characters:
            code += ".str.replace(',', '.')"
        if _MINUS in characters:
            code += f".str.replace({_MINUS!r}, '-')"
        if "(" in characters:  # Accountants' negative numbers.
            code += r".str.replace(r'^\((.*)\)$', '-$1')"
        return code + (".cast(pl.Float64, strict=False)" if strays else ".cast(pl.Float64)")

    with_point, with_comma = expression(noise | {","}, False), expression(noise | {"."}, True)
    example = max(padded, key=lambda text: (not _WHOLE.fullmatch(text), len(text)))
    if fits_point and fits_comma and with_point != with_comma:
        other = ("the comma is the decimal mark", with_comma)
        return Conversion("numbers", example, with_point, strays, other)
    if fits_point or fits_comma:
        return Conversion("numbers", example, with_point if fits_point else with_comma, strays)
    # Both marks serve as the decimal mark, so neither can be dropped.
    mixed = expression(noise, True).replace("pl.Float64)", "pl.Float64, strict=False)")
    strays += [text for text in padded if text.count(",") + text.count(".") > 1]
    return Conversion("numbers", example, mixed, strays)

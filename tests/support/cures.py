"""Reading the code out of a message, so that tests run exactly what a user would paste."""

import ast
import io
import re

import polars as pl

import polars_gower as pg

_START = re.compile(r"\.(with_columns|filter|unnest)\(|\b(kinds|on|id|null_values)=(?=[{['p])")


def cures_in(message):
    """Functions from a frame to the frame and the options that each suggestion makes."""
    message = str(message)
    return [_cure(found[2], _code_at(message, found)) for found in _START.finditer(message)]


def _code_at(message, found):
    """The shortest call or value that starts there, with its brackets closed."""
    text = "frame" + message[found.start() :] if found[1] else message[found.end() :]
    for end in (end for end, character in enumerate(text, 1) if character in ")]}'"):
        try:
            ast.parse(text[:end], mode="eval")
        except SyntaxError:
            continue
        return text[:end]
    raise AssertionError(f"no code in {text!r}")


def _cure(option, code):
    def apply(frame):
        value = eval(code, {"pl": pl, "pg": pg, "frame": frame})
        if option == "null_values":
            return pl.read_csv(io.StringIO(frame.write_csv()), null_values=value), {}
        return (frame, {option: value}) if option else (value, {})

    return apply

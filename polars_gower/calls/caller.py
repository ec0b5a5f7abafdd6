"""The line that called a verb, kept so that a plan which runs later can warn about it."""

import sys
import warnings

from polars_gower.errors import GowerWarning

_LIBRARIES = ("polars_gower", "polars", "sklearn")


class Caller:
    def __init__(self) -> None:
        frame = sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
            frame = frame.f_back
        self._place = (frame.f_code.co_filename, frame.f_lineno)
        self._module = frame.f_globals.get("__name__", "")
        self._registry = frame.f_globals.setdefault("__warningregistry__", {})

    def warn(self, message: str) -> None:
        warnings.warn_explicit(message, GowerWarning, *self._place, self._module, self._registry)

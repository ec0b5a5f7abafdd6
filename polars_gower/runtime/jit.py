"""How every kernel is compiled."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from polars_gower.errors import GowerError

if numba.config.DISABLE_JIT:
    raise GowerError(
        "NUMBA_DISABLE_JIT is set, and the kernels of polars_gower exist only as compiled code; "
        "unset it, or set it to 0"
    )

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so reference counting (_nrt) would only make threads contend.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Also keeps a constant from becoming a literal type, for which Numba would compile anew.
signed = cast(Callable[[Any], int], np.int64)


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk costs a compilation, and not the call."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # Saving reads the index too.
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    # Numba watches only a function's own file, so the cache name carries all else that counts.
    function.__qualname__ += f"_{cache_key()}"
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled._cache = _ForgivingCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call."""
    compiled = numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)
    return cast(Function, compiled)


def view(function: Function) -> Function:
    """Like `inline`, for a function that returns a slice, which a call could not keep alive."""
    return cast(Function, numba.njit(**_OPTIONS, inline="always")(function))


@functools.cache
def cache_key(package: Path = Path(__file__).parents[1]) -> str:
    """A digest of the compile options and of every source file that compiled code could reach.

    Those are the files, in any folder, that do not import Polars.
    """
    digest = hashlib.sha256(repr((_OPTIONS, numba.config.BOUNDSCHECK, numba.config.OPT)).encode())
    for path in sorted(package.rglob("*.py")):
        if b"\nimport polars as" not in (source := path.read_bytes()):
            digest.update(source)
    return digest.hexdigest()[:12]

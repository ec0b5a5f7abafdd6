"""How functions are compiled, and how the compiled code is cached."""

import contextlib
import functools
import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import overload

from polars_gower.errors import GowerError

if numba.config.DISABLE_JIT:
    raise GowerError(
        "NUMBA_DISABLE_JIT is set, and the kernels of polars_gower exist only as compiled code; "
        "unset it, or set it to 0"
    )

Function = TypeVar("Function", bound=Callable[..., Any])
Interface = TypeVar("Interface", bound=type)

# Compiled code allocates nothing, so reference counting (_nrt) would only make threads contend.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINE_OPTIONS = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}

# Also keeps a constant from becoming a literal type, for which Numba would compile anew.
signed = cast(Callable[[Any], int], np.int64)
# An index that cannot be negative spares the check for wrapping around.
unsigned = cast(Callable[[Any], int], np.uint64)


def compiled(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    # Numba watches only a function's own file, so the cache name carries all else that counts.
    function.__qualname__ += f"_{cache_key()}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher._cache = _ForgivingCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(**_INLINE_OPTIONS)(function))


def inline_view(function: Function) -> Function:
    """Like `inline`, for a function that returns a slice, which a call could not keep alive."""
    return cast(Function, numba.njit(**_OPTIONS, inline="always")(function))


def compiled_protocol(protocol: Interface) -> Interface:
    """Let compiled code call a protocol's methods on any NamedTuple of this package.

    The method is chosen and inlined at compile time, so one loop can serve several classes at no
    cost. A class without the method gets the protocol's own.
    """
    for name, default in vars(protocol).items():
        if inspect.isfunction(default) and not name.startswith("_"):
            _compile_method(name, default)
    return protocol


def _compile_method(name: str, default: Callable[..., Any]) -> None:
    def implementation_for(tuple_type: Any, *_: Any) -> Any:
        return getattr(tuple_type.instance_class, name, default)

    implementation_for.__signature__ = inspect.signature(default)  # type: ignore[attr-defined]
    options = {"jit_options": _INLINE_OPTIONS, "strict": False}
    for_any_tuple = make_overload_method_template(
        numba.types.BaseNamedTuple, name, implementation_for, inline="never", **options
    )

    class ForOurTuples(for_any_tuple):  # type: ignore[misc, valid-type]
        """Numba's registry is process-wide, and a method there hides a field of the same name."""

        def _resolve(self, tuple_type: Any, attribute: str) -> Any:
            is_ours = tuple_type.instance_class.__module__.startswith("polars_gower.")
            is_method = is_ours and attribute not in tuple_type.fields
            return super()._resolve(tuple_type, attribute) if is_method else None

    infer_getattr(ForOurTuples)
    overload(implementation_for, **options)(implementation_for)


@functools.cache
def cache_key() -> str:
    """A digest of the compile options and of every source file that compiled code could reach.

    Those are the files, in any folder, that do not import Polars.
    """
    options = (_INLINE_OPTIONS, numba.config.BOUNDSCHECK, numba.config.OPT)
    digest = hashlib.sha256(repr(options).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if b"\nimport polars as" not in (source := path.read_bytes()):
            digest.update(source)
    return digest.hexdigest()[:12]


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged file or a full disk costs a compilation, and not the call."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            loaded = super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None
        # Numba writes the index first. If the data then fails, the index names some older file.
        return loaded if loaded is not None and loaded.signature.args == tuple(signature) else None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(Exception):  # Saving reads the index too.
            super().save_overload(signature, result)

"""Turns plain Python into machine code, once, and keeps the result on disk."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def compilable(function: Function) -> Function:
    """Lets compiled code call a function. For other callers it stays plain Python."""
    # Nothing here allocates, and counting references to the tables would take half of the time.
    register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function)
    return function


def compiled(function: Function) -> Function:
    """Compiles a function, with all that it calls, on its first call. Those must be in its own folder."""
    inner, sources = compilable(function), _digest(Path(function.__code__.co_filename).parent)

    def call(*arguments: Any) -> Any:
        # Numba's cache sees a change only in the closure and in this file, so the closure holds all sources.
        _ = sources
        return inner(*arguments)

    call.__qualname__ = function.__qualname__
    try:
        return cast(Function, njit(call, cache=True, nogil=True))
    except RuntimeError:  # There is no folder that the cache could be written to.
        return cast(Function, njit(call, nogil=True))


@cache
def _digest(folder: Path) -> str:
    return sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).hexdigest()

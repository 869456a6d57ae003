"""The array type, and the decorator that compiles a loop over arrays."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with numba, cached between runs wherever a cache folder can be written."""
    import numba

    from simulator.common.compile_cache import CompileCache

    # Inlining lets numba drop most of the reference counting of the arrays that are passed on.
    dispatcher = numba.njit(nogil=True, error_model="numpy", forceinline=True)(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable.
        dispatcher._cache = CompileCache(function)  # What `cache=True` does, with our class.
    return cast(Function, dispatcher)

"""The array type, and the decorator that compiles a loop over arrays."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numpy.typing import NDArray
from platformdirs import user_cache_path

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
# Inlining lets numba drop most of the reference counting of the arrays that are passed on.
OPTIONS = {"nogil": True, "error_model": "numpy", "forceinline": True}


@cache
def _version_of(folder: Path) -> str:
    """Numba builds in what a function calls and reads, but checks only its own file for changes.

    So each state of the folder's sources, and of the options, gets a cache of its own.
    """
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join([str(OPTIONS).encode(), *sources])).hexdigest()[:16]


def compiled(function: Function) -> Function:
    """Compile with numba. A change to any file in the function's folder compiles it again."""
    import numba

    usual, folder = numba.config.CACHE_DIR, Path(function.__code__.co_filename).parent
    numba.config.CACHE_DIR = str(Path(usual or user_cache_path("hiresim"), _version_of(folder)))
    try:
        return cast(Function, numba.njit(cache=True, **OPTIONS)(function))
    except RuntimeError:  # No folder can be written, so every run compiles.
        return cast(Function, numba.njit(**OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual

"""Compiling a loop with numba, and pairing it with its plain twin."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])
# Inlining lets numba drop most of the reference counting of the arrays that are passed on.
OPTIONS = {"nogil": True, "error_model": "numpy", "forceinline": True}
TWINS: dict[Callable[..., Any], Callable[..., Any]] = {}  # The plain function of each kernel.


def sped_up_by(kernel: Callable[..., Any]) -> Callable[[Function], Function]:
    """Run `kernel` in place of the function below, unless NUMBA_DISABLE_JIT is set."""

    def choose(plain: Function) -> Function:
        TWINS[kernel] = np.errstate(over="ignore")(plain)  # Hashes overflow on purpose.
        return cast(Function, TWINS[kernel] if numba.config.DISABLE_JIT else kernel)

    return choose


def inlined(function: Function) -> Function:
    """A function that only kernels compile. Called from Python, it is plain NumPy."""
    return cast(Function, register_jitable(**OPTIONS)(function))


def compiled(function: Function) -> Function:
    """Compile with numba. A change to any file in the function's folder compiles it again."""
    usual, folder = numba.config.CACHE_DIR, Path(function.__code__.co_filename).parent
    numba.config.CACHE_DIR = str(Path(usual or user_cache_path("hiresim"), _version_of(folder)))
    try:
        cached = numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # No folder can be written, so every run compiles.
        return cast(Function, numba.njit(**OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual
    if not numba.config.DISABLE_JIT:
        cached.compile = partial(_load_or_compile, cached.compile, Path(cached.stats.cache_path))
    return cast(Function, cached)


@cache
def _version_of(folder: Path) -> str:
    """Numba builds in what a function calls and reads, but checks only its own file for changes.

    So each state of the folder's sources, and of the options, gets a cache of its own.
    """
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"".join([str(OPTIONS).encode(), *sources])).hexdigest()[:16]


def _load_or_compile(compile: Callable[[Any], Any], folder: Path, signature: Any) -> Any:
    """A kill or a full disk can damage the cache, and a damaged file can raise any error."""
    try:
        return compile(signature)
    except NumbaError:
        raise
    except Exception:
        for path in folder.glob("*.nb[ic]"):
            path.unlink(missing_ok=True)
        return compile(signature)

"""A cache for compiled functions that never serves old code, and mends itself when damaged.

Numba builds the functions that one calls, and the constants that it reads, into its machine code,
but checks only the function's own file for changes.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def _ingredients(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[object]:
    """All that numba takes from a value, in a function whose code mentions these names."""
    value = getattr(value, "py_func", value)
    if not isinstance(value, FunctionType | ModuleType | type):
        yield value.tolist() if isinstance(value, np.ndarray) else value
        return
    if (value, names) in seen:
        return
    seen.add((value, names))
    if isinstance(value, FunctionType):
        codes = list(_code_objects(value.__code__))
        for code in codes:
            constants = [item for item in code.co_consts if not isinstance(item, CodeType)]
            yield code.co_code, code.co_names, code.co_varnames, constants
        yield value.__defaults__
        names, scope = tuple(name for code in codes for name in code.co_names), value.__globals__
    elif isinstance(value, type):
        yield value.__name__, getattr(value, "_fields", None)
        scope = getattr(value, "__members__", {})
    else:
        yield value.__name__
        is_library = value.__name__.partition(".")[0] in ("math", "numba", "numpy")
        scope = {} if is_library else vars(value)
    for name in names:
        if name in scope:
            yield from _ingredients(scope[name], names, seen)


class CompileCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Worked out on first call, since a function may use names that are defined below it.
        ingredients = repr(list(_ingredients(self._py_func, (), set())))
        digest = hashlib.sha256(ingredients.encode()).hexdigest()[:16]
        self._cache_file = IndexDataCacheFile(
            self.cache_path,
            f"{self._impl.filename_base}-{digest}",
            self._impl.locator.get_source_stamp(),
        )
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything. Compile again.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # As with a full disk: the next run compiles again.
            super().save_overload(sig, data)

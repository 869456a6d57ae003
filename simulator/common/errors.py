"""The two ways in which a command fails, and help with wording them."""

import difflib
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class InputError(ValueError):
    """The input is wrong. The message names the cause and the fix; commands exit with 2."""


class RunError(RuntimeError):
    """The input was fine but the work failed; commands exit with 1."""


class OutOfMemory(RunError, MemoryError):
    def __str__(self) -> str:
        return f"{self.args[0]} Use fewer --workers, or fewer applicants, models or replicates."


@contextmanager
def error_context(source: object) -> Iterator[None]:
    """Put the source's name before each line of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        lines = (f"{source}: {line}" for line in str(error).splitlines())
        raise InputError("\n".join(lines)) from None


def suggest(name: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or else the choices."""
    choices = {choice.casefold(): choice for choice in known}
    near = difflib.get_close_matches(name.casefold(), choices, n=1)
    if near:
        return f"Did you mean '{choices[near[0]]}'?"
    return f"Choose from: {', '.join(choices.values())}." if choices else "None is defined."


def find_name(name: str, known: Iterable[str]) -> str | None:
    """The known spelling of a name, whatever its letter case and outer spaces."""
    choices = list(known)
    if name in choices:
        return name
    wanted = name.strip().casefold()
    return next((choice for choice in choices if choice.casefold() == wanted), None)


def match_name(name: str, known: Iterable[str], what: str) -> str:
    choices = list(known)
    found = find_name(name, choices)
    if found is None:
        raise InputError(f"unknown {what} '{name}'. {suggest(name, choices)}")
    return found


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs the '{extra}' extra, which is not installed. "
            f'In the hiresim folder, run: pip install ".[{extra}]"'
        ) from error

"""Lists, counts and a command's arguments, as messages write them."""

import os
import re
import shlex
from collections.abc import Iterable


def listing(items: Iterable[str], most: int | None = None) -> str:
    """Any beyond the first `most` are only counted."""
    named = list(items)
    if most is not None and len(named) > most:
        named[most:] = [f"{len(named) - most} more"]
    *others, last = named or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def quoted(argument: object) -> str:
    """In double quotes where it needs any, since Windows' cmd knows no single ones."""
    text = str(argument)
    if re.fullmatch(r"[\w./:=-]+", text):
        return text
    is_expanded = os.name != "nt" and re.search(r'[$`"!]|\\(?:\\|$)', text)
    return shlex.quote(text) if is_expanded else f'"{text}"'

"""Lists and counts in a sentence."""

from collections.abc import Iterable


def listing(items: Iterable[str], most: int | None = None) -> str:
    """Any beyond the first `most` are only counted."""
    named = list(items)
    if most is not None and len(named) > most:
        named[most:] = [f"{len(named) - most} more"]
    *others, last = named or [""]
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

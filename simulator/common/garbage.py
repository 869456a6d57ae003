"""Fewer garbage collections, in the processes that are our own."""

import atexit
import gc


def collect_seldom() -> None:
    """The libraries make a million objects that last. Searching them all takes a second."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

"""Timing two things side by side, and reading the peak memory."""

import resource
import statistics
import sys
import time


def seconds(action, calls=1):
    """The mean over the calls, so that occasional slow rounds count."""
    start = time.perf_counter()
    for _ in range(calls):
        action()
    return (time.perf_counter() - start) / calls


def compared(first, second, turns, calls=(1, 1), warm_up=True):
    """The first's time over the second's. They take turns, so both meet the same machine."""
    if warm_up:
        first(), second()
    pairs = [(seconds(first, calls[0]), seconds(second, calls[1])) for _ in range(turns)]
    ratios = [a / b for a, b in pairs]
    a, b = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    return (
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f}); "
        f"{a:,.2f} ms against {b:,.2f} ms"
    )


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)

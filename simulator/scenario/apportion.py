"""Whole agents from shares."""

from collections.abc import Sequence

import numpy as np

from simulator.common.arrays import Array


def apportion(shares: Sequence[float] | Array, count: int, offset: float = 0.5) -> Array:
    """A category for each of `count` agents, ascending, each within one agent of its share.

    With an offset drawn from (0, 1), every category gets exactly its share on average.
    """
    bounds = np.cumsum(shares)
    return np.searchsorted(bounds / bounds[-1], (np.arange(count) + offset) / count)

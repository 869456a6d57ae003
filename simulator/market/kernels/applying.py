"""The loops of stage 2. Unsigned indexes spare numba its check for negative ones."""

import numpy as np
from numpy import uint32, uint64

from simulator.common.arrays import Array
from simulator.market.columns import NOBODY
from simulator.market.kernels.compiling import compiled, inlined
from simulator.market.kernels.draws import hashed

# An applicant's picks follow from one hash, by a multiplicative generator (Steele and Vigna, 2022).
MULTIPLIER = uint64(0xF1357AEA2E62A9C5)


@inlined
def below(luck: uint64, limit: int | uint64) -> uint64:
    """A whole number below `limit`, from the upper half of the bits."""
    return (luck >> uint64(32)) * uint64(limit) >> uint64(32)


@compiled
def pick_employers(key: int, occupation: Array, first: Array, counts: Array, picks: Array) -> None:
    """All applicants share one deck, so each one's swaps are undone before the next."""
    deck, swaps = np.arange(first[-1]).astype(uint32), np.empty(picks.shape[1], dtype=uint32)
    for applicant in range(len(picks)):
        luck, own = hashed(key, applicant), uint64(occupation[applicant])
        start, size = uint64(first[own]), uint64(first[own + uint64(1)] - first[own])
        for choice in range(uint64(counts[applicant])):
            luck *= MULTIPLIER
            top = start + choice
            swap = top + below(luck, size - choice)
            picks[applicant, choice], swaps[choice] = deck[swap], swap
            deck[swap] = deck[top]
        for choice in range(uint64(counts[applicant])):
            deck[swaps[choice]] = swaps[choice]
        for choice in range(counts[applicant], picks.shape[1]):
            picks[applicant, choice] = NOBODY


@compiled
def sort_by_employer(employer: Array, employers: int, ids: Array) -> Array:
    """A counting sort into `ids`. Returns where each pool starts."""
    sizes = np.zeros(employers + 1, dtype=np.int32)
    for application in range(len(employer)):
        sizes[uint32(employer[application] - NOBODY)] += 1
    sizes[0] = 0  # It counted the applications that were not sent.
    starts = np.cumsum(sizes)
    free = starts.astype(uint32)
    for application in range(len(employer)):
        if employer[application] != NOBODY:
            pool = uint32(employer[application])
            ids[free[pool]] = application
            free[pool] += 1
    return starts

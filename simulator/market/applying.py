"""Stage 2: each applicant picks distinct employers of its occupation, in order of liking."""

import numpy as np
from numpy import uint64

from simulator.common.arrays import Array, compiled
from simulator.market.columns import Applications, Pools
from simulator.market.state import MarketState
from simulator.market.streams import hashed, uniform_at
from simulator.market.voting import NOBODY

# An applicant's picks follow from one hash, by a multiplicative generator (Steele and Vigna, 2022).
MULTIPLIER = uint64(0xF1357AEA2E62A9C5)


def send_applications(state: MarketState) -> None:
    people, trades = state.applicants, state.employers.occupation
    # NumPy allocates the large arrays, since it asks for huge pages and numba does not.
    employer = np.empty((len(people.writer), state.scenario.most_applications()), np.int32)
    counts, ids = np.empty(len(employer), np.int32), np.empty(employer.size, np.int32)
    writer, key = people.writer.copy(), state.streams.key("apply")
    starts = _send(key, (writer, people.occupation), state.volumes, trades, (counts, employer, ids))
    pools = Pools(np.arange(len(trades)), starts, ids[: starts[-1]])
    called, callbacks = np.zeros(employer.shape, bool), np.zeros(len(counts), np.int32)
    state.applications = Applications(employer, counts, writer[:, None], called, callbacks, pools)


@compiled
def _send(
    key: int,
    people: tuple[Array, Array],
    volumes: Array,
    trades: Array,
    sent: tuple[Array, Array, Array],
) -> Array:
    (writer, occupation), (counts, employer, ids) = people, sent
    _count_applications(key, writer, volumes, counts)
    sizes = _pick_employers(key, occupation, trades, counts, employer)
    return _group(employer.reshape(-1), sizes, ids)


@compiled
def _count_applications(key: int, writer: Array, volumes: Array, counts: Array) -> None:
    """A writer's volume, rounded up or down at random, and at least one."""
    if volumes.min() == volumes.max():
        counts[:] = volumes[0]
        return
    for applicant in range(len(counts)):
        volume = volumes[min(max(writer[applicant], 0), len(volumes) - 1)]  # It is checked later.
        counts[applicant] = max(1, int(volume) + (uniform_at(key, -1 - applicant) < volume % 1))


@compiled
def _pick_employers(
    key: int, occupation: Array, trades: Array, counts: Array, picks: Array
) -> Array:
    """A partial Fisher-Yates shuffle for each applicant, undone so that no pick affects others.

    Returns how many pick each employer.
    """
    each, first = picks.shape[1], np.searchsorted(trades, np.arange(trades[-1] + 2))
    deck, sizes = np.arange(first[-1]).astype(np.uint32), np.zeros(first[-1], np.int32)
    swaps = np.empty(each, dtype=np.uint32)
    for applicant in range(len(picks)):
        luck, trade = hashed(key, applicant), uint64(occupation[applicant])
        start, size = uint64(first[trade]), first[trade + uint64(1)] - first[trade]
        sent = counts[applicant] = min(counts[applicant], each, size)
        for choice in range(uint64(sent)):
            luck *= MULTIPLIER
            top = start + choice
            swap = top + ((luck >> uint64(32)) * (uint64(size) - choice) >> uint64(32))
            pick, deck[swap] = deck[swap], deck[top]
            picks[applicant, choice], swaps[choice] = pick, swap
            sizes[pick] += 1
        for choice in range(uint64(sent)):
            deck[swaps[choice]] = swaps[choice]
        for choice in range(sent, each):
            picks[applicant, choice] = NOBODY
    return sizes


@compiled
def _group(employer: Array, sizes: Array, ids: Array) -> Array:
    """A counting sort of the applications' ids by employer. Returns where each pool starts."""
    starts = np.zeros(len(sizes) + 1, dtype=np.int64)
    starts[1:] = np.cumsum(sizes)
    free = starts.astype(np.uint32)
    for application in range(len(employer)):
        if employer[application] != NOBODY:
            pool = np.uint32(employer[application])
            ids[free[pool]] = application
            free[pool] += 1
    return starts

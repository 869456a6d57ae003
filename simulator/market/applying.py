"""Stage 2: each applicant picks distinct employers of its occupation, in order of liking."""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import Applications, Pools
from simulator.market.state import MarketState
from simulator.market.streams import fill_uniform_from, uniform_at
from simulator.market.voting import NOBODY

CHUNK = 128  # Applicants whose luck is drawn at once, which lets that loop run on vectors.


def send_applications(state: MarketState) -> None:
    people, occupation = state.applicants, state.employers.occupation
    # NumPy allocates the large arrays, since it asks for huge pages and numba does not.
    employer = np.empty((len(people.writer), state.scenario.most_applications()), np.int32)
    counts, ids = np.empty(len(employer), np.int32), np.empty(employer.size, np.int32)
    writer = people.writer.copy()
    _count_applications(state.streams.key("volume"), writer, state.volumes, counts)
    _pick_employers(state.streams.key("apply"), people.occupation, occupation, counts, employer)
    starts = _group(employer.ravel(), len(occupation), ids)
    pools = Pools(np.arange(len(occupation)), starts, ids[: starts[-1]])
    called, callbacks = np.zeros(employer.shape, bool), np.zeros(len(counts), np.int32)
    state.applications = Applications(employer, counts, writer[:, None], called, callbacks, pools)


@compiled
def _count_applications(key: int, writer: Array, volumes: Array, counts: Array) -> None:
    """A writer's volume, rounded up or down at random, and at least one."""
    if volumes.min() == volumes.max():
        counts[:] = volumes[0]
        return
    for applicant in range(len(counts)):
        volume = volumes[min(max(writer[applicant], 0), len(volumes) - 1)]  # It is checked later.
        counts[applicant] = max(1, int(volume) + (uniform_at(key, applicant) < volume % 1))


@compiled
def _pick_employers(
    key: int, occupation: Array, trades: Array, counts: Array, picks: Array
) -> None:
    """A partial Fisher-Yates shuffle for each applicant, undone so that no pick affects others."""
    each, first = picks.shape[1], np.searchsorted(trades, np.arange(trades[-1] + 2))
    deck = np.arange(first[-1]).astype(np.int32)
    swaps = np.empty(each, dtype=np.uint64)
    luck = np.empty(CHUNK * each)
    for applicant in range(len(picks)):
        if applicant % CHUNK == 0:
            fill_uniform_from(key, applicant * each, luck)
        own_luck = np.uint64(applicant % CHUNK * each)
        start, end = first[occupation[applicant]], first[occupation[applicant] + 1]
        sent = counts[applicant] = min(counts[applicant], each, end - start)
        for choice in range(sent):
            top = start + choice
            swap = swaps[choice] = np.uint64(
                top + int(luck[own_luck + np.uint64(choice)] * (end - top))
            )
            picks[applicant, choice], deck[swap] = deck[swap], deck[np.uint64(top)]
        for choice in range(sent):
            deck[swaps[choice]] = swaps[choice]
        for choice in range(sent, each):
            picks[applicant, choice] = NOBODY


@compiled
def _group(employer: Array, employers: int, ids: Array) -> Array:
    """A counting sort of the applications' ids by employer. Returns where each pool starts."""
    free = np.zeros(employers + 1, dtype=np.int32)
    for receiver in employer:
        free[np.uint32(receiver + 1)] += receiver != NOBODY
    starts = np.cumsum(free).astype(np.int64)
    for receiver in range(employers):
        free[receiver] = starts[receiver]
    for application in range(len(employer)):
        if employer[application] != NOBODY:
            pool = np.uint32(employer[application])
            ids[np.uint32(free[pool])] = application
            free[pool] += 1
    return starts

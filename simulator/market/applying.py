"""Stage 2: each applicant picks distinct employers of its occupation, in order of liking."""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.state import Applications, MarketState, Pools
from simulator.market.streams import uniform_at
from simulator.market.voting import NOBODY


def send_applications(state: MarketState) -> None:
    people, occupation = state.applicants, state.employers.occupation
    first = np.searchsorted(occupation, np.arange(occupation[-1] + 2))
    # NumPy allocates the large arrays, since it asks for huge pages and numba does not.
    employer = np.empty((len(people.writer), state.scenario.applicants.applications), np.int32)
    ids = np.empty(employer.size, np.int32)
    _pick_employers(state.streams.key("apply"), people.occupation, first, employer)
    writer = np.broadcast_to(people.writer.copy()[:, None], employer.shape)
    starts = _group(employer.reshape(-1), len(occupation), ids)
    pools = Pools(np.arange(len(occupation)), starts, ids[: starts[-1]])
    state.applications = Applications(employer, writer, np.zeros(employer.shape, bool), pools)


@compiled
def _pick_employers(key: int, occupation: Array, first: Array, picks: Array) -> None:
    """A partial Fisher-Yates shuffle for each applicant, undone so that no pick affects others."""
    each = picks.shape[1]
    deck = np.arange(first[-1]).astype(np.int32)
    swaps = np.empty(each, dtype=np.int64)
    for applicant in range(len(picks)):
        start, end = first[occupation[applicant]], first[occupation[applicant] + 1]
        sent = min(each, end - start)
        for choice in range(sent):
            top = start + choice
            swaps[choice] = top + int(uniform_at(key, applicant * each + choice) * (end - top))
            picks[applicant, choice] = deck[swaps[choice]]
            deck[swaps[choice]] = deck[top]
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

"""Stage 2: each applicant picks distinct employers of its occupation, in order of liking."""

import numpy as np

from simulator.arrays import Array, compiled
from simulator.market.state import Applications, MarketState, Pools
from simulator.market.streams import uniform_at
from simulator.market.voting import NOBODY


def send_applications(state: MarketState) -> None:
    people, occupation = state.applicants, state.employers.occupation
    first = np.searchsorted(occupation, np.arange(occupation[-1] + 2))
    employer = np.empty((len(people.writer), state.scenario.applicants.applications), np.int32)
    _pick_employers(state.streams.key("apply"), people.occupation, first, employer)
    starts, applications = _group(employer.reshape(-1), len(occupation))
    state.applications = Applications(
        employer=employer,
        writer=_for_each_application(people.writer, employer.shape[1]),
        called=np.zeros(employer.shape, dtype=np.bool_),
        pools=Pools(np.arange(len(occupation)), starts, applications),
    )


@compiled
def _for_each_application(writer: Array, each: int) -> Array:
    writers = np.empty((len(writer), each), dtype=np.int16)
    for applicant in range(len(writer)):
        for choice in range(each):
            writers[applicant, choice] = writer[applicant]
    return writers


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
def _group(employer: Array, employers: int) -> tuple[Array, Array]:
    starts = np.zeros(employers + 1, dtype=np.int64)
    for receiver in employer:
        if receiver != NOBODY:
            starts[receiver + 1] += 1
    for receiver in range(employers):
        starts[receiver + 1] += starts[receiver]
    free = starts.copy()
    applications = np.empty(starts[-1], dtype=np.int64)
    for application in range(len(employer)):
        receiver = employer[application]
        if receiver != NOBODY:
            applications[free[receiver]] = application
            free[receiver] += 1
    return starts, applications

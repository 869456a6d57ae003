"""Stage 4: interviews, and deferred acceptance over the shortlists."""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.reading import interview
from simulator.market.state import MarketState


def hire(state: MarketState) -> None:
    sent, people, settings = state.applications, state.applicants, state.scenario.employers
    called = np.flatnonzero(sent.called)
    sender = sent.sender(called)
    employer = sent.employer.reshape(-1)[called]
    matched = deferred_acceptance(sender, employer, interview(state, called), settings.openings)
    sent.hires = called[matched]
    people.ever_called[sender] = True
    people.hired[sender[matched]] = True
    people.leaving = people.hired | (people.age + 1 >= state.scenario.applicants.patience)


def deferred_acceptance(applicant: Array, employer: Array, value: Array, seats: int) -> Array:
    """Which of the possible pairs the applicant-proposing stable matching makes.

    Pairs come sorted by applicant, each one's favourite first. `value` is the employer's opinion.
    """
    room = np.minimum(np.bincount(employer), seats)
    first_seat = np.concatenate([[0], np.cumsum(room)])
    held = _propose(applicant.astype(np.int64), employer.astype(np.int64), value, first_seat)
    return np.sort(held[held >= 0])


@compiled
def _propose(applicant: Array, employer: Array, value: Array, first_seat: Array) -> Array:
    held = np.full(first_seat[-1], -1)
    for favourite in range(len(applicant)):
        if favourite and applicant[favourite] == applicant[favourite - 1]:
            continue
        pair = favourite
        while pair >= 0:
            weakest = first_seat[employer[pair]]
            for seat in range(weakest, first_seat[employer[pair] + 1]):
                if held[seat] < 0:
                    weakest = seat
                    break
                if value[held[seat]] < value[held[weakest]]:
                    weakest = seat
            if held[weakest] < 0 or value[pair] > value[held[weakest]]:
                pair, held[weakest] = held[weakest], pair
            # Whoever was turned away goes on to the next choice, if there is one.
            goes_on = 0 <= pair < len(applicant) - 1 and applicant[pair + 1] == applicant[pair]
            pair = pair + 1 if goes_on else -1
    return held

"""Stage 4: interviews, and deferred acceptance over the shortlists."""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import fill_senders
from simulator.market.reading import interview
from simulator.market.state import MarketState


def hire(state: MarketState) -> None:
    sent, people = state.applications, state.applicants
    called = sent.called.ravel().nonzero()[0]
    offers = called, interview(state, called), sent.employer, state.employers.openings
    sent.hires = _hire(offers, sent.callbacks, people.ever_called, people.hired)
    people.leaving = people.hired | (people.age >= state.scenario.applicants.patience - 1)


@compiled
def _hire(
    offers: tuple[Array, Array, Array, Array], callbacks: Array, ever_called: Array, hired: Array
) -> Array:
    called, ratings, employer, seats = offers
    sender = np.empty(len(called), np.uint32)
    fill_senders(called, employer.shape[1], sender)
    matched = deferred_acceptance(sender, employer.reshape(-1)[called], ratings, seats)
    for applicant in sender:
        callbacks[applicant] += 1
        ever_called[applicant] = True
    hired[sender[matched]] = True
    return np.asarray(called[matched])


@compiled
def deferred_acceptance(applicant: Array, employer: Array, value: Array, seats: Array) -> Array:
    """Which of the possible pairs the applicant-proposing stable matching makes.

    Pairs come sorted by applicant, each one's favourite first. `value` is the employer's opinion.
    """
    first_seat = np.zeros(len(seats) + 1, dtype=np.int64)
    for each in employer:
        first_seat[each + 1] = min(first_seat[each + 1] + 1, seats[each])
    first_seat = np.cumsum(first_seat)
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
    matched = np.zeros(len(applicant) + 1, dtype=np.bool_)  # An empty seat marks the spare one.
    matched[held] = True
    return np.flatnonzero(matched[:-1])

"""Stage 4: interviews, and deferred acceptance over the shortlists."""

import numpy as np

from simulator.common.arrays import Array
from simulator.market.columns import MarketData
from simulator.market.kernels import agents
from simulator.market.kernels.compiling import sped_up_by
from simulator.market.scoring import worth_of
from simulator.market.streams import quick_normals


def hire(state: MarketData) -> None:
    sent, people = state.applications, state.applicants
    called = sent.called.ravel().nonzero()[0]
    applicant, employer = sent.sender(called), sent.employer_of(called)
    ratings, openings = interview(state, called), state.employers.openings
    matched = deferred_acceptance(applicant, employer, ratings, openings)
    sent.hires = called[matched]
    np.add.at(sent.callbacks, applicant, np.int32(1))
    people.ever_called[applicant] = True
    people.hired[applicant[matched]] = True
    people.leaving = people.hired | (people.age >= state.scenario.applicants.patience - 1)


def interview(state: MarketData, ids: Array) -> Array:
    """The interviewer meets the applicant, so a résumé's masking hides nothing."""
    sent = state.applications
    polish = state.table.polish[sent.writer_of(ids)]
    noise = state.employers.interview_noise[sent.employer_of(ids)]
    luck = quick_normals(state.streams.key("interview"), ids)
    return np.asarray(worth_of(state, ids) + polish + noise * luck)


@sped_up_by(agents.deferred_acceptance)
def deferred_acceptance(applicant: Array, employer: Array, rating: Array, openings: Array) -> Array:
    """Which of the possible pairs the applicant-proposing stable matching makes.

    Pairs come sorted by applicant, each one's favourite first. `rating` is the employer's opinion.
    """
    held: list[list[int]] = [[] for _ in openings]
    proposals = np.unique(applicant, return_index=True)[1].tolist()
    while proposals:
        pair = proposals.pop()
        favourites = held[employer[pair]]
        favourites.append(pair)
        if len(favourites) > openings[employer[pair]]:
            refused = min(favourites, key=lambda each: rating[each])
            favourites.remove(refused)
            next_choice = refused + 1
            if next_choice < len(applicant) and applicant[next_choice] == applicant[refused]:
                proposals.append(next_choice)
    return np.array(sorted(pair for favourites in held for pair in favourites), dtype=np.int64)

"""Stage 2: each applicant picks distinct employers of its occupation, in order of liking."""

import numpy as np

from simulator.common.arrays import Array
from simulator.market.columns import NOBODY, Applications, MarketData, Pools
from simulator.market.kernels import calls
from simulator.market.kernels.applying import MULTIPLIER, below
from simulator.market.kernels.compiling import sped_up_by
from simulator.market.kernels.draws import hashed


def send_applications(state: MarketData) -> None:
    counts = _count_applications(state)
    employer = pick_employers(state, counts)
    state.applications = Applications(
        employer=employer,
        counts=counts,
        writers=state.applicants.writer.reshape(-1, 1).copy(),
        called=np.zeros(employer.shape, dtype=bool),
        callbacks=np.zeros(len(counts), dtype=np.int32),
        pools=sort_into_pools(employer, len(state.employers.judge)),
    )


def _count_applications(state: MarketData) -> Array:
    """A writer's volume, rounded up or down at random, and at least one."""
    people = state.applicants
    if (state.volumes == state.volumes[0]).all():
        return people.most_applications.copy()
    volume = state.volumes.take(people.writer, mode="clip")  # A wrong writer is refused later.
    # The other indexes of this stream are for the picks.
    luck = state.streams.uniform("apply", -1 - np.arange(len(volume)))
    counts = volume.astype(np.int32) + (luck < volume % 1)
    return np.asarray(counts.clip(1, people.most_applications))


@sped_up_by(calls.pick_employers)
def pick_employers(state: MarketData, counts: Array) -> Array:
    """[applicant, order of liking]: each draws that many employers from a deck of its own."""
    picks, first = np.full((len(counts), state.choices), NOBODY, np.int32), state.employers.first
    for applicant, occupation in enumerate(state.applicants.occupation):
        deck = list(range(first[occupation], first[occupation + 1]))
        luck = hashed(state.streams.key("apply"), applicant)
        for choice in range(counts[applicant]):
            luck *= MULTIPLIER
            drawn = choice + int(below(luck, len(deck) - choice))
            deck[choice], deck[drawn] = deck[drawn], deck[choice]
            picks[applicant, choice] = deck[choice]
    return picks


@sped_up_by(calls.sort_into_pools)
def sort_into_pools(employer: Array, employers: int) -> Pools:
    ids = np.flatnonzero(employer != NOBODY).astype(np.int32)
    ids = ids[employer.take(ids).argsort(kind="stable")]
    starts = employer.take(ids).searchsorted(np.arange(employers + 1))
    return Pools(np.arange(employers), starts, ids)

"""What a person is worth to one employer: partly their quality, and partly how they fit the job.

Each pair's terms are hashed from the person and the employer when they are needed, so they last
from round to round, are the same in every arm, and take no memory.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.columns import fill_senders
from simulator.market.quick_draws import quick_normal, tag_of, term_key
from simulator.market.streams import Streams
from simulator.scenario.schema import Scenario

if TYPE_CHECKING:
    from simulator.market.state import MarketState

# Each applicant's quality, person and group; and each group's mean quality.
People = tuple[Array, Array, Array, Array]
Fit = tuple[float, float, int]  # The weights of the person's terms and of the pair's, and a key.


class JobFit(NamedTuple):
    terms: Fit
    group_quality: Array


def job_fit(scenario: Scenario, streams: Streams) -> JobFit:
    share = scenario.applicants.job_fit
    return JobFit(
        ((1 - share) ** 0.5, share**0.5, streams.key("job fit")),
        np.array([group.quality for group in scenario.groups.values()] or [0.0], dtype=float),
    )


def people_of(state: "MarketState") -> People:
    people = state.applicants
    return people.quality, people.person, people.group, state.job_fit.group_quality


def value(state: "MarketState", ids: Array) -> Array:
    employer = state.applications.employer
    return values_of(people_of(state), state.job_fit.terms, employer, ids.ravel()).reshape(
        ids.shape
    )


@compiled
def values_of(people: People, fit: Fit, employer: Array, ids: Array) -> Array:
    senders, tags = np.empty(len(ids), np.uint32), np.empty(len(ids), np.uint32)
    fill_senders(ids, employer.shape[1], senders)
    receiver, person = employer.reshape(-1), people[1]
    for n in range(len(ids)):
        tags[n] = tag_of(np.uint32(person[senders[n]]), salt_of(fit, receiver[ids[n]]))
    values = people[0][senders].astype(np.float32)
    fill_values(people, fit, senders, tags, values)
    return values.astype(np.float64)


@compiled
def salt_of(fit: Fit, employer: int) -> np.uint32:
    return term_key(fit[2], -4 - employer)  # The other numbers are those of the terms.


@compiled
def fill_values(people: People, fit: Fit, senders: Array, tags: Array, out: Array) -> None:
    """`out` holds the senders' qualities at first."""
    group, group_quality = people[2:]
    of_person, of_pair, key = np.float32(fit[0]), np.float32(fit[1]), term_key(fit[2], -3)
    for n in range(len(tags)):
        out[n] = of_person * out[n] + of_pair * quick_normal(tags[n], key)
    if group_quality.any():  # A group's lead stays whole, so that job fit changes no single pool.
        for n in range(len(tags)):
            out[n] += (1 - of_person) * group_quality[group[senders[n]]]

"""What a person is worth to one employer: partly their quality, and partly how they fit the job.

Each pair's terms are hashed from the person and the employer when they are needed, so they last
from round to round, are the same in every arm, and take no memory.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.judging import lasting_keys
from simulator.market.streams import Streams, coarse_normal_at
from simulator.scenario.evidence.lifts import ModelTable
from simulator.scenario.schema import Scenario

if TYPE_CHECKING:
    from simulator.market.state import MarketState

# Each applicant's quality, person and group; and each group's mean quality.
People = tuple[Array, Array, Array, Array]


class JobFit(NamedTuple):
    weights: tuple[float, float]  # Of the person's terms, and of the pair's.
    employers: int
    fit_key: int
    shared_key: int
    judge_keys: Array  # [judge, (its family's, its own)]
    group_quality: Array


def job_fit(scenario: Scenario, table: ModelTable, streams: Streams) -> JobFit:
    share, families = scenario.applicants.job_fit, tuple(table.family.tolist())
    return JobFit(
        ((1 - share) ** 0.5, share**0.5),
        scenario.employers.count,
        streams.key("job fit"),
        *lasting_keys(streams, "pair", tuple(range(len(families))), families),
        np.array([group.quality for group in scenario.groups.values()] or [0.0], dtype=float),
    )


def people_of(state: "MarketState") -> People:
    people = state.applicants
    return people.quality, people.person, people.group, state.job_fit.group_quality


def value(state: "MarketState", ids: Array) -> Array:
    fit, sent = state.job_fit, state.applications
    terms = fit.weights, fit.employers, fit.fit_key
    return _value(people_of(state), terms, sent.employer, ids.ravel()).reshape(ids.shape)


@compiled
def _value(
    people: People, terms: tuple[tuple[float, float], int, int], employer: Array, ids: Array
) -> Array:
    weights, employers, key = terms
    senders, values = ids // employer.shape[1], np.empty(len(ids))
    pairs = people[1][senders] * employers + employer.reshape(-1)[ids]
    fill_values(people, weights, key, senders, pairs, values)
    return values


@compiled
def fill_values(
    people: People, weights: tuple[float, float], key: int, senders: Array, pairs: Array, out: Array
) -> None:
    quality, _, group, group_quality = people
    of_person, of_pair = weights
    for n in range(len(pairs)):
        out[n] = of_person * quality[senders[n]] + of_pair * coarse_normal_at(key, pairs[n])
    if group_quality.any():  # A group's lead stays whole, so that job fit changes no single pool.
        for n in range(len(pairs)):
            out[n] += (1 - of_person) * group_quality[group[senders[n]]]

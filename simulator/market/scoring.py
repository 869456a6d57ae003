"""A judge's score of a résumé, by the equations of docs/model.md and under the same names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.market.columns import (
    AS_SENT,
    FAMILY,
    FRESH,
    OWN,
    SHARED,
    MarketData,
    Pools,
    Reading,
    Screening,
    Version,
)
from simulator.market.kernels import calls, draws
from simulator.market.kernels.compiling import sped_up_by
from simulator.market.kernels.draws import quick_normal, tag_of, term_key
from simulator.scenario.evidence.lifts import ModelTable


def read(
    state: MarketData,
    screening: Screening,
    pools: Pools,
    seats: Array,
    versions: Sequence[Version] = (Version(),),
) -> Array:
    """[version, seat, position]: the judges' scores, with the policies' adjustments."""
    _prepare_judges(state, seats)
    scores = score(state, screening, pools, seats, versions)
    if screening.adjustments:
        ids, judges = pools.applications, seats.repeat(pools.sizes, axis=0).T
        writers = [writers_in(state, ids, version.lifts_of) for version in versions]
        scores += adjustments(state, screening, ids, np.array(writers), judges)
    return scores


@sped_up_by(calls.score)
def score(
    state: MarketData, screening: Screening, pools: Pools, seats: Array, versions: Sequence[Version]
) -> Array:
    """[version, seat, position]. `seats` holds the judges of each pool."""
    ids = pools.applications
    j = seats.repeat(pools.sizes, axis=0).T  # The judge, as [seat, position].
    worth, error = worth_of(state, ids), error_of(state, ids, j)
    scale = state.employers.scale[state.applications.employer_of(ids)]
    scores = []
    for version in versions:
        writer = writers_in(state, ids, version.written_by)
        lift = screening.lift_in_effect[j, writers_in(state, ids, version.lifts_of)]
        v = screening.validity[j] * (1 - state.masking[writer])
        polish = state.table.polish[writer]
        scores.append(v * worth + np.sqrt(1 - v**2) * error + scale * lift + polish)
    return np.array(scores, dtype=np.float32)


def writers_in(state: MarketData, ids: Array, writer: int) -> Array:
    return state.applications.writer_of(ids) if writer == AS_SENT else np.full(len(ids), writer)


@sped_up_by(calls.worth)
def worth_of(state: MarketData, ids: Array) -> Array:
    """What each sender is worth to the employer: partly quality, and partly fit to that job."""
    people, sender, weights = state.applicants, state.applications.sender(ids), state.job_fit
    q = people.quality[sender]
    fit = quick_normal(_pairs(state, ids), term_key(weights.key, draws.FIT_TERM))
    # A group's advantage in quality stays whole, so that job fit changes no single pool.
    advantage = (1 - weights.of_person) * weights.group_quality[people.group[sender]]
    return np.asarray(weights.of_person * q + weights.of_pair * fit + advantage)


def error_of(state: MarketData, ids: Array, judges: Array) -> Array:
    """[seat, position]: standard normal. All but the fresh part last from round to round."""
    table, weights, pairs = state.table, state.job_fit, _pairs(state, ids)
    about_person = state.applicants.errors[judges, state.applications.sender(ids)]
    about_pair = _lasting_error(table, judges, weights.key, pairs)
    lasting = weights.of_person * about_person + weights.of_pair * about_pair
    # A judge's first reading has the same luck on every panel. A second one has its own.
    earlier = [(judges[:seat] == judges[seat]).sum(axis=0) for seat in range(len(judges))]
    reading = judges + np.array(earlier) * len(table.names)
    fresh = quick_normal(pairs, term_key(state.streams.key("screen"), reading))
    return np.asarray(lasting + table.error_parts[judges, FRESH] * fresh)


def _pairs(state: MarketData, ids: Array) -> Array:
    """A tag for each pair of a person and an employer, from which its draws are made."""
    sent = state.applications
    employers = draws.employer_key(state.job_fit.key, sent.employer_of(ids))
    return np.asarray(tag_of(state.applicants.person[sent.sender(ids)], employers))


def _lasting_error(table: ModelTable, judges: Array, key: int, tags: Array) -> Array:
    """One part is shared by all judges, one by a vendor's family, and one is the judge's own."""
    shared = quick_normal(tags, term_key(key, draws.SHARED_TERM))
    family = quick_normal(tags, draws.family_key(key, table.family[judges]))
    own = quick_normal(tags, draws.judge_key(key, judges))
    size = table.error_parts[judges].astype(np.float32)
    return np.asarray(
        size[..., SHARED] * shared + size[..., FAMILY] * family + size[..., OWN] * own
    )


@sped_up_by(calls.errors_about_people)
def errors_about_people(table: ModelTable, judges: Array, key: int, people: Array) -> Array:
    """[judge, person]: the part of the error that a judge repeats at every reading."""
    tags = tag_of(people, term_key(key, draws.PERSON_TERM))
    return _lasting_error(table, judges[:, None], key, tags)


def _prepare_judges(state: MarketData, seats: Array) -> None:
    """Draw the errors of judges that have read nothing yet. When that happens changes nothing."""
    people = state.applicants
    if not people.has_read[seats].all():
        new = np.unique(seats[~people.has_read[seats]])
        people.has_read[new] = True
        draw_errors(state, np.arange(len(people.person)), new)


def draw_errors(state: MarketData, nodes: Array, judges: Array) -> None:
    """Store these judges' lasting errors about the people at these nodes."""
    people, table, streams = state.applicants, state.table, state.streams.lasting
    person, draft = people.person.take(nodes), people.draft.take(nodes)
    errors = errors_about_people(table, judges, streams.key("error"), person)
    for number in range(1, draft.max(initial=0) + 1):
        # Wording is a part of the error. A redraft swaps the first draft's part for a new one.
        redrafted = np.flatnonzero(draft == number)
        noise = np.sqrt(1 - table.validity[judges] ** 2)[:, None]
        weight = table.wording / np.maximum(noise, table.wording)
        rest = errors_about_people(table, judges, streams.key("draft/0"), person[redrafted])
        new = errors_about_people(table, judges, streams.key(f"draft/{number}"), person[redrafted])
        # A standard normal whose correlation with the whole error is that weight.
        first = blend(weight, errors[:, redrafted], rest)
        errors[:, redrafted] += weight * (new - first)
    for judge, row in zip(judges.tolist(), errors, strict=True):
        people.errors[judge][nodes] = row


def adjustments(
    state: MarketData, screening: Screening, ids: Array, writers: Array, judges: Array
) -> Array:
    """[version, seat, position]: what policies add. `writers` has a row for each version.

    Each adjustment is called once, with the versions end to end.
    """
    versions, all_ids = len(writers), np.concatenate([ids] * len(writers))
    employers = state.applications.employer_of(all_ids)
    reading = Reading(all_ids, employers, writers.ravel(), np.concatenate([judges] * versions, 1))
    unadjusted = replace(screening, adjustments=[])  # So that an adjustment can ask for scores.
    added = np.zeros(reading.judges.shape, dtype=np.float32)
    shapes = (), all_ids.shape, (1, len(all_ids)), (len(added), 1), added.shape
    for adjustment in screening.adjustments:
        amounts = adjustment(state, unadjusted, reading)
        if np.shape(amounts) not in shapes:
            raise InputError(
                f"a policy's adjustment returned shape {np.shape(amounts)}. Return a number for "
                f"each application, {all_ids.shape}, or for each seat and application."
            )
        added += amounts
    if not np.isfinite(added).all():
        raise InputError("a policy's adjustment gave a score that is not finite. Return numbers.")
    return added.reshape(len(judges), versions, len(ids)).swapaxes(0, 1)


@sped_up_by(calls.attributed)
def attributed(state: MarketData, ids: Array, writers: Array) -> Array:
    """The writer that a classifier names: the true one, or else another on offer, at random.

    The luck belongs to the person's text, so it is the same at every employer and in every round.
    """
    sent, streams = state.applications, state.streams.lasting
    person, accuracy = state.applicants.person[sent.sender(ids)], state.employers.attribution
    is_wrong = streams.uniform("attribution", person) >= accuracy[sent.employer_of(ids)]
    wrong, guesses = is_wrong.nonzero()[0], writers.astype(np.int64)
    offer = state.writers_on_offer().nonzero()[0]
    guesses[wrong] = another(offer, writers[wrong], streams.uniform("guess", person[wrong]))
    return guesses


def another(offer: Array, writers: Array, luck: Array) -> Array:
    """For each writer, a different one of those on offer, if there is one."""
    place = offer.searchsorted(writers)
    is_on_offer = offer.take(place, mode="clip") == writers
    steps = is_on_offer + (luck * (len(offer) - is_on_offer)).astype(np.int64)
    return np.asarray(offer[(place + steps) % len(offer)])


def blend(weight: Array | float, signal: Array | float, noise: Array | float) -> Array:
    """Unit variance, and correlation `weight` with the signal."""
    return weight * signal + np.sqrt(1 - weight * weight) * noise


def read_resumes(state: MarketData, judge: int, nodes: Array, purpose: str) -> Array:
    """The score of a résumé that is sent to no employer, and so has no job fit."""
    _prepare_judges(state, np.array([[judge]]))
    table, people = state.table, state.applicants
    writer = people.writer[nodes]
    fresh = table.error_parts[judge, FRESH] * state.streams.normal(purpose, nodes)
    v = table.validity[judge] * (1 - state.masking[writer])
    unbiased = blend(v, people.quality[nodes], people.errors[judge, nodes] + fresh)
    scale = np.array(state.scenario.occupation_scales())[people.occupation[nodes]]
    return np.asarray(unbiased + scale * table.lift[judge, writer] + table.polish[writer])


def read_by_person(
    state: MarketData, purpose: str, ids: Array, noise: float, writer: int | None = None
) -> Array:
    streams, worth = state.streams, worth_of(state, ids)
    writers = state.applications.writer_of(ids) if writer is None else writer
    if state.masking.any():
        worth = blend(1 - state.masking[writers], worth, streams.normal(f"{purpose}/mask", ids))
    return np.asarray(worth + state.table.polish[writers] + noise * streams.normal(purpose, ids))

"""Judges, and people, reading the applications of a round."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import float32

from simulator.common.arrays import Array, compiled
from simulator.common.errors import InputError
from simulator.market.columns import Pools, fill_senders, largest_pool
from simulator.market.job_fit import Fit, People, fill_values, people_of, salt_of, value, values_of
from simulator.market.judging import FAMILY, FRESH, OWN, SHARED, blend, lasting_keys
from simulator.market.people import prepare_judges
from simulator.market.quick_draws import quick_normal, tag_of, term_key
from simulator.market.terms import Reading, Screening

if TYPE_CHECKING:
    from simulator.market.state import MarketState

AS_SENT, WITHOUT_LIFTS = -1, -2  # Versions of the résumés, beside "all by this writer".
ONLY_AS_SENT = np.array([AS_SENT])


def read(
    state: "MarketState",
    screening: Screening,
    pools: Pools,
    seats: Array,
    versions: Array = ONLY_AS_SENT,
) -> Array:
    """[version, seat, position]: the judges' scores."""
    table, people, sent = state.table, state.applicants, state.applications
    prepare_judges(state, seats)
    scores = np.empty((len(versions), seats.shape[1], len(pools.applications)), dtype=np.float32)
    _score(
        (pools.starts, pools.applications, pools.employers, state.employers.scale, seats),
        (people_of(state), state.job_fit.terms, sent.writers, sent.employer.shape[1]),
        (screening.validity, table.family, table.error_parts, people.errors),
        (screening.lift_in_effect, table.polish, state.masking, versions),
        state.streams.key("screen"),
        scores,
    )
    if screening.adjustments:
        _adjust(state, screening, pools, seats, versions, scores)
    return scores


def read_in_styles(
    state: "MarketState",
    screening: Screening,
    pools: Pools,
    seats: Array,
    models: Array,
    without_lifts: Array,
) -> Array:
    """[model, seat, position]: the scores, had the judges taken each résumé for that model's.

    A résumé gets the model's lifts and any adjustments for it, and keeps its own polish.
    """
    if screening.adjustments:  # They are made below, for each model.
        unadjusted = replace(screening, adjustments=[])
        without_lifts = read(state, unadjusted, pools, seats, np.array([WITHOUT_LIFTS]))[0]
    lifts = screening.lift_in_effect.T[models][:, seats.T] * state.employers.scale[pools.employers]
    scores: Array = without_lifts + lifts.astype(float32).repeat(pools.sizes, axis=2)
    if screening.adjustments:
        _adjust(state, screening, pools, seats, models, scores)
    return scores


def _adjust(
    state: "MarketState",
    screening: Screening,
    pools: Pools,
    seats: Array,
    versions: Array,
    scores: Array,
) -> None:
    ids, sent = pools.applications, state.applications
    employers, judges = sent.employer_of(ids), np.repeat(seats, pools.sizes, axis=0).T
    for version, own in zip(versions, scores, strict=True):
        writers = sent.writer_of(ids) if version < 0 else np.full(len(ids), version)
        way = replace(screening, lift=0 * screening.lift) if version == WITHOUT_LIFTS else screening
        for adjustment in screening.adjustments:
            own += adjustment(state, way, Reading(ids, employers, writers, judges))
    if not np.isfinite(scores).all():
        raise InputError("a policy's adjustment gave a score that is not finite. Return numbers.")


@compiled
def _score(
    pools: tuple[Array, Array, Array, Array, Array],
    resumes: tuple[People, Fit, Array, int],
    judges: tuple[Array, Array, Array, Array],
    styles: tuple[Array, Array, Array, Array],
    fresh_key: int,
    scores: Array,
) -> None:
    """Looking columns up and doing sums are in separate loops, so that the sums run on vectors."""
    starts, applications, employers, scale, seats = pools
    people, fit, writers, each = resumes
    validity, family, error_parts, errors = judges
    lift, polish, masking, versions = styles
    largest, flat_writers, (quality, person) = largest_pool(starts), writers.reshape(-1), people[:2]
    sender, tags = np.empty(largest, np.uint32), np.empty(largest, np.uint32)
    merit, shared = np.empty(largest, float32), np.empty(largest, float32)
    error, writer = np.empty(largest, float32), np.empty(largest, np.uint16)
    style, has_masking = np.empty(len(polish), float32), masking.any()
    for pool in range(len(seats)):
        start, end = starts[pool], starts[pool + 1]
        ids, size, salt = applications[start:end], end - start, salt_of(fit, employers[pool])
        fill_senders(ids, each, sender)
        first_errors = errors[seats[pool, 0]]
        rows = ids.view(np.uint32) if writers.shape[1] > 1 else sender
        for n in range(size):  # In one loop, so that a huge market's cache misses overlap.
            tags[n], writer[n] = person[sender[n]], flat_writers[rows[n]]
            merit[n], error[n] = quality[sender[n]], first_errors[sender[n]]
        for n in range(size):
            tags[n] = tag_of(tags[n], salt)
        fill_values(people, fit, sender, tags[:size], merit)
        shared_key = lasting_keys(fit[2], 0, 0)[0]
        for n in range(size):
            shared[n] = quick_normal(tags[n], shared_key)
        for seat in range(seats.shape[1]):
            # A judge's first reading has the same luck on every panel; a second one has its own.
            judge, reading = seats[pool, seat], 0
            for earlier in range(seat):
                reading += seats[pool, earlier] == judge
            fresh = term_key(fresh_key, judge + reading * len(family))
            keys, lasting = (*lasting_keys(fit[2], judge, family[judge]), fresh), errors[judge]
            for n in range(size if seat else 0):
                error[n] = lasting[sender[n]]
            _add_errors(tags[:size], keys, fit, error_parts[judge], shared, error)
            for number, version in enumerate(versions):
                weight = 0.0 if version == WITHOUT_LIFTS else scale[employers[pool]]
                for w in range(len(style)):
                    style[w] = weight * lift[judge, w] + polish[w]
                out = scores[number, seat, start:end]
                if version < 0 and has_masking:
                    for n in range(size):
                        signal, noise = _weights(validity[judge], masking[writer[n]])
                        out[n] = signal * merit[n] + noise * error[n]
                else:
                    signal, noise = _weights(validity[judge], masking[max(version, 0)])
                    for n in range(size):
                        out[n] = signal * merit[n] + noise * error[n]
                if version >= 0:
                    out += style[version]
                elif style.any():
                    for n in range(size):
                        out[n] += style[writer[n]]


@compiled
def _weights(validity: float, masking: float) -> tuple[float32, float32]:
    """Of merit and of error in a score."""
    signal = validity * (1 - masking)
    return float32(signal), float32(np.sqrt(1 - signal * signal))


@compiled
def _add_errors(
    tags: Array, keys: tuple[Any, ...], fit: Fit, parts: Array, shared: Array, error: Array
) -> None:
    """To a judge's errors about the people, add those about the pairs, and fresh ones."""
    a, b = float32(fit[1] * parts[SHARED]), float32(fit[1] * parts[FAMILY])
    c, d, of_person = float32(fit[1] * parts[OWN]), float32(parts[FRESH]), float32(fit[0])
    for n in range(len(tags)):
        apart = b * quick_normal(tags[n], keys[FAMILY]) + c * quick_normal(tags[n], keys[OWN])
        fresh = d * quick_normal(tags[n], keys[FRESH])
        error[n] = of_person * error[n] + a * shared[n] + apart + fresh


def read_resumes(state: "MarketState", judge: int, nodes: Array, purpose: str) -> Array:
    prepare_judges(state, np.array([[judge]]))
    table, people = state.table, state.applicants
    writer = people.writer[nodes]
    fresh = table.error_parts[judge, FRESH] * state.streams.normal(purpose, nodes)
    validity = table.validity[judge] * (1 - state.masking[writer])
    merit = blend(validity, people.quality[nodes], people.errors[judge, nodes] + fresh)
    scale = np.array(state.scenario.occupation_scales())[people.occupation[nodes]]
    return np.asarray(merit + scale * table.lift[judge, writer] + table.polish[writer])


def read_by_person(
    state: "MarketState", purpose: str, ids: Array, noise: float, writer: int | None = None
) -> Array:
    sent, streams = state.applications, state.streams
    writers = sent.writer_of(ids) if writer is None else writer
    quality = value(state, ids)
    if state.masking.any():
        quality = blend(1 - state.masking[writers], quality, streams.normal(f"{purpose}/mask", ids))
    return np.asarray(quality + state.table.polish[writers] + noise * streams.normal(purpose, ids))


def interview(state: "MarketState", ids: Array) -> Array:
    """The interviewer meets the applicant, so a résumé's masking hides nothing."""
    sent, key = state.applications, state.streams.key("interview")
    terms = people_of(state), state.job_fit.terms, state.table.polish
    return _interview(key, ids, sent.employer, sent.writers, terms, state.employers.interview_noise)


@compiled
def _interview(
    key: int,
    ids: Array,
    employer: Array,
    writers: Array,
    terms: tuple[People, Fit, Array],
    noise: Array,
) -> Array:
    people, fit, polish = terms
    ratings, rows = values_of(people, fit, employer, ids), ids.astype(np.uint32)
    luck, salt = np.empty(len(ids), float32), term_key(key, 0)
    for n in range(len(ids)):
        luck[n] = quick_normal(tag_of(rows[n], salt), np.uint32(1))
    if writers.shape[1] == 1:
        fill_senders(ids, employer.shape[1], rows)
    receiver, writer = employer.reshape(-1), writers.reshape(-1)
    for n in range(len(ids)):
        ratings[n] += polish[writer[rows[n]]] + noise[receiver[ids[n]]] * luck[n]
    return ratings

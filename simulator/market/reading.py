"""Judges, and people, reading the applications of a round."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.common.errors import InputError
from simulator.common.prefetch import prefetch
from simulator.market.columns import Pools
from simulator.market.job_fit import People, fill_values, people_of, value
from simulator.market.judging import FRESH, blend, fresh_purpose
from simulator.market.people import prepare_judges
from simulator.market.streams import Streams, coarse_normal_at, fill_normal
from simulator.market.terms import Reading, Screening

if TYPE_CHECKING:
    from simulator.market.state import MarketState

AS_SENT = -1
FITS_IN_CACHE = 300_000  # Applicants. With fewer, loading ahead costs more than it saves.


def read(
    state: "MarketState",
    screening: Screening,
    pools: Pools,
    seats: Array,
    versions: Sequence[int] = (AS_SENT,),
) -> Array:
    """[version, seat, position]: the judges' scores. A version is a writer for all, or AS_SENT."""
    table, people, sent = state.table, state.applicants, state.applications
    prepare_judges(state, seats.ravel().tolist())
    shape = len(table.names), seats.shape[1]
    keys = _fresh_keys(state.streams, tuple(people.read_by), tuple(screening.panel), shape)
    scores = np.empty((len(versions), seats.shape[1], len(pools.applications)), dtype=np.float32)
    _score(
        (pools.starts, pools.applications, pools.employers, state.employers.scale, seats),
        (people_of(state), people.errors, sent.writers, sent.employer.shape[1]),
        state.job_fit[:-1],
        (screening.validity, table.error_parts, keys),
        (screening.lift_in_effect, table.polish, state.masking, np.array(versions)),
        scores,
    )
    if screening.adjustments:
        _adjust(state, screening, pools, seats, versions, scores)
    return scores


@lru_cache(maxsize=16)  # Screening, the counterfactual and the tryouts of a round share them.
def _fresh_keys(
    streams: Streams, judges: tuple[int, ...], panel: tuple[int, ...], shape: tuple[int, int]
) -> Array:
    """[judge, which of its readings of one application]: the key of its fresh errors."""
    keys = np.zeros(shape, dtype=np.int64)
    for judge in judges:
        for reading in range(min(1 + panel.count(judge), shape[1])):
            keys[judge, reading] = streams.key(fresh_purpose("screen", judge, reading))
    return keys


def _adjust(
    state: "MarketState",
    screening: Screening,
    pools: Pools,
    seats: Array,
    versions: Sequence[int],
    scores: Array,
) -> None:
    ids, sent = pools.applications, state.applications
    employers, judges = sent.employer_of(ids), np.repeat(seats, pools.sizes, axis=0).T
    for version, own in zip(versions, scores, strict=True):
        writers = sent.writer_of(ids) if version == AS_SENT else np.full(len(ids), version)
        for adjustment in screening.adjustments:
            own += adjustment(state, screening, Reading(ids, employers, writers, judges))
    if not np.isfinite(scores).all():
        raise InputError("a policy's adjustment gave a score that is not finite. Return numbers.")


@compiled
def _score(
    pools: tuple[Array, Array, Array, Array, Array],
    resumes: tuple[People, Array, Array, int],
    fit: tuple[tuple[float, float], int, int, int, Array],
    judges: tuple[Array, Array, Array],
    styles: tuple[Array, Array, Array, Array],
    scores: Array,
) -> None:
    starts, applications, employers, scale, seats = pools
    people, errors, writers, each = resumes
    weights, all_employers, fit_key, shared_key, pair_keys = fit
    person = people[1]
    validity, error_parts, keys = judges
    lift, polish, masking, versions = styles
    per_application = 1 / each
    largest = 0
    for pool in range(len(seats)):
        largest = max(largest, starts[pool + 1] - starts[pool])
    # A pool's columns are gathered once, so that its judges work within the cache.
    sender, writer = np.empty(largest, dtype=np.uint32), np.empty(largest, dtype=np.uint16)
    merit, error, pairs = np.empty(largest), np.empty(largest), np.empty(largest, dtype=np.int64)
    shared = np.empty(largest)
    signal, noise, style = np.empty(len(polish)), np.empty(len(polish)), np.empty(len(polish))
    flat_writers, has_own_writer = writers.reshape(-1), writers.shape[1] > 1
    has_masking = masking.any()
    for pool in range(len(seats)):
        start, end = starts[pool], starts[pool + 1]
        ids = applications[start:end]
        for n in range(len(ids)):
            sender[n] = _sender(ids[n], per_application)
        for n in range(len(ids)):
            pairs[n] = person[sender[n]] * all_employers + employers[pool]
        fill_values(people, weights, fit_key, sender, pairs[: len(ids)], merit)
        for n in range(len(ids)):
            shared[n] = coarse_normal_at(shared_key, pairs[n])
        rows = ids.view(np.uint32) if has_own_writer else sender
        for n in range(len(ids)):
            writer[n] = flat_writers[rows[n]]
        if len(person) > FITS_IN_CACHE and pool + 1 < len(seats):
            coming = applications[end : starts[pool + 2]]
            _load_ahead(coming, per_application, people, flat_writers, errors[seats[pool + 1, 0]])
        for seat in range(seats.shape[1]):
            judge, reading = seats[pool, seat], 0
            for earlier in range(seat):
                reading += seats[pool, earlier] == judge
            fill_normal(keys[judge, reading], ids, error)
            lasting, (a, b, c, fresh), (family, own) = (
                errors[judge],
                error_parts[judge],
                pair_keys[judge],
            )
            for n in range(len(ids)):
                apart = b * coarse_normal_at(family, pairs[n]) + c * coarse_normal_at(own, pairs[n])
                of_pair = weights[1] * (a * shared[n] + apart)
                error[n] = weights[0] * lasting[sender[n]] + of_pair + fresh * error[n]
            for w in range(len(style)):
                signal[w] = validity[judge] * (1 - masking[w])
                noise[w] = np.sqrt(1 - signal[w] * signal[w])
                style[w] = scale[employers[pool]] * lift[judge, w] + polish[w]
            for number, version in enumerate(versions):
                out = scores[number, seat, start:end]
                if version == AS_SENT and not has_masking:
                    a, b = signal[0], noise[0]
                    for n in range(len(ids)):
                        out[n] = a * merit[n] + b * error[n] + style[writer[n]]
                elif version == AS_SENT:
                    for n in range(len(ids)):
                        w = writer[n]
                        out[n] = signal[w] * merit[n] + noise[w] * error[n] + style[w]
                else:
                    a, b, c = signal[version], noise[version], style[version]
                    for n in range(len(ids)):
                        out[n] = a * merit[n] + b * error[n] + c


@compiled
def _sender(application: int, per_application: float) -> np.int32:
    """Multiplying is several times faster than dividing."""
    return np.int32((np.int32(application) + 0.5) * per_application)


@compiled
def _load_ahead(
    ids: Array, per_application: float, people: People, writers: Array, errors: Array
) -> None:
    """A pool's applicants lie all over the columns. Fetch them while another pool is scored."""
    for application in ids:
        sender = _sender(application, per_application)
        prefetch(people[0], sender)
        prefetch(people[1], sender)
        prefetch(writers, sender if len(writers) == len(errors) else application)
        prefetch(errors, sender)


def read_resumes(state: "MarketState", judge: int, nodes: Array, purpose: str) -> Array:
    prepare_judges(state, [int(judge)])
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
    sent = state.applications
    terms = value(state, ids), state.table.polish, state.employers.interview_noise
    return _interview(state.streams.key("interview"), ids, sent.employer, sent.writers, terms)


@compiled
def _interview(
    key: int, ids: Array, employer: Array, writers: Array, terms: tuple[Array, Array, Array]
) -> Array:
    values, polish, noise = terms
    ratings = np.empty(len(ids))
    fill_normal(key, ids, ratings)
    for n in range(len(ids)):
        sender, choice = divmod(ids[n], employer.shape[1])
        merit = values[n] + polish[writers[sender, min(choice, writers.shape[1] - 1)]]
        ratings[n] = merit + noise[employer[sender, choice]] * ratings[n]
    return ratings

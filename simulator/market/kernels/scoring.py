"""The loops behind a score.

Looking columns up and doing sums are in separate loops, so that the sums run on vectors.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32

from simulator.common.arrays import Array
from simulator.market.columns import AS_SENT, FAMILY, FRESH, OWN, SHARED, JobFit
from simulator.market.kernels.compiling import compiled, inlined
from simulator.market.kernels.contenders import largest_pool
from simulator.market.kernels.draws import (
    FIT_TERM,
    PERSON_TERM,
    SHARED_TERM,
    employer_key,
    family_key,
    judge_key,
    quick_normal,
    tag_of,
    term_key,
    uniform_at,
)


class People(NamedTuple):
    quality: Array
    person: Array
    group: Array
    errors: Array


class Piles(NamedTuple):
    """The pools to read. `seats` and `scale` have a row for each."""

    employers: Array
    starts: Array
    applications: Array
    seats: Array
    scale: Array


class Texts(NamedTuple):
    writers: Array  # As in `Applications`.
    choices: int  # The most applications that one applicant sends.
    polish: Array
    masking: Array


class Judges(NamedTuple):
    validity: Array
    lift: Array
    family: Array
    error_parts: Array
    fresh_key: int


@compiled
def errors_about_people(
    key: int, judges: Array, family: Array, error_parts: Array, people: Array
) -> Array:
    tags, salt = np.empty(len(people), uint32), term_key(key, PERSON_TERM)
    for n in range(len(tags)):
        tags[n] = tag_of(people[n], salt)
    errors = np.empty((len(judges), len(people)), dtype=float32)
    for row, judge in enumerate(judges):
        error, (shared, of_family, own, _) = errors[row], _as_float32(error_parts[judge])
        keys = term_key(key, SHARED_TERM), family_key(key, family[judge]), judge_key(key, judge)
        for n in range(len(tags)):
            error[n] = (
                shared * quick_normal(tags[n], keys[SHARED])
                + of_family * quick_normal(tags[n], keys[FAMILY])
                + own * quick_normal(tags[n], keys[OWN])
            )
    return errors


@compiled
def worth(people: People, fit: JobFit, employer: Array, ids: Array) -> Array:
    senders, tags = np.empty(len(ids), uint32), np.empty(len(ids), uint32)
    _fill_senders(ids, employer.shape[1], senders)
    receiver, values = employer.reshape(-1), np.empty(len(ids), float32)
    for n in range(len(ids)):
        tags[n] = tag_of(people.person[senders[n]], employer_key(fit.key, receiver[ids[n]]))
        values[n] = people.quality[senders[n]]
    _add_job_fit(people, fit, senders, tags, values)
    return values.astype(np.float64)


@compiled
def score(
    piles: Piles,
    people: People,
    fit: JobFit,
    texts: Texts,
    judges: Judges,
    versions: Array,
    scores: Array,
) -> None:
    largest, all_writers = largest_pool(piles.starts), texts.writers.reshape(-1)
    sender, tags = np.empty(largest, uint32), np.empty(largest, uint32)
    worth, shared = np.empty(largest, float32), np.empty(largest, float32)
    error, writer = np.empty(largest, float32), np.empty(largest, np.uint16)
    bonus, shared_key = np.empty(len(texts.polish), float32), term_key(fit.key, SHARED_TERM)
    has_masking, seats = texts.masking.any(), piles.seats
    for pool in range(len(seats)):
        start, end = piles.starts[pool], piles.starts[pool + 1]
        ids, size = piles.applications[start:end], end - start
        _fill_senders(ids, texts.choices, sender)
        text = ids.view(uint32) if texts.writers.shape[1] > 1 else sender
        first_errors = people.errors[seats[pool, 0]]
        for n in range(size):  # In one loop, so that a huge market's cache misses overlap.
            tags[n], writer[n] = people.person[sender[n]], all_writers[text[n]]
            worth[n], error[n] = people.quality[sender[n]], first_errors[sender[n]]
        salt = employer_key(fit.key, piles.employers[pool])
        for n in range(size):
            tags[n] = tag_of(tags[n], salt)
        _add_job_fit(people, fit, sender, tags[:size], worth)
        for n in range(size):
            shared[n] = quick_normal(tags[n], shared_key)

        for seat in range(seats.shape[1]):
            judge, earlier_readings = seats[pool, seat], 0
            for earlier in range(seat):
                earlier_readings += seats[pool, earlier] == judge
            if seat:
                lasting = people.errors[judge]
                for n in range(size):
                    error[n] = lasting[sender[n]]
            _add_errors(judges, judge, earlier_readings, fit, tags[:size], shared, error)

            for version in range(len(versions)):
                written_by, lifts_of = versions[version, 0], versions[version, 1]
                out, validity = scores[version, seat, start:end], judges.validity[judge]
                if written_by == AS_SENT and has_masking:
                    for n in range(size):
                        signal, noise = _weights(validity, texts.masking[writer[n]])
                        out[n] = signal * worth[n] + noise * error[n]
                else:
                    masking = 0.0 if written_by == AS_SENT else texts.masking[written_by]
                    signal, noise = _weights(validity, masking)
                    for n in range(size):
                        out[n] = signal * worth[n] + noise * error[n]
                for true_writer in range(len(bonus)):
                    lift = judges.lift[judge, true_writer if lifts_of == AS_SENT else lifts_of]
                    polish = texts.polish[true_writer if written_by == AS_SENT else written_by]
                    bonus[true_writer] = piles.scale[pool] * lift + polish
                _add_by_writer(bonus, writer, out)


@compiled
def attributed(
    keys: tuple[int, int], market: tuple[Array, ...], offer: Array, ids: Array, writers: Array
) -> Array:
    """The true `writers` are overwritten with the guesses."""
    (person, employer, accuracy), senders = market, np.empty(len(ids), uint32)
    _fill_senders(ids, employer.shape[1], senders)
    receiver = employer.reshape(-1)
    for n in range(len(ids)):
        if uniform_at(keys[0], person[senders[n]]) >= accuracy[receiver[ids[n]]]:
            place = is_on_offer = 0
            for writer in offer:
                place += writer < writers[n]
                is_on_offer += writer == writers[n]
            steps = int(uniform_at(keys[1], person[senders[n]]) * (len(offer) - is_on_offer))
            writers[n] = offer[(place + is_on_offer + steps) % len(offer)]
    return writers


@inlined
def _fill_senders(ids: Array, choices: int, senders: Array) -> None:
    share = 1 / choices  # Multiplying is several times faster than dividing.
    for n in range(len(ids)):
        senders[n] = np.int32((np.int32(ids[n]) + 0.5) * share)


@inlined
def _as_float32(parts: Array) -> tuple[float32, float32, float32, float32]:
    return (
        float32(parts[SHARED]),
        float32(parts[FAMILY]),
        float32(parts[OWN]),
        float32(parts[FRESH]),
    )


@inlined
def _add_job_fit(people: People, fit: JobFit, senders: Array, tags: Array, values: Array) -> None:
    """Turn the senders' qualities, in `values`, into their worth."""
    of_person, of_pair = float32(fit.of_person), float32(fit.of_pair)
    key = term_key(fit.key, FIT_TERM)
    for n in range(len(tags)):
        values[n] = of_person * values[n] + of_pair * quick_normal(tags[n], key)
    if fit.group_quality.any():
        for n in range(len(tags)):
            values[n] += (1 - of_person) * fit.group_quality[people.group[senders[n]]]


@inlined
def _add_errors(
    judges: Judges,
    judge: int,
    earlier_readings: int,
    fit: JobFit,
    tags: Array,
    shared_draws: Array,
    error: Array,
) -> None:
    """To a judge's errors about the people, add those about the pairs, and fresh ones."""
    parts, of_person = judges.error_parts[judge], float32(fit.of_person)
    shared, family = float32(fit.of_pair * parts[SHARED]), float32(fit.of_pair * parts[FAMILY])
    own, fresh = float32(fit.of_pair * parts[OWN]), float32(parts[FRESH])
    of_family, of_judge = family_key(fit.key, judges.family[judge]), judge_key(fit.key, judge)
    of_reading = term_key(judges.fresh_key, judge + earlier_readings * len(judges.family))
    for n in range(len(tags)):
        unshared = family * quick_normal(tags[n], of_family) + own * quick_normal(tags[n], of_judge)
        new = fresh * quick_normal(tags[n], of_reading)
        error[n] = of_person * error[n] + shared * shared_draws[n] + unshared + new


@inlined
def _weights(validity: float, masking: float) -> tuple[float32, float32]:
    """Of worth and of error in a score."""
    signal = validity * (1 - masking)
    return float32(signal), float32(np.sqrt(1 - signal * signal))


@inlined
def _add_by_writer(bonus: Array, writer: Array, scores: Array) -> None:
    differs = False
    for other in bonus:
        differs |= other != bonus[0]
    if differs:
        for n in range(len(scores)):
            scores[n] += bonus[writer[n]]
    else:  # With no look-up, this runs on vectors.
        for n in range(len(scores)):
            scores[n] += bonus[0]

"""Judges, and people, reading the applications of a round."""

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.entry import prepare_judges
from simulator.market.judging import FRESH, compiled_blend, fresh_purpose
from simulator.market.state import MarketState, Pools, Screening
from simulator.market.streams import fill_normal

AS_SENT = -1


def seats_for(screening: Screening, leads: Array) -> Array:
    """[pool, seat]: the voters at employers with these lead judges."""
    seats = np.empty((len(leads), screening.lead_votes + len(screening.panel)), dtype=np.int64)
    seats[:, 0] = leads
    seats[:, int(screening.lead_votes) :] = screening.panel
    return seats


def lifts_in_effect(screening: Screening) -> Array:
    """[judge, the applicant's writer], after any rewrite and any truthful label."""
    lift = screening.lift
    text = lift if screening.rewriter is None else lift[:, [screening.rewriter]]
    return np.asarray(text + screening.true_label * lift)


def label_lifts(screening: Screening, seats: Array, labels: Array) -> Array:
    """What labels that were drawn at random add to the scores of these judges."""
    return np.asarray(screening.random_label * screening.lift[seats, labels])


def read(
    state: MarketState, screening: Screening, pools: Pools, seats: Array, writer: int = AS_SENT
) -> Array:
    """[seat, position]: the judges' scores, as sent or as if all were written with `writer`."""
    table, people, sent = state.table, state.applicants, state.applications
    judges = np.flatnonzero(np.bincount(seats.reshape(-1))).tolist()
    prepare_judges(state, judges)
    keys = np.zeros((len(table.names), seats.shape[1]), dtype=np.int64)
    for judge in judges:
        for reading in range(min(1 + screening.panel.count(judge), seats.shape[1])):
            keys[judge, reading] = state.streams.key(fresh_purpose("screen", judge, reading))
    scale = state.employers.scale[pools.employers]
    scores = np.empty((seats.shape[1], len(pools.applications)), dtype=np.float32)
    _score(
        (pools.starts, pools.applications, scale, seats),
        (people.quality, people.errors, sent.writer, writer),
        (screening.validity, table.error_parts[:, FRESH].copy(), keys),
        (lifts_in_effect(screening), table.polish),
        scores,
    )
    if screening.random_label:
        offer = np.sort(table.indexes(state.scenario.applicants.writers))
        labels = offer[state.streams.integers("label", pools.applications, len(offer))]
        readers = np.repeat(seats, pools.sizes, axis=0).T
        scores += label_lifts(screening, readers, labels) * np.repeat(scale, pools.sizes)
    return scores


@compiled
def _score(
    pools: tuple[Array, Array, Array, Array],
    resumes: tuple[Array, Array, Array, int],
    judges: tuple[Array, Array, Array],
    styles: tuple[Array, Array],
    scores: Array,
) -> None:
    starts, applications, scale, seats = pools
    quality, errors, writers, forced_writer = resumes
    validity, fresh, keys = judges
    lift, polish = styles
    per_application = 1 / writers.shape[1]  # Multiplying is several times faster than dividing.
    each = writers.shape[1]
    largest = 0
    for pool in range(len(seats)):
        largest = max(largest, starts[pool + 1] - starts[pool])
    # A pool's columns are gathered once, so that its judges work within the cache.
    sender, writer = np.empty(largest, dtype=np.uint32), np.empty(largest, dtype=np.uint16)
    merit, noise, style = np.empty(largest), np.empty(largest), np.empty(len(polish))
    for pool in range(len(seats)):
        ids = applications[starts[pool] : starts[pool + 1]]
        for n in range(len(ids)):
            sender[n] = np.int32((np.int32(ids[n]) + 0.5) * per_application)
        for n in range(len(ids)):
            merit[n] = quality[sender[n]]
        if forced_writer != AS_SENT:
            writer.fill(forced_writer)
        else:
            for n in range(len(ids)):
                writer[n] = writers[sender[n], np.uint32(ids[n] - sender[n] * each)]
        for seat in range(seats.shape[1]):
            judge, reading = seats[pool, seat], 0
            for earlier in range(seat):
                reading += seats[pool, earlier] == judge
            fill_normal(keys[judge, reading], ids, noise)
            for w in range(len(style)):
                style[w] = scale[pool] * lift[judge, w] + polish[w]
            lasting, out = errors[judge], scores[seat, starts[pool] : starts[pool + 1]]
            v, weight = validity[judge], fresh[judge]
            for n in range(len(ids)):  # Alone in its loop, so that many cache misses overlap.
                out[n] = lasting[sender[n]]
            for n in range(len(ids)):
                error = out[n] + weight * noise[n]
                out[n] = compiled_blend(v, merit[n], error) + style[writer[n]]


def read_by_person(
    state: MarketState, purpose: str, ids: Array, noise: float, writer: int = AS_SENT
) -> Array:
    """An interviewer's or reviewer's reading: quality, polish and noise, but no lift."""
    sent = state.applications
    writers = sent.writer_of(ids) if writer == AS_SENT else writer
    merit = state.applicants.quality[sent.sender(ids)] + state.table.polish[writers]
    return np.asarray(merit + noise * state.streams.normal(purpose, ids))


def interview(state: MarketState, ids: Array) -> Array:
    return read_by_person(state, "interview", ids, state.scenario.employers.interview_noise)

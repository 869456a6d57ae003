"""A round's metrics and tables, taken before anybody revises a choice."""

from collections import Counter
from statistics import NormalDist

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.evidence.lifts import BY_HAND
from simulator.market.reading import seats_for
from simulator.market.screening import called_if
from simulator.market.state import MarketState, Tally
from simulator.market.voting import NOBODY

TOP_QUARTER = NormalDist().inv_cdf(0.75)
COUNTERFACTUAL_SAMPLE = 2000  # Applications a round, or 1000 an occupation if that is more.
COUNTERFACTUAL_CALLBACKS = 100  # At least; one huge pool has too few, and only one judge.


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def count_round(state: MarketState) -> None:
    sent, shape = state.applications, (state.employers.occupation[-1] + 1, len(state.table.names))
    applications, callbacks = np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int64)
    occupation = state.applicants.occupation
    _count((sent.employer, sent.writer, sent.called), occupation, applications, callbacks)
    each = np.minimum(np.bincount(state.employers.occupation), sent.employer.shape[1])
    state.tally = Tally(applications / each[:, None], applications, callbacks)


@compiled
def _count(sent: tuple[Array, Array, Array], occupation: Array, sends: Array, calls: Array) -> None:
    employer, writer, called = sent
    for applicant in range(len(employer)):
        row = occupation[applicant]
        for choice in range(employer.shape[1]):
            sends[row, writer[applicant, choice]] += employer[applicant, choice] != NOBODY
            if called[applicant, choice]:
                calls[row, writer[applicant, choice]] += 1


def measure(state: MarketState, adopters: Array | None, with_penalty: bool) -> None:
    """Fill `state.metrics` and `state.records`. `adopters` marks a partial policy's employers."""
    people, sent, has_human = state.applicants, state.applications, state.table.has_human
    users = state.tally.users.sum(axis=0)
    writers = users / len(people.writer)
    judges = np.bincount(state.employers.judge, minlength=len(users)) / len(state.employers.judge)
    hired = sent.sender(sent.hires)
    strong = people.leaving & (people.quality > TOP_QUARTER)
    unsampled = np.zeros((2, len(state.tally.users)))
    by_hand, with_leader = _counterfactual(state, writers) if with_penalty else unsampled
    sizes = sent.pools.sizes
    calls = sum(screening.calls * sizes[members].sum() for screening, members in state.screenings)
    screeners, screen_hhi = _screeners(state)
    state.metrics = {
        "human_share": float(writers[BY_HAND]) if has_human else np.nan,
        "top_writer_share": float(writers[BY_HAND + 1 :].max()),
        "top_judge_share": float(judges.max()),
        "writer_hhi": float((writers**2).sum()),
        "judge_hhi": float((judges**2).sum()),
        "human_penalty": 1 - ratio(by_hand.sum(), with_leader.sum()),
        "hires": len(hired),
        "hire_quality": ratio(people.quality[hired].sum(), len(hired)),
        "shut_out": ratio((strong & ~people.ever_called).sum(), strong.sum()),
        "judge_calls": ratio(calls, sizes.sum()),
        "top_screener_share": float(screeners.max()),
        "screen_hhi": screen_hhi,
        **state.metrics,
    }
    if adopters is not None:
        _measure_adopters(state, adopters)
    with np.errstate(invalid="ignore"):
        rates = state.tally.callbacks.sum(axis=0) / state.tally.applications.sum(axis=0)
    state.records.append(
        (
            "shares",
            {"writer": writers, "judge": judges, "screener": screeners, "callback_rate": rates},
        )
    )
    if state.scenario.groups:
        _record_groups(state)
    if state.scenario.occupations:
        _record_occupations(state, by_hand, with_leader)


def _screeners(state: MarketState) -> tuple[Array, float]:
    """Each model's share of the judges' calls, and the chance that two employers screen alike."""
    calls, users = np.zeros(len(state.table.names)), Counter[tuple[int, ...]]()
    for screening, members in state.screenings:
        seats = seats_for(screening, state.employers.judge[members])
        np.add.at(calls, seats, state.applications.pools.sizes[members, None])
        users.update(map(tuple, np.sort(seats).tolist()))
    return calls / calls.sum(), sum(n * n for n in users.values()) / users.total() ** 2


def _counterfactual(state: MarketState, writers: Array) -> Array:
    """Callbacks in a sample of pools, by occupation: had each been written by hand, or with the
    leading model."""
    pools, occupation = state.applications.pools, state.employers.occupation
    callbacks = np.zeros((2, occupation[-1] + 1))
    on_offer = state.writers_on_offer() | (writers > 0)
    on_offer[BY_HAND] = False
    if not state.table.has_human or not on_offer.any():
        return callbacks
    leader = int(np.argmax(np.where(on_offer, writers, -1)))
    sample = max(COUNTERFACTUAL_SAMPLE, 1000 * callbacks.shape[1])
    count = -(-sample * len(occupation) // len(pools.applications))
    count = max(count, COUNTERFACTUAL_CALLBACKS // state.scenario.employers.shortlist)
    sampled = state.streams.order("counterfactual", len(occupation)) < count
    for screening, members in state.screenings:
        chosen = pools.of(members[sampled[members]])
        if len(chosen.applications):
            where = np.repeat(occupation[chosen.employers], chosen.sizes)
            outcomes = called_if(state, screening, chosen, [BY_HAND, leader])
            for row, called in zip(callbacks, outcomes, strict=True):
                row += np.bincount(where[called], minlength=len(row))
    return callbacks


def _measure_adopters(state: MarketState, adopters: Array) -> None:
    sent = state.applications
    quality = state.applicants.quality[sent.sender(sent.hires)]
    adopted = adopters[sent.employer.reshape(-1)[sent.hires]]
    theirs, others = (ratio(quality[side].sum(), side.sum()) for side in (adopted, ~adopted))
    state.metrics |= {"adopter_hire_quality": theirs, "adopter_gain": theirs - others}


def _record_groups(state: MarketState) -> None:
    people, sent = state.applicants, state.applications
    groups, employers = len(state.scenario.groups), len(state.employers.judge)
    receiver = np.repeat(sent.pools.employers, sent.pools.sizes)
    cell = receiver * groups + people.group[sent.sender(sent.pools.applications)]
    called = sent.called.reshape(-1)[sent.pools.applications]
    sends, calls = (np.bincount(c, minlength=employers * groups) for c in (cell, cell[called]))
    by_hand = np.mean(sent.writer == BY_HAND, axis=1, where=sent.employer != NOBODY)
    by_group = {
        "group": np.arange(groups),
        "applicants": np.bincount(people.group, minlength=groups),
        "by_hand": np.bincount(people.group, by_hand, groups),
        "applications": sends.reshape(-1, groups).sum(axis=0),
        "callbacks": calls.reshape(-1, groups).sum(axis=0),
        "hires": np.bincount(people.group[people.hired], minlength=groups),
    }
    employer, group = np.divmod(np.arange(employers * groups), groups)
    by_employer = {"employer": employer, "group": group, "applications": sends, "callbacks": calls}
    state.records += [("group_rounds", by_group), ("employer_rounds", by_employer)]


def _record_occupations(state: MarketState, by_hand: Array, with_leader: Array) -> None:
    users, people = state.tally.users, state.applicants
    count, hired = len(users), people.occupation[people.hired]
    hires = np.bincount(hired, minlength=count)
    with np.errstate(invalid="ignore"):
        columns = {
            "occupation": np.arange(count),
            "human_share": users[:, BY_HAND] / users.sum(axis=1),
            "top_writer_share": users[:, BY_HAND + 1 :].max(axis=1) / users.sum(axis=1),
            "hires": hires,
            "hire_quality": np.bincount(hired, people.quality[people.hired], count) / hires,
            "sample_callbacks_by_hand": by_hand,
            "sample_callbacks_with_leader": with_leader,
        }
    if not state.table.has_human:
        columns["human_share"] = np.full(count, np.nan)
    state.records.append(("occupation_rounds", columns))

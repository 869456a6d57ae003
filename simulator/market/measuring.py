"""A round's metrics, taken before anybody revises a choice."""

from statistics import NormalDist

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market import breakdowns
from simulator.market.columns import Tally
from simulator.market.counterfactual import (
    callbacks_without_lifts,
    counterfactual_callbacks,
    sampled_pools,
)
from simulator.market.screeners import count_screeners
from simulator.market.state import MarketState
from simulator.scenario.evidence.lifts import BY_HAND

TOP_QUARTER = NormalDist().inv_cdf(0.75)
NEED_A_ROUND = (
    *("human_penalty", "displaced", "hires", "hire_quality", "shut_out", "judge_calls"),
    *("top_screener_share", "screen_hhi", "cost", "switch_rate"),
)


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def count_round(state: MarketState) -> None:
    sent, shape = state.applications, (state.employers.occupation[-1] + 1, len(state.table.names))
    tally = state.tally = Tally(np.zeros(shape), np.zeros(shape, int), np.zeros(shape, int))
    totals = tally.users, tally.applications, tally.callbacks
    _count(
        (sent.counts, sent.callbacks, sent.writers, sent.called),
        state.applicants.occupation,
        *totals,
    )


@compiled
def _count(
    sent: tuple[Array, Array, Array, Array],
    occupation: Array,
    users: Array,
    sends: Array,
    calls: Array,
) -> None:
    counts, all_callbacks, writers, called = sent
    for applicant in range(len(counts)):
        row, first = np.uint32(occupation[applicant]), np.uint16(writers[applicant, 0])
        same, callbacks = counts[applicant], all_callbacks[applicant]
        for choice in range(1, min(writers.shape[1], counts[applicant])):
            writer, is_called = writers[applicant, choice], called[applicant, choice]
            if writer != first:
                users[row, writer] += 1 / counts[applicant]
                sends[row, writer] += 1
                calls[row, writer] += is_called
                same -= 1
                callbacks -= is_called
        users[row, first] += 1.0 if same == counts[applicant] else same / counts[applicant]
        sends[row, first] += same
        calls[row, first] += callbacks


def opening_metrics(state: MarketState) -> dict[str, float]:
    """Before the first round only the shares are known."""
    writers = np.bincount(state.applicants.writer, minlength=len(state.table.names))
    judges = state.employers.judge_shares(len(writers))
    shares = _concentration(state, writers / writers.sum(), judges)
    return shares | dict.fromkeys(NEED_A_ROUND, np.nan)


def _concentration(state: MarketState, writers: Array, judges: Array) -> dict[str, float]:
    (by_hand, *model_writers), (_, *model_judges) = writers.tolist(), judges.tolist()
    users = sum(model_writers)
    return {
        "human_share": by_hand if state.table.has_human else np.nan,
        "top_writer_share": max(model_writers),
        "top_model_share": ratio(max(model_writers), users),
        "effective_models": ratio(users**2, sum(share**2 for share in model_writers)),
        "top_judge_share": max(model_judges),
        "writer_hhi": float(writers @ writers),
        "judge_hhi": float(judges[BY_HAND + 1 :] @ judges[BY_HAND + 1 :]),
    }


def measure(state: MarketState, adopters: Array | None, with_penalty: bool) -> None:
    """Fill `state.metrics` and `state.records`. `adopters` marks a partial policy's employers."""
    people, sent, added = state.applicants, state.applications, state.metrics
    writers, rates = _by_writer(state.tally.users, state.tally.applications, state.tally.callbacks)
    writers, judges = writers / len(people.writer), state.employers.judge_shares(len(writers))
    sample = sampled_pools(state) if with_penalty else []
    ids, called, deserved = callbacks_without_lifts(state, sample)
    receiver, employers = sent.employer_of(ids), len(state.employers.judge)
    moved = [np.bincount(receiver[which], minlength=employers) for which in (called, ~deserved)]
    sampled = np.vstack([counterfactual_callbacks(state, sample, writers), moved])
    by_hand, with_leader, callbacks, displaced = sampled.sum(axis=1).tolist()
    screeners, applications = count_screeners(state), len(sent.pools.applications)
    by_people, *by_models = screeners.readings.sum(axis=0).tolist()
    model_calls = sum(by_models)
    policies_readings = added.pop("human_readings", None)
    policies_cost = added.pop("cost", 0.0)
    policies_cost += (policies_readings or 0.0) * state.scenario.employers.reading_price
    state.metrics = {
        **_concentration(state, writers, judges),
        "human_penalty": 1 - ratio(by_hand, with_leader),
        "displaced": ratio(displaced, callbacks),
        "hires": len(sent.hires),
        "hire_quality": ratio(people.quality[sent.sender(sent.hires)].sum(), len(sent.hires)),
        "shut_out": ratio(*_shut_out(people.leaving, people.quality, people.ever_called)),
        "judge_calls": (model_calls + sum(screeners.extra_calls.tolist())) / applications,
        "top_screener_share": ratio(max(by_models), model_calls),
        "screen_hhi": screeners.alike,
        "cost": sum(screeners.dollars.tolist()) / applications + policies_cost,
        "switch_rate": sum(screeners.switches.tolist()) / len(state.employers.judge),
        **added,
    }
    if by_people or policies_readings is not None:
        state.metrics["human_readings"] = by_people / applications + (policies_readings or 0.0)
    if adopters is not None:
        _measure_adopters(state, adopters)
    calls = np.array([0.0, *by_models]) / max(model_calls, 1)  # All 0 if only people screen.
    shares = {"writer": writers, "judge": judges, "screener": calls}
    state.records.append(("shares", {**shares, "callback_rate": rates}))
    if sample:
        breakdowns.record_displaced(state, ids, called, deserved)
    if state.scenario.groups:
        breakdowns.record_groups(state)
    if state.scenario.occupations:
        breakdowns.record_occupations(state, sampled)
    if state.scenario.segments:
        breakdowns.record_segments(state, sampled, screeners)


@compiled
def _by_writer(users: Array, applications: Array, callbacks: Array) -> tuple[Array, Array]:
    """Users and callback rates, over all occupations."""
    return users.sum(axis=0), callbacks.sum(axis=0) / applications.sum(axis=0)


@compiled
def _shut_out(leaving: Array, quality: Array, ever_called: Array) -> tuple[int, int]:
    """Strong applicants who leave without a callback, and all strong ones who leave."""
    uncalled = strong = 0
    for node in range(len(leaving)):
        is_strong = leaving[node] & (quality[node] > TOP_QUARTER)
        uncalled += is_strong & (not ever_called[node])
        strong += is_strong
    return uncalled, strong


def _measure_adopters(state: MarketState, adopters: Array) -> None:
    sent = state.applications
    quality = state.applicants.quality[sent.sender(sent.hires)]
    adopted = adopters[sent.employer_of(sent.hires)]
    theirs, others = (ratio(quality[side].sum(), side.sum()) for side in (adopted, ~adopted))
    state.metrics |= {"adopter_hire_quality": theirs, "adopter_gain": theirs - others}

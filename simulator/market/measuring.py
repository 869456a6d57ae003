"""Counting a round, and taking every metric of it."""

from collections.abc import Iterable

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market import breakdowns
from simulator.market.columns import Sampled, Tally
from simulator.market.counterfactual import screen_again
from simulator.market.metric_base import Where, can_be_split
from simulator.market.metrics import KNOWN_AT_THE_START, MODELS, STANDARD_METRICS
from simulator.market.screeners import count_screeners
from simulator.market.state import MarketState
from simulator.scenario.registry import MEASURES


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
    whole = np.zeros_like(sends)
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
        if same == counts[applicant]:
            whole[row, first] += 1  # Counting in whole numbers is quicker.
        else:
            users[row, first] += same / counts[applicant]
        sends[row, first] += same
        calls[row, first] += callbacks
    users += whole


def opening_metrics(state: MarketState) -> dict[str, float]:
    """Before the first round only the shares are known."""
    users = np.bincount(state.applicants.writer, minlength=len(state.table.names))[None]
    state.tally = Tally(1.0 * users, 0 * users, 0 * users)
    _count_shares(state)
    return dict.fromkeys(STANDARD_METRICS, np.nan) | _of_the_market(state, KNOWN_AT_THE_START)


def measure(state: MarketState, in_full: bool, only: Iterable[str] | None = None) -> None:
    """Fill `state.metrics` and `state.records`. A round that is not kept needs `only` a few."""
    rates, added = _count_shares(state), state.metrics
    state.screeners = count_screeners(state)
    employers = len(state.employers.judge)
    if in_full:
        state.sampled = screen_again(state)
    else:
        state.sampled = Sampled(np.zeros((4, employers)), [], np.zeros((0, employers)))
        state.recent_callbacks.clear()

    # What policies spend joins the cost of screening.
    spent, readings = added.pop("cost", 0.0), added.pop("human_readings", None)
    metrics = state.metrics = _of_the_market(state, [*only, "cost"] if only else MEASURES) | added
    metrics["cost"] += spent + (readings or 0.0) * state.scenario.employers.reading_price
    if readings is not None:
        metrics["human_readings"] = metrics.get("human_readings", 0.0) + readings

    by_models = state.screeners.readings.sum(axis=0).tolist()[MODELS]
    calls, sent = np.array([0.0, *by_models]), len(state.applications.pools.applications)
    shares = {"writer": state.tally.writer_shares, "judge": state.tally.judge_shares}
    shares["screener"] = calls / max(sum(by_models), 1)  # All 0 if only people screen.
    state.records.append(("shares", {**shares, "calls": calls / sent, "callback_rate": rates}))
    if in_full and state.scenario.groups:
        breakdowns.record_groups(state)
    for part in ("occupation", "segment"):
        if in_full and getattr(state.scenario, f"{part}s"):
            breakdowns.record_parts(state, part)


def _count_shares(state: MarketState) -> Array:
    """Returns each writer's callback rate."""
    tally = state.tally
    users, rates = _by_writer(tally.users, tally.applications, tally.callbacks)
    tally.writer_shares = users / len(state.applicants.writer)
    tally.judge_shares = state.employers.judge_shares(len(users))
    return rates


@compiled
def _by_writer(users: Array, applications: Array, callbacks: Array) -> tuple[Array, Array]:
    return users.sum(axis=0), callbacks.sum(axis=0) / applications.sum(axis=0)


def _of_the_market(state: MarketState, names: Iterable[str]) -> dict[str, float]:
    values, where = {}, Where(state)
    for name in names:
        function = MEASURES[name]
        value = function(state, where) if can_be_split(function) else function(state)
        if isinstance(value, tuple):
            values[name] = float(value[0]) / float(value[1]) if value[1] else np.nan
        elif value is not None:
            values[name] = value if isinstance(value, int) else float(value)
    return values

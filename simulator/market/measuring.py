"""Counting a round, and taking each metric for the whole market or for its parts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.market.columns import Screeners, Tally
from simulator.market.counterfactual import nothing_sampled, screen_again
from simulator.market.kernels import calls
from simulator.market.kernels.compiling import sped_up_by
from simulator.market.state import MarketState
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.registry import MEASURES, built_in


@dataclass(frozen=True)
class Metric:
    """How a metric is named and shown. `least` and `most` bound its intervals."""

    label: str
    meaning: str = ""
    percent: bool = False
    better: Literal["lower", "higher", "zero"] | None = None
    least: float = float("-inf")
    most: float = float("inf")


METRICS: dict[str, Metric] = {}
Function = TypeVar("Function", bound=Callable[..., Any])


def metric(label: str, **about: Any) -> Callable[[Function], Function]:
    """Measure this function in every round, as the metric of its name.

    It takes `state`, and also `where` if it is to be split by segment and by occupation. It
    returns a number, or `(part, whole)` for a ratio, or None if there is nothing to report.
    Its docstring is its meaning, and `about` takes the other fields of `Metric`.
    """
    if not isinstance(label, str):
        raise InputError('metric takes a label, as in @metric("share called back").')

    def add(function: Function) -> Function:
        name = function.__name__
        if name in built_in(MEASURES):
            raise InputError(f"the metric {name} is built in. Give your function another name.")
        meaning = " ".join((function.__doc__ or "").split()).removesuffix(".")
        fields: dict[str, Any] = {"meaning": meaning, **about}
        METRICS[name], MEASURES[name] = Metric(label, **fields), function
        return function

    return add


def can_be_split(function: Callable[..., Any]) -> bool:
    return function.__code__.co_argcount > 1


class NotSplit(Exception):
    """What a metric counts is not divided among these parts, as applicants among segments."""


@dataclass(frozen=True)
class Where:
    """Adds values up over the whole market, or for each of its segments or occupations."""

    state: MarketState
    by: str = ""  # "segment", "occupation", or nothing for the whole market.

    def employers(self, values: Array | float) -> Any:
        """Of a value for each employer, or one for all."""
        employers = self.state.employers
        return self._add_up(values, getattr(employers, self.by or "segment"))

    def applicants(self, values: Array | float) -> Any:
        if self.by == "segment":
            raise NotSplit
        return self._add_up(values, self.state.applicants.occupation)

    def hires(self, values: Array | float) -> Any:
        """Of a value for each of `state.applications.hires`."""
        sent = self.state.applications
        if not self.by:
            return self._add_up(values, sent.hires)
        parts = getattr(self.state.employers, self.by)
        return self._add_up(values, parts[sent.employer_of(sent.hires)])

    def rows(self, rows: Array, by: str) -> Any:
        """Of totals that already have a row for each segment, or for each occupation."""
        if self.by not in ("", by):
            raise NotSplit
        if self.by:
            return rows
        return rows[0] if len(rows) == 1 else rows.sum(axis=0)

    def _add_up(self, values: Array | float, part: Array) -> Any:
        if isinstance(values, np.ndarray) and len(values) != len(part):
            raise InputError(
                f"a metric gave `where` {len(values):,} values for {len(part):,} applicants, "
                "employers or hires. Give one for each; hires are `state.applications.hires`."
            )
        if not self.by:
            return values.sum() if isinstance(values, np.ndarray) else values * len(part)
        count = len(self.state.segments if self.by == "segment" else self.state.tally.users)
        if isinstance(values, np.ndarray):
            return np.bincount(part, values, count)
        return values * np.bincount(part, minlength=count)


def count_round(state: MarketState) -> None:
    set_tally(state, *add_up(state))


@sped_up_by(calls.add_up)
def add_up(state: MarketState) -> tuple[Array, Array, Array]:
    """Users, applications and callbacks, each as [occupation, writer]."""
    writers, sends, callbacks = state.applications.outcomes()
    cells = state.applicants.occupation[:, None], writers

    def total(values: Array) -> Array:
        table = np.zeros((len(state.employers.first) - 1, len(state.prices)), values.dtype)
        np.add.at(table, cells, values)
        return table

    return total(sends / state.applications.counts[:, None]), total(sends), total(callbacks)


def set_tally(state: MarketState, users: Array, applications: Array, callbacks: Array) -> None:
    writer_shares = users.sum(axis=0) / len(state.applicants.writer)
    judge_shares = state.employers.judge_shares(len(writer_shares))
    state.tally = Tally(users, applications, callbacks, writer_shares, judge_shares)


def count_screeners(state: MarketState) -> Screeners:
    """Who really reads the applications."""
    employers, sizes = state.employers, state.applications.pools.sizes
    readings, tables = np.zeros((len(state.segments), len(state.prices))), []
    cells = employers.segment * len(state.prices) + employers.judge
    for screening, members in state.screenings:
        by_lead = np.bincount(cells[members], sizes[members], readings.size).reshape(readings.shape)
        tables.append(by_lead)
        if screening.lead_votes:
            readings += by_lead
        for judge in screening.panel:
            readings[:, judge] += by_lead.sum(axis=1)
    return Screeners(readings, tables)


def measure(state: MarketState, in_full: bool, only: Iterable[str] | None = None) -> None:
    """Fill `state.metrics` and `state.records`. A round that is not kept needs `only` a few."""
    added, tally = state.metrics, state.tally
    state.screeners = count_screeners(state)
    state.sampled = screen_again(state) if in_full else nothing_sampled(state)

    # What policies spend joins the cost of screening.
    spent, by_people = added.pop("cost", 0.0), added.pop("human_readings", None)
    metrics = state.metrics = of_the_market(state, only or MEASURES) | added
    if "cost" in metrics:
        metrics["cost"] += spent + (by_people or 0.0) * state.scenario.employers.reading_price
    if by_people is not None:
        metrics["human_readings"] = metrics.get("human_readings", 0.0) + by_people

    readings = state.screeners.readings.sum(axis=0)
    readings[BY_HAND] = 0
    with np.errstate(invalid="ignore"):
        callback_rates = tally.callbacks.sum(axis=0) / tally.applications.sum(axis=0)
    shares = {
        "writer": tally.writer_shares,
        "judge": tally.judge_shares,
        "screener": readings / max(readings.sum(), 1),  # All 0 if only people screen.
        "calls": readings / len(state.applications.pools.applications),
        "callback_rate": callback_rates,
    }
    state.records.append(("shares", shares))


def of_the_market(state: MarketState, names: Iterable[str]) -> dict[str, float]:
    values, where = {}, Where(state)
    for name in names:
        function = MEASURES[name]
        value = function(state, where) if can_be_split(function) else function(state)
        if isinstance(value, tuple):
            values[name] = float(value[0]) / float(value[1]) if value[1] else np.nan
        elif value is not None:
            values[name] = value if isinstance(value, int) else float(value)
    return values

"""What `compare` works out beyond its summary: each policy's effect, and sampled histories."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.engine.outcome import Tables
from simulator.experiments.intervals import mean_interval
from simulator.experiments.playing import NEGLIGIBLE, all_settled
from simulator.experiments.summary import RANGE, TIPPED, concentrated_above
from simulator.market.columns import NOBODY
from simulator.market.metrics import LEADER
from simulator.market.state import MarketState
from simulator.market.streams import Streams
from simulator.scenario.schema import BASELINE, Scenario

STARVED = 0.5  # With this many effective models fewer than with no bias, a market is not open.
SAME_PLACE = 0.1  # A leader that ends this near the baseline's has, in the end, won as much.
PREVENTS, REDUCES, DELAYS, NO_EFFECT = "prevents", "reduces", "only delays", "does not affect"
INCREASES, TOO_EARLY, UNCLEAR, IDLE = "increases", "too early to say", "unclear", "cannot act"
MOST_ROWS = 2_000_000


def policy_effects(tables: Tables, scenario: Scenario, idle: Collection[str] = ()) -> pd.DataFrame:
    """A row for each arm beside the baseline, from `rounds`, `settling` and `summary`."""
    ends = tables["summary"].query("metric == @LEADER").set_index("arm")
    settled, limit = all_settled(tables["settling"], ["arm"]), concentrated_above(scenario)
    trends = tables["settling"].query("metric == @LEADER").set_index("arm")
    is_rising = bool(trends["change"].get(BASELINE, 0) > 0)
    level = TIPPED if ends.loc[BASELINE, "mean"] > TIPPED else limit
    times = _times_to_reach(tables["rounds"], level)
    rows = []
    for arm in ends.index.drop(BASELINE):
        delay = _delay(times[arm], times[BASELINE], scenario.rounds)
        effect = classify(ends.loc[arm], ends.loc[BASELINE], delay["delay_low"], limit)
        # A baseline that is still concentrating can only make the difference larger.
        both = settled[arm] & (settled[BASELINE] | is_rising)
        if arm in idle:
            effect = IDLE
        elif effect in (PREVENTS, REDUCES) and (pd.isna(both) or not both):
            effect = TOO_EARLY
        elif effect == PREVENTS and _starves_models(tables, arm):
            effect = REDUCES
        row = {"arm": arm, "effect": effect, "level": level, **delay, "settled": settled[arm]}
        rows.append(row)
    return pd.DataFrame(rows).assign(rounds=scenario.rounds).astype({"settled": "boolean"})


def excess_removed(finals: pd.DataFrame, control: pd.DataFrame) -> pd.DataFrame:
    """The share of the leader's excess over the control that each arm removes, market by market.

    It is taken in the `removed_in` markets that have an excess worth removing.
    """
    leaders = finals.pivot(index="replicate", columns="arm", values=LEADER)
    excess = leaders[BASELINE] - control.set_index("replicate")[LEADER]
    removed = leaders.apply(lambda leader: (leaders[BASELINE] - leader) / excess)
    removed = removed[excess > SAME_PLACE]
    ranges = removed.quantile(list(RANGE.values())).T
    ranges.columns = pd.Index(["removed", "removed_p10", "removed_p90"])
    return ranges.assign(removed_in=len(removed)).reset_index()


def _starves_models(tables: Tables, arm: str) -> bool:
    own, control = (tables[t].query("metric == 'effective_models'") for t in ("summary", "control"))
    return bool(own.set_index("arm")["mean"][arm] <= control["mean"].iloc[0] - STARVED)


def classify(end: Any, baseline: Any, least_delay: float, limit: float) -> str:
    """From the summary's rows for the leader's share, in the arm and in the baseline."""
    is_concentrated = baseline["low"] > limit
    is_lower = end["diff_high"] < 0 and end["diff"] < -NEGLIGIBLE
    if end["diff_low"] > 0 and end["diff"] > NEGLIGIBLE:
        return INCREASES
    if is_concentrated and is_lower and max(end["high"], end.get("p90", 0)) < limit:
        return PREVENTS
    if is_concentrated and least_delay > 0 and end["diff"] > -SAME_PLACE:
        return DELAYS
    if is_lower:
        return REDUCES
    return NO_EFFECT if end["diff_low"] > -SAME_PLACE and end["diff_high"] < SAME_PLACE else UNCLEAR


def _times_to_reach(rounds: pd.DataFrame, level: float) -> pd.DataFrame:
    """A row per replicate and a column per arm: the first round at this level, if there is one."""
    when = rounds["round"].where(rounds[LEADER] >= level)
    return when.groupby([rounds["replicate"], rounds["arm"]]).min().unstack()


def _delay(times: Any, baseline: Any, horizon: int) -> dict[str, float]:
    """The paired difference of mean times. One that never comes counts as the horizon."""
    later = times.fillna(horizon) - baseline.fillna(horizon)
    if baseline.isna().all():
        later *= np.nan  # There is nothing to delay.
    delay, low, high = np.clip(mean_interval(later), -horizon, horizon)
    return {"delay": delay, "delay_low": low, "delay_high": high, "not_reached": times.isna().sum()}


def check_trace(count: int, scenario: Scenario, arms: list[str]) -> None:
    rounds = scenario.most_rounds()
    if min(count, scenario.applicants.count) * rounds * len(arms) > MOST_ROWS:
        raise InputError(
            f"--trace {count}: over {rounds:,} rounds that passes the limit of "
            f"{MOST_ROWS:,} rows. Follow fewer, or play fewer rounds."
        )


def histories(scenario: Scenario, arms: list[str], count: int) -> Tables:
    """The same nodes and employers are followed in every arm."""
    from simulator.market.model import HiringMarket  # Mesa is slow to import.

    streams = Streams(scenario.seed)
    nodes = np.flatnonzero(streams.order("trace/nodes", scenario.applicants.count) < count)
    firms = np.flatnonzero(streams.order("trace/employers", scenario.employers.count) < count)
    applicants, employers = [], []
    for arm in arms:
        market = HiringMarket(scenario, scenario.seed, arm)
        market.skip_penalty_until(scenario.rounds)
        for round in range(scenario.rounds):
            market.step()
            where = {"arm": arm, "replicate": 0, "round": round}
            applicants.append(pd.DataFrame(where | _applicants(market.state, nodes)))
            employers.append(pd.DataFrame(where | _employers(market.state, firms)))
    return {
        "applicants": pd.concat(applicants, ignore_index=True),
        "employers": pd.concat(employers, ignore_index=True),
    }


def _joined(items: Iterable[object]) -> str | None:
    return "; ".join(map(str, items)) or None


def _named(names: Iterable[str], positions: Array) -> Array | None:
    known = np.array(list(names), dtype=object)
    return known[positions] if len(known) else None


def _applicants(state: MarketState, nodes: Array) -> dict[str, Any]:
    people, sent, names = state.applicants, state.applications, state.table.names
    hirer, worth = np.full(len(people.person), np.nan), np.full(len(people.person), np.nan)
    worth[sent.sender(sent.hires)] = state.value(sent.hires)
    hirer[sent.sender(sent.hires)] = sent.employer_of(sent.hires)
    is_sent = sent.employer != NOBODY

    def writers_used(node: int) -> Iterable[str]:
        return dict.fromkeys(names[writer] for writer in sent.writer[node][is_sent[node]])

    return {
        "node": nodes,
        "person": people.person[nodes],
        "group": _named(state.scenario.groups, people.group[nodes]),
        "occupation": _named(state.scenario.occupations, people.occupation[nodes]),
        "quality": people.quality[nodes],
        "age": people.age[nodes],
        "writer": [_joined(writers_used(node)) for node in nodes],
        "applied_to": [_joined(sent.employer[node][is_sent[node]]) for node in nodes],
        "called_by": [_joined(sent.employer[node][sent.called[node]]) for node in nodes],
        "hired_by": pd.array(hirer[nodes], dtype="Int64"),
        "worth": worth[nodes],
    }


def _employers(state: MarketState, firms: Array) -> dict[str, Any]:
    employers, sent, names = state.employers, state.applications, state.table.names
    leads, screeners = employers.last_judge, {}  # By now `judge` is the next round's choice.
    for screening, members in state.screenings:
        members = np.intersect1d(members, firms)
        for firm, seats in zip(members, screening.seats(leads[members]), strict=True):
            screeners[firm] = _joined(names[judge] for judge in seats)
    hired, hirer = state.applicants.person[sent.sender(sent.hires)], sent.employer_of(sent.hires)
    segments = state.scenario.segment_names() if state.scenario.segments else ()
    return {
        "employer": firms,
        "segment": _named(segments, employers.segment[firms]),
        "occupation": _named(state.scenario.occupations, employers.occupation[firms]),
        "judge": _named(names, leads[firms]),
        "screened_by": [screeners[firm] for firm in firms],
        "applications": sent.pools.sizes[firms],
        "callbacks": np.bincount(sent.employer[sent.called], minlength=len(leads))[firms],
        "hires": np.bincount(hirer, minlength=len(leads))[firms],
        "hired": [_joined(hired[hirer == firm]) for firm in firms],
    }

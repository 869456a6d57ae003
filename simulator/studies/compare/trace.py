"""`--trace`: the histories of sampled nodes and employers, in each arm's first replicate."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.engine.outcome import Tables
from simulator.market.columns import NOBODY
from simulator.market.state import MarketState
from simulator.market.streams import Streams
from simulator.scenario.schema import Scenario

MOST_ROWS = 2_000_000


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
    hirer, worth = np.full((2, len(people.person)), np.nan)
    worth[sent.sender(sent.hires)] = state.value(sent.hires)
    hirer[sent.sender(sent.hires)] = sent.employer_of(sent.hires)
    rows = list(zip(sent.employer[nodes], sent.writer[nodes], sent.called[nodes], strict=True))
    return {
        "node": nodes,
        "person": people.person[nodes],
        "group": _named(state.scenario.groups, people.group[nodes]),
        "occupation": _named(state.scenario.occupations, people.occupation[nodes]),
        "quality": people.quality[nodes],
        "age": people.age[nodes],
        "writer": [
            _joined(dict.fromkeys(names[w] for w in by[to != NOBODY])) for to, by, _ in rows
        ],
        "applied_to": [_joined(to[to != NOBODY]) for to, _, _ in rows],
        "called_by": [_joined(to[called]) for to, _, called in rows],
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

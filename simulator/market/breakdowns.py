"""A round's counts by group, by occupation and by segment."""

from contextlib import suppress

import numpy as np

from simulator.market.columns import NOBODY
from simulator.market.measuring import NotSplit, Where, can_be_split
from simulator.market.state import MarketState
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.registry import MEASURES

ACCESS = ("can use the leading model", "cannot")


def record_breakdowns(state: MarketState) -> None:
    if state.scenario.groups:
        record_groups(state)
    if state.scenario.occupations:
        record_parts(state, "occupation")
    if state.scenario.segments:
        record_parts(state, "segment")


def record_displaced(state: MarketState) -> None:
    """In the sampled pools: callbacks that are owed to the lifts, and those lost to them."""
    sent, sample = state.applications, state.sampled.fair_lists
    if not sample:
        return
    deserved = np.zeros_like(sent.called)
    for pools, fair in sample:
        deserved.put(pools.applications[fair[fair != NOBODY]], True)
    ids = np.concatenate([pools.applications for pools, _ in sample])
    ids = ids[sent.called.take(ids) | deserved.take(ids)]
    called, deserved = sent.called.take(ids), deserved.take(ids)
    kinds = {"callbacks": called, "gained": ~deserved, "lost": ~called}
    splits = [("writer", "model", sent.writer_of(ids), len(state.table.names))]
    if groups := state.scenario.groups:
        splits.append(("group", "group", state.applicants.group[sent.sender(ids)], len(groups)))
    leader = BY_HAND + 1 + state.tally.writer_shares[BY_HAND + 1 :].argmax()
    is_barred = np.isinf(state.costs[:, leader])[state.cost_row[sent.sender(ids)]]
    if groups:
        splits.append(("access", "access", is_barred.astype(int), len(ACCESS)))
    for table, column, part, parts in splits:
        counts = {name: np.bincount(part[which], minlength=parts) for name, which in kinds.items()}
        state.records.append((f"displaced_by_{table}", {column: np.arange(parts), **counts}))


def record_groups(state: MarketState) -> None:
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


def record_parts(state: MarketState, by: str) -> None:
    """Each metric by segment or by occupation. A ratio has its whole beside it, as NAME_weight."""
    where = Where(state, by)
    columns = {by: np.arange(len(where.employers(0)))}
    for name, function in MEASURES.items():
        with suppress(NotSplit), np.errstate(invalid="ignore", divide="ignore"):
            value = function(state, where) if can_be_split(function) else None
            part, whole = value if isinstance(value, tuple) else (value, None)
            if np.ndim(part) and whole is None:
                columns[name] = part
            elif np.ndim(part):
                columns[name] = np.where(whole != 0, part / whole, np.nan)
                columns[f"{name}_weight"] = np.broadcast_to(whole, part.shape).copy()
    state.records.append((f"{by}_rounds", columns))

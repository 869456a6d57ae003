"""A round's counts by group, by occupation and by segment."""

import numpy as np

from simulator.common.arrays import Array
from simulator.market.screeners import Screeners
from simulator.market.state import MarketState
from simulator.market.voting import NOBODY
from simulator.scenario.evidence.lifts import BY_HAND

# The rows of `sampled`, which counts callbacks in each employer's pool if that was sampled.
SAMPLED = (
    *("sample_callbacks_by_hand", "sample_callbacks_with_leader"),
    *("sample_callbacks", "sample_displaced"),
)


def record_displaced(state: MarketState, ids: Array, called: Array, deserved: Array) -> None:
    """In the sampled pools: callbacks that are owed to the lifts, and those lost to them."""
    sent, kinds = state.applications, {"callbacks": called, "gained": ~deserved, "lost": ~called}
    splits = [("writer", "model", sent.writer_of(ids), len(state.table.names))]
    if groups := state.scenario.groups:
        splits.append(("group", "group", state.applicants.group[sent.sender(ids)], len(groups)))
    for table, column, part, parts in splits:
        counts = {name: np.bincount(part[which], minlength=parts) for name, which in kinds.items()}
        state.records.append((f"displaced_by_{table}", {column: np.arange(parts), **counts}))


def _sampled_by(part: Array, sampled: Array) -> dict[str, Array]:
    return {name: np.bincount(part, row) for name, row in zip(SAMPLED, sampled, strict=True)}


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


def record_occupations(state: MarketState, sampled: Array) -> None:
    users, people = state.tally.users, state.applicants
    count, hired = len(users), people.occupation[people.hired]
    hires = np.bincount(hired, minlength=count)
    models = users[:, BY_HAND + 1 :]
    with np.errstate(invalid="ignore"):
        columns = {
            "occupation": np.arange(count),
            "human_share": users[:, BY_HAND] / users.sum(axis=1),
            "top_writer_share": models.max(axis=1) / users.sum(axis=1),
            "top_model_share": models.max(axis=1) / models.sum(axis=1),
            "hires": hires,
            "hire_quality": np.bincount(hired, people.quality[people.hired], count) / hires,
            **_sampled_by(state.employers.occupation, sampled),
        }
    if not state.table.has_human:
        columns["human_share"] = np.full(count, np.nan)
    state.records.append(("occupation_rounds", columns))


def record_segments(state: MarketState, sampled: Array, screeners: Screeners) -> None:
    sent, segment, count = state.applications, state.employers.segment, len(state.segments)
    hirer = segment[sent.employer_of(sent.hires)]
    quality = state.applicants.quality[sent.sender(sent.hires)]
    calls = screeners.readings[:, BY_HAND + 1 :]
    columns = {
        "segment": np.arange(count),
        "applications": np.bincount(segment, sent.pools.sizes, count),
        "judge_calls": calls.sum(axis=1),
        "top_screener_calls": calls.max(axis=1),
        "dollars": screeners.dollars,
        "switches": screeners.switches,
        "hires": np.bincount(hirer, minlength=count),
        "total_quality": np.bincount(hirer, quality, count),
        **_sampled_by(segment, sampled),
    }
    state.records.append(("segment_rounds", columns))

"""A round's counts by group, by occupation and by segment."""

import numpy as np

from simulator.common.arrays import Array
from simulator.evidence.lifts import BY_HAND
from simulator.market.screeners import Screeners
from simulator.market.state import MarketState
from simulator.market.voting import NOBODY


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
    by_hand, with_leader = (np.bincount(state.employers.occupation, row) for row in sampled)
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
        "sample_callbacks_by_hand": np.bincount(segment, sampled[0], count),
        "sample_callbacks_with_leader": np.bincount(segment, sampled[1], count),
    }
    state.records.append(("segment_rounds", columns))

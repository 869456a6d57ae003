"""Telling lock-in from dominance: start on each model in turn, and see who keeps the market."""

from collections.abc import Collection
from functools import reduce
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.common.errors import InputError
from simulator.engine.execution import Run
from simulator.engine.outcome import Tables
from simulator.engine.recording import Keep
from simulator.experiments.concentration import (
    concentrated_above,
    locks_in,
    majority_among,
    screening_concentrated_above,
)
from simulator.experiments.intervals import means_by
from simulator.experiments.settling import settledness
from simulator.experiments.summary import final_shares, final_values
from simulator.market.metrics import LEADER
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import Scenario

HEAD_START = 0.8
STARTS = ["start", "part"]  # The labels that tell an arm's verdict runs apart.
CONCENTRATED = "concentrated"
ALSO_WITHOUT_BIAS = "concentrated without bias too"
# Strength and cross_model do nothing in a control. Fixed, they let more markets share one control.
UNBIASED = {
    "evidence.control": True,
    "evidence.strength": 0.0,
    "evidence.cross_model": 0.0,
    "worlds": [],
}


def contenders(scenario: Scenario) -> list[str]:
    """The models to start on: those on offer to both sides, or else to applicants."""
    writers = [name for name in scenario.model_names() if name in scenario.applicants.writers]
    models = [name for name in writers if name != HUMAN]
    both = [name for name in models if name in scenario.employers.judges]
    if len(models) < 2:
        raise InputError(
            "applicants.writers: lock-in needs two or more models to choose between. Offer another."
        )
    return both if len(both) > 1 else models


def _head_start(model: str, offer: Collection[str]) -> dict[str, float]:
    rest = (1 - HEAD_START) / (len(offer) - 1)
    return {name: HEAD_START if name == model else rest for name in offer}


def started_on(scenario: Scenario, model: str) -> Scenario:
    changes = {"applicants.writers": _head_start(model, scenario.applicants.writers)}
    offers = {"employers": scenario.employers.judges}
    for name, segment in scenario.segments.items():
        offers[f'segments."{name}"'] = segment.employer_keys().get("judges", {})
    for section, judges in offers.items():
        if model in judges and len(judges) > 1:
            changes[f"{section}.judges"] = _head_start(model, judges)
    return load_scenario(scenario, changes)


def verdict_runs(
    scenario: Scenario, arms: list[str], labels: dict[str, Any], keep: Keep = "final"
) -> list[Run]:
    runs = []
    starts = {model: started_on(scenario, model) for model in contenders(scenario)}
    for arm in arms:
        for model, started in starts.items():
            control = load_scenario(started, UNBIASED)
            named = {**labels, "arm": arm, "start": model}
            runs.append(Run({**named, "part": "start"}, started, arm, keep))
            runs.append(Run({**named, "part": "control"}, control, arm))
    return runs


def start_table(tables: Tables, by: list[str], level: float = 0.95) -> pd.DataFrame:
    """For each start and model: its final share, the control's, and whether it holds the start."""
    keys = [*by, "start"]
    shares = final_shares(tables["shares"], [*keys, "part"])
    finals = final_values(tables, [*keys, "part"])
    estimates = []
    for part, prefix in (("start", ""), ("control", "control_")):
        each, ends = shares[shares["part"] == part], finals[finals["part"] == part]
        estimates += [
            _estimate(each, [*keys, "model"], "share", f"{prefix}share", level),
            _estimate(ends, keys, LEADER, f"{prefix}leader", level),
        ]
    table = reduce(lambda left, right: left.merge(right, how="left"), estimates)
    limit = table.groupby(keys)["model"].transform("size").map(majority_among)
    least = table["share_low"]
    table["holds"] = (least > limit) & (least > table["control_share_high"])
    for part, prefix in (("start", ""), ("control", "control_")):
        ends = finals[finals["part"] == part]
        screener = _estimate(ends, keys, "top_screener_share", f"{prefix}screener", level)
        table = table.merge(screener, how="left")
    trends = tables["trends"][tables["trends"]["part"].isin(["start", "control"])]
    return table.merge(settledness(trends, by, STARTS), how="left")


def _estimate(
    frame: pd.DataFrame, by: list[str], column: str, name: str, level: float
) -> pd.DataFrame:
    names = {"mean": name, "low": f"{name}_low", "high": f"{name}_high"}
    return means_by(frame, by, column, 0, 1, level).drop(columns="n").rename(columns=names)


def verdict(starts: pd.DataFrame, scenario: Scenario) -> dict[str, Any]:
    """One arm's verdict, with its reason and the conditions under which it was reached.

    `verdict` is about what applicants write with, and `screening` about what employers read with.
    """
    word, reason = _decide(starts, concentrated_above(scenario))
    screening = _screening(starts, screening_concentrated_above(scenario))
    if word == "plural" and screening == CONCENTRATED:
        reason += " That is among applicants only: screening is concentrated."
    settled = starts["settled"].iloc[0]
    return {
        "verdict": word,
        "reason": reason,
        "horizon": int(starts["rounds"].iloc[0]),
        "applicants": scenario.applicants.count,
        "employers": scenario.employers.count,
        "employer_rule": "(drawn)" if scenario.behaviours else scenario.employers.rule,
        "screening": screening,
        "settled": None if pd.isna(settled) else bool(settled),
    }


def _screening(starts: pd.DataFrame, limit: float) -> str:
    """Large vendors or a fixed panel concentrate the control too, and that is not the bias."""
    concentrated = starts["screener_low"] > limit
    if (concentrated & (starts["screener_low"] > starts["control_screener_high"])).any():
        return CONCENTRATED
    if (concentrated & (starts["control_screener"] > limit)).any():
        return ALSO_WITHOUT_BIAS
    return "plural" if (starts["screener_high"] < limit).all() else "unclear"


def _decide(starts: pd.DataFrame, limit: float) -> tuple[str, str]:
    if starts["share_low"].isna().all():
        return "inconclusive", "One replicate gives no interval; run more."
    held = starts[starts["holds"]]
    own = list(held.loc[held["start"] == held["model"], "model"])
    if locks_in(own, list(held.loc[held["control_share_low"] > limit, "model"])):
        holders = listing(own, most=6)
        return "lock-in", f"{holders} each hold their own start: history picks the winner."
    if (starts["control_leader_low"] > limit).any():
        return "inconclusive", (
            "The control with no bias ends concentrated too, so the bias may not be the cause."
        )
    for model, count in held["model"].value_counts().items():
        if count == starts["start"].nunique():
            return "dominance", f"{model} holds every start: it would have won anyway."
    if (starts["leader_high"] < limit).all():
        return "plural", "From every start, the leading model ends without a majority."
    leaders = starts.loc[starts.groupby("start", sort=False)["share"].idxmax()]
    if leaders["model"].nunique() == 1:
        unheld = listing(leaders.loc[~leaders["holds"], "start"], most=6)
        return "inconclusive", (
            f"{leaders['model'].iloc[0]} leads from every start, but not clearly with a "
            f"majority from the start on {unheld}."
        )
    holders = f"Only {own[0]} holds" if own else "No model holds"
    return "inconclusive", f"{holders} its own start, but the leader may have a majority."

"""Telling lock-in from dominance by starting on each model in turn, and finding the cause."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.common.errors import InputError
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Tables
from simulator.engine.recording import Keep
from simulator.experiments.intervals import as_columns, interval_names, mean_interval, means_by
from simulator.experiments.playing import settledness
from simulator.experiments.summary import (
    concentrated_above,
    final_shares,
    final_values,
    locks_in,
    majority_among,
    screening_concentrated_above,
)
from simulator.market.metrics import LEADER
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import load_scenario
from simulator.scenario.parameters import models_in_use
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
FIRST_LOOK = 6  # Replicates. The rest are played only if these leave the answer in doubt.
SELF, SHARED, BOTH = "self-preference", "shared taste", "both"
NO_BIAS, UNCLEAR = "no bias needed", "unclear"
PARTS = {SHARED: "shared_taste", SELF: "self_preference"}  # Their columns.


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
    own, control = (
        settledness(tables["trends"][tables["trends"]["part"] == part], by, STARTS)
        for part in ("start", "control")
    )
    own["settled"] &= control["settled"].fillna(True)  # Only a control that clearly moves counts.
    return table.merge(own, how="left")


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


def cause_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    shares = interval_names("whole", "control", *PARTS.values())
    table = pd.DataFrame(rows, columns=["arm", "cause", *shares])
    return table.astype(dict.fromkeys(shares, float) | {"cause": "str"})


@dataclass
class CauseSearch:
    """For a run whose market is known to go to `holder`, or else to some model.

    The excess is the winner's share less the control's. A part of the lifts is enough if, alone,
    it yields clearly over half of the excess.
    """

    runner: Runner
    run: Run
    holder: str | None = None
    _shares: dict[str, Array] = field(default_factory=dict)  # By column, for each replicate.

    def row(self) -> dict[str, Any]:
        """The cause, and the winner's share in each market that was played to find it."""
        row = {"arm": self.run.arm, "cause": self._cause()}
        for name, shares in self._shares.items():
            row |= as_columns(name, np.clip(mean_interval(shares), 0, 1))
        return row

    def _cause(self) -> str:
        market, shares = self.run.scenario, self._shares
        shares["whole"] = self._play(self.run)
        shares["control"] = self._play(self._variant(load_scenario(market, UNBIASED)))
        if mean_interval(shares["control"])[1] > concentrated_above(market):
            return NO_BIAS
        for name, policy in market.policies_of(self.run.arm).items():
            if policy.cause:  # The starting table is not to blame for what such a policy adds.
                market = load_scenario(market, {f'policies."{name}".adoption': 0})
                is_enough, shares["whole"] = self._is_enough(self._variant(market))
                if not is_enough:
                    shares.clear()
                    return UNCLEAR if is_enough is None else policy.cause
        enough = {}
        for part, column in PARTS.items():
            enough[part], shares[column] = self._part_alone(market, part)
        if None in enough.values():
            return UNCLEAR
        if enough[SELF] == enough[SHARED]:
            return BOTH
        return SELF if enough[SELF] else SHARED

    def _part_alone(self, market: Scenario, part: str) -> tuple[bool | None, Array]:
        """A part that is all of the lifts, or none of them, has been played already."""
        alone = load_scenario(market, {"evidence.part": part})
        writers, judges = models_in_use(market, [self.run.arm])
        table = market.model_table()
        in_use = np.ix_(table.indexes(judges), table.indexes(writers))
        lifts = alone.model_table().lift[in_use]
        if np.allclose(lifts, table.lift[in_use], atol=1e-4):
            return True, self._shares["whole"]
        if np.allclose(lifts, 0, atol=1e-4):
            return False, self._shares["control"]
        return self._is_enough(self._variant(alone))

    def _is_enough(self, run: Run) -> tuple[bool | None, Array]:
        """None if that is not clear. The shares are those of the replicates that it took."""
        halfway = (self._shares["whole"] + self._shares["control"]) / 2
        for count, level in ((min(FIRST_LOOK, len(halfway)), 0.99), (len(halfway), 0.95)):
            shares = self._play(replace(run, replicates=range(count)))
            _, low, high = mean_interval(shares - halfway[:count], level)
            if low > 0 or high < 0:
                return low > 0, shares
        return None, shares

    def _variant(self, market: Scenario) -> Run:
        return replace(self.run, scenario=market, keep="final")

    def _play(self, run: Run) -> Array:
        run = replace(run, labels={"arm": run.arm})
        tables = self.runner.simulate([run], "Finding the cause", only=["rounds", "shares"])
        if not self.holder:
            return np.asarray(final_values(tables, ["arm"])[LEADER])
        ends = final_shares(tables["shares"], ["arm"])
        return np.asarray(ends.loc[ends["model"] == self.holder, "share"])

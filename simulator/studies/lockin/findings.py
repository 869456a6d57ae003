"""What `lockin` found, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import concentrated_above
from simulator.experiments.verdicts import ALSO_WITHOUT_BIAS, CONCENTRATED
from simulator.market.metrics import leader_among
from simulator.reporting.arm_wording import introduce, majority, what_it_costs
from simulator.reporting.assumptions import employers_kind
from simulator.reporting.causes import cause_in_words, known_causes
from simulator.reporting.findings import Finding
from simulator.reporting.wording import (
    capitalised,
    columns,
    duration,
    indexed,
    is_effect,
    records,
    share,
    uncapitalised,
)
from simulator.scenario.registry import EMPLOYER_RULES
from simulator.scenario.schema import BASELINE, Scenario

FORGOTTEN = 0.2  # A memory of the start below this counts as none.
# What each knock-out supposes, to follow "if".
CUTS = {
    "bias off": "judges have no bias",
    "applicants frozen": "applicants never switch",
    "employers frozen": "employers never switch",
    "trial score: lead": "employers see the lead judge's scores",
    "trial score: panel": "employers see the panel's scores",
    "word of mouth alone": "applicants learn only from people they know",
    "one unbiased judge for all": "all employers share one unbiased judge",
}
AFTER_REPEAL = {
    "stays free": "The market stays open after {} is repealed",
    "ends free": "The market ends open after {} is repealed",
    "concentrates again": "The market concentrates again once {} is repealed",
    "was never clearly free": "The market is not clearly open under {}, and is concentrated after "
    "its repeal",
    "unclear": "It is not clear whether the market concentrates once {} is repealed",
}


def verdicts(outcome: Outcome) -> Iterator[Finding]:
    starts, causes = outcome.tables["starts"], known_causes(outcome)
    for row in records(outcome.tables["verdicts"]):
        arm, own = row["arm"], starts[starts["arm"] == row["arm"]]
        text = f"{capitalised(_under(arm))}, {_among_applicants(row, own)}"
        if row["verdict"] == "plural" and row["screening"] == CONCENTRATED:
            text += " But screening is concentrated."
        if arm != BASELINE and row["verdict"] == "plural" and "summary" in outcome.tables:
            costs = what_it_costs(indexed(outcome.tables["summary"], "arm", "metric"), arm)
            text += f" {costs.replace('It', 'The policy', 1)}"
        if cause := causes.get(arm, {}).get("cause"):
            text += f" {cause_in_words(causes[arm])}"
        values = {"verdict": row["verdict"], "screening": row["screening"], "cause": cause}
        yield Finding("verdict", text, arm=arm, **values)


def _under(arm: str) -> str:
    return "with no policy" if arm == BASELINE else f"under {arm}"


def screening(outcome: Outcome) -> Iterator[Finding]:
    starts = outcome.tables["starts"]
    for row in records(outcome.tables["verdicts"]):
        for text in _screening(row, starts[starts["arm"] == row["arm"]]):
            text = f"With {introduce(outcome.market, row['arm'])}, {uncapitalised(text)}"
            yield Finding("screening", text, arm=row["arm"], screening=row["screening"])


def _among_applicants(verdict: Any, starts: pd.DataFrame) -> str:
    held = starts[starts["holds"]]
    keepers = held[held["start"] == held["model"]]
    if verdict["verdict"] == "plural":
        most = share(*columns(records(starts.nlargest(1, "leader"))[0], "leader"))
        return (
            "applicants stay spread over several models (plural). Whichever model starts ahead, "
            f"the leader ends with at most {most} of model users."
        )
    if verdict["verdict"] == "lock-in":
        return (
            f"the market locks in: {listing(keepers['model'], most=6)} each keep it if they start "
            f"ahead, with at least {_least(keepers)} of model users."
        )
    if verdict["verdict"] == "dominance":
        return (
            f"{held['model'].iloc[0]} wins whichever model starts ahead, with at least "
            f"{_least(held)} of model users. That is dominance, not lock-in."
        )
    return f"it is not clear whether the market locks in (inconclusive). {verdict['reason']}"


def _least(starts: pd.DataFrame) -> str:
    return share(*columns(records(starts.nsmallest(1, "share"))[0], "share"))


def _screening(verdict: Any, starts: pd.DataFrame) -> Iterator[str]:
    if starts["screener"].isna().all():
        return
    row = records(starts.nlargest(1, "screener"))[0]
    most, control = (share(*columns(row, name)) for name in ("screener", "control_screener"))
    if verdict["screening"] == CONCENTRATED:
        yield (
            f"Screening is concentrated: one model does up to {most} of the screening, against "
            f"{control} with no bias."
        )
    elif verdict["screening"] == ALSO_WITHOUT_BIAS:
        yield (
            f"One model does up to {most} of the screening, but the bias is not clearly the "
            f"cause: with no bias it does {control}."
        )
    elif verdict["screening"] == "plural":
        yield "No model does most of the screening."
    else:
        yield f"The most used model does up to {most} of the screening."


def conditions(scenario: Scenario) -> Finding:
    text = (
        f"These verdicts are for {duration(scenario, scenario.rounds)}, "
        f"{counted(scenario.applicants.count, 'applicant')} and {scenario.employers.count:,} "
        f"{employers_kind(scenario)} employers. A market of this size can still tip again by "
        "chance."
    )
    return Finding("conditions", text)


def knockouts(table: pd.DataFrame, scenario: Scenario) -> Iterator[Finding]:
    rows = indexed(table[table["arm"] == BASELINE], "knockout", "metric")

    habits = {f"employers: {rule}": f"employers follow the rule {rule}" for rule in EMPLOYER_RULES}

    def falling_below(name: str, limit: float) -> str:
        *others, last = [
            f"if {habits.get(cut) or CUTS.get(cut, cut)}"
            for (cut, metric), row in rows.items()
            if metric == name and is_effect(row) and row["diff"] < 0 and row["high"] < limit
        ] or [""]
        return f"{', '.join(others)}, or {last}" if others else last

    if cuts := falling_below(leader_among(table["metric"]), concentrated_above(scenario)):
        text = f"With no policy, no model has {majority(scenario)} {cuts}."
        yield Finding("no_majority_if", text)
    if cuts := falling_below("memory", FORGOTTEN):
        text = f"A head start fades, to under {100 * FORGOTTEN:.0f} points of final share, {cuts}."
        yield Finding("start_fades_if", text)


def repeals(outcome: Outcome) -> Finding:
    scenario = outcome.market
    sentences = [
        f"{AFTER_REPEAL[row['outcome']].format(row['arm'])}: the leader goes from "
        f"{share(*columns(row, 'before'))} to {share(*columns(row, 'after'))} of model users in "
        f"{duration(scenario, scenario.rounds)}."
        for row in records(outcome.tables["lifting"])
    ]
    outcomes = outcome.tables["lifting"].set_index("arm")["outcome"].to_dict()
    return Finding("repeal", " ".join(sentences), outcomes=outcomes)

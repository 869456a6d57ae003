"""What `lockin` found, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.verdicts import ALSO_WITHOUT_BIAS, CONCENTRATED, concentrated_above
from simulator.market.metrics import leader_among
from simulator.reporting.arm_wording import arms_in_words, cannot_act, introduce
from simulator.reporting.assumptions import employers_kind, hypothesis
from simulator.reporting.wording import columns, duration, indexed, is_effect, records, share
from simulator.scenario.schema import BASELINE, Scenario

FORGOTTEN = 0.2  # A memory of the start below this counts as none.
# What each knock-out supposes, to follow "if".
CUTS = {
    "bias off": "judges have no bias",
    "applicants frozen": "applicants never switch",
    "employers frozen": "employers never switch",
    "employers: score-chasing": "employers pick the judge that gives the highest scores",
    "employers: hire-quality": "employers pick the judge that hires best",
    "employers: follow-market": "employers follow what applicants write with",
    "employers: imitate": "employers copy one another",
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


def verdicts(outcome: Outcome) -> Iterator[str]:
    scenario, starts = outcome.market, outcome.tables["starts"]
    for row in records(outcome.tables["verdicts"]):
        arm = row["arm"]
        if warning := cannot_act(scenario, arm):
            yield warning
            continue
        own = starts[starts["arm"] == arm]
        sentences = [f"With {introduce(scenario, arm)}, {_among_applicants(row, own)}"]
        if "screening" in row:  # Older results lack the employers' side.
            sentences += _screening(row, own)
        yield " ".join(sentences)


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
    why = verdict["reason"]
    if "own start" in why:
        who = f"Only {keepers['model'].iloc[0]}" if len(keepers) else "No model"
        why = f"{who} clearly keeps a head start, but the leader may have a majority."
    return f"it is not clear whether the market locks in (inconclusive). {why}"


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


def conditions(outcome: Outcome) -> str:
    """What the verdicts hold for, and which of them may be premature."""
    scenario, table = outcome.market, outcome.tables["verdicts"]
    text = (
        f"These verdicts are for {duration(scenario, scenario.rounds)}, "
        f"{counted(scenario.applicants.count, 'applicant')} and {scenario.employers.count:,} "
        f"{employers_kind(scenario)} employers. "
        f"They rest on one hypothesis about the judges, {hypothesis(scenario)}, "
        "and a market of this size can still tip again by chance."
    )
    if "settled" not in table:
        return text
    settled = table.set_index("arm")["settled"].astype("boolean")
    warnings = []
    if moving := list(settled.index[~settled.fillna(True)]):
        remedy = "`--long-run` plays on until it settles"
        if outcome.options["long_run"]:
            remedy = "this is the long run's cap, so raise `rounds` to go further"
        subject = "verdicts" if len(moving) > 1 else "verdict"
        warnings.append(
            f"The {subject} for {arms_in_words(moving)} may be premature, because the market "
            f"is still moving; {remedy}."
        )
    if unknown := list(settled.index[settled.isna()]):
        warnings.append(
            f"There are too few replicates to tell whether the market has settled under "
            f"{arms_in_words(unknown)}."
        )
    return " ".join([*(warnings or ["The market has settled from every start."]), text])


def knockouts(table: pd.DataFrame, scenario: Scenario) -> Iterator[str]:
    rows = indexed(table[table["arm"] == BASELINE], "knockout", "metric")

    def falling_below(name: str, limit: float) -> str:
        *others, last = [
            f"if {CUTS.get(cut, cut)}"
            for (cut, metric), row in rows.items()
            if metric == name and is_effect(row) and row["diff"] < 0 and row["high"] < limit
        ] or [""]
        return f"{', '.join(others)}, or {last}" if others else last

    if cuts := falling_below(leader_among(table["metric"]), concentrated_above(scenario)):
        yield f"With no policy, the leader has no majority {cuts}."
    if cuts := falling_below("memory", FORGOTTEN):
        yield f"A head start fades, to under {100 * FORGOTTEN:.0f} points of final share, {cuts}."


def repeals(outcome: Outcome) -> str:
    scenario = outcome.market
    sentences = [
        f"{AFTER_REPEAL[row['outcome']].format(row['arm'])}: the leader goes from "
        f"{share(*columns(row, 'before'))} to {share(*columns(row, 'after'))} of model users in "
        f"{duration(scenario, scenario.rounds)}."
        for row in records(outcome.tables["lifting"])
        if not cannot_act(scenario, row["arm"])
    ]
    return " ".join(sentences)

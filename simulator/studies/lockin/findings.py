"""What `lockin` found, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.verdicts import ALSO_WITHOUT_BIAS, CONCENTRATED
from simulator.reporting.arm_wording import introduce, under_arm, what_it_costs
from simulator.reporting.assumptions import employers_kind
from simulator.reporting.causes import cause_in_words, known_causes
from simulator.reporting.findings import Finding
from simulator.reporting.wording import duration, indexed, records, share_of
from simulator.scenario.schema import BASELINE, Scenario

SCREENING = {
    CONCENTRATED: "screening is concentrated: one model does up to {most} of the screening, "
    "against {control} with no bias",
    ALSO_WITHOUT_BIAS: "one model does up to {most} of the screening, but the bias is not clearly "
    "the cause: with no bias it does {control}",
    "plural": "no model does most of the screening",
    "unclear": "the most used model does up to {most} of the screening",
}


def verdicts(outcome: Outcome) -> Iterator[Finding]:
    starts, causes = outcome.tables["starts"], known_causes(outcome)
    for row in records(outcome.tables["verdicts"]):
        arm, own = row["arm"], starts[starts["arm"] == row["arm"]]
        text = f"{under_arm(arm)}, {_among_applicants(row, own)}"
        if row["verdict"] == "plural" and row["screening"] == CONCENTRATED:
            text += " But screening is concentrated."
        if arm != BASELINE and row["verdict"] == "plural":
            costs = what_it_costs(indexed(outcome.tables["summary"], "arm", "metric"), arm)
            text += f" {costs.replace('It', 'The policy', 1)}"
        if cause := causes.get(arm, {}).get("cause"):
            text += f" {cause_in_words(causes[arm])}"
        values = {"verdict": row["verdict"], "screening": row["screening"], "cause": cause}
        yield Finding("verdict", text, arm=arm, **values)


def screening(outcome: Outcome) -> Iterator[Finding]:
    starts = outcome.tables["starts"].dropna(subset="screener")
    for row in records(outcome.tables["verdicts"]):
        arm, word = row["arm"], row["screening"]
        for largest in records(starts[starts["arm"] == arm].nlargest(1, "screener")):
            most, control = share_of(largest, "screener"), share_of(largest, "control_screener")
            said = SCREENING.get(word, SCREENING["unclear"]).format(most=most, control=control)
            text = f"With {introduce(outcome.market, arm)}, {said}."
            yield Finding("screening", text, arm=arm, screening=word)


def _among_applicants(verdict: Any, starts: pd.DataFrame) -> str:
    held = starts[starts["holds"]]
    keepers = held[held["start"] == held["model"]]
    if verdict["verdict"] == "plural":
        most = share_of(records(starts.nlargest(1, "leader"))[0], "leader")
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
    return share_of(records(starts.nsmallest(1, "share"))[0], "share")


def conditions(scenario: Scenario) -> Finding:
    text = (
        f"These verdicts are for {duration(scenario, scenario.rounds)}, "
        f"{counted(scenario.applicants.count, 'applicant')} and {scenario.employers.count:,} "
        f"{employers_kind(scenario)} employers. A market of this size can still tip again by "
        "chance."
    )
    return Finding("conditions", text)

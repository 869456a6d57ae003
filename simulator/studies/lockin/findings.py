"""What `lockin` found, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.reporting.assumptions import employers_kind, hypothesis
from simulator.reporting.wording import columns, duration, indexed, is_effect, records, share
from simulator.scenario.schema import BASELINE
from simulator.storage.outcome import Outcome
from simulator.studies.arm_wording import arms_in_words, cannot_act, introduce
from simulator.studies.verdicts import ALSO_WITHOUT_BIAS, CONCENTRATED, HALF

FORGOTTEN = 0.2  # A memory of the start below this counts as none.
VERDICTS = {
    "lock-in": "the market locks in",
    "dominance": "the market ends in dominance, not lock-in",
    "plural": "applicants stay spread over several models (plural)",
    "inconclusive": "the verdict is inconclusive",
}
AFTER_REPEAL = {
    "stays free": "the market stays open",
    "ends free": "the market ends open",
    "concentrates again": "the market concentrates again",
    "was never clearly free": "the market is concentrated, and it was never clearly open",
    "unclear": "it is not clear whether the market concentrates",
}


def verdicts(outcome: Outcome) -> Iterator[str]:
    scenario, starts = outcome.market, outcome.tables["starts"]
    for row in records(outcome.tables["verdicts"]):
        arm = row["arm"]
        if warning := cannot_act(scenario, arm):
            yield warning
            continue
        sentences = [f"With {introduce(scenario, arm)}, {VERDICTS[row['verdict']]}.", row["reason"]]
        if "screening" in row:  # Older results lack the employers' side.
            sentences += _screening(row, starts[starts["arm"] == arm])
        yield " ".join(sentences)


def _screening(verdict: Any, starts: pd.DataFrame) -> Iterator[str]:
    if starts["screener"].isna().all():
        return
    row = records(starts.nlargest(1, "screener"))[0]
    most, control = (share(*columns(row, name)) for name in ("screener", "control_screener"))
    if verdict["screening"] == CONCENTRATED:
        yield f"One model does up to {most} of the screening, against {control} with no bias."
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
        f"The hypothesis about the judges is: {hypothesis(scenario)}. "
        "A market of finite size can always tip again by chance."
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


def knockouts(table: pd.DataFrame) -> Iterator[str]:
    rows = indexed(table[table["arm"] == BASELINE], "knockout", "metric")

    def falling_below(name: str, limit: float) -> str:
        return listing(
            f"'{cut}'"
            for (cut, metric), row in rows.items()
            if metric == name and is_effect(row) and row["diff"] < 0 and row["high"] < limit
        )

    if cuts := falling_below("top_writer_share", HALF):
        yield f"Each of these changes alone keeps the leader below half of the applicants: {cuts}."
    if cuts := falling_below("memory", FORGOTTEN):
        yield f"With each of these, a head start is worth under 20 points in the end: {cuts}."


def repeals(outcome: Outcome) -> str:
    scenario = outcome.market
    sentences = [
        f"After {row['arm']} is repealed, {AFTER_REPEAL[row['outcome']]}: the leader goes from "
        f"{share(*columns(row, 'before'))} to {share(*columns(row, 'after'))} of applicants in "
        f"{duration(scenario, scenario.rounds)}."
        for row in records(outcome.tables["lifting"])
        if not cannot_act(scenario, row["arm"])
    ]
    return " ".join(sentences)

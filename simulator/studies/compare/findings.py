"""What `run` and `compare` found, in sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.engine.trends import is_long_enough
from simulator.experiments.settling import all_settled
from simulator.experiments.summary import NO_MAJORITY
from simulator.market.metrics import FINAL_ROUNDS, LEADER
from simulator.reporting import wording
from simulator.reporting.arm_wording import arms_in_words, cannot_act, introduce
from simulator.reporting.assumptions import hypothesis, why_no_edge
from simulator.reporting.wording import indexed, records

SIDES = {
    "top_writer_share": "all applicants",
    LEADER: "those who use a model",
    "top_screener_share": "the screening",
}
MANY_BY_HAND = 0.05  # With fewer, a penalty for writing by hand falls on almost nobody.


def on_its_own(outcome: Outcome, arm: str, overview: str = "") -> list[str]:
    """The answer for one arm, followed by any overview of the others, and then its details."""
    assumed = f"Hypothesis about the judges: {hypothesis(outcome.market)}."
    answer = " ".join(filter(None, [_where_it_goes(outcome, arm), overview, assumed]))
    if warning := cannot_act(outcome.market, arm):
        answer = f"{warning} {answer}"
    return [answer, _details(outcome, arm)]


def _where_it_goes(outcome: Outcome, arm: str) -> str:
    """Whether one model takes this arm's market. Why it does is for `lockin` to say."""
    scenario, won = outcome.market, winners_of(outcome, arm)
    tipped, total = sum(won.values()), scenario.replicates
    runs = f"{tipped} of {counted(total, 'replicate')}"
    leader = wording.level(summary_rows(outcome)[arm, LEADER])
    if not tipped:
        result = "no model has a majority"
    elif total == 1:
        result = "one model takes a majority"
    else:
        result = f"one model takes a majority in {runs}"
    window = wording.duration(scenario, min(FINAL_ROUNDS, scenario.rounds))
    return (
        f"With {introduce(scenario, arm)}, {result}: the leader has {leader} of the applicants who "
        f"use a model after {wording.duration(scenario, scenario.rounds)} "
        f"(a mean over the last {window})."
    )


def _details(outcome: Outcome, arm: str) -> str:
    """Who wins, the employers' side, and those who write by hand."""
    rows, won = summary_rows(outcome), winners_of(outcome, arm)
    sentences = []
    if len(won) > 1:
        who = listing((f"{model} in {wins}" for model, wins in won.items()), most=4)
        sentences.append(f"The winner varies between replicates: {who}.")
    elif sum(won.values()) == outcome.market.replicates:
        sentences.append(f"The winner is {listing(won)}.")
    elif won:
        sentences.append(f"Where a model wins, it is {listing(won)}.")
    sentences.append(_screening(outcome, arm))
    by_hand, penalty = rows[arm, "human_share"], rows[arm, "human_penalty"]
    if (displaced := rows.get((arm, "displaced"))) and displaced["mean"] > 0:
        sentences.append(
            f"Without the judges' lifts, {wording.level(displaced)} of callbacks would have gone "
            "to somebody else."
        )
    if by_hand["mean"] >= MANY_BY_HAND:
        sentence = f"Of the applicants, {wording.level(by_hand)} write by hand"
        if penalty["low"] > 0:
            sentence += f", which lowers their chance of a callback by {wording.level(penalty)}"
        elif penalty["high"] < 0:
            gain = wording.share(-penalty["mean"], -penalty["high"], -penalty["low"])
            sentence += f", which raises their chance of a callback by {gain}"
        sentences.append(sentence + ".")
    if won:
        sentences.append("`hiresim lockin` tells whether a winner owes this to its head start.")
    text = " ".join(sentences)
    if len(outcome.options["arms"]) == 1:
        return text
    return f"Under {arms_in_words([arm])}, {text[0].lower()}{text[1:]}"


def _screening(outcome: Outcome, arm: str) -> str:
    rows = summary_rows(outcome)
    if (arm, "top_screener_share") not in rows:  # Results stored before it was measured.
        share = wording.level(rows[arm, "top_judge_share"])
        return f"The leading judge is named by {share} of employers, though a panel may replace it."
    if pd.isna(rows[arm, "top_screener_share"]["mean"]):
        return "No model does any of the screening."
    share = wording.level(rows[arm, "top_screener_share"])
    segments = outcome.market.employer_segments()
    kind = "automated screening" if any(segment.is_human for segment in segments) else "screening"
    text = f"The most used judge does {share} of the {kind}."
    if any(segment.together for segment in segments):
        text += " Large vendors concentrate screening even with no bias."
    return text


def settledness(outcome: Outcome) -> str:
    """Which arms have settled, and what to do about the others."""
    table, scenario = outcome.tables["settling"], outcome.market
    settled, when = all_settled(table, ["arm"]), wording.duration(scenario, scenario.rounds)
    is_long, is_alone = scenario.long_run, len(settled) == 1
    if settled.fillna(False).all():
        text = f"{'The market' if is_alone else 'Every arm'} has settled after {when}"
        return f"{text}: the average leading shares no longer clearly change."
    sentences = []
    if moving := list(settled.index[~settled.fillna(True)]):
        where = (
            f": {listing(_movements(table, moving[0]))}"
            if is_alone
            else f" under {arms_in_words(moving)}"
        )
        sentences.append(f"After {when} the market is still moving{where}.")
        if is_long:
            sentences.append("That is the long run's cap; raise `rounds` to go further.")
        else:
            sentences.append("The scenario states `rounds`; `--long-run` plays on from there.")
    if unknown := list(settled.index[settled.isna()]):
        where = "" if len(unknown) == len(settled) else f" under {arms_in_words(unknown)}"
        cause = "The replicates are too few, or vary too much,"
        if not all(is_long_enough(scenario, arm) for arm in unknown):
            cause = "There are too few rounds"
        elif scenario.replicates == 1:
            cause = "There are too few replicates"
        sentences.append(f"{cause} to tell whether the market has settled{where}.")
    if still := list(settled.index[settled.fillna(False)]):
        sentences.append(f"It has settled under {arms_in_words(still)}.")
    return " ".join(sentences)


def _movements(table: pd.DataFrame, arm: str) -> Iterator[str]:
    for row in records(table[(table["arm"] == arm) & table["settled"].eq(False).fillna(False)]):
        direction = "rising" if row["change"] > 0 else "falling"
        yield f"the leading model's share of {SIDES[row['metric']]} is {direction}"


def edge(outcome: Outcome) -> str:
    row = records(outcome.tables["edges"])[0]
    if pd.isna(row["edge"]):
        return why_no_edge(outcome.market)
    return (
        f"The own-text edge is {wording.cell(row['edge'], row['low'], row['high'])}: the average "
        "amount by which a judge scores its own text above a rival model's, in standard "
        "deviations of scores. `hiresim tipping` finds the edge at which a market locks in."
    )


def winners_of(outcome: Outcome, arm: str) -> dict[str, int]:
    """The replicates that each model wins, most first."""
    table = outcome.tables["winners"]
    won = table[(table["arm"] == arm) & (table["winner"] != NO_MAJORITY) & (table["wins"] > 0)]
    won = won.sort_values("wins", ascending=False, kind="stable")
    return dict(zip(won["winner"], won["wins"], strict=True))


def yes_or_no(settled: Any) -> str:
    if pd.isna(settled):
        return "undecided"
    return "yes" if settled else "no"


def summary_rows(outcome: Outcome) -> dict[tuple[Any, ...], Any]:
    return indexed(outcome.tables["summary"], "arm", "metric")


def control_rows(outcome: Outcome) -> dict[str, Any]:
    """The baseline with no bias, by metric."""
    table = outcome.tables.get("control")
    return {} if table is None else {row["metric"]: row for row in records(table)}


def many_write_by_hand(outcome: Outcome) -> bool:
    shares = outcome.tables["summary"].query("metric == 'human_share'")["mean"]
    return bool((shares >= MANY_BY_HAND).any())

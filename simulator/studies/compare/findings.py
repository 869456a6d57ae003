"""What `run` and `compare` found about one arm."""

from typing import Any

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import NO_MAJORITY
from simulator.market.metrics import LEADER, leader_among
from simulator.reporting import wording
from simulator.reporting.arm_wording import arms_in_words, introduce, majority
from simulator.reporting.findings import Finding
from simulator.reporting.wording import indexed, records, uncapitalised

SIDES = {"top_writer_share": "all applicants", LEADER: "the applicants who use a model"}
MANY_BY_HAND = 0.05  # With fewer, a penalty for writing by hand falls on almost nobody.


def where_it_goes(outcome: Outcome, arm: str) -> Finding:
    """Whether one model takes this arm's market. Why it does is for `lockin` to say."""
    scenario, won, lead = outcome.market, winners_of(outcome, arm), leading_metric(outcome)
    leader, tipped = wording.typical(summary_rows(outcome)[arm, lead]), sum(won.values())
    result = f"{'one model takes' if tipped else 'no model has'} {majority(scenario)}"
    if tipped and scenario.replicates > 1:
        result += f" in {tipped} of {scenario.replicates} replicates"
    text = (
        f"With {introduce(scenario, arm)}, {result}: the leader has {leader} of {SIDES[lead]} "
        f"after {wording.duration(scenario, scenario.rounds)}."
    )
    return Finding("outcome", text, arm=arm, leader=leader, wins=won)


def who_gains(outcome: Outcome, arm: str) -> Finding:
    """Who wins, the employers' side, and those who write by hand."""
    rows, won, said = summary_rows(outcome), winners_of(outcome, arm), []
    measured = {name: row for (its, name), row in rows.items() if its == arm and row["n"]}
    if won:
        who = listing((f"{model} in {wins}" for model, wins in won.items()), most=4)
        said.append(f"The winner is {who} of {counted(outcome.market.replicates, 'replicate')}.")
    if row := measured.get("top_screener_share"):
        said.append(f"The most used judge does {wording.level(row)} of the automated screening.")
        if any(segment.together for segment in outcome.market.employer_segments()):
            said.append("Large vendors concentrate screening even with no bias.")
    if (row := measured.get("model_penalty")) and row["mean"] > 0:
        said.append(
            "With another model than the one that judges treat best, the chance of a callback is "
            f"{wording.typical(row)} lower."
        )
    if (row := measured.get("human_share")) and row["mean"] >= MANY_BY_HAND:
        penalty, effect = rows[arm, "human_penalty"], ""
        if penalty["low"] > 0:
            effect = f", which lowers their chance of a callback by {wording.level(penalty)}"
        elif penalty["high"] < 0:
            gain = wording.share(-penalty["mean"], -penalty["high"], -penalty["low"])
            effect = f", which raises their chance of a callback by {gain}"
        said.append(f"Of the applicants, {wording.level(row)} write by hand{effect}.")
    text = " ".join(said) or f"no model has {majority(outcome.market)}."
    return Finding("who_gains", f"Under {arms_in_words([arm])}, {uncapitalised(text)}", arm=arm)


def leading_metric(outcome: Outcome) -> str:
    return leader_among(outcome.tables["summary"]["metric"])


def winners_of(outcome: Outcome, arm: str) -> dict[str, int]:
    """The replicates that each model wins, most first."""
    table = outcome.tables["winners"]
    won = table[(table["arm"] == arm) & (table["winner"] != NO_MAJORITY) & (table["wins"] > 0)]
    won = won.sort_values("wins", ascending=False, kind="stable")
    return dict(zip(won["winner"], won["wins"], strict=True))


def summary_rows(outcome: Outcome) -> dict[tuple[Any, ...], Any]:
    return indexed(outcome.tables["summary"], "arm", "metric")


def control_rows(outcome: Outcome) -> dict[str, Any]:
    """The baseline with no bias, by metric."""
    table = outcome.tables.get("control")
    return {} if table is None else {row["metric"]: row for row in records(table)}


def many_write_by_hand(outcome: Outcome) -> bool:
    shares = outcome.tables["summary"].query("metric == 'human_share'")["mean"]
    return bool((shares >= MANY_BY_HAND).any())

"""What `run` and `compare` found about one arm."""

from typing import Any

from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import NO_MAJORITY
from simulator.market.metrics import LEADER
from simulator.reporting import wording
from simulator.reporting.arm_wording import introduce, majority
from simulator.reporting.findings import Finding
from simulator.reporting.wording import indexed, records


def where_it_goes(outcome: Outcome, arm: str) -> Finding:
    """Whether one model takes this arm's market. Why it does is for `lockin` to say."""
    scenario, won = outcome.market, winners_of(outcome, arm)
    leader, tipped = wording.typical(summary_rows(outcome)[arm, LEADER]), sum(won.values())
    result = f"{'one model takes' if tipped else 'no model has'} {majority(scenario)}"
    if tipped and scenario.replicates > 1:
        result += f" in {tipped} of {scenario.replicates} replicates"
    text = (
        f"With {introduce(scenario, arm)}, {result}: the leader has {leader} of the applicants "
        f"who use a model after {wording.duration(scenario, scenario.rounds)}."
    )
    return Finding("outcome", text, arm=arm, leader=leader, wins=won)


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
    return {row["metric"]: row for row in records(outcome.tables["control"])}

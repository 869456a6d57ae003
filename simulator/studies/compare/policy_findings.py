"""What `compare` found about each policy."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import (
    TIPPED,
    concentrated_above,
    screening_concentrated_above,
)
from simulator.experiments.intervals import mean_interval
from simulator.experiments.summary import final_shares
from simulator.market.metrics import LEADER, metric_named
from simulator.policies.panel import Panel
from simulator.reporting import wording
from simulator.reporting.arm_wording import as_subject, what_it_costs
from simulator.reporting.findings import Finding
from simulator.reporting.wording import columns, is_effect, records
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import concentration as effects
from simulator.studies.compare.findings import summary_rows, winners_of

UNDOES = "undoes"  # Prevention by a policy that started after the market had tipped.
LOWERS = "lowers"  # Reduction in a market that was open anyway.
# How each effect reads, for one policy and for several.
PHRASES = {
    effects.PREVENTS: ("prevents concentration", "prevent concentration"),
    UNDOES: ("reopens a market that had tipped", "reopen a market that had tipped"),
    effects.REDUCES: ("reduces concentration", "reduce concentration"),
    LOWERS: ("lowers the leader's share", "lower the leader's share"),
    effects.DELAYS: ("only delays concentration", "only delay concentration"),
    effects.TOO_EARLY: ("at least slows concentration", "at least slow concentration"),
    effects.INCREASES: ("increases concentration", "increase concentration"),
    effects.NO_EFFECT: ("does not affect concentration", "do not affect concentration"),
    effects.UNCLEAR: ("has no clear effect on concentration", "have no clear effect on it"),
    effects.IDLE: ("changes nothing at all", "change nothing at all"),
}


def overview(outcome: Outcome) -> Finding:
    """One sentence for all the policies."""
    found = {row["arm"]: _effect(outcome, row) for row in records(outcome.tables["concentration"])}
    clauses = [
        f"{listing(arms)} {phrases[len(arms) > 1]}"
        for effect, phrases in PHRASES.items()
        if (arms := [arm for arm, its in found.items() if its == effect])
    ]
    text = f"Of the policies, {'; '.join(clauses)}."
    if len(found) == 1:
        rows, (arm,) = summary_rows(outcome), found
        leader = wording.typical(rows[arm, LEADER])
        text = f"The policy {clauses[0]}: the leader has {leader}. {what_it_costs(rows, arm)}"
    return Finding("policies", text, effects=found)


def removed(row: Any) -> str:
    """The share of the leader's excess over no bias that a policy removes."""
    return wording.ranged(row["removed"], row["removed_p10"], row["removed_p90"], percent=True)


def harms(outcome: Outcome, side_effects: list[str]) -> list[Finding]:
    """The metrics on which some policy does clearly worse than none."""
    rows, arms = summary_rows(outcome), outcome.tables["concentration"]["arm"]
    worse = {n: [arm for arm in arms if _is_worse(rows, arm, n)] for n in side_effects}
    worse = {name: its_arms for name, its_arms in worse.items() if its_arms}
    said = [f"{metric_named(name).label} under {listing(its, 4)}" for name, its in worse.items()]
    text = f"Clearly worse than with no policy: {'; '.join(said)}."
    return [Finding("harms", text, worse=worse)] if worse else []


def each_policy(outcome: Outcome) -> Iterator[Finding]:
    scenario, rows = outcome.market, summary_rows(outcome)
    for row in records(outcome.tables["concentration"]):
        arm, effect = row["arm"], _effect(outcome, row)
        leader = wording.typical(rows[arm, LEADER])
        course = f"the leading model ends with {leader}"
        if effect == effects.DELAYS:
            course += f", and takes {delay(scenario, row)} longer to reach {row['level']:.0%}"
        elif effect == effects.TOO_EARLY:
            course += ", but the market has not clearly settled"
        said = [
            f"{as_subject(scenario, arm)} {PHRASES[effect][0]}: {course}.",
            _new_winner(outcome, arm),
            _screening(scenario, rows, arm, row["effect"]),
            what_it_costs(rows, arm),
        ]
        yield Finding("policy", " ".join(filter(None, said)), arm=arm, effect=effect, leader=leader)


def _effect(outcome: Outcome, row: Any) -> str:
    leader = summary_rows(outcome)[BASELINE, LEADER]
    if row["effect"] == effects.PREVENTS and _had_tipped(outcome, row["arm"]):
        return UNDOES
    if row["effect"] == effects.REDUCES and leader["high"] < concentrated_above(outcome.market):
        return LOWERS
    return str(row["effect"])


def delay(scenario: Scenario, row: Any) -> str:
    """With its interval, in the unit that `wording.duration` chooses."""
    scale, unit = 1.0, "rounds"
    if per_year := scenario.rounds_per_year:
        scale, unit = 12 / per_year, "months"
        if row["delay"] >= 2 * per_year:
            scale, unit = 1 / per_year, "years"
    middle, low, high = (
        f"{round(scale * value, 1 if unit == 'years' else 0) + 0.0:,g}"
        for value in columns(row, "delay")
    )
    interval = "" if pd.isna(row["delay_low"]) or low == high else f" [{low}, {high}]"
    return f"{'at least ' if row['not_reached'] else ''}{middle}{interval} {unit}"


def _had_tipped(outcome: Outcome, arm: str) -> bool:
    """Whether the market had tipped by the time that the arm's first policy started."""
    scenario, rounds = outcome.market, outcome.tables["rounds"]
    start = min((p.start for p in scenario.policies_of(arm).values() if not p.every_arm), default=0)
    then = rounds.loc[(rounds["arm"] == arm) & (rounds["round"] == start), LEADER]
    return bool(start and then.mean() >= TIPPED)


def _new_winner(outcome: Outcome, arm: str) -> str:
    """Said if the commonest winner is another model, whose own share has clearly risen."""
    before, after = winners_of(outcome, BASELINE), winners_of(outcome, arm)
    old, new = next(iter(before), ""), next(iter(after), "")
    if not old or not new or old == new:
        return ""
    if after[new] < outcome.market.replicates - sum(after.values()):
        return ""  # More often, nobody wins.
    shares = final_shares(outcome.tables["shares"], ["arm"])
    ends = shares[shares["model"] == new].pivot(index="replicate", columns="arm", values="share")
    if not mean_interval(ends[arm] - ends.get(BASELINE, 0))[1] > 0:
        return ""
    return (
        f"It changes the usual winner from {old} to {new}, which wins {after[new]} of "
        f"{counted(outcome.market.replicates, 'replicate')}, "
        f"against {before.get(new, 0)} without it."
    )


def _screening(scenario: Scenario, rows: wording.Rows, arm: str, effect: str) -> str:
    """The employers' side, where it differs from the applicants'."""
    row, limit = rows.get((arm, "top_screener_share")), screening_concentrated_above(scenario)
    if row is None:
        return ""
    panels = [p for p in scenario.policies_of(arm).values() if isinstance(p, Panel)]
    if any(panel.judges for panel in panels):
        return "Every employer that uses this fixed panel ranks applicants in much the same way."
    share = f"the most used model does {wording.level(row)} of it"
    is_helping = effect in (effects.PREVENTS, effects.REDUCES, effects.TOO_EARLY)
    has_changed = is_effect(row) and abs(row["diff"]) > effects.SAME_PLACE
    if is_helping and row["low"] > limit and row["diff"] > -effects.SAME_PLACE:
        return f"But screening is concentrated: {share}."
    if has_changed and row["diff"] > 0 and effect != effects.INCREASES:
        return f"It concentrates the screening: {share}."
    # A panel divides the calls among its judges whatever the market does.
    if has_changed and row["diff"] < 0 and not is_helping and not panels:
        return f"It does spread the screening: {share}."
    return ""


def _is_worse(rows: wording.Rows, arm: str, name: str) -> bool:
    """Whether the arm does clearly worse than the baseline on this metric."""
    row, better = rows[arm, name], metric_named(name).better
    if not is_effect(row) or not better:
        return False
    if better == "zero":
        return bool(abs(row["mean"]) >= abs(rows[BASELINE, name]["mean"]))
    return bool(row["diff"] < 0 if better == "higher" else row["diff"] > 0)

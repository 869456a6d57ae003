"""What each policy does, in sentences."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import mean_interval
from simulator.experiments.summary import final_shares, majority_among
from simulator.experiments.verdicts import TIPPED, concentrated_above
from simulator.market.metrics import LEADER, metric
from simulator.policies.panel import Panel
from simulator.reporting import wording
from simulator.reporting.arm_wording import as_subject, cannot_act
from simulator.reporting.definitions import capitalised, describe_arm
from simulator.reporting.report import ReportTable
from simulator.reporting.wording import columns, is_effect, records
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import concentration as effects
from simulator.studies.compare.findings import control_rows, summary_rows, winners_of

UNDOES = "undoes"  # Prevention by a policy that started after the market had tipped.
# How each effect reads in the overview, for one policy and for several.
OVERVIEW = {
    effects.PREVENTS: ("prevents concentration", "prevent concentration"),
    UNDOES: ("undoes concentration", "undo concentration"),
    effects.REDUCES: ("reduces concentration", "reduce concentration"),
    effects.DELAYS: ("only delays concentration", "only delay concentration"),
    effects.TOO_EARLY: ("at least slows concentration", "at least slow concentration"),
    effects.INCREASES: ("increases concentration", "increase concentration"),
}
# How a clear change for the better reads, and one for the worse.
SIDE_EFFECTS = {
    "displaced": ("displaces fewer callbacks", "displaces more callbacks"),
    "human_penalty": (
        "lowers the penalty for writing by hand",
        "raises the penalty for writing by hand",
    ),
    "hire_quality": ("improves the quality of hires", "lowers the quality of hires"),
    "shut_out": ("shuts out fewer strong applicants", "shuts out more strong applicants"),
    "impact_ratio": ("narrows the gap between groups", "widens the gap between groups"),
    "cost": ("saves money", "costs more"),
    "judge_calls": ("takes fewer model calls", "takes more model calls"),
    "human_readings": ("takes fewer human readings", "takes more human readings"),
}


def overview(outcome: Outcome) -> str:
    """One sentence for all the policies."""
    table = outcome.tables["concentration"]
    is_late = (table["effect"] == effects.PREVENTS) & table["arm"].map(
        partial(_had_tipped, outcome)
    )
    table = table.assign(effect=table["effect"].mask(is_late, UNDOES))
    clauses: list[str] = []
    for effect, phrases in OVERVIEW.items():
        if arms := list(table.loc[table["effect"] == effect, "arm"]):
            phrase = phrases[len(arms) > 1]
            if effect == effects.REDUCES and _is_open(outcome):
                phrase = f"{'lower' if len(arms) > 1 else 'lowers'} the leader's share"
            elif clauses and "concentration" in clauses[0]:
                phrase = phrase.replace("concentration", "it")
            clauses.append(f"{listing(arms)} {phrase}")
    if idle := list(table.loc[table["effect"] == effects.IDLE, "arm"]):
        clauses.append(f"{listing(idle)} cannot act")
    if not clauses:
        return "No policy clearly changes how concentrated applicants become."
    return f"Of the policies, {'; '.join(clauses)}."


def each_policy(outcome: Outcome, side_effects: list[str]) -> list[str]:
    scenario, rows, paragraphs = outcome.market, summary_rows(outcome), []
    table = outcome.tables["concentration"]
    for row, previous in zip(records(table), [BASELINE, *table["arm"]], strict=False):
        arm = row["arm"]
        if warning := cannot_act(scenario, arm):
            paragraphs.append(warning)
            continue
        sentences = [
            f"{as_subject(scenario, arm, previous)} {_concentration(outcome, row)}",
            _new_winner(outcome, arm),
            _screening(scenario, rows, arm, row["effect"]),
            _side_effects(rows, arm, side_effects),
        ]
        paragraphs.append(" ".join(filter(None, sentences)))
    return paragraphs


def in_brief(outcome: Outcome, side_effects: list[str]) -> tuple[list[str], ReportTable]:
    """For many policies: a table of them all, and sentences only for what it would hide."""
    scenario, rows = outcome.market, summary_rows(outcome)
    said, body = [], []
    for row in records(outcome.tables["concentration"]):
        arm = row["arm"]
        what = capitalised(describe_arm(scenario, arm))
        body.append([arm, what, row["effect"], _side_effects(rows, arm, side_effects)])
        surprises = [_new_winner(outcome, arm), _screening(scenario, rows, arm, row["effect"])]
        if warning := cannot_act(scenario, arm):
            said.append(warning)
        elif any(surprises):
            opening = f"{as_subject(scenario, arm)} {_concentration(outcome, row)}"
            said.append(" ".join(filter(None, [opening, *surprises])))
    names = ["arm", "what it is", "effect on concentration", "other clear effects"]
    return said, ReportTable("What each policy does", names, body)


def _concentration(outcome: Outcome, row: Any) -> str:
    scenario, arm, effect = outcome.market, row["arm"], row["effect"]
    end = summary_rows(outcome)[arm, LEADER]
    leader = f"the leading model ends with {wording.level(end)}"
    if control := control_rows(outcome):
        models = summary_rows(outcome)[arm, "effective_models"]
        leader += (
            f", and {wording.level(models)} models are effectively in use, against "
            f"{wording.level(control['effective_models'])} with no bias"
        )
    if effect == effects.DELAYS:
        return (
            f"only delays concentration: a model takes {delay(scenario, row)} longer to reach "
            f"{row['level']:.0%}, and ends with {wording.level(end)}."
        )
    if effect == effects.TOO_EARLY:
        return _so_far(outcome, end)
    if effect == effects.PREVENTS and _had_tipped(outcome, arm):
        return f"reopens a market that had tipped: {leader}."
    if effect == effects.REDUCES and _is_open(outcome):
        return f"lowers the leading model's share to {wording.level(end)}."
    verb = {
        effects.REDUCES: "reduces concentration",
        effects.NO_EFFECT: "does not affect concentration",
        effects.UNCLEAR: "has no clear effect on concentration",
    }.get(effect, f"{effect} concentration")
    return f"{verb}: {leader}."


def _is_open(outcome: Outcome) -> bool:
    """Whether the baseline has no concentration for a policy to reduce."""
    leader = summary_rows(outcome)[BASELINE, LEADER]
    return bool(leader["high"] < concentrated_above(outcome.market))


def _so_far(outcome: Outcome, end: Any) -> str:
    scenario, trends = outcome.market, wording.indexed(outcome.tables["settling"], "arm", "metric")
    trend, verb = trends[end["arm"], LEADER], "slows concentration"
    if end["low"] > concentrated_above(scenario):
        verb += " but does not prevent it"
    if trend["low"] > 0:
        outlook = "is still gaining"
    else:
        verb, outlook = "has so far held concentration down", "the market has not clearly settled"
    when = wording.duration(scenario, scenario.rounds)
    return f"{verb}: the leading model has {wording.level(end)} after {when}, and {outlook}."


def delay(scenario: Scenario, row: Any) -> str:
    """With its interval, in the unit that `wording.duration` chooses."""
    scale, unit = 1.0, "rounds"
    if per_year := scenario.rounds_per_year:
        scale, unit = (
            (1 / per_year, "years") if row["delay"] >= 2 * per_year else (12 / per_year, "months")
        )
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
    if not before or not after or (old := next(iter(before))) == (new := next(iter(after))):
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
    row, limit = (
        rows.get((arm, "top_screener_share")),
        majority_among(len(scenario.employers.judges)),
    )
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


def _side_effects(rows: wording.Rows, arm: str, names: list[str]) -> str:
    gains: list[str] = []
    losses: list[str] = []
    for name in names:
        row, better = rows[arm, name], metric(name).better
        if not is_effect(row):
            continue
        before = rows[BASELINE, name]["mean"]
        if better == "zero":
            improves = abs(row["mean"]) < abs(before)
        else:
            improves = (row["diff"] > 0) == (better == "higher")
        phrase = SIDE_EFFECTS[name][not improves]
        if better == "zero" and row["high"] < 0 < before:
            phrase = "turns the penalty for writing by hand into an advantage"
        elif better == "zero" and max(row["mean"], before, key=abs) < 0:
            phrase = phrase.replace("penalty for", "advantage of")
        (gains if improves else losses).append(phrase)
    clauses = [listing(phrases) for phrases in (gains, losses) if phrases]
    return f"It {', but '.join(clauses)}." if clauses else ""

"""How reports refer to arms, and say why they concentrate and whether they have settled."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.engine.recording import is_long_enough
from simulator.experiments.summary import concentrated_above
from simulator.experiments.verdicts import BOTH, NO_BIAS, PARTS, SELF, SHARED, UNCLEAR
from simulator.reporting.report import Finding, advice
from simulator.reporting.wording import Rows, change, columns, duration, indexed, is_effect, share
from simulator.scenario.schema import BASELINE, PolicySpec, Scenario

CAUSES = {
    SELF: "self-preference: judges like their own text, and employers follow the applicants",
    SHARED: "shared taste: judges of every vendor like the same writer best",
    BOTH: "self-preference and shared taste together",
    NO_BIAS: "not bias: the market concentrates with none too",
    UNCLEAR: "not clear",
    "learned taste": "learned taste: retrained judges come to like the commonest text",
}


def introduce(scenario: Scenario, arm: str) -> str:
    """What the arm is, with its name and any limits on when and where it applies."""
    if arm == BASELINE:
        shocks = [p.describe(scenario) for p in scenario.policies_of(arm).values() if p.adoption]
        return f"{listing(shocks)} and no other policy" if shocks else "no policy"
    limits = [_limits(scenario, policy) for policy in _own_policies(scenario, arm)]
    shared = limits[0] if limits and all(each == limits[0] for each in limits) else []
    return f"{describe_arm(scenario, arm)} ({', '.join([arm, *shared])})"


def _own_policies(scenario: Scenario, arm: str) -> list[PolicySpec]:
    return [policy for policy in scenario.policies_of(arm).values() if not policy.every_arm]


def _limits(scenario: Scenario, policy: PolicySpec) -> list[str]:
    limits = []
    if policy.adoption < 1:
        limits.append(f"with {100 * policy.adoption:g}% adoption")
    if policy.segments:
        limits.append(f"at {listing(policy.segments)} only")
    if policy.start:
        limits.append(f"starting after {duration(scenario, policy.start)}")
    if policy.end is not None:
        limits.append(f"ending after {duration(scenario, policy.end)}")
    return limits


def arm_name(arm: str) -> str:
    return "no policy" if arm == BASELINE else arm


def under_arm(arm: str) -> str:
    """To open a sentence."""
    return "With no policy" if arm == BASELINE else f"Under {arm}"


def describe_arm(scenario: Scenario, arm: str) -> str:
    """A phrase for what the arm adds to the baseline."""
    policies = _own_policies(scenario, arm)
    return ", together with ".join(policy.describe(scenario) for policy in policies) or "no policy"


def across_worlds(descriptions: Mapping[str, str]) -> str:
    """One arm's description, by world. Where worlds have other judges, each is named."""
    worlds: dict[str, list[str]] = {}
    for world, text in descriptions.items():
        worlds.setdefault(text, []).append(world)
    usual, *others = sorted(worlds, key=lambda text: -len(worlds[text]))
    exceptions = "; ".join(f"in {listing(worlds[text])}, {_unlike(usual, text)}" for text in others)
    return f"{usual} ({exceptions})" if others else usual


def _unlike(usual: str, text: str) -> str:
    """From the first word in which the text differs, if it does not just stop short."""
    words, usual_words = text.split(), usual.replace(",", "").split()
    pairs = zip(text.replace(",", "").split(), usual_words, strict=False)
    same = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
    return " ".join(words[same:] or words)


def what_it_costs(rows: Rows, arm: str) -> str:
    """To stand beside any praise. `rows` are a summary's, by arm and metric."""
    subjects = {"hire_quality": "the quality of hires", "cost": "the cost of an application"}
    changed, unchanged = [], []
    for name, subject in subjects.items():
        if (row := rows.get((arm, name))) and is_effect(row):
            changed.append(f"{subject} by {change(row)}")
        elif row:
            unchanged.append(subject)
    clauses = [f"changes {listing(changed)}"] if changed else []
    if unchanged:
        clauses.append(f"makes no clear difference to {' or '.join(unchanged)}")
    return f"It {', and '.join(clauses)}." if clauses else ""


def majority(scenario: Scenario) -> str:
    """What a model needs to concentrate this market. Of two models, one always has half."""
    limit = concentrated_above(scenario)
    return "a majority" if limit == 0.5 else f"over {limit:.0%}"


def settledness_findings(scenario: Scenario, settled: "pd.Series[Any]") -> list[Finding]:
    """From a flag for each arm: that all have settled, or which have not and what to do."""
    settled, when = settled.astype("boolean"), duration(scenario, scenario.rounds)
    if settled.empty:  # The earliest results do not say.
        return []
    moving = list(settled.index[~settled.fillna(True)])
    unknown = list(settled.index[settled.isna()])
    if not moving and not unknown:
        return [Finding("settled", f"The leading shares have settled after {when}.")]

    def under(arms: list[str]) -> str:
        names = listing("the baseline" if arm == BASELINE else arm for arm in arms)
        return "" if len(arms) == len(settled) else f" under {names}"

    said = []
    if moving:
        cap = ", the cap of the long run," if scenario.long_run else ""
        said.append(f"After {when}{cap} the market is still moving{under(moving)}.")
    if unknown:
        is_short = not all(is_long_enough(scenario, arm) for arm in unknown)
        cause = (
            "There are too few rounds" if is_short else "The replicates are too few or too varied"
        )
        said.append(f"{cause} to tell whether the market has settled{under(unknown)}.")
    found = [Finding("unsettled", " ".join(said), moving=moving, unknown=unknown)]
    if moving:
        fix = "Raise `rounds`" if scenario.long_run else "Add --long-run"
        found.append(advice(f"{fix} to see where it ends."))
    return found


def describe_arms(outcome: Outcome, worlds: Mapping[str, Outcome] | None = None) -> str:
    """For the note under a table whose rows only name them."""
    described, worlds = [], worlds or {"": outcome}
    for arm in (arm for arm in outcome.options["arms"] if arm != BASELINE):
        texts = {name: describe_arm(own.market, arm) for name, own in worlds.items()}
        described.append(f"{arm} is {across_worlds(texts)}")
    return f"Of the arms, {'; '.join(described)}." if described else ""


def cause_in_words(outcome: Outcome, arm: str) -> str:
    """The cause, and what each part of the lifts yields alone."""
    row = indexed(outcome.tables["causes"], "arm")[arm,]
    text = f"The cause is {CAUSES[row['cause']]}."
    if pd.isna(row.get(PARTS[SHARED])):
        return text
    none, shared, own = (share(*columns(row, name)) for name in ("control", *PARTS.values()))
    return (
        f"{text} The winner has {none} with no bias, {shared} with shared taste alone, and {own} "
        "with self-preference alone."
    )


def known_causes(outcome: Outcome) -> dict[str, str]:
    """For each arm that concentrates."""
    rows = outcome.tables["causes"].dropna(subset="cause").to_dict("records")
    return {row["arm"]: row["cause"] for row in rows}

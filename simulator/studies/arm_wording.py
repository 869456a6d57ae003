"""How the findings of `run`, `compare` and `lockin` refer to arms."""

from collections.abc import Iterable

from simulator.common.english import listing
from simulator.reporting.definitions import capitalised, describe_arm
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.cautions import why_idle


def introduce(scenario: Scenario, arm: str) -> str:
    """What the arm is, with its name."""
    if arm != BASELINE:
        return f"{describe_arm(scenario, arm)} ({arm})"
    shocks = [policy.describe(scenario) for policy in scenario.policies_of(arm).values()]
    return f"{listing(shocks)} and no other policy" if shocks else "no policy"


def arms_in_words(arms: Iterable[str]) -> str:
    return listing("the baseline" if arm == BASELINE else arm for arm in arms)


def cannot_act(scenario: Scenario, arm: str) -> str:
    """A sentence if none of the arm's own policies can have any effect, and otherwise nothing."""
    if arm == BASELINE or not (reason := why_idle(scenario, arm)):
        return ""
    policy = capitalised(introduce(scenario, arm))
    return f"{policy} cannot act, so this run does not test it: {reason.rstrip('.')}."

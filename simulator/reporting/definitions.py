"""Saying what an arm is, and what a metric means, where a report shows them."""

from collections.abc import Iterable

from simulator.market.metrics import metric
from simulator.scenario.schema import Scenario


def describe_arm(scenario: Scenario, arm: str) -> str:
    """A phrase for what the arm adds to the baseline."""
    policies = [policy for policy in scenario.policies_of(arm).values() if not policy.every_arm]
    return ", together with ".join(policy.describe(scenario) for policy in policies) or "no policy"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves names and abbreviations as they are."""
    return text[:1].upper() + text[1:]


def define_metrics(names: Iterable[str]) -> str:
    """A sentence for each, for the note under a table or a figure."""
    metrics = [metric(name) for name in dict.fromkeys(names) if metric(name).meaning]
    return " ".join(
        f"{capitalised(each.label)}: {each.meaning[0].lower()}{each.meaning[1:]}."
        for each in metrics
    )

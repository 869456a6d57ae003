"""How the findings of `run`, `compare` and `lockin` refer to arms."""

from collections.abc import Iterable

from simulator.common.english import listing
from simulator.reporting.definitions import capitalised, describe_arm
from simulator.reporting.wording import duration
from simulator.scenario.policy_spec import PolicySpec
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.cautions import why_idle

REACH = {"adoption", "segments", "start", "end"}


def introduce(scenario: Scenario, arm: str, previous: str = BASELINE) -> str:
    """What the arm is, with its name and any limits on when and where it applies."""
    if arm != BASELINE:
        limits = [_limits(scenario, policy) for policy in _own_policies(scenario, arm)]
        shared = limits[0] if limits and all(each == limits[0] for each in limits) else []
        is_repeated = _settings(scenario, arm) == _settings(scenario, previous)
        what = "the same policy" if is_repeated else describe_arm(scenario, arm)
        if is_repeated and not any(limits):
            what = "the same policy in full"
        return f"{what} ({', '.join([arm, *shared])})"
    shocks = [p.describe(scenario) for p in scenario.policies_of(arm).values() if p.adoption]
    return f"{listing(shocks)} and no other policy" if shocks else "no policy"


def as_subject(scenario: Scenario, arm: str, previous: str = BASELINE) -> str:
    """To open a sentence. A comma closes the aside that names a second policy."""
    comma = "," if len(_own_policies(scenario, arm)) > 1 else ""
    return capitalised(introduce(scenario, arm, previous)) + comma


def _own_policies(scenario: Scenario, arm: str) -> list[PolicySpec]:
    return [policy for policy in scenario.policies_of(arm).values() if not policy.every_arm]


def _settings(scenario: Scenario, arm: str) -> list[dict[str, object]]:
    return [policy.model_dump(exclude=REACH) for policy in _own_policies(scenario, arm)]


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


def arms_in_words(arms: Iterable[str]) -> str:
    return listing("the baseline" if arm == BASELINE else arm for arm in arms)


def cannot_act(scenario: Scenario, arm: str) -> str:
    """A sentence if none of the arm's own policies can have any effect, and otherwise nothing."""
    if arm == BASELINE or not (reason := why_idle(scenario, arm)):
        return ""
    policy = as_subject(scenario, arm)
    return f"{policy} cannot act, so this run does not test it: {reason.rstrip('.')}."

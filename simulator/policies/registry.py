"""The names by which scenarios choose policies and learning rules, and adding one's own."""

from collections.abc import Callable
from difflib import get_close_matches
from inspect import isfunction
from typing import Any, TypeVar

from simulator.common.errors import InputError
from simulator.market.applicant_rules import ApplicantRule, Imitate, Logit
from simulator.market.employer_rules import (
    EmployerRule,
    FollowMarket,
    Herd,
    HireQuality,
    ScoreChasing,
)
from simulator.market.metrics import METRICS
from simulator.policies.base import Policy
from simulator.scenario.registry import APPLICANT_RULES, EMPLOYER_RULES, POLICIES, is_built_in

APPLICANT_RULES |= {"logit": Logit, "imitate": Imitate}
EMPLOYER_RULES |= {
    "score-chasing": ScoreChasing,
    "hire-quality": HireQuality,
    "follow-market": FollowMarket,
    "imitate": Herd,
}
_REGISTRIES: dict[type, dict[str, Any]] = {
    Policy: POLICIES,
    ApplicantRule: APPLICANT_RULES,
    EmployerRule: EMPLOYER_RULES,
}
# A user's script may have taken these names before they were built in.
_REPLACEABLE = ("detector", "releases")

Extension = TypeVar("Extension", bound=type)


def register(name: str) -> Callable[[Extension], Extension]:
    """A class decorator that makes a policy a `kind`, or a learning rule a `rule`, by this name."""
    if not isinstance(name, str):
        raise InputError('register takes a name, as in @register("my-policy").')
    key = name.strip().lower()

    def add(extension: Extension) -> Extension:
        base = next((base for base in _REGISTRIES if issubclass(extension, base)), None)
        if base is None:
            raise InputError("Only a Policy, ApplicantRule or EmployerRule can be registered.")
        taken = _REGISTRIES[base].get(key)
        if taken and is_built_in(taken) and key not in _REPLACEABLE:
            raise InputError(f"'{name}' is built in. Register yours under another name.")
        _check_hooks(extension, base)
        _REGISTRIES[base][key] = extension
        if issubclass(extension, Policy):
            METRICS.update(extension.own_metrics)
        return extension

    return add


def _check_hooks(extension: type, base: type) -> None:
    """A misspelt hook would never be called, and the policy would seem to have no effect."""
    ours = [vars(parent) for parent in base.__mro__ if is_built_in(parent)]
    hooks = [n for names in ours for n, value in names.items() if isfunction(value) and n[0] != "_"]
    unused = [hook for hook in hooks if getattr(extension, hook) is getattr(base, hook)]
    for name, value in vars(extension).items():
        if isfunction(value) and name[0] != "_" and name not in hooks:
            for hook in get_close_matches(name, unused, n=1, cutoff=0.85):
                raise InputError(
                    f"{extension.__name__}.{name} is not a hook. Did you mean '{hook}'? "
                    "If it is a helper, start its name with an underscore."
                )


def user_rules() -> list[tuple[str, type]]:
    """Sent along to workers. A policy needs no such help, as it travels inside its scenario."""
    return [
        (name, rule)
        for base in (ApplicantRule, EmployerRule)
        for name, rule in _REGISTRIES[base].items()
        if not is_built_in(rule)
    ]

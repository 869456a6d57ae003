"""The names by which scenarios choose policies and learning rules, and adding one's own."""

from collections.abc import Callable
from difflib import get_close_matches
from inspect import isfunction
from typing import Any, TypeVar

from simulator.common.errors import InputError
from simulator.market.applicant_rules import APPLICANT_RULES, ApplicantRule
from simulator.market.employer_rules import EMPLOYER_RULES, EmployerRule
from simulator.market.policy import Policy
from simulator.policies.debiasing import Label, Prompt, Rewrite, Steering
from simulator.policies.judge_choice import JudgeCap, Rotation
from simulator.policies.monitor import Monitor
from simulator.policies.panels import HumanReview, Panel
from simulator.policies.rewrite_loop import RewriteLoop
from simulator.policies.shocks import Drift, Release
from simulator.policies.writer_choice import Subsidy, Tailoring

BUILT_IN_POLICIES: dict[str, type[Policy]] = {
    "prompt": Prompt,
    "panel": Panel,
    "rotation": Rotation,
    "steering": Steering,
    "rewrite": Rewrite,
    "human-review": HumanReview,
    "judge-cap": JudgeCap,
    "subsidy": Subsidy,
    "tailoring": Tailoring,
    "release": Release,
    "label": Label,
    "drift": Drift,
    "monitor": Monitor,
    "rewrite-loop": RewriteLoop,
}
POLICIES = dict(BUILT_IN_POLICIES)  # With the user's own, once registered.
_REGISTRIES: dict[type, dict[str, Any]] = {
    Policy: POLICIES,
    ApplicantRule: APPLICANT_RULES,
    EmployerRule: EMPLOYER_RULES,
}
_BUILT_IN = {base: set(registry) for base, registry in _REGISTRIES.items()}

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
        if key in _BUILT_IN[base]:
            raise InputError(f"'{name}' is built in. Register yours under another name.")
        _check_hooks(extension, base)
        _REGISTRIES[base][key] = extension
        return extension

    return add


def _check_hooks(extension: type, base: type) -> None:
    """A misspelt hook would never be called, and the policy would seem to have no effect."""
    hooks = [name for name, value in vars(base).items() if isfunction(value) and name[0] != "_"]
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
        if name not in _BUILT_IN[base]
    ]

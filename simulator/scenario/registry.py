"""What is chosen by name: policies, rules, metrics and studies, ours or a user's."""

from collections.abc import Callable
from difflib import get_close_matches
from inspect import isfunction
from typing import Any, TypeVar

from simulator.common.errors import InputError

POLICIES: dict[str, Any] = {}
APPLICANT_RULES: dict[str, Any] = {}
EMPLOYER_RULES: dict[str, Any] = {}
VOTING_RULES: dict[str, Any] = {}
MEASURES: dict[str, Any] = {}  # The functions behind the metrics.
STUDIES: dict[str, Any] = {}

# A worker needs these. It needs no policy, which travels inside its scenario.
FOR_WORKERS = APPLICANT_RULES, EMPLOYER_RULES, VOTING_RULES, MEASURES

REGISTER_IT = "One of your own must be registered first: use --import FILE.py."

Extension = TypeVar("Extension", bound=type)


def is_built_in(extension: Any) -> bool:
    return bool(extension.__module__.startswith("simulator."))


def built_in(registry: dict[str, Any]) -> dict[str, Any]:
    return {name: extension for name, extension in registry.items() if is_built_in(extension)}


def users_own(registry: dict[str, Any]) -> dict[str, Any]:
    return {name: extension for name, extension in registry.items() if not is_built_in(extension)}


def register(name: str) -> Callable[[Extension], Extension]:
    """A class decorator that names a policy's `kind`, a `rule`, a `vote` or a study's command."""
    if not isinstance(name, str):
        raise InputError('register takes a name, as in @register("my-policy").')

    def add(extension: Extension) -> Extension:
        bases = [base for base in extension.__mro__ if "__registry__" in vars(base)]
        if not bases:
            raise InputError(
                "Only a Policy, VotingRule, ApplicantRule, EmployerRule or MarketStudy can be "
                "registered."
            )
        registry, key = vars(bases[0])["__registry__"], name.strip().lower()
        if key in built_in(registry):
            raise InputError(f"'{name}' is built in. Register yours under another name.")
        _check_hooks(extension, bases[0])
        registry[key] = extension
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


def first_line(extension: Any) -> str:
    """Of its own docstring."""
    return str(extension.__doc__ or "").strip().partition("\n")[0]

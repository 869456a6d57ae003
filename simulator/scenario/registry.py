"""The classes that a scenario chooses by name: policy kinds and learning rules."""

from importlib import import_module
from typing import Any

POLICIES: dict[str, Any] = {}
APPLICANT_RULES: dict[str, Any] = {}
EMPLOYER_RULES: dict[str, Any] = {}


def load_built_ins() -> None:
    """The built-in classes register themselves, as a user's do, when they are imported."""
    import_module("simulator.policies")


def is_built_in(extension: type) -> bool:
    return extension.__module__.startswith("simulator.")


def built_in_policies() -> dict[str, Any]:
    load_built_ins()
    return {kind: policy for kind, policy in POLICIES.items() if is_built_in(policy)}

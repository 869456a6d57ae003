"""A behaviour is a rule for each side, with its parameters."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from simulator.common.errors import InputError
from simulator.scenario.parameters import Parameter
from simulator.scenario.registry import built_in
from simulator.scenario.rules import Side, own_keys
from simulator.scenario.schema import Scenario

SIDES = ("applicants", "employers")
RULES = ("applicants.rule", "employers.rule")
RULE_COLUMNS = ["applicant_rule", "employer_rule"]  # Their names in tables.
LEARNING = ("intensity", "revision_rate", "public_", "switching_cost")  # How such keys start.


def rules_for(side: Side) -> list[str]:
    """Its own first. A rule that the user chose is held, and so is that of a frozen side."""
    settings = dict(side)
    is_held = "rule" in side.model_fields_set or not settings["revision_rate"]
    return list(dict.fromkeys([settings["rule"], *(() if is_held else built_in(side.rules))]))


def rule_pairs(scenario: Scenario) -> list[dict[str, str]]:
    pairs = product(rules_for(scenario.applicants), rules_for(scenario.employers))
    return [dict(zip(RULES, pair, strict=True)) for pair in pairs]


def ranges(scenario: Scenario, rules: Mapping[str, str]) -> Iterator[Parameter]:
    """The keys of learning that the user left open, with their ranges under these rules."""
    for name in SIDES:
        side, rule = getattr(scenario, name), rules[f"{name}.rule"]
        for key, field in side.for_rule(rule).model_fields.items():
            is_learning = key.startswith(LEARNING) or key in own_keys(side.rules.get(rule))
            is_open = side.revision_rate and key not in side.model_fields_set
            ends = (field.json_schema_extra or {}).get("plausible")
            if is_learning and is_open and ends:
                kind = int if field.annotation is int else float
                yield Parameter(f"{name}.{key}", kind(ends[0]), "assumed", "", (ends[0], ends[1]))


def fitted_behaviours(scenario: Scenario) -> list[dict[str, Any]]:
    """Without the keys that the user stated. A stated rule keeps only the behaviours that have it,
    since a key means something else under another rule."""
    sides = {name: getattr(scenario, name) for name in SIDES}
    held = {f"{name}.{key}" for name, side in sides.items() for key in side.model_fields_set}
    own = {f"{name}.rule": side.rule for name, side in sides.items()}
    behaviours = scenario.behaviour_data
    for key in held.intersection(RULES) if behaviours else ():
        behaviours = [each for each in behaviours if each.get(key, own[key]) == own[key]]
        if not behaviours:
            raise InputError(
                f"{key}: none of the fitted behaviours has the rule {own[key]}. Leave the key "
                "out, or fit the series again with this rule stated."
            )
    return [own | {k: value for k, value in each.items() if k not in held} for each in behaviours]

"""A behaviour is a rule for each side, with its parameters. A market can draw its own."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any
from zlib import crc32

import numpy as np

from simulator.scenario.loading import load_scenario
from simulator.scenario.registry import built_in
from simulator.scenario.rules import Side, own_keys
from simulator.scenario.schema import PLAUSIBLE, Scenario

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


def ranges(scenario: Scenario, rules: Mapping[str, str]) -> Iterator[tuple[str, list[float]]]:
    """The keys of learning that the user left open, with their ranges under these rules."""
    for name in SIDES:
        side, rule = getattr(scenario, name), rules[f"{name}.rule"]
        for key, field in side.for_rule(rule).model_fields.items():
            is_learning = key.startswith(LEARNING) or key in own_keys(side.rules.get(rule))
            is_open = side.revision_rate and key not in side.model_fields_set
            if (
                is_learning
                and is_open
                and (ends := (field.json_schema_extra or {}).get("plausible"))
            ):
                yield f"{name}.{key}", ends


def behaviour_of(scenario: Scenario, seed: int, replicate: int) -> dict[str, Any]:
    """What this replicate draws. Pairs of rules, or fitted behaviours, take turns."""
    if scenario.behaviours != PLAUSIBLE:
        fitted = scenario.behaviour_data[replicate % len(scenario.behaviour_data)]
        own = {key: getattr(scenario, side).rule for key, side in zip(RULES, SIDES, strict=True)}
        return own | {key: value for key, value in fitted.items() if not _is_held(scenario, key)}
    pairs = rule_pairs(scenario)
    drawn: dict[str, Any] = dict(pairs[replicate % len(pairs)])
    for key, (low, high) in ranges(scenario, dict(drawn)):
        value = np.random.default_rng([seed, replicate, crc32(key.encode())]).uniform(low, high)
        side, name = key.split(".")
        field = getattr(scenario, side).for_rule(drawn[f"{side}.rule"]).model_fields[name]
        drawn[key] = round(value) if field.annotation is int else float(value)
    return drawn


def _is_held(scenario: Scenario, key: str) -> bool:
    side, _, name = key.partition(".")
    return name in getattr(scenario, side).model_fields_set


def behaving(scenario: Scenario, seed: int, replicate: int) -> Scenario:
    """The scenario as this replicate plays it."""
    if not scenario.behaviours:
        return scenario
    drawn = load_scenario(scenario, behaviour_of(scenario, seed, replicate) | {"replicates": 1})
    return scenario.model_copy(update={side: getattr(drawn, side) for side in SIDES})


def drawn_keys(scenario: Scenario) -> list[str]:
    """Those that differ from replicate to replicate."""
    if not scenario.behaviours:
        return []
    draws = [behaviour_of(scenario, scenario.seed, n) for n in range(32)]
    keys = dict.fromkeys(key for draw in draws for key in draw)
    return [key for key in keys if len({draw.get(key) for draw in draws}) > 1]

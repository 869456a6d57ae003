"""What each replicate draws for itself: its `uncertain` keys, and its `behaviours`."""

from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from simulator.scenario.keys import folded
from simulator.scenario.loading import load_scenario
from simulator.scenario.parameters import (
    RULES,
    SIDES,
    Parameter,
    fitted_behaviours,
    is_lift_figure,
    listed_as_uncertain,
    ranges,
    rule_pairs,
    value_at,
    with_figures,
)
from simulator.scenario.schema import PLAUSIBLE, Scenario


def in_turn(scenario: Scenario) -> list[dict[str, Any]]:
    """The settings that take turns over the replicates: pairs of rules, or fitted behaviours."""
    if scenario.behaviours == PLAUSIBLE:
        return list(rule_pairs(scenario))
    return fitted_behaviours(scenario) if scenario.behaviours else [{}]


def from_ranges(scenario: Scenario, turn: dict[str, Any]) -> list[Parameter]:
    """The keys that a replicate with this turn draws from their ranges. A stated value is held."""
    found = {p.key: p for p in listed_as_uncertain(scenario) if not p.stated}
    rules = {key: getattr(scenario, side).rule for key, side in zip(RULES, SIDES, strict=True)}
    for learning in ranges(scenario, rules | turn):  # A rule may give a key another range.
        if learning.key in found:
            found[learning.key] = replace(found[learning.key], plausible=learning.plausible)
        elif scenario.behaviours == PLAUSIBLE:
            found[learning.key] = learning
    return [parameter for key, parameter in found.items() if key not in turn]


def place_in_range(key: str, seed: int, replicate: int, replicates: int) -> float:
    """From 0 to 1. The replicates form a Latin hypercube: one falls in each equal part of a range.

    A key has the same place in every arm and world. Further replicates form further hypercubes.
    """
    block, position = divmod(replicate, replicates)
    random = np.random.default_rng([seed, block, crc32(".".join(folded(key)).encode())])
    places = (random.permutation(replicates) + random.random(replicates)) / replicates
    return float(places[position])


def drawn_values(scenario: Scenario, seed: int, replicate: int) -> dict[str, Any]:
    turns = in_turn(scenario)
    turn = turns[replicate % len(turns)]
    return turn | {
        p.key: value_at(p, place_in_range(p.key, seed, replicate, scenario.replicates))
        for p in from_ranges(scenario, turn)
    }


def as_drawn(scenario: Scenario, seed: int, replicate: int) -> Scenario:
    """The scenario as this replicate plays it."""
    if not scenario.draws_keys:
        return scenario
    values = drawn_values(scenario, seed, replicate)
    figures = [p.key for p in listed_as_uncertain(scenario) if is_lift_figure(p)]
    revised = with_figures(scenario, {key: values.pop(key) for key in figures})
    return load_scenario(revised, values | {"replicates": 1, "worlds": []})


def drawn_keys(scenario: Scenario) -> list[str]:
    """Those that differ from replicate to replicate."""
    if not scenario.draws_keys:
        return []
    turns = in_turn(scenario)
    keys = dict.fromkeys(key for turn in turns for key in turn)
    differing = [key for key in keys if len({turn.get(key) for turn in turns}) > 1]
    one_per_pair = {tuple(turn.get(key) for key in RULES): turn for turn in turns}.values()
    ranged = [p.key for turn in one_per_pair for p in from_ranges(scenario, turn)]
    return list(dict.fromkeys([*differing, *ranged]))

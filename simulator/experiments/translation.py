"""Putting a scenario's market and policies under a hypothesis, whose models may be others."""

from collections.abc import Collection, Mapping
from itertools import cycle
from typing import Any

from simulator.common.errors import InputError, error_context
from simulator.common.sections import texts_in
from simulator.experiments.hypotheses import Hypothesis, model_settings
from simulator.files.documents import Document
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.keys import folded
from simulator.scenario.loading import load_scenario, to_document
from simulator.scenario.schema import Scenario

NAMING_MODELS = ("applicants", "employers", "segments", "groups", "policies")
MARKET_KEYS = {"price", "volume", "masking"}  # Of a model; evidence says nothing about them.


def with_set_keys(hypothesis: Hypothesis, scenario: Scenario, held: Collection[str]) -> Hypothesis:
    """A key of the evidence that was set for this run applies in every world."""
    if not hypothesis.evidence:
        return hypothesis
    keys = {path[-1] for path in map(folded, held) if path[0] == "evidence"} - {"source"}
    changes = {"evidence": hypothesis.evidence | scenario.evidence.model_dump(include=keys)}
    return hypothesis.model_copy(
        update=changes | ({"strength_range": None} if "strength" in keys else {})
    )


def under(
    hypothesis: Hypothesis, scenario: Scenario, held: Collection[str]
) -> tuple[Scenario, dict[str, str]]:
    """The scenario's market and policies with these judges, and which models were replaced."""
    with error_context(f"--world {hypothesis.name}"):
        if hypothesis.evidence:
            return _with_other_evidence(hypothesis, hypothesis.evidence, scenario)
        if fixed := [key for key in hypothesis.dials if folded(key) in map(folded, held)]:
            raise InputError(f"this decides {fixed[0]}. Leave out that key, or name as-given.")
        return load_scenario(scenario, {**hypothesis.dials, "worlds": []}), {}


def _with_other_evidence(
    hypothesis: Hypothesis, evidence: Document, scenario: Scenario
) -> tuple[Scenario, dict[str, str]]:
    """Where the models on offer are unknown to it, the hypothesis brings its own."""
    document, measured = to_document(scenario), {*evidence["data"]["models"], *hypothesis.models}
    known = measured | (scenario.models.keys() - scenario.evidence.data.models.keys())
    if evidence["data"]["human"]:
        known.add(HUMAN)
    elif without := [name for name, group in scenario.groups.items() if group.access < 1]:
        raise InputError(
            f"some of the group '{without[0]}' can only write by hand, but this evidence has no "
            "text that people wrote. Measure some, or choose a scenario in which all have access."
        )
    writers, judges = scenario.applicants.writers, scenario.employers.judges
    market = {section: document.get(section, {}) for section in NAMING_MODELS}
    replaced: dict[str, str] = {}
    if not known >= {*writers, *judges}:
        as_writer = _counterparts(writers, hypothesis.writers)
        as_judge = _counterparts(judges, hypothesis.judges)
        replaced = {old: new for old, new in (as_writer | as_judge).items() if old != new}
        # A model that only wrote may be named as a critic, so it needs a judge in its place too.
        judging = _counterparts(writers, hypothesis.judges) | as_judge
        market = _renamed(market, judging, as_judge | as_writer)
        writers, judges = hypothesis.writers, hypothesis.judges
    market["applicants"]["writers"], market["employers"]["judges"] = writers, judges

    table, stated, models = scenario.model_table(), model_settings(scenario), {}
    for name in table.names[1:]:
        keys = stated.get(name, {})
        if name in measured and keys:
            models[name] = {key: value for key, value in keys.items() if key in MARKET_KEYS}
        elif name not in measured and name in texts_in(market):
            # Such as a small judge that only a policy names: it gets no bias from the evidence.
            validity = float(table.validity[table.index(name)])
            models[name] = {"validity": validity} | _renamed(keys, replaced, replaced)
    for name, keys in hypothesis.models.items():
        if name in texts_in(market):
            models[name] = models.get(name, {}) | keys
    scales = zip(scenario.occupations.items(), scenario.occupation_scales(), strict=False)
    occupations = {name: {"share": each.share, "scale": scale} for (name, each), scale in scales}
    changes: Document = {"evidence": evidence, "models": models, "occupations": occupations}
    changes |= {"worlds": [], "question": ""}
    return load_scenario(document | market | changes), replaced


def _counterparts(old: Mapping[str, float], new: Mapping[str, float]) -> dict[str, str]:
    """Models on both offers stay. The others are matched in order of share, in turn."""
    old_order, new_order = (
        sorted((name for name in offer if name != HUMAN), key=lambda name: -offer[name])
        for offer in (old, new)
    )
    free = cycle(sorted(new_order, key=lambda name: name in old))
    return {name: name if name in new else next(free, name) for name in old_order}


def _renamed(value: Any, names: Mapping[str, str], writers: Mapping[str, str]) -> Any:
    """A part of a scenario with other models' names. Shares that meet in one model add up."""
    if isinstance(value, str):
        return names.get(value, value)
    if isinstance(value, list):
        return [_renamed(item, names, writers) for item in value]
    if not isinstance(value, dict):
        return value
    renamed: Document = {}
    for key, item in value.items():
        if key in ("kind", "segments") and not isinstance(item, dict):
            renamed[key] = item
        elif key == "judges" and isinstance(item, dict):
            renamed[key] = {}
            for judge, share in item.items():
                judge = names.get(judge, judge)
                renamed[key][judge] = renamed[key].get(judge, 0) + share
        else:
            is_about_writers = key in ("applicants", "groups", "writer", "writers", "lifts")
            new_key = key if isinstance(item, dict) else names.get(key, key)
            renamed[new_key] = _renamed(item, writers if is_about_writers else names, writers)
    return renamed

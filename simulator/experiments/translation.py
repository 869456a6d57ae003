"""Playing a scenario in a world, whose judges and models may be others.

The world replaces the scenario's evidence, hypothesis and models on offer. The user's other keys
go on top of it, or are refused.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, find_name
from simulator.common.sections import texts_in
from simulator.experiments.hypotheses import Hypothesis, model_settings
from simulator.files.documents import Document
from simulator.scenario.evidence.lifts import UNCHANGED
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.keys import folded, key_path
from simulator.scenario.loading import CROSS_MODEL, STRENGTH, load_scenario, to_document
from simulator.scenario.schema import Scenario

NAMING_MODELS = ("applicants", "employers", "segments", "groups", "policies")
OFFERS = (("applicants", "writers"), ("employers", "judges"))
LIFT_KEYS = {"bias", "against", "writer_effect", "self_effect", "lifts", "measured_lifts"}
WORLDS_OWN = {"source", "data", "revised", "cross_model", "strength", "control"}  # Of [evidence].
WAY_OUT = "Leave that out, or use --world as-given for the scenario's own judges."


def sets_an_offer(key: str) -> bool:
    return folded(key)[:2] in OFFERS


def with_set_keys(hypothesis: Hypothesis, overrides: Mapping[str, Any]) -> Hypothesis:
    """With those of the user's keys that only make sense once the world's models are in place."""
    keys = {
        key: value
        for key, value in overrides.items()
        if sets_an_offer(key) or folded(key) == folded(CROSS_MODEL)
    }
    return hypothesis.model_copy(update={"keys": hypothesis.keys | keys})


def under(
    hypothesis: Hypothesis, scenario: Scenario, set_keys: Collection[str] = ()
) -> tuple[Scenario, dict[str, str]]:
    """The scenario's market and policies with these judges, and which models were replaced."""
    with error_context(f"--world {hypothesis.name}"):
        _refuse_contradictions(hypothesis, set_keys)
        document: Document = to_document(scenario) | {"worlds": []}
        replaced: dict[str, str] = {}
        if hypothesis.evidence:
            document, replaced = _with_other_evidence(hypothesis, hypothesis.evidence, scenario)
        if hypothesis.evidence or hypothesis.dials:
            document = _with_strength(document, hypothesis, scenario)
        dials = {key: value for key, value in hypothesis.dials.items() if key != STRENGTH}
        market = load_scenario(document, dials | hypothesis.keys)
        if hypothesis.evidence:
            _refuse_lost_keys(market, scenario, set_keys)
        market._origin = scenario._origin
        return market, replaced


def check_varied(hypothesis: Hypothesis, keys: Collection[str]) -> None:
    """A varied value is played as it is, so it must not make this world into another."""
    with error_context(f"--world {hypothesis.name}"):
        if folded(STRENGTH) in map(folded, keys) and _own_strength(hypothesis) not in (0, 1):
            raise InputError(f"this world has a strength of its own, which you vary. {WAY_OUT}")


def stated_strength(scenario: Scenario) -> float | None:
    """The user's own. One that has a source belongs to the scenario's evidence."""
    has_source = any(folded(source.key) == folded(STRENGTH) for source in scenario.sources)
    is_stated = "strength" in scenario.evidence.model_fields_set and not has_source
    return scenario.evidence.strength if is_stated else None


def notes_on(market: Scenario, scenario: Scenario) -> Iterator[str]:
    """Where a world's name does not say all about what was played in it."""
    if retyped := _lost_lifts(market, scenario):
        yield f"The world's lifts replace those that the scenario sets for {listing(retyped)}."


def _refuse_contradictions(hypothesis: Hypothesis, keys: Collection[str]) -> None:
    decided = [key for key in hypothesis.dials if key != STRENGTH]
    if hypothesis.evidence:
        decided.append("evidence.source")
    if decided:
        decided.append("evidence.control")
    for key in decided:
        if folded(key) in map(folded, keys):
            raise InputError(f"this world decides {key}. {WAY_OUT}")


def _refuse_lost_keys(market: Scenario, scenario: Scenario, set_keys: Collection[str]) -> None:
    """A key that was set for one model must reach that very model."""
    in_use = list(texts_in(market.model_dump(include=set(NAMING_MODELS))))
    for key in set_keys:
        section, name, *_ = [*key_path(key), ""]
        if section != "models" or not name:
            continue
        if not find_name(name, in_use):
            raise InputError(
                f"{key}: this world does not use {name}. Name only the worlds that do, with "
                "--world, or leave the key out."
            )
        if find_name(name, _lost_lifts(market, scenario)) and LIFT_KEYS & set(key_path(key)):
            raise InputError(f"{key}: this world decides the lifts of {name}. {WAY_OUT}")


def _lost_lifts(market: Scenario, scenario: Scenario) -> list[str]:
    return [
        name
        for name, model in scenario.models.items()
        if model.has_lifts() and not market.models.get(name, UNCHANGED).has_lifts()
    ]


def _own_strength(hypothesis: Hypothesis) -> float:
    of_evidence: float = (hypothesis.evidence or {}).get("strength", 1.0)
    return hypothesis.dials.get(STRENGTH, of_evidence)


def _with_strength(document: Document, hypothesis: Hypothesis, scenario: Scenario) -> Document:
    """The user's strength multiplies the world's own. Otherwise it stays open to be drawn."""
    evidence = {k: v for k, v in document["evidence"].items() if k not in ("strength", "control")}
    sources = [s for s in document.get("sources", ()) if s["key"] not in (CROSS_MODEL, STRENGTH)]
    own, factor = _own_strength(hypothesis), stated_strength(scenario)
    if factor is not None or own != 1:
        evidence["strength"] = own * (1 if factor is None else factor)
    if factor is None and hypothesis.strength_range:
        about = {"status": "assumed", "source": f"The world {hypothesis.name}"}
        sources.append({"key": STRENGTH, "value": own, "range": hypothesis.strength_range, **about})
    return document | {"evidence": evidence, "sources": sources, "question": ""}


def _with_other_evidence(
    hypothesis: Hypothesis, evidence: Document, scenario: Scenario
) -> tuple[Document, dict[str, str]]:
    """Where the models on offer are unknown to it, the world brings its own."""
    document, measured = to_document(scenario), set(evidence["data"]["models"])
    users_own = scenario.models.keys() - scenario.evidence.data.models.keys()
    known = {*measured, *hypothesis.models, *users_own}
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
        named = {*texts_in(market), *writers, *judges}
        # A model that only wrote may be named as a critic, so it needs a judge in its place too.
        as_judge = _stand_ins([*_by_share(judges), *_by_share(writers)], hypothesis.judges, named)
        as_writer = _stand_ins(_by_share(writers), hypothesis.writers, named)
        replaced = as_writer | {old: new for old, new in as_judge.items() if old in judges}
        market = _renamed(market, as_judge, as_judge | as_writer)
        writers, judges = hypothesis.writers, hypothesis.judges
    market["applicants"]["writers"], market["employers"]["judges"] = writers, judges

    stated = scenario.evidence.model_dump(exclude_unset=True, exclude_none=True, exclude=WORLDS_OWN)
    scales = zip(scenario.occupations.items(), scenario.occupation_scales(), strict=False)
    occupations = {
        name: each.model_dump(exclude_unset=True)
        | ({} if name in evidence["data"]["occupations"] else {"scale": scale})
        for (name, each), scale in scales
    }
    changes = {
        "evidence": evidence | stated,
        "models": _models(hypothesis, scenario, set(texts_in(market)), replaced),
        "occupations": occupations,
        "worlds": [],
    }
    return document | market | changes, replaced


def _models(
    hypothesis: Hypothesis, scenario: Scenario, in_use: set[str], replaced: Mapping[str, str]
) -> Document:
    """The [models] table. A stand-in takes over a model's keys, but keeps its own lifts."""
    measured = (hypothesis.evidence or {})["data"]["models"]
    table, stated = scenario.model_table(), model_settings(scenario)
    models = {name: keys for name, keys in hypothesis.models.items() if name in in_use}
    for name in table.names[1:]:
        keys, player = stated.get(name, {}), replaced.get(name, name)
        if name in in_use and name not in measured:  # Such as a small judge that a policy names.
            described: Document = {"validity": float(table.validity[table.index(name)])}
            if known := scenario.evidence.data.models.get(name):
                described["family"] = known.family
            models[name] = described | models.get(name, {}) | _renamed(keys, replaced, replaced)
        if player in in_use and (player != name or name in measured):
            left_out = LIFT_KEYS if player == name else {*LIFT_KEYS, "family"}
            if kept := {key: value for key, value in keys.items() if key not in left_out}:
                models[player] = models.get(player, {}) | kept
    return models


def _by_share(offer: Mapping[str, float]) -> list[str]:
    return sorted((name for name in offer if name != HUMAN), key=lambda name: -offer[name])


def _stand_ins(models: list[str], offer: Mapping[str, float], named: set[str]) -> dict[str, str]:
    """Models on offer in the world stay. The others are matched in order of share, until the world
    has none left that the scenario does not already name."""
    missing = [name for name in dict.fromkeys(models) if name not in offer]
    free = [name for name in _by_share(offer) if name not in named]
    return dict(zip(missing, free, strict=False))


def _renamed(value: Any, names: Mapping[str, str], writers: Mapping[str, str]) -> Any:
    """A part of a scenario with other models' names."""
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
        else:
            is_about_writers = key in ("applicants", "groups", "writer", "writers", "lifts")
            new_key = key if isinstance(item, dict) else names.get(key, key)
            renamed[new_key] = _renamed(item, writers if is_about_writers else names, writers)
    return renamed

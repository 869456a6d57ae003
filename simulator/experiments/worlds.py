"""Worlds, built in or a user's own, and playing a scenario in one.

A world replaces the scenario's evidence, hypothesis and models on offer. The user's other keys
go on top of it, or are refused.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, find_name, suggest
from simulator.common.sections import Section, texts_in
from simulator.files.documents import Document, read_document
from simulator.scenario.evidence.lifts import UNCHANGED
from simulator.scenario.evidence.schema import BUNDLED, HUMAN, read_evidence
from simulator.scenario.keys import folded, key_path
from simulator.scenario.loading import (
    BUNDLED_FOLDER,
    CROSS_MODEL,
    DIALS,
    STRENGTH,
    Source,
    bundled_names,
    load_scenario,
    locate,
    to_document,
)
from simulator.scenario.schema import Scenario

BY_HAND_AT_FIRST = 0.55
NAMING_MODELS = ("applicants", "employers", "segments", "groups", "policies")
OFFERS = (("applicants", "writers"), ("employers", "judges"))
LIFT_KEYS = {"bias", "against", "writer_effect", "self_effect", "lifts", "measured_lifts"}
WORLDS_OWN = {"source", "data", "revised", "cross_model", "strength", "control"}  # Of [evidence].
WAY_OUT = "Leave that out, or use --world as-given for the scenario's own judges."


class World(Section):
    """A set of judges, with all that a manifest needs to repeat it without the user's files."""

    name: str
    meaning: str
    title: str = ""  # For figures.
    status: str = ""  # Whether anybody has seen such judges.
    dials: dict[str, bool | float] = Field(default_factory=dict)  # The keys that it decides.
    strength_range: tuple[float, float] | None = None
    keys: Document = Field(default_factory=dict)  # What the user set on top of it.
    # Unless it takes the scenario's own evidence:
    evidence: Document | None = None
    models: Document = Field(default_factory=dict)
    writers: dict[str, float] = Field(default_factory=dict)
    judges: dict[str, float] = Field(default_factory=dict)


OWN_STYLE = World(
    name="own-style",
    title="Each judge favours its own style",
    status="a hypothesis",
    meaning="each judge favours only text that it or its vendor wrote (not seen in data so far)",
    dials={CROSS_MODEL: 0, STRENGTH: 1},
)
AS_GIVEN = World(name="as-given", meaning="judges behave as the scenario says")
NO_BIAS = World(
    name="no-bias",
    title="No bias",
    status="the control",
    meaning="no judge favours any writer",
    dials={CROSS_MODEL: 0, STRENGTH: 0, "evidence.control": True},
)
ON_ANY_EVIDENCE = {each.name: each for each in (NO_BIAS, OWN_STYLE, AS_GIVEN)}
CURRENT = "current-models"
# Each of these has the judges of the bundled scenario of its name.
MEASURED = {
    "as-measured": {
        "title": "Judges of 2024\N{EN DASH}25",
        "status": "measured",
        "meaning": "judges strongly favour nearly all model-written text, as was measured",
    },
    "whole-resume": {
        "title": "Judges of whole résumés",
        "status": "one unreviewed re-run",
        "meaning": "the measured preferences shrink to about a tenth on whole résumés, as in one "
        "unreviewed study",
    },
    CURRENT: {
        "title": "Judges of 2026",
        "status": "measured once, unreviewed",
        "meaning": "nearly all judges like the same writer best, as current models did in one "
        "unreviewed replication",
    },
}
BUILT_IN = [NO_BIAS.name, OWN_STYLE.name, *MEASURED, AS_GIVEN.name]


@cache
def built_in_world(name: str) -> World:
    if name in ON_ANY_EVIDENCE:
        return ON_ANY_EVIDENCE[name]
    world = _from_scenario(load_scenario(BUNDLED_FOLDER / f"{name}.toml"), name)
    return world.model_copy(update={**MEASURED[name], "dials": {CROSS_MODEL: 1.0}})


def default_worlds(
    scenario: Scenario, held: Collection[str], changed: Collection[str]
) -> list[World]:
    """A scenario that says how its judges behave is taken at its word."""
    dials = set(map(folded, DIALS))
    has_lifts = any(model.has_lifts() for model in scenario.models.values())
    is_usual = scenario.evidence.source == BUNDLED[0] and scenario.evidence.strength == 1
    if is_usual and not has_lifts and dials.isdisjoint(map(folded, [*held, *changed])):
        return [OWN_STYLE, *map(built_in_world, MEASURED)]
    return [AS_GIVEN]


def read_worlds(sources: Iterable[Source]) -> tuple[list[World], list[Path]]:
    """The worlds that `--world` names, and the files that they came from."""
    found: dict[str, World] = {}
    files: list[Path] = []
    for source in sources:
        with error_context(f"--world {source}" if isinstance(source, str | Path) else "world"):
            world = _read(source, files)
        if world in found.values():
            continue
        name = world.name
        if name in found:
            name = f"{name}-{len(found) + 1}"
        found[name] = world.model_copy(update={"name": name})
    return list(found.values()), files


def _read(source: Source, files: list[Path]) -> World:
    if not isinstance(source, str | Path):
        scenario = load_scenario(source)
        return _from_scenario(scenario, scenario.name)
    spelling = str(source).strip().replace(" ", "-").replace("é", "e")
    if name := find_name(spelling, BUILT_IN):
        return built_in_world(name)
    path = _locate(source)
    if path.suffix.lower() not in (".toml", ".json"):
        raise InputError("for a log, run `hiresim calibrate` on it, then name its results folder.")
    files.append(path)
    # Every folder that `calibrate` writes has the same file names.
    is_anonymous = path.stem in ("evidence", "scenario", "manifest")
    name = path.resolve().parent.name if is_anonymous else path.stem
    if "wording" in read_document(path):
        return _from_evidence(path, name)
    scenario = load_scenario(path)
    files += scenario.files
    return _from_scenario(scenario, name)


def _locate(source: str | Path) -> Path:
    for name in ("scenario.toml", "evidence.toml"):
        if (inside := Path(source).expanduser() / name).is_file():
            return inside
    try:
        return locate(source)
    except InputError:
        fix = suggest(str(source), dict.fromkeys([*BUILT_IN, *bundled_names()]))
        raise InputError(f"this is no hypothesis, evidence file or scenario. {fix}") from None


def _from_scenario(scenario: Scenario, name: str) -> World:
    ranges = {each.key: each.range for each in scenario.sources}
    return World(
        name=name,
        strength_range=ranges.get(STRENGTH),
        meaning=f"judges behave as in the scenario '{name}'",
        evidence=scenario.evidence.model_dump(mode="json", exclude_unset=True)
        | {
            "source": Path(scenario.evidence.source).name,
            "data": scenario.evidence.data.model_dump(mode="json"),
        },
        models=model_settings(scenario),
        writers=scenario.applicants.writers,
        judges=scenario.employers.judges,
    )


def _from_evidence(path: Path, name: str) -> World:
    evidence = read_evidence(path)
    writers = [model for model, known in evidence.models.items() if known.writes]
    judges = [model for model, known in evidence.models.items() if known.judges]
    if not writers or not judges:
        raise InputError("a market needs a model that writes and one that judges. Add them.")
    by_hand = {HUMAN: BY_HAND_AT_FIRST} if evidence.human else {}
    data = evidence.model_dump(mode="json")
    return World(
        name=name,
        meaning=f"judges behave as in the evidence '{name}'",
        evidence={"source": path.name, "data": data},
        writers=by_hand | dict.fromkeys(writers, (1 - sum(by_hand.values())) / len(writers)),
        judges=dict.fromkeys(judges, 1 / len(judges)),
    )


def model_settings(scenario: Scenario) -> Document:
    return {name: each.model_dump(exclude_defaults=True) for name, each in scenario.models.items()}


def sets_an_offer(key: str) -> bool:
    return folded(key)[:2] in OFFERS


def with_set_keys(world: World, overrides: Mapping[str, Any]) -> World:
    """With those of the user's keys that only make sense once the world's models are in place."""
    keys = {
        key: value
        for key, value in overrides.items()
        if sets_an_offer(key) or folded(key) == folded(CROSS_MODEL)
    }
    return world.model_copy(update={"keys": world.keys | keys})


def under(
    world: World, scenario: Scenario, set_keys: Collection[str] = ()
) -> tuple[Scenario, dict[str, str]]:
    """The scenario's market and policies with these judges, and which models were replaced."""
    with error_context(f"--world {world.name}"):
        _refuse_contradictions(world, set_keys)
        document: Document = to_document(scenario) | {"worlds": []}
        replaced: dict[str, str] = {}
        if world.evidence:
            document, replaced = _with_other_evidence(world, world.evidence, scenario)
        if world.evidence or world.dials:
            document = _with_strength(document, world, scenario)
        dials = {key: value for key, value in world.dials.items() if key != STRENGTH}
        market = load_scenario(document, dials | world.keys)
        if world.evidence:
            _refuse_lost_keys(market, scenario, set_keys)
        market._origin = scenario._origin
        return market, replaced


def check_varied(world: World, keys: Collection[str]) -> None:
    """A varied value is played as it is, so it must not make this world into another."""
    with error_context(f"--world {world.name}"):
        if folded(STRENGTH) in map(folded, keys) and _own_strength(world) not in (0, 1):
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


def _refuse_contradictions(world: World, keys: Collection[str]) -> None:
    decided = [key for key in world.dials if key != STRENGTH]
    if world.evidence:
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
        path = key_path(key)
        if path[0] != "models" or len(path) < 2:
            continue
        name = path[1]
        if not find_name(name, in_use):
            raise InputError(
                f"{key}: this world does not use {name}. Name only the worlds that do, with "
                "--world, or leave the key out."
            )
        if find_name(name, _lost_lifts(market, scenario)) and LIFT_KEYS & set(path):
            raise InputError(f"{key}: this world decides the lifts of {name}. {WAY_OUT}")


def _lost_lifts(market: Scenario, scenario: Scenario) -> list[str]:
    return [
        name
        for name, model in scenario.models.items()
        if model.has_lifts() and not market.models.get(name, UNCHANGED).has_lifts()
    ]


def _own_strength(world: World) -> float:
    of_evidence: float = (world.evidence or {}).get("strength", 1.0)
    return world.dials.get(STRENGTH, of_evidence)


def _with_strength(document: Document, world: World, scenario: Scenario) -> Document:
    """The user's strength multiplies the world's own. Otherwise it stays open to be drawn."""
    evidence = {k: v for k, v in document["evidence"].items() if k not in ("strength", "control")}
    sources = [s for s in document.get("sources", ()) if s["key"] not in (CROSS_MODEL, STRENGTH)]
    own, factor = _own_strength(world), stated_strength(scenario)
    if factor is not None or own != 1:
        evidence["strength"] = own * (1 if factor is None else factor)
    if factor is None and world.strength_range:
        about = {"status": "assumed", "source": f"The world {world.name}"}
        sources.append({"key": STRENGTH, "value": own, "range": world.strength_range, **about})
    return document | {"evidence": evidence, "sources": sources, "question": ""}


def _with_other_evidence(
    world: World, evidence: Document, scenario: Scenario
) -> tuple[Document, dict[str, str]]:
    """Where the models on offer are unknown to it, the world brings its own."""
    document, measured = to_document(scenario), set(evidence["data"]["models"])
    users_own = scenario.models.keys() - scenario.evidence.data.models.keys()
    known = {*measured, *world.models, *users_own}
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
        as_judge = _stand_ins([*_by_share(judges), *_by_share(writers)], world.judges, named)
        as_writer = _stand_ins(_by_share(writers), world.writers, named)
        replaced = as_writer | {old: new for old, new in as_judge.items() if old in judges}
        market = _renamed(market, as_judge, as_judge | as_writer)
        writers, judges = world.writers, world.judges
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
        "models": _models(world, scenario, set(texts_in(market)), replaced),
        "occupations": occupations,
        "worlds": [],
    }
    return document | market | changes, replaced


def _models(
    world: World, scenario: Scenario, in_use: set[str], replaced: Mapping[str, str]
) -> Document:
    """The [models] table. A stand-in takes over a model's keys, but keeps its own lifts."""
    measured = (world.evidence or {})["data"]["models"]
    table, stated = scenario.model_table(), model_settings(scenario)
    models = {name: keys for name, keys in world.models.items() if name in in_use}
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

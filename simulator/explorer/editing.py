"""A scenario's controls, and the scenario that results from changing them.

Every key that has a title in the schema gets a control. A few more add or remove whole tables.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic.fields import FieldInfo

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context
from simulator.common.sections import texts_in
from simulator.experiments.worlds import BUILT_IN, read_worlds, stated_strength
from simulator.scenario.draws import drawn_keys
from simulator.scenario.loading import CROSS_MODEL, STRENGTH, load_scenario
from simulator.scenario.model_names import known_names
from simulator.scenario.registry import VOTING_RULES, first_line
from simulator.scenario.schema import BASELINE, Scenario

THOUSANDS = re.compile(r"[1-9]\d{0,2}([., ])\d{3}(\1\d{3})*")
NUMBER = re.compile(r"-?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?")

Edits = Mapping[str, list[str]]  # Texts, by the key of their control.
WORLD, POLICIES = "The judges", "The screen"  # What people change most. The rest is folded away.
RULES, TIMING = "How both sides choose", "When and where policies apply"
GROUPS = {
    **{"evidence": WORLD, "policies": TIMING, "applicants": "Applicants", "network": "Applicants"},
    **{"employers": "Employers", "segments": "Employers", "": "Length of the run"},
}
WORLDS, BY_DIALS, CHANGED, PANEL = "worlds", "none", " (changed)", "my-panel"


@dataclass(frozen=True)
class Control:
    """Its value decides its kind: a switch, a list, a choice, text, or else a number."""

    key: str  # In the address.
    label: str
    meaning: str
    value: Any
    options: Mapping[str, str] = field(default_factory=dict)  # Values, and how they are shown.
    group: str = ""
    may_be_empty: bool = False

    def parse(self, texts: list[str]) -> Any:
        """The value that these texts, from a widget or an address, stand for."""
        text = texts[-1].strip()
        if isinstance(self.value, bool):
            return self._one_of(text, ("true", "false")) == "true"
        if isinstance(self.value, list):
            return [self._one_of(each, self.options) for each in dict.fromkeys(texts) if each]
        if isinstance(self.value, str):
            return self._one_of(texts[-1], self.options) if self.options else text
        return None if self.may_be_empty and not text else self._number(text)

    def _one_of(self, text: str, options: Any) -> str:
        if text not in options:
            raise InputError(f"'{text[:60]}' is not one of its choices. Choose another.")
        return text

    def _number(self, text: str) -> float:
        is_whole = isinstance(self.value, int)
        if (thousands := THOUSANDS.fullmatch(text)) and is_whole:
            return int(text.replace(thousands[1], ""))
        if thousands and thousands[1] == ",":
            raise InputError(f"{text} has two readings. Write it without a comma.")
        if not NUMBER.fullmatch(text) or len(text) > 50:
            raise InputError(
                f"'{text[:60]}' is not a number. Type one." if text else "Type a number."
            )
        return int(text) if is_whole and text.isdigit() else float(text.replace(",", "."))


def as_texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return value or [""]
    if isinstance(value, bool | float):
        return [str(value).lower().removesuffix(".0")]
    return ["" if value is None else str(value)]


def of_field(key: str, declared: FieldInfo, value: Any, **own: Any) -> Control:
    kinds = get_args(declared.annotation)
    about: dict[str, Any] = {
        "label": declared.title,
        "meaning": f"{str(declared.description).replace('`', '').rstrip('.')}.",
        "options": {kind: kind for kind in kinds if isinstance(kind, str)},
        "may_be_empty": type(None) in kinds,
    }
    return Control(key, value=value, **about | own)


def in_page_words(text: str, labels: Mapping[str, str]) -> str:
    """The library names a key or a flag where the page has a control."""
    names = sorted((name for name in labels if not name.isidentifier()), key=len, reverse=True)
    pattern = rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])"
    return re.sub(pattern, lambda name: f"“{labels[name[0]]}”", text) if names else text


@dataclass(frozen=True)
class Edited:
    scenario: Scenario
    controls: list[Control]  # With the scenario's values.

    @property
    def labels(self) -> dict[str, str]:
        """By key, as messages write it."""
        tables = ("policies", "segments", "groups", "occupations")
        named = {f"{t}.{name}": name for t in tables for name in getattr(self.scenario, t)}
        return named | {each.key.replace('"', ""): each.label for each in self.controls}


def edited(base: Scenario, edits: Edits) -> Edited:
    """Edits of controls that the result does not have are passed over."""
    shaping = list(_shaping_controls(base))
    chosen = {each.key: each.value for each in shaping} | (changes := _values(shaping, edits))
    shaped, arms = _shaped(base, chosen) if changes else (base, {})
    keys = _values(_key_controls(shaped), edits)
    if changes or keys:
        keys["name"] = base.name.removesuffix(CHANGED) + CHANGED
    scenario = load_scenario(shaped, keys | arms)
    shaping = [replace(each, value=chosen[each.key]) for each in shaping]
    world, policies, panel, *others = shaping
    panel = replace(panel, options={j: j + _lacking(j, scenario) for j in panel.options})
    controls = list(_key_controls(scenario))
    # The rule of the user's own panel stands beside its judges.
    rule = [c for c in controls if c.key == f'policies."{_free_name(PANEL, base)}".vote']
    rest = [control for control in controls if control not in rule]
    rule = [replace(control, group=POLICIES) for control in rule]
    return Edited(scenario, [world, *rest, policies, panel, *rule, *others])


def _lacking(judge: str, scenario: Scenario) -> str:
    """To follow a judge's name: the worlds on show whose evidence does not have it."""
    worlds = read_worlds(scenario.worlds)[0]
    typed = [name for name, model in scenario.models.items() if model.has_lifts()]
    own = [*scenario.evidence.data.models, *typed]
    measured = {w.name: w.evidence["data"]["models"] if w.evidence else own for w in worlds}
    lacking = [name for name, known in (measured or {"": own}).items() if judge not in known]
    if not lacking:
        return ""
    where = f" in {listing(lacking)}" if worlds else ""
    has_stand_in = worlds and judge in scenario.employers.judges
    return f" (replaced{where})" if has_stand_in else f" (not measured{where})"


def is_undone(base: Scenario, edits: Edits, key: str) -> bool:
    """Whether this control is back at the value that it has with no edit of its own."""
    try:
        without = edited(base, {other: texts for other, texts in edits.items() if other != key})
    except InputError:
        return False
    usual = {control.key: as_texts(control.value) for control in without.controls}
    # Any value of a key that the replicates draw is a change, since it stops them drawing it.
    return usual.get(key) == edits[key] and key not in drawn_keys(without.scenario)


def _values(controls: Iterable[Control], edits: Edits) -> dict[str, Any]:
    values = {}
    for control in (each for each in controls if each.key in edits):
        with error_context(f"“{control.label}”"):
            values[control.key] = control.parse(edits[control.key])
    return values


def _key_controls(scenario: Scenario) -> Iterator[Control]:
    sections: list[tuple[str, str, Any]] = []
    for table in GROUPS:
        part = getattr(scenario, table, scenario)
        named = part.items() if isinstance(part, dict) else [("", part)]
        sections += [(table, name, section) for name, section in named]
    for table, name, section in sections:
        for own_key, declared in type(section).model_fields.items():
            key = ".".join(filter(None, [table, name and f'"{name}"', own_key]))
            if not declared.title or (scenario.worlds and key == CROSS_MODEL):  # A world sets it.
                continue
            if own_key == "adoption" and section.is_shock:
                continue
            label = f"{declared.title} of {name}" if name else declared.title
            own: dict[str, Any] = {"label": label, "group": GROUPS[table]}
            if own_key == "rule":
                rules = {n: f"{n}: {first_line(rule)}" for n, rule in section.rules.items()}
                own |= {"options": rules, "group": RULES, "meaning": "Nobody has measured this."}
            if own_key == "vote":
                meanings = ((n, first_line(rule)) for n, rule in VOTING_RULES.items())
                own["options"] = {n: f"{n}: {text.replace('`', '')}" for n, text in meanings}
                own["meaning"] = "How the judges' scores become one ranking."
            value = getattr(section, own_key)
            if scenario.worlds and key == STRENGTH:
                own["meaning"] = "Multiplies the bias that each world has."
                value = 1.0 if stated_strength(scenario) is None else value
            yield of_field(key, declared, value, **own)


@cache
def _built_in_worlds() -> Mapping[str, str]:
    return {w.name: f"{w.name}: {w.title}" for w in read_worlds(BUILT_IN)[0] if w.title}


def _shaping_controls(base: Scenario) -> Iterator[Control]:
    own = ",".join(base.worlds) or BY_DIALS
    worlds = {own: "Side by side"} if len(base.worlds) > 1 else {}
    worlds |= {name: Path(name).name for name in base.worlds}
    worlds |= _built_in_worlds()
    worlds[BY_DIALS] = "The scenario's own evidence and judges"
    yield Control(WORLDS, "World", "An account of how judges behave.", own, worlds, WORLD)
    arms, judges = base.default_arms(), known_names(base.evidence.data, base.models).judges
    meaning = "Each is compared with no policy, on the same random numbers."
    yield Control("policies", "Policies to compare", meaning, arms, {a: a for a in arms}, POLICIES)
    meaning = "Adds a policy under which these judges read every résumé."
    yield Control("panel", "A panel of your own", meaning, [], {j: j for j in judges}, POLICIES)
    meaning = "Adds a policy that takes each judge's audited bias off its scores, or your panel's."
    yield Control("corrected", "A correction of your own", meaning, False, group=POLICIES)
    meaning = "Adds a market in which all the chosen policies apply."
    yield Control("together", "Also try them together", meaning, False, group=POLICIES)
    meaning = "At random intervals a new version replaces each model, a little better or worse."
    yield Control(
        "releases", "Models get new versions", meaning, bool(_releases(base)), group=RULES
    )
    if not base.segments:
        meaning = "It chooses one judge for all its customers."
        yield Control("vendor", "Some use one software vendor", meaning, False, group="Employers")


def _shaped(base: Scenario, chosen: Mapping[str, Any]) -> tuple[Scenario, dict[str, Any]]:
    """With only the chosen policies, so that `compare` runs just what is shown; and any new arm."""
    wanted, releases = base.policies_in([BASELINE, *chosen["policies"]]), _releases(base)
    policies = {
        name: policy.model_dump(exclude_unset=True)
        for name, policy in base.policies.items()
        if name in wanted and (chosen["releases"] or name not in releases)
    }
    if panel := chosen["panel"]:
        ties = {} if len(panel) % 2 else {"ties": "mean"}
        policies[_free_name(PANEL, base)] = {"kind": "panel", "judges": panel, **ties}
    if chosen["releases"] and not releases:
        policies[_free_name("releases", base)] = {"kind": "releases"}
    arms = {name: parts for name, parts in base.arms.items() if name in chosen["policies"]}
    if chosen["corrected"]:
        policies[correction := _free_name("my-correction", base)] = {"kind": "correction"}
        if panel:
            arms[_free_name("my-corrected-panel", base)] = [_free_name(PANEL, base), correction]
    worlds = [] if chosen[WORLDS] == BY_DIALS else chosen[WORLDS].split(",")
    tables = {"policies": policies, "arms": arms, "worlds": worlds}
    tables["models"] = _models_still_used(base, policies)
    if chosen.get("vendor"):
        tables["segments"] = {"vendor": {"share": 0.4, "together": True}}
    shaped = load_scenario(base, tables)
    tried = [name for name, policy in shaped.policies.items() if not policy.every_arm]
    if chosen["together"] and len(tried) > 1:  # It is checked once the starts are set.
        return shaped, {"arms": arms | {_free_name("together", base): tried}}
    return shaped, {}


def _models_still_used(base: Scenario, policies: dict[str, Any]) -> dict[str, Any]:
    """A model that the scenario defines only for a policy goes when that policy does."""
    models = base.model_dump(include={"models"}, exclude_unset=True).get("models", {})
    rest = base.model_dump(include={"applicants", "employers", "segments", "groups"})
    used = {*base.evidence.data.models, *texts_in([rest, policies, *models.values()])}
    return {name: keys for name, keys in models.items() if name in used}


def _releases(base: Scenario) -> list[str]:
    shocks = base.policies_of(BASELINE).items()
    return [name for name, policy in shocks if policy.kind == "releases"]


def _free_name(name: str, base: Scenario) -> str:
    """A scenario that was downloaded from here may hold the usual name already."""
    taken = {each.casefold() for each in (*base.policies, *base.arms)}
    names = [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]
    return next(each for each in names if each not in taken)

"""Every parameter that a scenario's results rest on, with its status, source and range."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.special import ndtri

from simulator.common.errors import InputError, suggest
from simulator.scenario import prices
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.evidence.settings import ModelSettings
from simulator.scenario.evidence_parameters import (
    SET_BY_USER,
    Parameter,
    evidence_parameters,
    figure_parameter,
    model_parameters,
    quoted,
)
from simulator.scenario.keys import folded
from simulator.scenario.schema import BASELINE, PolicySpec, Provenance, Scenario


def models_in_use(scenario: Scenario, arms: Iterable[str]) -> tuple[list[str], list[str]]:
    """The writers and the judges that these arms may involve, in the model table's order."""
    return models_with(scenario, scenario.policies_in(arms).values())


def models_with(scenario: Scenario, policies: Iterable[PolicySpec]) -> tuple[list[str], list[str]]:
    writers, judges = set(scenario.applicants.writers), set[str]()
    for segment in scenario.employer_segments():
        if not segment.is_human:
            judges.update(segment.panel, segment.settings.judges)
    for policy in policies:
        own_writers, own_judges = policy.models_used(scenario)
        writers |= own_writers
        judges |= own_judges
    names = scenario.model_names()
    return [n for n in names if n in writers], [n for n in names if n in judges]


def parameters(scenario: Scenario, arms: Iterable[str]) -> list[Parameter]:
    policies = scenario.policies_in(arms)
    writers, judges = models_with(scenario, policies.values())
    prompted = any("prompt_ratio" in policy.model_keys for policy in policies.values())
    found = [*_assumed("evidence.", scenario.evidence), *evidence_parameters(scenario)]
    found += model_parameters(scenario, writers, judges, prompted)
    found += _model_terms(scenario, writers, judges)
    found += _assumed("", scenario)
    for section in ("applicants", "employers", "network"):
        found += _assumed(f"{section}.", getattr(scenario, section))
    named: dict[str, Mapping[str, BaseModel]] = {
        "groups": scenario.groups,
        "segments": scenario.segments,
        "policies": policies,
    }
    for section, table in named.items():
        for name, settings in table.items():
            found += _assumed(f"{section}.{quoted(name)}.", settings)
    for name, occupation in scenario.occupations.items():
        key, data = f"occupations.{quoted(name)}.scale", scenario.evidence.data
        found += figure_parameter(data, key, occupation.scale, data.occupations.get(name))
    if not any(policy.may_attribute() for policy in policies.values()):
        found = [p for p in found if p.stated or not p.key.startswith("employers.attribution")]
    stated = {folded(source.key): source for source in scenario.sources}
    return [_narrowed(_with_source(p, stated.get(folded(p.key))), scenario) for p in found]


def listed_as_uncertain(scenario: Scenario) -> list[Parameter]:
    """The parameters that `uncertain` names, the stated ones too."""
    if not scenario.uncertain:
        return []
    found = parameters(scenario, [BASELINE, *scenario.policies])
    known = {folded(p.key): p for p in found if p.plausible or p.stated}
    for key in scenario.uncertain:
        if folded(key) not in known:
            fix = suggest(key, (p.key for p in found if p.plausible))
            if folded(key)[-1] == "rule":
                fix = "To draw the rules, use --behaviours plausible."
            raise InputError(f"uncertain: '{key}' is not a key with a plausible range. {fix}")
    return [known[path] for path in dict.fromkeys(map(folded, scenario.uncertain))]


def value_at(parameter: Parameter, unit: float) -> Any:
    """Uniform over the range, or normal within its 95% interval where there is a standard error."""
    if choices := parameter.choices:
        return choices[min(int(unit * len(choices)), len(choices) - 1)]
    assert parameter.plausible
    low, high = parameter.plausible
    if isinstance(parameter.value, int):
        return min(int(low + unit * (high - low + 1)), int(high))
    if parameter.se:
        z = ndtri(0.025 + 0.95 * unit) / ndtri(0.975)
        reach = high - parameter.value if z > 0 else parameter.value - low
        return float(np.clip(parameter.value + z * reach, low, high))
    return float(low + unit * (high - low))


def _narrowed(parameter: Parameter, scenario: Scenario) -> Parameter:
    """Narrow a general range to what makes sense in this scenario."""
    if parameter.key == "applicants.applications" and parameter.plausible:
        low, high = (min(end, scenario.employers.count) for end in parameter.plausible)
        return replace(parameter, plausible=(low, high) if low < high else None)
    return parameter


def _with_source(parameter: Parameter, stated: Provenance | None) -> Parameter:
    if not stated or stated.value != parameter.value:
        return parameter
    sourced = replace(parameter, status=stated.status, source=stated.source)
    return replace(sourced, plausible=stated.range, stated=False) if stated.range else sourced


def _model_terms(scenario: Scenario, writers: list[str], judges: list[str]) -> Iterator[Parameter]:
    """What the market knows of a model beyond the evidence."""
    for name in dict.fromkeys([*judges, *writers]):
        key, stated = f"models.{quoted(name)}", scenario.models.get(name, ModelSettings())
        if name != HUMAN:
            source = prices.SOURCE if stated.price is None else SET_BY_USER
            yield Parameter(f"{key}.price", scenario.price(name), "assumed", source)
        for term in ("volume", "masking"):
            if (
                name in writers
                and getattr(stated, term) != ModelSettings.model_fields[term].default
            ):
                yield Parameter(f"{key}.{term}", getattr(stated, term), "assumed", SET_BY_USER)


def _assumed(prefix: str, section: BaseModel) -> Iterator[Parameter]:
    for key, field in type(section).model_fields.items():
        note: Any = field.json_schema_extra
        if note and getattr(section, key) not in (None, {}):
            plausible = note.get("plausible") and (note["plausible"][0], note["plausible"][1])
            about = note["status"], note["source"], plausible
            if note["status"] != "assumed" and getattr(section, key) != field.default:
                about = "assumed", "set in place of the measured default", plausible
            is_stated = key in section.model_fields_set
            yield Parameter(f"{prefix}{key}", getattr(section, key), *about, stated=is_stated)

"""Every parameter that a scenario's results rest on, with its status, source and range."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import BaseModel

from simulator.scenario.evidence_parameters import (
    Parameter,
    evidence_parameters,
    figure_parameter,
    model_parameters,
    quoted,
)
from simulator.scenario.schema import Scenario


def models_in_use(scenario: Scenario, arms: Iterable[str]) -> tuple[list[str], list[str]]:
    """The writers and the judges that these arms may involve, in the model table's order."""
    writers, judges = set(scenario.applicants.writers), set(scenario.employers.judges)
    for policy in scenario.policies_in(arms).values():
        for key, value in policy:
            named = {str(item) for item in (value if isinstance(value, list) else [value])}
            if key in ("writer", "model"):
                writers |= named
            if key in ("add", "judges", "critic") or (key == "model" and policy.kind == "release"):
                judges |= named
    names = scenario.model_names()
    return [n for n in names if n in writers], [n for n in names if n in judges]


def parameters(scenario: Scenario, arms: Iterable[str]) -> list[Parameter]:
    arms = list(arms)
    policies = scenario.policies_in(arms)
    prompted = any(policy.kind == "prompt" for policy in policies.values())
    found = [*_assumed("evidence", scenario.evidence), *evidence_parameters(scenario)]
    found += model_parameters(scenario, *models_in_use(scenario, arms), prompted)
    for section in ("applicants", "employers", "network"):
        found += _assumed(section, getattr(scenario, section))
    for section, table in (("groups", scenario.groups), ("policies", policies)):
        for name, settings in table.items():
            found += _assumed(f"{section}.{quoted(name)}", settings)
    for name, occupation in scenario.occupations.items():
        key, data = f"occupations.{quoted(name)}.scale", scenario.evidence.data
        found += figure_parameter(data, key, occupation.scale, data.occupations.get(name))
    return found


def _assumed(prefix: str, section: BaseModel) -> Iterator[Parameter]:
    for key, field in type(section).model_fields.items():
        note: Any = field.json_schema_extra
        if note and getattr(section, key) not in (None, {}):
            plausible = note.get("plausible") and (note["plausible"][0], note["plausible"][1])
            value = getattr(section, key)
            yield Parameter(f"{prefix}.{key}", value, note["status"], note["source"], plausible)

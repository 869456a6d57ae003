"""A scenario with some keys varied, as `sweep` and `sensitivity` need it."""

from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel

from simulator.common.errors import find_name
from simulator.scenario.keys import folded, key_path
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import Scenario


def takes_whole_numbers(scenario: Scenario, key: str) -> bool:
    *sections, name = key_path(key)
    owner: Any = scenario
    for section in sections:
        table = dict(owner) if isinstance(owner, BaseModel | Mapping) else {}
        owner = table.get(find_name(section, table))
    field = type(owner).model_fields.get(name) if isinstance(owner, BaseModel) else None
    return bool(field and _is_whole(field.annotation))


def _is_whole(annotation: Any) -> bool:
    """Also inside `Whole | None`."""
    return annotation is int or any(map(_is_whole, get_args(annotation)))


def varied(scenario: Scenario, values: Mapping[str, Any]) -> Scenario:
    """Where one share is varied, the others of its table make room in proportion."""
    given = {folded(key): value for key, value in values.items()}
    tables = {
        "applicants.writers.{}": scenario.applicants.writers,
        "employers.judges.{}": scenario.employers.judges,
        "groups.{}.share": {name: group.share for name, group in scenario.groups.items()},
    }
    room: dict[str, float] = {}
    for pattern, shares in tables.items():
        parts = pattern.split(".")
        taken = [
            value
            for path, value in given.items()
            if len(path) == 3 and all(p in (q, "{}") for p, q in zip(parts, path, strict=True))
        ]
        keys = {pattern.format(f'"{name}"'): share for name, share in shares.items()}
        rest = {key: share for key, share in keys.items() if folded(key) not in given}
        if taken and all(isinstance(s, int | float) for s in taken) and sum(rest.values()):
            scale = max(1 - sum(taken), 0) / sum(rest.values())
            room |= {key: share * scale for key, share in rest.items()}
    return load_scenario(scenario, {**values, **room})

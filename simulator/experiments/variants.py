"""A scenario with some keys varied, as `sweep` and `sensitivity` need it."""

from collections.abc import Mapping
from typing import Any, get_args

from pydantic import BaseModel

from simulator.errors import find_name
from simulator.loading import load_scenario
from simulator.scenario.keys import key_path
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
    given = {tuple(key_path(key.casefold())): value for key, value in values.items()}
    tables: list[dict[tuple[str, ...], float]] = [
        {("applicants", "writers", n): s for n, s in scenario.applicants.writers.items()},
        {("employers", "judges", n): s for n, s in scenario.employers.judges.items()},
        {("groups", n, "share"): group.share for n, group in scenario.groups.items()},
    ]
    room: dict[str, float] = {}
    for shares in tables:
        folded = {path: tuple(map(str.casefold, path)) for path in shares}
        taken = [given[path] for path in folded.values() if path in given]
        rest = {path: share for path, share in shares.items() if folded[path] not in given}
        if taken and all(isinstance(s, int | float) for s in taken) and sum(rest.values()):
            scale = max(1 - sum(taken), 0) / sum(rest.values())
            room |= {".".join(f'"{part}"' for part in p): s * scale for p, s in rest.items()}
    return load_scenario(scenario, {**values, **room})

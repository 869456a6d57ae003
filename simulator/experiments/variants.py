"""A scenario with some keys varied, for the studies that move through a range of them."""

from collections.abc import Iterable, Mapping
from itertools import product
from math import isnan
from typing import Any, get_args

import numpy as np
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from simulator.common.errors import InputError, find_name, match_name
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.keys import folded, key_path
from simulator.scenario.lifts import own_text_edge, played_edge
from simulator.scenario.loading import choose_arms, load_scenario
from simulator.scenario.schema import Scenario

# Two keys that no scenario file has. Each stands for a change to several that it does have.
EDGE = "edge"
HEAD_START = "head_start"  # As head_start.MODEL


def _owner(scenario: Scenario, key: str) -> tuple[Any, str]:
    """The section or table that holds this key, if any, and the key's name in it."""
    *sections, name = key_path(key)
    owner: Any = scenario
    for section in sections:
        table = _entries(owner)
        owner = table.get(find_name(section, table) or section)
    return owner, find_name(name, _entries(owner)) or name


def _entries(owner: Any) -> dict[str, Any]:
    return dict(owner) if isinstance(owner, BaseModel | Mapping) else {}


def field_of(scenario: Scenario, key: str) -> FieldInfo | None:
    owner, name = _owner(scenario, key)
    return type(owner).model_fields.get(name) if isinstance(owner, BaseModel) else None


def value_of(scenario: Scenario, key: str) -> Any:
    """The scenario's own value, or None."""
    if folded(key) == (EDGE,):
        return own_text_edge(scenario)[0]
    owner, name = _owner(scenario, key)
    return _entries(owner).get(name)


def takes_whole_numbers(scenario: Scenario, key: str) -> bool:
    field = field_of(scenario, key)
    return bool(field and _is_whole(field.annotation))


def _is_whole(annotation: Any) -> bool:
    """Also inside `Whole | None`."""
    return annotation is int or any(map(_is_whole, get_args(annotation)))


def varied(scenario: Scenario, values: Mapping[str, Any]) -> Scenario:
    """Where one share is varied, the others of its table make room in proportion."""
    edges = [value for key, value in values.items() if folded(key) == (EDGE,)]
    values = {
        name: value
        for key, value in values.items()
        if folded(key) != (EDGE,)
        for name in _keys_behind(scenario, key)
    }
    variant = load_scenario(scenario, {**values, **_room_made(scenario, values)})
    return _with_edge(variant, edges[0]) if edges else variant


def _keys_behind(scenario: Scenario, key: str) -> list[str]:
    head, _, name = key.partition(".")
    if folded(head) != (HEAD_START,):
        return [key]
    model = match_name(name.strip("\"' "), scenario.applicants.writers, "writer")
    keys = [f'applicants.writers."{model}"']
    if model in scenario.employers.judges and len(scenario.employers.judges) > 1:
        keys.append(f'employers.judges."{model}"')
    return keys


def _with_edge(scenario: Scenario, edge: Any) -> Scenario:
    """Add the same amount to every judge's lift for its own text, and change no other lift."""
    own, table = played_edge(scenario), scenario.model_table()
    if isnan(own):
        raise InputError(
            "an own-text edge needs two models that both write and judge. List two in both "
            "applicants.writers and employers.judges."
        )
    if isinstance(edge, bool) or not isinstance(edge, int | float):
        raise InputError(f"{edge!r} is not a number. Write an edge such as 0.5.")
    lifts = table.lift + (edge - own) * np.eye(len(table.names))
    changes = {
        f'models."{judge}".lifts': dict(zip(table.names, row, strict=True))
        for judge, row in zip(table.names, lifts.tolist(), strict=True)
        if judge != HUMAN
    }
    return load_scenario(
        scenario, {**changes, "evidence.strength": 1.0}
    )  # They are scaled already.


def _room_made(scenario: Scenario, values: Mapping[str, Any]) -> dict[str, float]:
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
    return room


def arms_for(scenario: Scenario, keys: Iterable[str], wanted: Iterable[str] | None) -> list[str]:
    """The arms to run. Where a policy's key is varied, that policy is the default."""
    paths = [key_path(key) for key in keys]
    changed = [scenario.arm_name(path[1]) for path in paths if path[0] == "policies" and path[1:]]
    own = [name for name in changed if not scenario.policies[name].every_arm]
    arms = choose_arms(scenario, (own or None) if wanted is None else wanted)
    for name in changed:
        if not any(name in scenario.policies_of(arm) for arm in arms):
            raise InputError(f"--vary: no arm has the policy '{name}'. Add --policy {name}.")
    return arms


def scenario_keys(keys: Iterable[str]) -> list[str]:
    """What to call varied, in a list of assumptions."""
    behind = {EDGE: ["evidence.strength"], HEAD_START: ["applicants.writers", "employers.judges"]}
    return [name for key in keys for name in behind.get(folded(key)[0], [key])]


def check_reported(metric: str, markets: Iterable[Scenario], arms: list[str]) -> None:
    """Refuse a metric that none of these markets has, before a long run is spent on it."""
    from simulator.market.model import HiringMarket  # Mesa is slow to import.

    for market, arm in product(markets, arms):
        own = [getattr(policy, "own_metrics", ()) for policy in market.policies_of(arm).values()]
        if any(metric in names for names in own) or (metric == "impact_ratio" and market.groups):
            return
        at_once = {name: p.model_copy(update={"start": 0}) for name, p in market.policies.items()}
        model = HiringMarket(market.model_copy(update={"policies": at_once}), market.seed, arm)
        model.step()
        if metric in model.state.metrics:
            return
    raise InputError(
        f"--metric {metric}: these markets do not report it. It needs groups, segments or a "
        "policy that this scenario lacks. Add those, or choose another metric."
    )

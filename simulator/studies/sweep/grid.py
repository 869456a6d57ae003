"""The values that a sweep goes through."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from simulator.common.errors import InputError, error_context
from simulator.experiments.variants import takes_whole_numbers
from simulator.scenario.keys import folded, parse_value
from simulator.scenario.schema import Scenario

Vary = Mapping[str, Iterable[Any] | str] | Iterable[str]
MOST_POINTS = 10_000


def parse_vary(vary: Vary, scenario: Scenario) -> dict[str, list[Any]]:
    """From `["KEY=LOW:HIGH:STEPS", "KEY=a,b,c"]`, or a mapping of keys to values."""
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        pairs = [item.partition("=")[::2] for item in ([vary] if isinstance(vary, str) else vary)]
    grid: dict[str, list[Any]] = {}
    for key, spec in pairs:
        with error_context(f"--vary {key}"):
            if folded(key) in map(folded, grid):
                raise InputError("this key is varied twice. Keep one.")
            whole = takes_whole_numbers(scenario, key)
            values = _values(spec, whole) if isinstance(spec, str) else list(spec)
            plain = [value.item() if isinstance(value, np.generic) else value for value in values]
            if not plain:
                raise InputError("no values. Write KEY=LOW:HIGH:STEPS or KEY=a,b,c.")
            distinct = [v for at, v in enumerate(plain) if v not in plain[:at]]
            grid[key.strip()] = sorted(distinct) if are_numbers(distinct) else distinct
    if not grid:
        raise InputError("nothing to vary. Add one, as in --vary evidence.cross_model=0:1:6.")
    return grid


def _values(spec: str, whole: bool) -> list[Any]:
    if not re.fullmatch(r"[-+.\deE\s]*(:[-+.\w\s]*)+", spec):
        values = parse_value(f"[{spec}]")
        return [value for value in values if value != ""]
    try:
        low, high, steps = map(float, spec.split(":"))
    except ValueError:
        raise InputError(f"'{spec}' is not LOW:HIGH:STEPS. Write it as in 0:1:6.") from None
    if not np.isfinite([low, high]).all() or steps % 1 or not 2 <= steps <= MOST_POINTS:
        raise InputError(f"'{spec}' needs finite ends, and from 2 to {MOST_POINTS:,} whole steps.")
    spaced = [float(f"{value:.12g}") for value in np.linspace(low, high, int(steps))]
    return list(map(round, spaced)) if whole or all(v.is_integer() for v in spaced) else spaced


def are_numbers(values: list[Any]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def as_column(values: list[Any]) -> list[Any]:
    if are_numbers(values):
        return values
    return [value if isinstance(value, str) else json.dumps(value) for value in values]

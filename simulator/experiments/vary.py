"""`--vary`: the keys that a study moves, and their ranges or values."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Annotated, Any, NoReturn

import numpy as np
from pydantic import BeforeValidator

from simulator.common.errors import InputError, error_context
from simulator.common.sections import listed
from simulator.experiments.variants import takes_whole_numbers
from simulator.scenario.keys import folded, parse_value
from simulator.scenario.schema import Scenario

MOST_POINTS = 10_000


def _as_given(vary: Any) -> Any:
    return dict(vary) if isinstance(vary, Mapping) else listed(vary)


Vary = Annotated[dict[str, Any] | list[str], BeforeValidator(_as_given)]


@dataclass(frozen=True)
class Varied:
    """One key. A study asks it for `steps` or for a `span`, whichever it needs."""

    key: str
    whole: bool
    ends: tuple[float, float] | None = None
    values: list[Any] | None = None

    def steps(self) -> list[Any]:
        if not self.values:
            self.refuse("no values. Write KEY=LOW:HIGH:STEPS or KEY=a,b,c.")
        plain = [value.item() if isinstance(value, np.generic) else value for value in self.values]
        distinct = [value for at, value in enumerate(plain) if value not in plain[:at]]
        return sorted(distinct) if are_numbers(distinct) else distinct

    def span(self) -> tuple[float, float] | None:
        """None if the key was given alone."""
        if self.ends is None and self.values is not None:
            self.refuse("this is not LOW:HIGH. Write two numbers, as in 0:1, or the key alone.")
        if self.ends and not -np.inf < self.ends[0] < self.ends[1] < np.inf:
            self.refuse("a range needs two different, finite ends. Put the lower one first.")
        if self.ends and self.whole and (self.ends[0] % 1 or self.ends[1] % 1):
            self.refuse("this key takes whole numbers. Round both ends of the range.")
        return self.ends

    def refuse(self, problem: str) -> NoReturn:
        raise InputError(f"--vary {self.key}: {problem}")


def parse_vary(vary: Mapping[str, Any] | Iterable[str], scenario: Scenario) -> list[Varied]:
    """From KEY, KEY=LOW:HIGH, KEY=LOW:HIGH:STEPS or KEY=a,b,c; or keys mapped to the same."""
    pairs = vary.items() if isinstance(vary, Mapping) else (t.split("=", 1) for t in listed(vary))
    found: dict[tuple[str, ...], Varied] = {}
    for key, *given in pairs:
        with error_context(f"--vary {key}"):
            if folded(key) in found:
                raise InputError("this key is varied twice. Keep one.")
            alone = Varied(key.strip(), takes_whole_numbers(scenario, key))
            found[folded(key)] = _with_values(alone, *given) if given else alone
    return list(found.values())


def _with_values(key: Varied, given: Any) -> Varied:
    if not isinstance(given, str):
        values = listed(given)
        is_range = len(values) == 2 and are_numbers(values)
        ends = (float(values[0]), float(values[1])) if is_range else None
        return replace(key, ends=ends, values=values)
    if not re.fullmatch(r"[-+.\deE\s]*(:[-+.\w\s]*)+", given):
        return replace(key, values=[v for v in parse_value(f"[{given}]") if v != ""] or None)
    try:
        low, high, *steps = map(float, given.split(":", 2))
    except ValueError:
        raise InputError(f"'{given}' is not LOW:HIGH or LOW:HIGH:STEPS. Write numbers.") from None
    if not steps:
        return replace(key, ends=(low, high))
    if not np.isfinite([low, high]).all() or steps[0] % 1 or not 2 <= steps[0] <= MOST_POINTS:
        raise InputError(f"'{given}' needs finite ends, and from 2 to {MOST_POINTS:,} whole steps.")
    spaced = [float(f"{value:.12g}") for value in np.linspace(low, high, int(steps[0]))]
    is_whole = key.whole or all(value.is_integer() for value in spaced)
    return replace(key, values=list(map(round, spaced)) if is_whole else spaced)


def are_numbers(values: list[Any]) -> bool:
    return all(isinstance(value, Real) and not isinstance(value, bool) for value in values)


def as_column(values: list[Any]) -> list[Any]:
    if are_numbers(values):
        return values
    return [value if isinstance(value, str) else json.dumps(value) for value in values]

"""The key and the range to search: as the user gave them, or chosen to reach lock-in."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np

from simulator.common.errors import InputError, error_context
from simulator.experiments.variants import EDGE, value_of, varied
from simulator.experiments.vary import Varied
from simulator.reporting.key_labels import is_share
from simulator.scenario.keys import folded
from simulator.scenario.lifts import played_edge
from simulator.scenario.loading import STRENGTH, for_reading
from simulator.scenario.parameters import models_in_use, parameters
from simulator.scenario.schema import BASELINE, Scenario

MOST_STRENGTH = 100.0
WIDEST_EDGE = 2.0  # Where a default range ends: four times what the `lock-in` scenario needs.
STEPS = 50  # The default precision is the range over this.


@dataclass(frozen=True)
class Span:
    key: str
    low: float
    high: float
    whole: bool = False

    def variant(self, scenario: Scenario, value: float) -> Scenario:
        with error_context(f"--vary at {self.key}={value:g}"):
            return varied(scenario, {self.key: round(value) if self.whole else value})

    def text(self) -> str:
        return f"{self.key}={self.low!r}:{self.high!r}"

    def usual_precision(self) -> float:
        return (self.high - self.low) / STEPS


def edge_per_unit(scenario: Scenario, key: str) -> float:
    """The own-text edge that one unit of this key gives; NaN unless the two are in proportion."""
    if key == STRENGTH:
        return played_edge(for_reading(scenario, {STRENGTH: 1.0}))
    return 1.0 if key == EDGE else np.nan


def default_spans(scenario: Scenario, arms: list[str], for_lock_in: bool) -> list[Span]:
    """The spans to try in turn, until the baseline tips along one.

    Scaling all lifts cannot turn a negative edge into a positive one, and it magnifies every
    other preference along with a tiny one. Adding to the edge alone does neither.
    """
    unit = edge_per_unit(scenario, STRENGTH)
    if not for_lock_in or isnan(unit):
        return [_strength_span(scenario, arms)]
    adding = Span(EDGE, 0.0, WIDEST_EDGE)
    if unit * MOST_STRENGTH < WIDEST_EDGE:
        return [adding]
    return [_scaled_to(unit, scenario), adding]


def _scaled_to(size: float, scenario: Scenario) -> Span:
    top = max(float(f"{WIDEST_EDGE / size:.2g}"), scenario.evidence.strength)
    return Span(STRENGTH, 0.0, min(top, MOST_STRENGTH))


def _strength_span(scenario: Scenario, arms: list[str]) -> Span:
    """Up to where some judge puts two writers as far apart as the widest edge would."""
    table = for_reading(scenario, {STRENGTH: 1.0}).model_table()
    writers, judges = models_in_use(scenario, arms)
    lifts = table.lift[np.ix_(table.indexes(judges), table.indexes(writers))]
    if not (largest := float(np.ptp(lifts, axis=1).max())):
        raise InputError(
            "no judge favours any writer, so evidence.strength has nothing to scale. Search along "
            "another key, as in --vary edge=0:2."
        )
    return _scaled_to(largest, scenario)


def span_of(vary: Varied, scenario: Scenario, arms: list[str]) -> Span:
    key = next((name for name in (STRENGTH, EDGE) if folded(vary.key) == folded(name)), vary.key)
    if isinstance(value_of(scenario, key), str | bool | list | dict):
        vary.refuse("this key does not take a number. Compare its values with `sweep`.")
    ends = vary.span()
    with error_context(f"--vary {key}"):
        return Span(key, *(ends or _usual_range(key, scenario, arms)), vary.whole)


def _usual_range(key: str, scenario: Scenario, arms: list[str]) -> tuple[float, float]:
    if key == STRENGTH:
        return 0.0, _strength_span(scenario, arms).high
    if key == EDGE:
        return 0.0, WIDEST_EDGE
    if is_share(key) and folded(key)[-1] != "share":  # A group or segment cannot be empty.
        return 0.0, 1.0
    if ends := plausible_range(scenario, key, arms):
        return ends
    raise InputError(f"this key has no usual range. Give one, as in {key}=0:1.")


def plausible_range(
    scenario: Scenario, key: str, arms: Sequence[str] = (BASELINE,)
) -> tuple[float, float] | None:
    for parameter in parameters(scenario, arms):
        if folded(parameter.key) == folded(key) and (ends := parameter.plausible):
            return float(ends[0]), float(ends[1])
    return None

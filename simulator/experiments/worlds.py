"""Worlds: a hypothesis, a rule for each side and a draw of everything else that is uncertain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

import numpy as np

from simulator.common.errors import error_context
from simulator.experiments.designs import Point
from simulator.experiments.hypotheses import Hypothesis
from simulator.experiments.sampling import drawn_point, plausible_draws, unknowns
from simulator.experiments.vary import Varied
from simulator.scenario.evidence.schema import HUMAN, ModelSettings
from simulator.scenario.loading import DIALS, STRENGTH, load_scenario
from simulator.scenario.parameters import (
    RULES,
    Parameter,
    listed_as_uncertain,
    models_in_use,
    value_at,
)
from simulator.scenario.schema import Scenario

POLISH = "polish_share"
RULE = "employers.rule"
LUCKS = 100_000_000  # A world's replicate numbers start at one of this many places.


@dataclass(frozen=True)
class World:
    hypothesis: str
    draw: int
    point: Point


@dataclass(frozen=True)
class Sampler:
    """Draws the worlds of one hypothesis. The pairs of rules take turns."""

    hypothesis: Hypothesis
    market: Scenario  # Already under the hypothesis.
    arms: list[str]
    rules: Sequence[dict[str, str]]
    vary: Sequence[Varied]
    held: Sequence[str]
    polish: tuple[float, float]
    replicates: int

    def worlds(self, block: int, count: int) -> list[World]:
        """Blocks are independent of one another, and of the other hypotheses' blocks."""
        markets = [load_scenario(self.market, pair) for pair in self.rules]
        factors = [self._factors(market) for market in markets]
        stream = (crc32(self.hypothesis.name.encode()), block)
        polish, worlds = Parameter(POLISH, 0.0, "assumed", "", self.polish), []
        for at, row in enumerate(
            plausible_draws(self.market, [*factors[0], polish], count, stream)
        ):
            market, drawn = markets[turn := (block * count + at) % len(markets)], factors[turn]
            share = value_at(polish, row[-2])
            with error_context(f"under {self.hypothesis.name}"):
                point = drawn_point(market, drawn, row, int(row[-1] * LUCKS), self.replicates)
                scenario = with_polish(point.scenario, share, self.arms)
            values = {**self.rules[turn], **point.values, POLISH: share}
            point = replace(point, scenario=scenario, values=values)
            worlds.append(World(self.hypothesis.name, block * count + at, point))
        return worlds

    def _factors(self, market: Scenario) -> list[Parameter]:
        factors = unknowns(market, self.arms, self.vary, [*self.held, *DIALS, *RULES])
        if strengths := self.hypothesis.strength_range:
            factors.append(Parameter(STRENGTH, 0.0, "assumed", "", strengths))
        else:
            listed = listed_as_uncertain(market)
            factors += [p for p in listed if p.key == STRENGTH and not p.stated]
        return factors


def with_polish(scenario: Scenario, share: float, arms: list[str]) -> Scenario:
    """Count a share of the judges' shared taste as better writing.

    Every judge's scores stay as they were. But interviewers reward that part too, and no policy
    that removes bias takes it away.
    """
    table, strength = scenario.model_table(), scenario.evidence.strength
    writers, judges = models_in_use(scenario, arms)
    polish = np.zeros(len(table.names))
    models = table.indexes([name for name in writers if name != HUMAN])
    polish[models] = share * table.peers.shared_taste(table.lift)[models]
    if not polish.any():
        return scenario
    changes: dict[str, Any] = {}
    for judge in judges:
        # Lifts that are set outright are still multiplied by the strength.
        lifts = (table.lift[table.index(judge)] - polish) / strength
        changes[f'models."{judge}".lifts'] = {w: float(lifts[table.index(w)]) for w in writers}
    for at in np.flatnonzero(polish):
        name = table.names[at]
        stated = scenario.models.get(name, ModelSettings()).polish
        changes[f'models."{name}".polish'] = stated + float(polish[at])
    return load_scenario(scenario, changes)

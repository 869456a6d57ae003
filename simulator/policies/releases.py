"""New versions of every model, at random intervals."""

import numpy as np

from simulator.common.sections import Amount, Share, assumed
from simulator.market.state import MarketState
from simulator.policies.base import NewModels
from simulator.reporting import wording
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

INTERVALS = "median gaps of 98, 124 and 183 days in three product lines (models.dev, July 2026)"
MONTHS = 4


@register("releases")
class Releases(NewModels):
    """At random intervals a new version replaces each model, with another polish and validity."""

    exclusive = "the models' versions"
    every: Amount | None = assumed(
        None,
        "Mean rounds between a model's versions; by default 4 months, or 4 rounds without dates",
        source=INTERVALS,
        ge=1,
        title="Interval",
    )
    polish: Amount = assumed(
        0.1, "SD of a new version's change in polish", (0.05, 0.15), "as in mixed-market", le=10
    )
    validity: Amount = assumed(0.02, "SD of a new version's change in validity", (0, 0.04), le=1)
    persistence: Share = assumed(
        0.7, "Share of a version's lead over the scenario's values that the next keeps", (0.4, 0.9)
    )

    def _interval(self, scenario: Scenario) -> float:
        return self.every or max(1, MONTHS * (scenario.rounds_per_year or 12) / 12)

    def change_models(self, state: MarketState) -> None:
        table, streams, models = state.table, state.streams, np.arange(1, len(state.table.names))
        memory = state.memory(self)
        if not memory:
            memory.update(polish=table.polish.copy(), validity=table.validity.copy())
        new = models[streams.uniform("new version", models) * self._interval(state.scenario) < 1]
        if not len(new):
            return
        for name, spread in (("polish", self.polish), ("validity", self.validity)):
            values, usual = getattr(table, name), memory[name][new]
            change = spread * streams.normal(f"new version/{name}", new)
            values[new] = usual + self.persistence * (values[new] - usual) + change
        table.validity[new] = table.validity[new].clip(0, 1)
        versions = {"model": new, "polish": table.polish[new], "validity": table.validity[new]}
        state.records.append(("releases", versions))

    def describe(self, scenario: Scenario) -> str:
        interval = wording.duration(scenario, self._interval(scenario))
        return f"a new version of each model about every {interval}"

    def assumption(self) -> str:
        return (
            "assumes that a new version keeps its model's style, and its users. New versions move "
            "shares even with no bias, so a leader need not be locked in"
        )

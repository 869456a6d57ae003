"""Steering a judge's activations away from self-preference."""

from simulator import MarketState, Policy, Scenario, Screening, assumed, register
from simulator.common.sections import Share

SOURCE = "steering removed up to 97% (Roytburg et al., arXiv 2509.03647, from a summary)"


@register("steering")
class Steering(Policy):
    """Removes a share of every lift, at a cost in validity."""

    removes: Share = assumed(
        0.9, "Share of the judge's bias that steering removes", (0.5, 0.97), SOURCE
    )
    validity_cost: Share = assumed(
        0.1, "Share of the judge's accuracy lost if all its bias is removed", (0, 0.3)
    )

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.lift *= 1 - self.removes
        screening.validity *= 1 - self.validity_cost * self.removes

    def describe(self, scenario: Scenario) -> str:
        return "adjusting the judge's inner workings to remove its bias"

    def assumption(self) -> str:
        return f"is assumed to remove {self.removes:.0%} of every lift, so any gain is built in"

"""Steering a judge's activations away from self-preference."""

from simulator.common.sections import Share, assumed
from simulator.market.columns import Screening
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

SOURCE = (
    "steering removed up to 97% of unjustified self-preference (Roytburg et al., "
    "arXiv 2509.03647, from a summary)"
)


@register("steering")
class Steering(Policy):
    """Removes a share of each judge's self-preference, and less of its other lifts."""

    removes: Share = assumed(
        0.9, "Share of the judge's self-preference that steering removes", (0.5, 0.97), SOURCE
    )
    spillover: Share = assumed(
        0.5, "How much of that effect reaches the rest of its lifts, such as a shared taste", (0, 1)
    )
    validity_cost: Share = assumed(
        0.1, "Share of the judge's accuracy lost if all its bias is removed", (0, 0.3)
    )

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        own = state.table.peers.self_preference(screening.lift)
        of_every_lift = self.removes * self.spillover
        screening.lift = (1 - of_every_lift) * screening.lift - (self.removes - of_every_lift) * own
        screening.validity *= 1 - self.validity_cost * self.removes

    def describe(self, scenario: Scenario) -> str:
        return "adjusting the judge's inner workings to remove its self-preference"

    def assumption(self) -> str:
        return (
            f"is assumed to remove {self.removes:.0%} of self-preference and "
            f"{self.removes * self.spillover:.0%} of any other bias, so any gain is built in"
        )

"""The points in a round at which a policy can act."""

from typing import Any

from simulator.common.arrays import Array
from simulator.market.columns import Screening
from simulator.market.state import MarketState
from simulator.scenario.schema import PolicySpec


class Reach:
    """Whom a policy reaches: a true or false for each employer, and for each applicant."""

    def __init__(self, employers: Array, applicants: Array) -> None:
        self._employers, self.applicants = employers, applicants
        self.employers_were_used = False

    @property
    def employers(self) -> Array:
        self.employers_were_used = True
        return self._employers


class Hooks(PolicySpec):
    """Hooks run in this order, from round `start` until `end`, and never if adoption is 0."""

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        super().__pydantic_init_subclass__(**keywords)
        if cls.acts_on is None and cls.change_screening is not Hooks.change_screening:
            cls.acts_on = "employers" if cls.change_costs is Hooks.change_costs else "both"

    def change_models(self, state: MarketState) -> None:
        """Change `state.table.polish`, `.validity` or `.lift`, for all and until changed again."""

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        """Change how the employers that it reaches screen.

        This runs once per round, or once for each part of them if a segment or another partly
        adopted policy makes them screen in different ways.
        """

    def change_costs(self, costs: Array, state: MarketState) -> None:
        """Change `costs[:, writer]` for the applicants that it reaches. Infinity bars a writer."""

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        """Act on the agents, once newcomers have entered."""

    def after_applying(self, state: MarketState, reach: Reach) -> None:
        """Act on the applications, before they are read."""

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        """Observe the round, before anybody learns from it."""

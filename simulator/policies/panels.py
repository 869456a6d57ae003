"""Policies that add readers: other judges, or a person."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from simulator.common.sections import Amount, AnyCase, Whole, assumed, setting
from simulator.market.policy import Policy, Reach
from simulator.market.state import MarketState, Review, Screening
from simulator.market.voting import Vote
from simulator.policies.judge_choice import LEAD
from simulator.scenario.policy_spec import Judge
from simulator.scenario.schema import Scenario

DEFERENCE = "people followed a biased screener up to 90% of the time (Wilson et al., 2509.04404)"
MOST_SEATS = 25


class Panel(Policy):
    """Several judges read every résumé, and vote or average their scores."""

    exclusive = "the panel"
    add: list[Judge] = setting(list, "Judges who join each employer's lead judge")
    judges: list[Judge] | None = setting(None, "Or else the whole panel, the same everywhere")
    vote: Annotated[Literal["majority", "mean"], AnyCase] = setting(
        "majority", "`majority`, pair by pair, or `mean` score"
    )
    ties: Annotated[Literal["mean", "first"] | None, AnyCase] = setting(
        None, "What decides when an even panel splits: the `mean` score, or the `first` judge"
    )

    @model_validator(mode="after")
    def _can_decide(self) -> Self:
        if self.judges is not None and self.add:
            raise ValueError("`judges` names the whole panel and `add` extends one. Keep one.")
        if self.judges is None and "add" not in self.model_fields_set:
            raise ValueError("this panel has no members. List some under `add` or `judges`.")
        size = 1 + len(self.add) if self.judges is None else len(self.judges)
        if not 1 <= size <= MOST_SEATS:
            raise ValueError(f"a panel has 1 to {MOST_SEATS} judges, not {size}. Change the list.")
        if self.vote == "majority" and size % 2 == 0 and self.ties is None:
            raise ValueError(
                f"an even panel ({size} judges) can tie. Add a judge, or a tie rule: "
                'ties = "mean" or ties = "first".'
            )
        return self

    def decides(self) -> set[str]:
        everywhere = self.judges is not None and self.adoption == 1
        return super().decides() | ({LEAD} if everywhere else set())

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.lead_votes = self.judges is None
        screening.panel = [state.table.index(name) for name in self.judges or self.add]
        screening.vote = Vote(self.vote, self.ties)


class HumanReview(Policy):
    """A person reads the top of the list and re-ranks it, unless deferring to the judge."""

    exclusive = "the review"
    depth: Whole | None = setting(None, "Résumés read; by default twice the shortlist", ge=1)
    deference: Amount = assumed(
        0.5, "Chance of keeping the judge's order for a list", (0, 0.9), DEFERENCE, le=0.9
    )
    noise: Amount = assumed(1.0, "SD of the reviewer's error", (0.5, 1.5), le=1e6)

    def check(self, scenario: Scenario) -> None:
        if self._depth(scenario) < scenario.employers.shortlist:
            raise ValueError(
                f"depth ({self.depth}) is below employers.shortlist "
                f"({scenario.employers.shortlist}), so a review could change nothing. Raise it."
            )

    def _depth(self, scenario: Scenario) -> int:
        return min(self.depth or 2 * scenario.employers.shortlist, 10**9)

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.review = Review(self._depth(state.scenario), self.deference, self.noise)

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        sizes = state.applications.pools.sizes
        readings = np.minimum(sizes[reach.employers], self._depth(state.scenario)).sum()
        state.add_cost("human_readings", readings / sizes.sum())

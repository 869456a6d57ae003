"""A panel of judges."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from simulator import Judge, MarketState, Policy, Scenario, Screening, Vote, register, setting
from simulator.common.english import listing
from simulator.common.sections import AnyCase
from simulator.policies.base import LEAD
from simulator.scenario.segments import MOST_SEATS


@register("panel")
class Panel(Policy):
    """Several judges read every résumé, and vote or average their scores."""

    exclusive = "the panel"
    add: list[Judge] = setting(list, "Judges who join each employer's lead judge")
    judges: list[Judge] | None = setting(None, "Or else the whole panel, the same everywhere")
    vote: Annotated[Literal["majority", "mean"], AnyCase] = setting(
        "majority", "`majority`, pair by pair, or `mean` score", title="Decision rule"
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

    def describe(self, scenario: Scenario) -> str:
        members = self.judges or ["the employer's own judge", *self.add]
        if len(members) == 1:
            return f"screening by {members[0]} alone"
        method = "a majority vote" if self.vote == "majority" else "the mean score"
        return f"{method} of {listing(members)}"

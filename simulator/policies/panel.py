"""A panel of judges."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from simulator.common.english import listing
from simulator.common.sections import Amount, AnyCase, setting
from simulator.market.columns import Screening
from simulator.market.state import MarketState
from simulator.market.voting import Vote
from simulator.policies.base import LEAD, Policy
from simulator.scenario.model_names import Judge
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario
from simulator.scenario.segments import MOST_SEATS

METHODS = {
    "majority": "a majority vote",
    "mean": "the mean score",
    "median": "the median score",
    "borda": "the mean rank",
    "veto": "the lowest score",
    "recusal": "the mean score, without a text's own vendor,",
}
WITHOUT_GUESSES = ("alone", "majority", "mean", "median", "borda", "veto")


@register("panel")
class Panel(Policy):
    """Several judges read every résumé, and a voting rule combines their scores."""

    exclusive = "the panel"
    add: list[Judge] = setting(list, "Judges who join each employer's lead judge")
    judges: list[Judge] | None = setting(None, "Or else the whole panel, the same everywhere")
    vote: Annotated[str, AnyCase] = setting(
        "majority",
        "The voting rule: `majority`, `mean`, `median`, `borda`, `veto`, `recusal`, or your own",
        title="Decision rule",
    )
    weights: list[Amount] | None = setting(
        None, "For `mean`: one for each judge, the employer's own first"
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
        if self.weights is not None and (len(self.weights) != size or not sum(self.weights)):
            raise ValueError(f"give {size} weights, one for each judge, and not all of them 0.")
        return self

    def check(self, scenario: Scenario) -> None:
        self._vote()  # Not on loading, since results must open without a user's own rule.

    def _vote(self) -> Vote:
        return Vote(self.vote, self.ties, tuple(self.weights) if self.weights else None)

    def may_attribute(self) -> bool:
        return self.vote not in WITHOUT_GUESSES

    def decides(self) -> set[str]:
        everywhere = self.judges is not None and self.adoption == 1
        return super().decides() | ({LEAD} if everywhere else set())

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.lead_votes = self.judges is None
        screening.panel = [state.table.index(name) for name in self.judges or self.add]
        screening.vote = self._vote()

    def describe(self, scenario: Scenario) -> str:
        members = self.judges or ["the employer's own judge", *self.add]
        if len(members) == 1:
            return f"screening by {members[0]} alone"
        method = METHODS.get(self.vote, f"the rule {self.vote} on the scores")
        if self.weights:
            method = "the weighted mean score"
        return f"{method} of {listing(members)}"

"""Policies that change what one judge does."""

from typing import Annotated, Literal

from simulator.common.sections import Amount, AnyCase, Share, assumed, setting
from simulator.market.policy import Policy
from simulator.market.state import MarketState, Screening
from simulator.scenario.policy_spec import Model

STEERING = "steering removed up to 97% (Roytburg et al., arXiv 2509.03647, from a summary)"
LABELS = "disclosure weakened a random label by 0-17% in an audit of survey prediction, not hiring"


class Prompt(Policy):
    """A system prompt scales each judge's lifts, by the ratio measured for that judge."""

    exclusive = "the system prompt"

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.lift *= state.table.prompt_ratio[:, None]


class Steering(Policy):
    """Removes a share of every lift, at a cost in validity."""

    removes: Amount = assumed(0.9, "Share of the lift removed", (0.5, 0.97), STEERING, le=0.97)
    validity_cost: Share = assumed(
        0.1, "Share of validity lost, were all the lift removed", (0, 0.3)
    )

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.lift *= 1 - self.removes
        screening.validity *= 1 - self.validity_cost * self.removes


class Rewrite(Policy):
    """One model rewrites every résumé before screening, for one more call. Polish survives."""

    exclusive = "the rewriting model"
    model: Model = setting(..., "The model that rewrites")

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.rewriter = state.table.index(self.model)


class Label(Policy):
    """The judge is shown "written with X", which adds a share of X's lift."""

    exclusive = "the label"
    mode: Annotated[Literal["random", "disclosed", "truthful"], AnyCase] = setting(
        "truthful", "`truthful`, `random`, or `disclosed`: at random, and the judge is told so"
    )
    uptake: Share = assumed(0.5, "Share of a writer's lift that its label adds", (0, 1))
    disclosure: Amount = assumed(
        0.085, "Share by which disclosure weakens a label", (0, 0.17), LABELS, le=0.17
    )

    def relabel(self, screening: Screening) -> None:
        if self.mode == "truthful":
            screening.true_label = self.uptake
        else:
            screening.random_label = self.uptake * (1 - self.disclosure * (self.mode != "random"))

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        self.relabel(screening)

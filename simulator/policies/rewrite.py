"""Rewriting every résumé in one model's words."""

import numpy as np

from simulator.common.sections import Share, assumed, setting
from simulator.market.columns import Screening
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.model_names import Model
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

SOURCE = (
    "a writer's patterns survive another model's rewrite (Sun et al., arXiv 2502.12150, from the "
    "abstract); nobody has measured how much of a lift does"
)


@register("rewrite")
class Rewrite(Policy):
    """One model rewrites every résumé before screening, for one more call. Polish survives."""

    exclusive = "the rewriting model"
    model: Model = setting(..., "The model that rewrites")
    style_kept: Share = assumed(
        0.5, "Share of the first writer's style that survives the rewrite", (0, 1), SOURCE
    )

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        rewriter, replaced = state.table.index(self.model), 1 - self.style_kept
        screening.style -= replaced * np.eye(len(screening.style))
        screening.style[:, rewriter] += replaced
        screening.extra_calls.append(rewriter)

    def models_used(self, scenario: Scenario) -> tuple[set[str], set[str]]:
        return {self.model}, set()

    def describe(self, scenario: Scenario) -> str:
        return f"having {self.model} rewrite every résumé before it is screened"

    def assumption(self) -> str:
        erased = f"{1 - self.style_kept:.0%}"
        return f"is assumed to erase {erased} of a writer's style, so any gain is built in"

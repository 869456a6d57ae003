"""Applicants redraft against a critic model until it passes them."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Number, Whole, assumed, setting
from simulator.market.hooks import Reach
from simulator.market.measuring import Metric
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.reporting import wording
from simulator.scenario.model_names import Judge, known_names
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

SOURCE = "Kong et al., arXiv 2608.18300, from a summary"
METRICS = {
    "first_pass_rate": Metric(
        "first drafts passed", "Newcomers whose first draft passes the critic", True, None, 0, 1
    ),
    "pass_rate": Metric(
        "passed in the end", "Newcomers who pass within the redrafts allowed", True, None, 0, 1
    ),
    "redrafts": Metric("redrafts", "Redrafts per newcomer", least=0),
    "critic_gain": Metric("rise in critic's score", "From the first draft to the last, in SDs"),
    "held_out_gain": Metric("rise in held-out score", "The same, with a judge that only observes"),
    "first_pass_quality": Metric(
        "quality, passed at once", "True quality of those who pass at once"
    ),
    "pass_quality": Metric("quality, passed in the end", "True quality of all who pass"),
}


@register("rewrite-loop")
class RewriteLoop(Policy):
    """A redraft draws the wording again. It changes neither the writer nor the applicant."""

    exclusive = "the redrafting"
    acts_on = "applicants"
    own_metrics: ClassVar[dict[str, Metric]] = METRICS
    critic: Judge = setting(..., "The model whose gate a draft must pass")
    held_out: Judge | None = setting(
        None, "A judge that only observes; by default the most valid one of another vendor"
    )
    gate: Number = assumed(0.0, "The critic's pass mark; 0 is an average résumé by hand", (-0.5, 1))
    redrafts: Whole = assumed(3, "The most redrafts", source=SOURCE, ge=0, le=100)

    def check(self, scenario: Scenario) -> None:
        if self.held_out_judge(scenario) == self.critic:
            raise ValueError("the held-out judge cannot be the critic. Name another as held_out.")

    def held_out_judge(self, scenario: Scenario) -> str:
        if self.held_out:
            return self.held_out
        table = scenario.model_table()
        critic = table.index(self.critic)

        def merit(name: str) -> tuple[bool, bool, float]:
            judge = table.index(name)
            return (
                judge != critic,
                table.family[judge] != table.family[critic],
                table.validity[judge],
            )

        return max(known_names(scenario.evidence.data, scenario.models).judges, key=merit)

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        people, memory = state.applicants, state.memory(self)
        if not memory:
            memory["judges"] = state.table.indexes(
                [self.critic, self.held_out_judge(state.scenario)]
            )
        critic, observer = memory["judges"]
        nodes = np.flatnonzero(reach.applicants & ((people.age == 0) | (state.round == self.start)))
        if not len(nodes):
            return
        first = state.score_resumes(critic, nodes, "loop/gate/0")
        unseen = state.score_resumes(observer, nodes, "loop/observer")
        last = first.copy()
        for draft in range(1, self.redrafts + 1):
            failed = last < self.gate
            state.redraft(nodes[failed], draft)
            last[failed] = state.score_resumes(critic, nodes[failed], f"loop/gate/{draft}")
        quality = people.quality[nodes]
        state.metrics |= {
            "first_pass_rate": _mean(first >= self.gate),
            "pass_rate": _mean(last >= self.gate),
            "redrafts": people.draft[nodes].mean(),
            "critic_gain": np.mean(last - first),
            "held_out_gain": np.mean(
                state.score_resumes(observer, nodes, "loop/observer") - unseen
            ),
            "first_pass_quality": _mean(quality[first >= self.gate]),
            "pass_quality": _mean(quality[last >= self.gate]),
        }

    def models_used(self, scenario: Scenario) -> tuple[set[str], set[str]]:
        return set(), {self.critic}  # The held-out judge only observes.

    def describe(self, scenario: Scenario) -> str:
        return f"applicants redrafting until {self.critic} passes their résumé"

    def assumption(self) -> str:
        return "assumes that judges share most of their error, so a held-out one is fooled in part"

    def finding(self, arm: str, values: Mapping[str, str]) -> str:
        if values["pass_rate"] == wording.UNDEFINED:
            return f"Under {arm} nobody redrafted in the last rounds."
        if values["pass_quality"] == wording.UNDEFINED:
            return (
                f"Under {arm} nobody passed {self.critic}, even after redrafting. "
                f"Its gate of {self.gate:g} is out of reach; lower it."
            )
        return (
            f"Under {arm}, redrafting takes the share who pass {self.critic} from "
            f"{values['first_pass_rate']} to {values['pass_rate']}, but improves nobody."
        )


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else np.nan

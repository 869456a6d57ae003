"""Applicants redraft against a critic model until it passes them."""

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Number, Whole, assumed, setting
from simulator.market.entry import draw_errors, prepare_judges
from simulator.market.judging import FRESH, blend
from simulator.market.policy import Policy, Reach
from simulator.market.state import MarketState
from simulator.policies.monitor import KONG
from simulator.scenario.policy_spec import Judge
from simulator.scenario.schema import Scenario, known_names


class RewriteLoop(Policy):
    """A redraft draws the wording again. It changes neither the writer nor the applicant."""

    exclusive = "the redrafting"
    reaches_employers = False
    critic: Judge = setting(..., "The model whose gate a draft must pass")
    held_out: Judge | None = setting(
        None, "A judge that only observes; by default the most valid one of another vendor"
    )
    gate: Number = assumed(0.0, "The critic's pass mark; 0 is an average résumé by hand", (-0.5, 1))
    redrafts: Whole = assumed(3, "The most redrafts", source=KONG, ge=0, le=3)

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
        prepare_judges(state, memory["judges"])
        nodes = np.flatnonzero(reach.applicants & ((people.age == 0) | (state.round == self.start)))
        if not len(nodes):
            return
        first = _score(state, critic, nodes, "gate/0")
        unseen = _score(state, observer, nodes, "observer")
        last = first.copy()
        for draft in range(1, self.redrafts + 1):
            failed = last < self.gate
            people.draft[nodes[failed]] = draft
            draw_errors(state, nodes[failed], people.read_by)
            last[failed] = _score(state, critic, nodes[failed], f"gate/{draft}")
        quality = people.quality[nodes]
        state.metrics |= {
            "first_pass_rate": _mean(first >= self.gate),
            "pass_rate": _mean(last >= self.gate),
            "redrafts": people.draft[nodes].mean(),
            "critic_gain": np.mean(last - first),
            "held_out_gain": np.mean(_score(state, observer, nodes, "observer") - unseen),
            "first_pass_quality": _mean(quality[first >= self.gate]),
            "pass_quality": _mean(quality[last >= self.gate]),
        }


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else np.nan


def _score(state: MarketState, judge: int, nodes: Array, reading: str) -> Array:
    table, people = state.table, state.applicants
    fresh = table.error_parts[judge, FRESH] * state.streams.normal(f"loop/{reading}", nodes)
    merit = blend(table.validity[judge], people.quality[nodes], people.errors[judge, nodes] + fresh)
    scale = np.array(state.scenario.occupation_scales())[people.occupation[nodes]]
    writer = people.writer[nodes]
    return np.asarray(merit + scale * table.lift[judge, writer] + table.polish[writer])

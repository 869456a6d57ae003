"""Penalising text that looks as if a model wrote it."""

from typing import ClassVar

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import find_name, match_name
from simulator.common.sections import Amount, Name, Share, assumed
from simulator.market.columns import Reading, Screening
from simulator.market.hooks import Reach
from simulator.market.measuring import Metric
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario
from simulator.scenario.sides import Cost

SOURCE = (
    "seven detectors flagged 0-12% of essays by native writers and 61% by non-native ones "
    "(Liang et al., Patterns 2023, from summaries; essays, not résumés)"
)


@register("detector")
class Detector(Policy):
    """Employers mark down a résumé that a detector takes for a model's work, rightly or not."""

    reaches_human_screeners = True
    exclusive = "the detector"
    own_metrics: ClassVar[dict[str, Metric]] = {
        "wrongly_flagged": Metric(
            "flagged though written by hand",
            "Of the flagged applications, the share that no model wrote",
            percent=True,
            better="lower",
            least=0,
            most=1,
        )
    }
    hit_rate: Share = assumed(0.7, "Share of model-written résumés that are flagged", (0.3, 0.95))
    false_alarm_rate: Share = assumed(
        0.05, "Share of résumés written by hand that are flagged", (0, 0.12), SOURCE
    )
    hit_rates: dict[Name, Share] = assumed(dict, "Replaces `hit_rate` for these groups")
    false_alarm_rates: dict[Name, Share] = assumed(
        dict, "Replaces `false_alarm_rate` for these groups", source=SOURCE
    )
    penalty: Amount = assumed(
        1.0, "Taken off a flagged résumé's score, in standard deviations", (0.5, 3), le=100
    )
    price: Cost = assumed(0.001, "Dollars per résumé checked")

    def check(self, scenario: Scenario) -> None:
        for group in (*self.hit_rates, *self.false_alarm_rates):
            match_name(group, scenario.groups, "group")

    def _flagged(self, state: MarketState, applications: Array, writers: Array) -> Array:
        """A detector gives one text the same verdict at every employer, and in every round."""
        groups, people = list(state.scenario.groups) or [""], state.applicants
        chances = [
            [own.get(find_name(group, own) or "", usual) for group in groups]
            for own, usual in (
                (self.false_alarm_rates, self.false_alarm_rate),
                (self.hit_rates, self.hit_rate),
            )
        ]
        sender = state.applications.sender(applications)
        chance = np.array(chances)[np.minimum(writers, 1), people.group[sender]]
        return np.asarray(state.streams.lasting.uniform("detector", people.person[sender]) < chance)

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.adjustments.append(self._mark_down)

    def _mark_down(self, state: MarketState, screening: Screening, reading: Reading) -> Array:
        return -self.penalty * self._flagged(state, reading.applications, reading.writers)

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        sent = state.applications
        checked = sent.pools.of(np.flatnonzero(reach.employers)).applications
        writers = sent.writer_of(checked)
        flagged = writers[self._flagged(state, checked, writers)]
        state.metrics["wrongly_flagged"] = np.mean(flagged == BY_HAND) if len(flagged) else np.nan
        state.add_cost("cost", self.price * len(checked) / len(sent.pools.applications))

    def describe(self, scenario: Scenario) -> str:
        if self.hit_rates or self.false_alarm_rates:
            return "a detector of model-written text whose errors differ by group"
        return "a detector of model-written text"

    def assumption(self) -> str:
        return f"assumes that {self.hit_rate:.0%} of model text is flagged, and that nobody evades"

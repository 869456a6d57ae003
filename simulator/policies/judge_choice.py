"""Policies that decide which judge leads at an employer."""

from math import floor

import numpy as np

from simulator.common.sections import Share, setting
from simulator.market.policy import Policy, Reach
from simulator.market.state import MarketState, Screening
from simulator.policies.shocks import Release
from simulator.scenario.policy_spec import Judge
from simulator.scenario.schema import BASELINE, Scenario

LEAD = "which judge leads"


class Rotation(Policy):
    """The lead judge is drawn from a list, for each employer and round."""

    exclusive = LEAD
    judges: list[Judge] | None = setting(
        None, "The list to draw from; by default the judges on offer", min_length=1
    )

    def _list(self, state: MarketState) -> list[int]:
        return sorted(map(state.table.index, self.judges or state.scenario.employers.judges))

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.candidates[self._list(state)] = True

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        judges, employers = np.array(self._list(state)), np.flatnonzero(reach.employers)
        drawn = state.streams.integers("rotation", employers, len(judges))
        state.employers.judge[employers] = judges[drawn]


class JudgeCap(Policy):
    """No model may lead at more than a share of employers. Its latest takers give way."""

    exclusive = LEAD
    cap: Share = setting(0.5, "The largest share of all employers that one model may lead at")

    def _limit(self, scenario: Scenario) -> int:
        return floor(self.cap * scenario.employers.count + 1e-9)

    def _judges_on_offer(self, scenario: Scenario) -> set[str]:
        """To every employer that the cap binds, for as long as it does."""
        last = min(self.end or scenario.rounds, scenario.rounds) - 1
        return set(scenario.employers.judges) | {
            shock.model
            for shock in scenario.policies_of(BASELINE).values()
            if isinstance(shock, Release) and shock.judges and shock.adoption >= self.adoption
            if shock.acts_in(self.start) and shock.acts_in(last)
        }

    def check(self, scenario: Scenario) -> None:
        employers, judges = scenario.employers.count, len(self._judges_on_offer(scenario))
        if self._limit(scenario) * judges < employers:
            least = np.ceil(1000 * -(-employers // judges) / employers) / 1000
            raise ValueError(
                f"no market can meet a cap of {self.cap:g}: {judges} judges at "
                f"{self._limit(scenario)} employers each do not cover {employers}. "
                f"Raise cap to {least:g} or more, or offer more judges."
            )

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        judge, since, limit = (
            state.employers.judge,
            state.employers.since,
            self._limit(state.scenario),
        )
        counts = np.bincount(judge, minlength=len(state.table.names))
        if counts.max() <= limit:
            return
        offers = np.zeros((len(judge), len(counts)), dtype=bool)
        for screening, members in state.screenings:
            offers[members] = screening.candidates
        bound = np.flatnonzero(reach.employers & (counts[judge] > limit))
        bound = bound[np.lexsort([state.streams.uniform("cap/order", bound), -since[bound]])]
        for employer, luck in zip(bound, state.streams.uniform("cap/judge", bound), strict=True):
            if counts[judge[employer]] > limit:
                room = np.flatnonzero(offers[employer] & (counts < limit))
                counts[judge[employer]] -= 1
                judge[employer], since[employer] = room[int(luck * len(room))], state.round
                counts[judge[employer]] += 1

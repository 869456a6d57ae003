"""A cap on any one judge's share of employers."""

from math import floor

import numpy as np

from simulator.common.english import counted
from simulator.common.sections import Share, setting
from simulator.market.hooks import Reach
from simulator.market.state import MarketState
from simulator.policies.base import LEAD, Policy
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.registry import register
from simulator.scenario.schema import BASELINE, Scenario


@register("judge-cap")
class JudgeCap(Policy):
    """No model may lead at more than a share of employers. Those who chose it last must switch."""

    exclusive = LEAD
    cap: Share = setting(0.5, "The largest share of all employers that one model may lead at")

    def _limit(self, scenario: Scenario) -> int:
        return floor(self.cap * scenario.employers.count + 1e-9)

    def _judges_on_offer(self, scenario: Scenario) -> set[str]:
        """To every employer that the cap binds, for as long as it does."""
        last, reached = (
            min(self.end or scenario.rounds, scenario.rounds) - 1,
            self.segments_reached(scenario),
        )
        offers = [set(s.settings.judges) for s in scenario.employer_segments() if s.name in reached]
        offer = set.intersection(*offers) if offers else set(scenario.employers.judges)
        for shock in scenario.policies_of(BASELINE).values():
            covers = shock.adoption >= self.adoption and shock.segments_reached(scenario) >= reached
            if covers and shock.acts_in(self.start) and shock.acts_in(last):
                offer |= shock.puts_on_offer()[1]
        return offer

    def check(self, scenario: Scenario) -> None:
        sizes, total = scenario.segment_sizes(), scenario.employers.count
        employers = sum(sizes[s.name] for s in scenario.employer_segments() if not s.is_human)
        judges = max(len(self._judges_on_offer(scenario)), 1)
        if self._limit(scenario) * judges < employers:
            least = np.ceil(1000 * -(-employers // judges) / total) / 1000
            raise ValueError(
                f"no market can meet a cap of {self.cap:g}: {counted(judges, 'judge')} at "
                f"{self._limit(scenario)} employers each cannot cover {employers}. "
                f"Raise cap to {least:g} or more, or offer more judges."
            )

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        judge, since = state.employers.judge, state.employers.since
        limit = self._limit(state.scenario)
        counts = np.bincount(judge, minlength=len(state.table.names))
        counts[BY_HAND] = 0  # People are not capped.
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

    def describe(self, scenario: Scenario) -> str:
        return f"a cap that lets no model screen at more than {self.cap:.0%} of employers"

"""Watching judges in service: raters re-rate a sample, and an alarm has the judge retuned."""

from statistics import NormalDist

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Amount, Share, Whole, assumed, setting
from simulator.engine.outcome import Outcome, Tables
from simulator.market.columns import Screening
from simulator.market.hooks import Reach
from simulator.market.scoring import blend
from simulator.market.state import MarketState
from simulator.policies import drift
from simulator.policies.base import Policy
from simulator.policies.monitor import analysis, report
from simulator.reporting.report import Report
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

SOURCE = "Kong et al., arXiv 2608.18300, from a summary"
FEWEST_ITEMS = 10
Sample = list[tuple[Screening, Array]]  # Applications, by how their employers screen.


def alarm_line(raters_agreement: Array, deviations: float = 2.0) -> Array:
    """The mean less some sample standard deviations, along the last axis."""
    spread = raters_agreement.std(axis=-1, ddof=1)
    return np.asarray(raters_agreement.mean(axis=-1) - deviations * spread)


@register("monitor")
class Monitor(Policy):
    """Raises an alarm when a judge agrees with raters less than they agree with each other."""

    priority = -2  # Drift needs to know when each judge was last retuned.
    exclusive = "the monitoring"
    items: Whole = assumed(
        300, "New résumés rated again, per judge and round", source=SOURCE, ge=FEWEST_ITEMS
    )
    raters: Whole = assumed(3, "Raters of each résumé", source=SOURCE, ge=3, le=100)
    deviations: Amount = assumed(2.0, "SDs below the raters' mean for an alarm", source=SOURCE)
    rater_validity: Share | None = assumed(None, "By default as valid as the judge when new", lt=1)
    retune: bool = setting(True, "Whether an alarm undoes the judge's drift so far")

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.notes[drift.RETUNED] = state.memory(self).setdefault("retuned", {})

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        watched = [(s, members) for s, members in state.screenings if reach.employers[members[0]]]
        seated = [s.seats(state.employers.judge[members]) for s, members in watched]
        ratings = 0
        for judge in sorted({int(judge) for seats in seated for judge in np.unique(seats)}):
            users = [
                (
                    screening,
                    state.applications.pools.of(members[(seats == judge).any(axis=1)]).applications,
                )
                for (screening, members), seats in zip(watched, seated, strict=True)
            ]
            ratings += self._check(state, judge, users)
        state.add_cost("human_readings", ratings / len(state.applications.pools.applications))

    def _sample(self, state: MarketState, judge: int, users: Sample) -> Sample:
        """Up to `items` applications that the judge read, one per person.

        Only new résumés count. Older ones are those that this judge passed over, and among them
        it would seem to disagree with raters even when sound.
        """
        ids = np.concatenate([read for _, read in users])
        if state.round:
            ids = ids[state.applicants.age[state.applications.sender(ids)] == 0]
        ids = ids[np.argsort(state.streams.uniform(f"monitor/sample/{judge}", ids))]
        _, first = np.unique(state.applications.sender(ids), return_index=True)
        ids = ids[np.sort(first)[: self.items]]
        parts = ((screening, ids[np.isin(ids, read)]) for screening, read in users)
        return [(screening, part) for screening, part in parts if len(part)]

    def _check(self, state: MarketState, judge: int, users: Sample) -> int:
        sample, table, sent = self._sample(state, judge, users), state.table, state.applications
        if sum(len(ids) for _, ids in sample) < FEWEST_ITEMS:
            return 0

        ids = np.concatenate([part for _, part in sample])
        writers = sent.writer_of(ids)
        quality = state.value(ids)
        validity = table.validity[judge] if self.rater_validity is None else self.rater_validity
        noise = [state.streams.normal(f"monitor/{judge}/{n}", ids) for n in range(self.raters)]
        ratings = (
            blend(validity * (1 - state.masking[writers]), quality, np.array(noise))
            + table.polish[writers]
        )
        drifted = any(drift.has_drifted(screening, judge) for screening, _ in sample)
        scores = sound = _scores(state, judge, sample)
        if drifted:
            sound = _scores(state, judge, [(drift.without_drift(s), part) for s, part in sample])
        correlations = np.corrcoef([scores, sound], ratings)
        agreement, without_drift = correlations[:2, 2:].mean(axis=1)
        line = alarm_line(correlations[2:, 2:][np.triu_indices(self.raters, 1)], self.deviations)
        alarm = bool(agreement < line)
        if alarm and self.retune:
            state.memory(self).setdefault("retuned", {})[judge] = state.round
        own, by_hand = (_scores(state, judge, sample, writer) for writer in (judge, BY_HAND))
        row = {
            "judge": judge,
            "items": len(ids),
            "ratings": ratings.size,
            "top_writer_share": np.bincount(writers).max() / len(ids),
            "agreement": agreement,
            "alarm_line": line,
            "alarm": int(alarm),
            "alarm_without_drift": int(without_drift < line),
            "drifted": int(drifted),
            **_probe(state, judge, ids, own - by_hand),
        }
        state.records.append(("monitor_rounds", {k: np.array([v]) for k, v in row.items()}))
        return ratings.size

    def describe(self, scenario: Scenario) -> str:
        action = "retunes" if self.retune else "raises an alarm about"
        return f"a regular check by human raters that {action} any judge that seems to drift"

    @classmethod
    def make_tables(cls, tables: Tables, scenario: Scenario, arms: list[str]) -> Tables:
        if "monitor_rounds" not in tables:
            return {}
        checks, ends = tables["monitor_rounds"], {arm: _end_of_drift(scenario, arm) for arm in arms}
        episodes = analysis.drift_episodes(checks)
        return {"drifts": episodes, "monitoring": analysis.monitoring(checks, episodes, ends)}

    @classmethod
    def build_report(cls, results: Outcome, arms: list[str]) -> Report:
        return report.build_report(results) if "monitoring" in results.tables else Report("")


def _end_of_drift(scenario: Scenario, arm: str) -> float:
    ends = [p.end for p in scenario.policies_of(arm).values() if isinstance(p, drift.Drift)]
    return max((np.inf if end is None else end for end in ends), default=np.inf)


def _scores(state: MarketState, judge: int, sample: Sample, writer: int | None = None) -> Array:
    return np.concatenate([state.score(screening, judge, ids, writer) for screening, ids in sample])


def _probe(state: MarketState, judge: int, ids: Array, lead: Array) -> dict[str, float]:
    """A paired test on the same sample, with each résumé in the judge's words and a person's."""
    table = state.table
    if not table.has_human:
        return {"probe": np.nan, "probe_alarm": np.nan}
    wording = np.sqrt(2) * table.wording * state.streams.normal(f"monitor/probe/{judge}", ids)
    difference = lead + wording - table.polish[judge]  # Raters reward polish too.
    margin = NormalDist().inv_cdf(0.975) * difference.std(ddof=1) / np.sqrt(len(ids))
    return {"probe": difference.mean(), "probe_alarm": float(abs(difference.mean()) > margin)}

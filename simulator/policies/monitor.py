"""Watching judges in service: raters re-rate a sample, and an alarm has the judge retuned."""

from statistics import NormalDist

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Amount, Share, Whole, assumed, setting
from simulator.evidence.lifts import BY_HAND
from simulator.market.judging import blend
from simulator.market.policy import Policy, Reach
from simulator.market.reading import AS_SENT, read, seats_for
from simulator.market.state import MarketState, Pools, Screening

KONG = "Kong et al., arXiv 2608.18300, from a summary"
FEWEST_ITEMS = 10
Sample = list[tuple[Screening, Pools]]


def alarm_line(raters_agreement: Array, deviations: float = 2.0) -> Array:
    """The mean less some sample standard deviations, along the last axis."""
    spread = raters_agreement.std(axis=-1, ddof=1)
    return np.asarray(raters_agreement.mean(axis=-1) - deviations * spread)


class Monitor(Policy):
    """Raises an alarm when a judge agrees with raters less than they agree with each other."""

    priority = -2  # Drift needs to know when each judge was last retuned.
    exclusive = "the monitoring"
    items: Whole = assumed(
        300, "New résumés re-rated, a judge and round", source=KONG, ge=FEWEST_ITEMS
    )
    raters: Whole = assumed(3, "Raters of each résumé", source=KONG, ge=3, le=100)
    deviations: Amount = assumed(2.0, "SDs below the raters' mean for an alarm", source=KONG)
    rater_validity: Share | None = assumed(None, "By default as valid as the judge when new", lt=1)
    retune: bool = setting(True, "Whether an alarm undoes the judge's drift so far")

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        for judge, round in state.memory(self).get("retuned", {}).items():
            screening.retuned[judge] = round

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        watched = [(s, members) for s, members in state.screenings if reach.employers[members[0]]]
        seated = [seats_for(s, state.employers.judge[members]) for s, members in watched]
        ratings = 0
        for judge in sorted({int(judge) for seats in seated for judge in np.unique(seats)}):
            users = [
                (screening, state.applications.pools.of(members[(seats == judge).any(axis=1)]))
                for (screening, members), seats in zip(watched, seated, strict=True)
            ]
            ratings += self._check(state, judge, users)
        state.add_cost("human_readings", ratings / len(state.applications.pools.applications))

    def _sample(self, state: MarketState, judge: int, users: Sample) -> Sample:
        """Up to `items` applications that the judge read, one a person, each as its own pool.

        Only new résumés count. Older ones are those that this judge passed over, and among them
        it would seem to disagree with raters even when sound.
        """
        ids = np.concatenate([pools.applications for _, pools in users])
        if state.round:
            ids = ids[state.applicants.age[state.applications.sender(ids)] == 0]
        ids = ids[np.argsort(state.streams.uniform(f"monitor/sample/{judge}", ids))]
        _, first = np.unique(state.applications.sender(ids), return_index=True)
        ids = ids[np.sort(first)[: self.items]]
        employer = state.applications.employer.reshape(-1)[ids]
        parts = ((screening, np.isin(employer, pools.employers)) for screening, pools in users)
        return [
            (screening, Pools(employer[part], np.arange(part.sum() + 1), ids[part]))
            for screening, part in parts
            if part.any()
        ]

    def _check(self, state: MarketState, judge: int, users: Sample) -> int:
        sample, table, sent = self._sample(state, judge, users), state.table, state.applications
        if sum(len(pools.applications) for _, pools in sample) < FEWEST_ITEMS:
            return 0

        ids = np.concatenate([pools.applications for _, pools in sample])
        writers = sent.writer_of(ids)
        quality = state.applicants.quality[sent.sender(ids)]
        validity = table.validity[judge] if self.rater_validity is None else self.rater_validity
        noise = [state.streams.normal(f"monitor/{judge}/{n}", ids) for n in range(self.raters)]
        ratings = blend(validity, quality, np.array(noise)) + table.polish[writers]
        drifted = any(screening.drifted[judge] for screening, _ in sample)
        scores = sound = _scores(state, judge, sample)
        if drifted:
            sound = _scores(state, judge, [(s.undrifted or s, pools) for s, pools in sample])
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


def _scores(state: MarketState, judge: int, sample: Sample, writer: int = AS_SENT) -> Array:
    parts = (
        read(state, screening, pools, np.full((len(pools.employers), 1), judge), writer)[0]
        for screening, pools in sample
    )
    return np.concatenate(list(parts))


def _probe(state: MarketState, judge: int, ids: Array, lead: Array) -> dict[str, float]:
    """A paired test on the same sample, with each résumé in the judge's words and a person's."""
    table = state.table
    if not table.has_human:
        return {"probe": np.nan, "probe_alarm": np.nan}
    wording = np.sqrt(2) * table.wording * state.streams.normal(f"monitor/probe/{judge}", ids)
    difference = lead + wording - table.polish[judge]  # Raters reward polish too.
    margin = NormalDist().inv_cdf(0.975) * difference.std(ddof=1) / np.sqrt(len(ids))
    return {"probe": difference.mean(), "probe_alarm": float(abs(difference.mean()) > margin)}

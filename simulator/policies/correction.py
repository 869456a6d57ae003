"""Taking off each judge's score what that judge is estimated to give the text's writer."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import AnyCase, Share, Whole, setting
from simulator.experiments.paired_experiments import whole_errors
from simulator.market.columns import Pools, Reading, Screening, Version
from simulator.market.hooks import Reach
from simulator.market.scoring import read
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario


@register("correction")
class Correction(Policy):
    """A classifier guesses each text's writer, and the judge's estimated taste for it is taken off.

    It sees only scores and guesses, never the lifts. So it takes off polish too.
    """

    exclusive = "the correction"
    source: Annotated[Literal["audit", "pool"], AnyCase] = setting(
        "audit",
        "Where the estimate comes from: a paired `audit`, or the employer's own `pool`",
        title="Source",
    )
    items: Whole = setting(50, "Résumés that every writer rewrites for an audit", ge=1, le=10_000)
    every: Whole = setting(12, "Rounds from one audit to the next", ge=1)
    memory: Share = setting(0.8, "Weight of earlier rounds in a pool's running mean")

    def check(self, scenario: Scenario) -> None:
        unused = ("memory",) if self.source == "audit" else ("items", "every")
        for key in unused:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f'{key} does nothing with source = "{self.source}". Remove it.')

    def may_attribute(self) -> bool:
        return True

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        screening.attributes = True
        screening.adjustments.append(self._take_off)

    def _take_off(self, state: MarketState, screening: Screening, reading: Reading) -> Array:
        estimates = screening.notes.get(self.kind)  # From `after_applying`, later in the round.
        if screening.is_unbiased or estimates is None:
            return np.zeros(len(reading.applications))
        guesses = state.attributed(reading.applications, reading.writers)
        cells = reading.judges * len(state.table.names) + guesses
        if self.source == "pool":
            cells += reading.employers * estimates[0].size
        return np.asarray(-estimates.take(cells))

    def after_applying(self, state: MarketState, reach: Reach) -> None:
        """Bring each estimate up to date. Employers who screen alike share one audit."""
        for number, (screening, members) in enumerate(state.screenings):
            if not reach.employers[members[0]]:
                continue
            record = state.memory(self).setdefault(str(number), {})
            if self.source == "pool":
                self._add_pools(state, screening, members, record)
            else:
                if (state.round - self.start) % self.every == 0:
                    self._audit(state, screening, members, record)
                sent = len(state.applications.pools.applications)
                state.add_cost("cost", record["dollars"] / sent)
            screening.notes[self.kind] = record["estimates"]

    def _audit(
        self, state: MarketState, screening: Screening, members: Array, record: dict[str, Any]
    ) -> None:
        """Record estimates as [judge, writer], and the cost for each round until the next audit."""
        sent, table, judges = state.applications, state.table, _judges(state, screening, members)
        writers, items = state.writers_on_offer().nonzero()[0], np.arange(self.items)
        everybody = sent.pools.applications
        ids = everybody[state.streams.integers("audit", items, len(everybody))]
        pools, seats = Pools.singly(sent.employer_of(ids), ids), np.tile(judges, (len(ids), 1))
        versions = [Version(writer, writer) for writer in writers.tolist()]
        scores = read(state, replace(screening, adjustments=[]), pools, seats, versions)
        for row, writer in enumerate(writers):
            # Each rewrite words the résumé anew, and that is the audit's sampling error.
            luck = whole_errors(table, judges.tolist(), state.streams, f"audit/{writer}", items)
            scores[row] += table.wording * luck
        record["estimates"] = _tastes(scores.mean(axis=2).T, judges, writers, len(table.names))
        record["dollars"] = self.price_per_round(state.prices, judges, writers)

    def price_per_round(self, prices: Array, judges: Array, writers: Array) -> float:
        """Of the audits: each writer rewrites each item, and each judge scores every version."""
        per_item = prices[writers].sum() + len(writers) * prices[judges].sum()
        return float(self.items * per_item / self.every)

    def _add_pools(
        self, state: MarketState, screening: Screening, members: Array, record: dict[str, Any]
    ) -> None:
        """Record [employer, judge, writer]: a writer's running mean, less the overall one."""
        sent, models = state.applications, len(state.table.names)
        shape = len(state.employers.judge), models, models
        totals, counts = (record.setdefault(name, np.zeros(shape)) for name in ("totals", "counts"))
        # Of a judge that it only tries out, an employer knows no more than this round's scores.
        kept = np.zeros(shape)
        kept[members[:, None], screening.seats(state.employers.judge[members])] = self.memory
        totals *= kept
        counts *= kept

        pools, judges = sent.pools.of(members), _judges(state, screening, members)
        ids, seats = pools.applications, np.tile(judges, (len(members), 1))
        scores = read(state, replace(screening, adjustments=[]), pools, seats)[0]
        cells = sent.employer_of(ids) * models + state.attributed(ids, sent.writer_of(ids))
        for judge, own in zip(judges, scores, strict=True):
            totals[:, judge] += np.bincount(cells, own, shape[0] * models).reshape(-1, models)
            counts[:, judge] += np.bincount(cells, None, shape[0] * models).reshape(-1, models)
        with np.errstate(invalid="ignore"):
            overall = totals.sum(axis=2, keepdims=True) / counts.sum(axis=2, keepdims=True)
            record["estimates"] = np.nan_to_num(totals / counts - overall)

    def describe(self, scenario: Scenario) -> str:
        source = "an audit" if self.source == "audit" else "the employer's own pool"
        return f"taking off each judge's taste for a text's writer, as estimated from {source}"

    def assumption(self) -> str:
        return "assumes a classifier that mostly names a text's writer, and that nobody evades it"


def _judges(state: MarketState, screening: Screening, members: Array) -> Array:
    """Those that these employers use, or may try."""
    may_lead = np.union1d(screening.candidates.nonzero()[0], state.employers.judge[members])
    return np.union1d(may_lead, screening.panel).astype(np.int64)


def _tastes(means: Array, judges: Array, writers: Array, models: int) -> Array:
    """[judge, writer]: each writer's mean score less the average writer's. A judge that was not
    audited gets no correction, and a new writer gets the average audited model's."""
    tastes = means - means.mean(axis=1, keepdims=True)
    estimates = np.zeros((models, models))
    if (is_model := writers != BY_HAND).any():
        estimates[judges] = tastes[:, is_model].mean(axis=1, keepdims=True)
    estimates[np.ix_(judges, writers)] = tastes
    return estimates

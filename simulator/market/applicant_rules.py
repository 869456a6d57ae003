"""Stage 5: applicants learn which writer gets callbacks. They never see the lift table."""

from abc import ABC, abstractmethod

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.common.english import listing
from simulator.market.choice import choose, chosen_or_present, draw_weighted
from simulator.market.columns import positions_of
from simulator.market.guards import check_writers
from simulator.market.quick_draws import tag_of, term_key
from simulator.market.state import MarketState
from simulator.market.streams import uniform_at
from simulator.scenario.registry import APPLICANT_RULES, register
from simulator.scenario.rules import Rule
from simulator.scenario.sides import ApplicantSettings


class ApplicantRule(Rule, ABC):
    """How applicants choose a writer. Subclass it, and name it with `register`."""

    __registry__ = APPLICANT_RULES

    @abstractmethod
    def choose(self, state: MarketState, applicants: Array) -> Array:
        """The next writer of each of these applicants."""


@register("logit")
class Logit(ApplicantRule):
    """Weighs the neighbourhood's callbacks in this round against the public record."""

    def choose(self, state: MarketState, applicants: Array) -> Array:
        settings, sent, network = state.scenario.applicants, state.applications, state.network
        heard = _heard(
            (network.starts, network.neighbours),
            (sent.counts, sent.callbacks, sent.writers, sent.called),
            applicants,
            len(state.table.names),
        )
        signal, offer = _log_beliefs(
            heard,
            (state.public_applications, state.public_callbacks),
            (state.tally.applications, state.tally.callbacks),
            (settings.public_prior, settings.public_weight),
            state.costs,
        )
        terms = state.costs, state.cost_row, state.applicants.writer, float(settings.intensity)
        return _choose_writers(state.streams.key("writer"), applicants, signal, offer, terms)


@register("imitate")
class Imitate(ApplicantRule):
    """Copies a neighbour who got strictly more callbacks, and whose writer it can use."""

    def choose(self, state: MarketState, applicants: Array) -> Array:
        network, writer = state.network, state.applicants.writer
        examples = _did_better(
            (network.starts, network.neighbours),
            state.applications.callbacks,
            writer,
            applicants,
            len(state.table.names),
        )
        examples *= np.isfinite(state.costs_of(applicants))
        copied = draw_weighted(examples, state.streams.uniform("writer", applicants))
        return np.where(copied < 0, writer[applicants], copied)

    @classmethod
    def caution(cls, settings: ApplicantSettings) -> str:
        unused = [name for name, share in settings.writers.items() if not share]
        ending = f", so {listing(unused)} will stay at zero." if unused else "."
        return f"Applicants who imitate never discover a writer that nobody uses{ending}"


def applicants_learn(state: MarketState, rule: ApplicantRule) -> None:
    settings, people, tally = state.scenario.applicants, state.applicants, state.tally
    _add_to_record(state.public_applications, tally.applications, settings.public_decay)
    _add_to_record(state.public_callbacks, tally.callbacks, settings.public_decay)
    rates = np.array(state.scenario.revision_rates())
    revising = _revising(state.streams.key("applicant revises"), rates, people.group)
    if len(revising):
        chosen = np.asarray(rule.choose(state, revising))
        check_writers(chosen.astype(np.int64, copy=False), state)
        people.writer[revising] = chosen


@compiled
def _add_to_record(record: Array, latest: Array, decay: float) -> None:
    for writer in range(len(record)):
        record[writer] = decay * record[writer] + latest[:, writer].sum()


@compiled
def _revising(key: int, rates: Array, group: Array) -> Array:
    luck, salt = np.empty(len(group), np.uint32), term_key(key, 0)
    for node in range(len(group)):
        luck[node] = tag_of(np.uint32(node), salt)
    limits, revises = (rates * 2.0**32).astype(np.int64), np.empty(len(group), np.bool_)
    for node in range(len(group)):
        revises[node] = luck[node] < limits[np.uint32(group[node])]
    return positions_of(revises)


@compiled
def _choose_writers(
    key: int,
    applicants: Array,
    signal: Array,
    offer: Array,
    terms: tuple[Array, Array, Array, float],
) -> Array:
    all_costs, cost_row, present, intensity = terms
    costs, luck = np.empty(signal.shape), np.empty(len(applicants))
    for row, applicant in enumerate(applicants):
        luck[row] = uniform_at(key, applicant)
        for column, writer in enumerate(offer):
            costs[row, column] = all_costs[cost_row[applicant], writer]
    return chosen_or_present(choose(signal, intensity, costs, luck), offer, present[applicants])


@compiled
def _shrunk(calls: float, sends: float, weight: float, prior: float, unknown: float) -> float:
    """A callback rate, with `weight` imaginary applications at the prior rate."""
    return (calls + weight * prior) / (sends + weight) if sends + weight > 0 else unknown


@compiled
def _log_beliefs(
    heard: Array,
    record: tuple[Array, Array],
    tally: tuple[Array, Array],
    weights: tuple[float, float],
    costs: Array,
) -> tuple[Array, Array]:
    """[listener, writer on offer]: the log of the callback rate that it believes in; the offer."""
    offer = np.flatnonzero((costs < np.inf).sum(axis=0))
    overall = tally[1].sum() / tally[0].sum()
    signal = np.empty((len(heard), len(offer)))
    for column, writer in enumerate(offer):
        public = _shrunk(record[1][writer], record[0][writer], weights[0], overall, overall)
        for row in range(len(heard)):
            sends, calls = heard[row, writer, 0], heard[row, writer, 1]
            signal[row, column] = np.log(_shrunk(calls, sends, weights[1], public, overall))
    return signal, offer


@compiled
def _heard(
    network: tuple[Array, Array],
    sent: tuple[Array, Array, Array, Array],
    listeners: Array,
    models: int,
) -> Array:
    """[listener, writer, (applications, callbacks)], of each listener and its neighbours."""
    starts, neighbours = network
    counts, callbacks, writers, called = sent
    heard = np.zeros((len(listeners), models, 2), dtype=np.int32)
    for row, me in enumerate(listeners):
        for tie in range(starts[me], starts[me + 1] + 1):
            teller = np.uint32(neighbours[np.uint64(tie)] if tie < starts[me + 1] else me)
            if writers.shape[1] == 1:
                writer = np.uint16(writers[teller, 0])
                heard[row, writer, 0] += counts[teller]
                heard[row, writer, 1] += callbacks[teller]
                continue
            for choice in range(counts[teller]):
                heard[row, writers[teller, choice], 0] += 1
                heard[row, writers[teller, choice], 1] += called[teller, choice]
    return heard


@compiled
def _did_better(
    network: tuple[Array, Array], callbacks: Array, writer: Array, learners: Array, writers: int
) -> Array:
    starts, neighbours = network
    examples = np.zeros((len(learners), writers))
    for row in range(len(learners)):
        me = learners[row]
        for neighbour in neighbours[starts[me] : starts[me + 1]]:
            examples[row, writer[neighbour]] += callbacks[neighbour] > callbacks[me]
    return examples

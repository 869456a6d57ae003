"""Stage 5: applicants learn which writer gets callbacks. They never see the lift table."""

from abc import ABC, abstractmethod

import numpy as np

from simulator.common.arrays import Array, compiled
from simulator.market.choice import choose, draw_weighted
from simulator.market.state import MarketState
from simulator.market.voting import NOBODY


class ApplicantRule(ABC):
    @abstractmethod
    def choose(self, state: MarketState, applicants: Array) -> Array:
        """The next writer of each of these applicants."""


class Logit(ApplicantRule):
    """Weighs the neighbourhood's callbacks in this round against the public record."""

    def choose(self, state: MarketState, applicants: Array) -> Array:
        settings, sent, network = state.scenario.applicants, state.applications, state.network
        offer = np.flatnonzero(state.writers_on_offer())
        overall = state.tally.callbacks.sum() / state.tally.applications.sum()
        public = _shrunk(
            state.public_callbacks,
            state.public_applications,
            settings.public_prior,
            overall,
            overall,
        )
        sends, calls = _heard(
            (network.starts, network.neighbours),
            (sent.employer, sent.writer, sent.called),
            applicants,
            len(public),
        )[:, :, offer]
        belief = _shrunk(calls, sends, settings.public_weight, public[offer], overall)
        with np.errstate(divide="ignore"):
            signal = np.log(belief)
        luck = state.streams.uniform("writer", applicants)
        costs = state.costs[:, offer][state.cost_row[applicants]]
        chosen = choose(signal, settings.intensity, costs, luck, np.array(NOBODY))
        return np.where(chosen == NOBODY, state.applicants.writer[applicants], offer[chosen])


class Imitate(ApplicantRule):
    """Copies a neighbour who got strictly more callbacks, and whose writer it can use."""

    def choose(self, state: MarketState, applicants: Array) -> Array:
        network, writer = state.network, state.applicants.writer
        examples = _did_better(
            (network.starts, network.neighbours),
            state.applications.called.sum(axis=1),
            writer,
            applicants,
            len(state.table.names),
        )
        examples *= np.isfinite(state.costs_of(applicants))
        copied = draw_weighted(examples, state.streams.uniform("writer", applicants))
        return np.where(copied < 0, writer[applicants], copied)


APPLICANT_RULES: dict[str, type[ApplicantRule]] = {"logit": Logit, "imitate": Imitate}


def applicants_learn(state: MarketState, rule: ApplicantRule) -> None:
    settings, writer = state.scenario.applicants, state.applicants.writer
    for public, latest in (
        (state.public_applications, state.tally.applications),
        (state.public_callbacks, state.tally.callbacks),
    ):
        public[:] = settings.public_decay * public + latest.sum(axis=0)
    luck = state.streams.uniform("applicant revises", np.arange(len(writer)))
    revising = np.flatnonzero(luck < settings.revision_rate)
    if len(revising):
        writer[revising] = rule.choose(state, revising)


def _shrunk(
    calls: Array, sends: Array, weight: float, prior: Array | float, unknown: float
) -> Array:
    """A callback rate, with `weight` imaginary applications at the prior rate."""
    total = sends + weight
    rate = np.full(total.shape, unknown)
    np.divide(calls + weight * prior, total, out=rate, where=total > 0)
    return rate


@compiled
def _heard(
    network: tuple[Array, Array], sent: tuple[Array, Array, Array], listeners: Array, writers: int
) -> Array:
    """[(applications, callbacks), listener, writer], of each listener and its neighbours."""
    starts, neighbours = network
    employer, writer, called = sent
    heard = np.zeros((2, len(listeners), writers), dtype=np.int32)
    for row in range(len(listeners)):
        me = listeners[row]
        for tie in range(starts[me], starts[me + 1] + 1):
            teller = neighbours[tie] if tie < starts[me + 1] else me
            for choice in range(employer.shape[1]):
                heard[0, row, writer[teller, choice]] += employer[teller, choice] != NOBODY
                if called[teller, choice]:
                    heard[1, row, writer[teller, choice]] += 1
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

"""Stage 5: applicants learn which writer gets callbacks. They never see the lift table."""

from abc import ABC, abstractmethod

import numpy as np

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.market.arm import check_writers
from simulator.market.choice import NO_CHOICE, choose, draw_weighted
from simulator.market.kernels import calls
from simulator.market.kernels.compiling import sped_up_by
from simulator.market.state import MarketState
from simulator.market.streams import lucky
from simulator.scenario.registry import APPLICANT_RULES, register
from simulator.scenario.rules import Rule
from simulator.scenario.sides import ApplicantSettings


class ApplicantRule(Rule, ABC):
    """How applicants choose a writer. Subclass it, and name it with `register`."""

    __registry__ = APPLICANT_RULES

    @abstractmethod
    def choose(self, state: MarketState, applicants: Array) -> Array:
        """The next writer of each of these applicants."""


def applicants_learn(state: MarketState, rule: ApplicantRule) -> None:
    decay, people, tally = state.scenario.applicants.public_decay, state.applicants, state.tally
    state.public_applications = decay * state.public_applications + tally.applications.sum(axis=0)
    state.public_callbacks = decay * state.public_callbacks + tally.callbacks.sum(axis=0)
    revising = lucky(state.streams.key("applicant revises"), people.revision_rate)
    if len(revising):
        chosen = np.asarray(rule.choose(state, revising))
        check_writers(chosen.astype(np.int64, copy=False), state)
        people.writer[revising] = chosen


@register("logit")
class Logit(ApplicantRule):
    """Weighs the neighbourhood's callbacks in this round against the public record."""

    def choose(self, state: MarketState, applicants: Array) -> Array:
        """Each writer's weight is belief ** intensity * exp(-cost)."""
        offer = state.writers_on_offer().nonzero()[0]
        signal, intensity = (
            log_beliefs(state, applicants, offer),
            state.scenario.applicants.intensity,
        )
        costs = state.costs_of(applicants).take(offer, axis=1)
        chosen = choose(
            signal, float(intensity), costs, state.streams.uniform("writer", applicants)
        )
        return np.where(chosen == NO_CHOICE, state.applicants.writer[applicants], offer[chosen])


@sped_up_by(calls.log_beliefs)
@np.errstate(divide="ignore", invalid="ignore")
def log_beliefs(state: MarketState, applicants: Array, offer: Array) -> Array:
    """[applicant, writer on offer]: the log of the callback rate that it believes in."""
    settings, tally = state.scenario.applicants, state.tally
    overall_rate = tally.callbacks.sum() / tally.applications.sum()

    def rate(callbacks: Array, applications: Array, imaginary: float, prior: Array) -> Array:
        """With some imaginary applications at the prior rate."""
        found = (callbacks + imaginary * prior) / (applications + imaginary)
        return np.where(applications + imaginary > 0, found, overall_rate)

    public_rate = rate(
        state.public_callbacks, state.public_applications, settings.public_prior, overall_rate
    )
    applications, callbacks = _hear(state, applicants)
    belief = rate(callbacks, applications, settings.public_weight, public_rate)
    return np.asarray(np.log(belief[:, offer]))


def _hear(state: MarketState, listeners: Array) -> tuple[Array, Array]:
    """[listener, writer]: this round's applications and callbacks, of itself and its neighbours."""
    writers, sends, calls = state.applications.outcomes()
    applications, callbacks = np.zeros((2, len(listeners), len(state.table.names)), dtype=np.int32)
    row, teller = state.network.ties_of(listeners)
    row, teller = np.append(row, np.arange(len(listeners))), np.append(teller, listeners)
    np.add.at(applications, (row[:, None], writers[teller]), sends[teller])
    np.add.at(callbacks, (row[:, None], writers[teller]), calls[teller])
    return applications, callbacks


@register("imitate")
class Imitate(ApplicantRule):
    """Copies a neighbour who got strictly more callbacks, and whose writer it can use."""

    def choose(self, state: MarketState, applicants: Array) -> Array:
        writer, callbacks = state.applicants.writer, state.applications.callbacks
        row, neighbour = state.network.ties_of(applicants)
        did_better = callbacks[neighbour] > callbacks[applicants][row]
        examples = np.zeros((len(applicants), len(state.table.names)))
        np.add.at(examples, (row[did_better], writer[neighbour[did_better]]), 1)
        examples *= np.isfinite(state.costs_of(applicants))
        copied = draw_weighted(examples, state.streams.uniform("writer", applicants))
        return np.where(copied == NO_CHOICE, writer[applicants], copied)

    @classmethod
    def caution(cls, settings: ApplicantSettings) -> str:
        unused = [name for name, share in settings.writers.items() if not share]
        ending = f", so {listing(unused)} will stay at zero." if unused else "."
        return f"Applicants who imitate never discover a writer that nobody uses{ending}"

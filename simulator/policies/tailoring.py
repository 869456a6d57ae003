"""Tailoring a résumé to the judge that an employer names."""

import numpy as np

from simulator.common.arrays import Array
from simulator.common.sections import Share, assumed
from simulator.market.choice import choose
from simulator.market.columns import NOBODY
from simulator.market.hooks import Reach
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

USUAL = -1  # Until it has reconsidered, an applicant writes to every judge with its usual writer.


@register("tailoring")
class Tailoring(Policy):
    """Employers name their lead judge, and applicants may choose a writer for each named judge."""

    acts_on = "employers"
    exclusive = "who tailors"
    uptake: Share = assumed(0.5, "Share of applicants who choose a writer for each judge", (0, 1))

    def after_applying(self, state: MarketState, reach: Reach) -> None:
        sent, memory, models = state.applications, state.memory(self), len(state.table.names)
        if not memory:
            memory["choices"] = np.full((len(sent.employer), models), USUAL, dtype=np.int16)
            memory["applications"], memory["callbacks"] = np.zeros((2, models, models))
        tailors = self._tailors(state)
        employer = sent.employer[tailors]
        chosen = memory["choices"][tailors[:, None], state.employers.judge[employer]]
        is_usable = np.isfinite(state.costs[state.cost_row[tailors, None], chosen])
        is_tailored = reach.employers[employer] & (employer != NOBODY) & (chosen != USUAL)
        writers = sent.writers_to_change()
        writers[tailors] = np.where(is_tailored & is_usable, chosen, writers[tailors])

    def after_screening(self, state: MarketState, reach: Reach) -> None:
        """Each named judge has a public record, from which tailors choose as under `logit`."""
        settings, memory = state.scenario.applicants, state.memory(self)
        applications, callbacks = self._add_to_record(state, reach)
        tailors = self._tailors(state)
        rates = np.array(state.scenario.revision_rates())[state.applicants.group[tailors]]
        revising = tailors[state.streams.uniform("tailor revises", tailors) < rates]
        costs = state.costs_of(revising)
        for judge in np.flatnonzero(callbacks.any(axis=1)):
            overall = callbacks[judge].sum() / applications[judge].sum()
            with np.errstate(divide="ignore", invalid="ignore"):
                belief = (callbacks[judge] + settings.public_prior * overall) / (
                    applications[judge] + settings.public_prior
                )
                signal = np.tile(np.log(belief), (len(revising), 1))
            luck = state.streams.uniform(f"tailored writer/{judge}", revising)
            memory["choices"][revising, judge] = choose(signal, settings.intensity, costs, luck)

    def _tailors(self, state: MarketState) -> Array:
        """The habit stays with the node, as the choice of writer does."""
        nodes = np.arange(len(state.applicants.writer))
        return nodes[state.streams.lasting.uniform("tailoring", nodes) < self.uptake]

    def _add_to_record(self, state: MarketState, reach: Reach) -> tuple[Array, Array]:
        """Returns the applications and the callbacks so far, each as [judge, writer]."""
        sent, memory, models = state.applications, state.memory(self), len(state.table.names)
        ids = sent.pools.of(np.flatnonzero(reach.employers)).applications
        cells = state.employers.judge[sent.employer_of(ids)] * models + sent.writer_of(ids)
        for name, counted in (("applications", cells), ("callbacks", cells[sent.called.take(ids)])):
            latest = np.bincount(counted, minlength=models * models).reshape(models, models)
            memory[name] = state.scenario.applicants.public_decay * memory[name] + latest
        return memory["applications"], memory["callbacks"]

    def describe(self, scenario: Scenario) -> str:
        return "making employers name their judge, so that applicants can write for it"

    def assumption(self) -> str:
        return f"assumes that {self.uptake:.0%} of applicants learn which writer each judge likes"

"""Things that happen to a market: a model is released, or a judge drifts."""

from typing import Self

import numpy as np
from pydantic import model_validator

from simulator.common.arrays import Array
from simulator.common.sections import Number, Share, Whole, assumed, setting
from simulator.evidence.settings import Lift
from simulator.market.policy import Policy, Reach
from simulator.market.state import MarketState, Screening
from simulator.policies.writer_choice import open_writer
from simulator.scenario.policy_spec import Judge, Model, Writer
from simulator.scenario.schema import Scenario, known_names

WITH_ACCESS = slice(1, None, 2)  # The rows of the cost table for those who can use models.


class Release(Policy):
    """A model comes on offer, or one that is on offer changes its lifts."""

    is_shock = True
    priority = -3  # It changes the judge that every mitigation then works on.
    model: Model = setting(..., "A known model, or one defined under `[models]`")
    writes: bool = setting(True, "Whether applicants can take it up")
    judges: bool = setting(True, "Whether employers can take it up")
    first_users: Share = assumed(0.0, "Share of applicants who switch to it on release")
    lift_scale: Lift = assumed(1.0, "Multiplies its lifts as a judge")
    lifts: dict[Writer, Lift] = assumed(dict, "Its new lift for each writer, times `strength`")

    def check(self, scenario: Scenario) -> None:
        known = known_names(scenario.evidence.data, scenario.models)
        for key, able in (("writes", known.writers), ("judges", known.judges)):
            if getattr(self, key) and self.model not in able:
                raise ValueError(f"the evidence has no data on this role. Set {key} = false.")

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        model = state.table.index(self.model)
        screening.candidates[model] |= self.judges
        screening.lift[model] *= self.lift_scale
        for writer, lift in self.lifts.items():
            screening.lift[model, state.table.index(writer)] = (
                lift * state.scenario.evidence.strength
            )

    def change_costs(self, costs: Array, state: MarketState) -> None:
        if self.writes and self.model not in state.scenario.applicants.writers:
            open_writer(costs, state, self.model, WITH_ACCESS)
            # A group that is held to a list of writers gets only those on its list.
            for row, group in zip(costs[WITH_ACCESS], state.scenario.groups.values(), strict=False):
                if group.writers is not None and self.model not in group.writers:
                    row[state.table.index(self.model)] = np.inf

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        if state.round == self.start:
            model, nodes = state.table.index(self.model), np.flatnonzero(reach.applicants)
            nodes = nodes[state.streams.uniform(f"release/{model}", nodes) < self.first_users]
            state.applicants.writer[nodes[np.isfinite(state.costs_of(nodes)[:, model])]] = model


class Drift(Policy):
    """Judges change in validity or in their lift for their own text, gradually or at once."""

    is_shock = True
    priority = -1
    judges: list[Judge] | None = setting(None, "The judges that drift; by default all")
    validity: Number = assumed(0.0, "The whole change in validity", ge=-1, le=1)
    lift: Lift = assumed(0.0, "The whole change in the lift for its own text, times `strength`")
    over: Whole = assumed(1, "Rounds that the change takes; 1 is at once", ge=1, le=10**6)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not {"validity", "lift"} & self.model_fields_set:
            raise ValueError("nothing drifts. Give a change in `validity` or in `lift`.")
        return self

    def _progress(self, round: Array | int) -> Array:
        return np.asarray(np.clip((round - self.start + 1) / self.over, 0, 1))

    def change_screening(self, screening: Screening, state: MarketState) -> None:
        if not screening.may_drift:
            return
        table = state.table
        judges = np.arange(1, len(table.names))
        judges = judges if self.judges is None else np.unique(table.indexes(self.judges))
        # Retuning undoes the drift so far, but not what is still to come.
        share = self._progress(state.round) - self._progress(screening.retuned[judges])
        validity = np.clip(screening.validity[judges] + share * self.validity, 0, 1)
        lift = share * self.lift * state.scenario.evidence.strength
        screening.drifted[judges] |= (validity != screening.validity[judges]) | (lift != 0)
        screening.validity[judges] = validity
        screening.lift[judges, judges] += lift

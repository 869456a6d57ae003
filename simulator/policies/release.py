"""The release of a model."""

import numpy as np

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.common.sections import Share, assumed, setting
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import mean_interval
from simulator.experiments.summary import final_shares
from simulator.market.columns import Screening
from simulator.market.hooks import Reach
from simulator.market.state import MarketState
from simulator.policies.base import Policy
from simulator.reporting import wording
from simulator.reporting.report import Finding, Report
from simulator.scenario.evidence.schema import Lift
from simulator.scenario.model_names import Model, Writer, known_names
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario

FOOTHOLD = 0.1


@register("release")
class Release(Policy):
    """A model comes on offer, or one that is on offer changes its lifts."""

    acts_on = "both"
    is_shock = True
    priority = -3  # It changes the judge that every mitigation then works on.
    model: Model = setting(..., "A known model, or one defined under `[models]`")
    writes: bool = setting(True, "Whether applicants can take it up")
    judges: bool = setting(True, "Whether employers can take it up")
    first_users: Share = assumed(0.0, "Share of applicants who switch to it on release")
    lift_scale: Lift = assumed(1.0, "Multiplies its lifts as a judge")
    lifts: dict[Writer, Lift] = assumed(dict, "Its new lift for each writer")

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
            screening.lift[model, state.table.index(writer)] = lift

    def change_costs(self, costs: Array, state: MarketState) -> None:
        if self.writes and self.model not in state.scenario.applicants.writers:
            state.open_writer(costs, self.model)

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        if state.round == self.start:
            model, nodes = state.table.index(self.model), np.flatnonzero(reach.applicants)
            nodes = nodes[state.streams.uniform(f"release/{model}", nodes) < self.first_users]
            state.applicants.writer[nodes[np.isfinite(state.costs_of(nodes)[:, model])]] = model

    def puts_on_offer(self) -> tuple[set[str], set[str]]:
        return {self.model} if self.writes else set(), {self.model} if self.judges else set()

    def models_used(self, scenario: Scenario) -> tuple[set[str], set[str]]:
        return {self.model}, {self.model}

    def describe(self, scenario: Scenario) -> str:
        return f"the release of {self.model}"

    @classmethod
    def build_report(cls, results: Outcome, arms: list[str]) -> Report:
        finals = final_shares(results.tables["shares"], ["arm"])
        ends: dict[str, dict[bool, list[str]]] = {}  # By model, and by whether it breaks in.
        for arm in arms:
            policies = results.market.policies_of(arm).values()
            for model in (p.model for p in policies if isinstance(p, cls) and p.writes):
                if len(own := finals[(finals["arm"] == arm) & (finals["model"] == model)]):
                    share = np.clip(mean_interval(own["share"]), 0, 1)
                    where = "with no other policy" if len(policies) == 1 else f"under {arm}"
                    places = ends.setdefault(model, {True: [], False: []})[share[0] > FOOTHOLD]
                    places.append(f"{where} ({wording.share(*share)})")
        return Report("", [_how_it_fares(model, its) for model, its in ends.items()])


def _how_it_fares(model: str, places: dict[bool, list[str]]) -> Finding:
    verbs = {True: "breaks in", False: "stays out"}
    said = ", but ".join(f"{verbs[is_in]} {listing(its)}" for is_in, its in places.items() if its)
    text = (
        f"The new model, {model}, {said}. The figures are its final share of the applicants who "
        f"use a model, and to break in is to have over {FOOTHOLD:.0%}."
    )
    return Finding("release", text, model=model)

"""`run` and `compare`: the arms of one scenario, on the same random numbers."""

import pandas as pd

from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.cautions import cautions, idle_arms
from simulator.experiments.designs import Point
from simulator.experiments.playing import lengthened, play, with_rounds
from simulator.experiments.summary import (
    concentrated_above,
    displaced_by,
    final_values,
    summarise,
    winners,
    with_ranges,
)
from simulator.experiments.verdicts import UNBIASED, CauseSearch, cause_table
from simulator.market.metrics import LEADER
from simulator.reporting.report import Report
from simulator.reporting.wording import indexed
from simulator.scenario.lifts import lift_table, own_text_edge
from simulator.scenario.loading import choose_arms, load_scenario
from simulator.scenario.registry import register
from simulator.scenario.schema import BASELINE
from simulator.studies.compare import breakdowns, overview, report
from simulator.studies.compare.analysis import (
    check_trace,
    excess_removed,
    histories,
    policy_effects,
)
from simulator.studies.market import Arms, MarketStudy
from simulator.studies.options import option
from simulator.studies.worlds import side_by_side


@register("compare")
class Compare(MarketStudy):
    """What does each policy change?"""

    trace: int | None = option(
        None, "Store the histories of this many sampled applicants and employers.", "N", ge=1
    )

    def prepare(self) -> None:
        self.arms = self._chosen_arms()
        self.notes += cautions(self.market, self.arms)
        if self.trace:
            check_trace(self.trace, self.market, self.arms)

    def _chosen_arms(self) -> list[str]:
        return choose_arms(self.market, self.arms)

    def arm_runs(self) -> list[Run]:
        return [Run({"arm": arm}, self.market, arm, "all") for arm in self.played_arms]

    def first_runs(self) -> list[Run]:
        if self.market.long_run:  # It plays on from where each market stopped, stage by stage.
            return []
        return [*self.arm_runs(), self._control(self.market.rounds)]

    def _control(self, rounds: int) -> Run:
        return lengthened(Point(load_scenario(self.market, UNBIASED)).run(BASELINE), rounds)

    def make_tables(self, runner: Runner) -> Tables:
        runner.simulate(self.first_runs(), only=[])
        arms, played = self.played_arms, play(runner, self.arm_runs())
        tables = {name: table for name, table in played.tables.items() if name != "trends"}
        market, finals = with_rounds(self.market, played.rounds), final_values(tables, ["arm"])
        self.note_idle_arms(finals)
        control = runner.simulate([self._control(played.rounds)], "Playing it with no bias")
        without_bias = final_values(control, ["arm"])
        tables["control"], tables["settling"] = self._summary(without_bias), played.settling

        found = {"summary": self._summary(finals), "winners": winners(tables["shares"])}
        if BASELINE in arms and len(arms) > 1:
            effects = policy_effects(tables | found, market, idle_arms(finals))
            found["concentration"] = effects.merge(excess_removed(finals, without_bias))
        found["lifts"] = lift_table(market, arms)
        edge = ("all", "all", *own_text_edge(market))
        found["edges"] = pd.DataFrame([edge], columns=["a", "b", "edge", "low", "high"])
        if market.long_run:
            found["long_run"] = found["summary"].merge(played.horizons, on="arm")
        if market.draws_keys:
            found["behaviours"] = breakdowns.what_was_drawn(market)
        if market.behaviours:
            found |= breakdowns.rule_tables(
                found["behaviours"], tables["shares"], control["shares"]
            )
        elif self._is_one_of_several:
            first = indexed(found["summary"], "arm", "metric")[arms[0], LEADER]
            row = {"arm": arms[0], "cause": None}
            # Over drawn assumptions, it is enough that some of the markets concentrate.
            if first["p90" if market.draws_keys else "low"] > concentrated_above(market):
                row = CauseSearch(runner, lengthened(self.arm_runs()[0], played.rounds)).row()
            found["causes"] = cause_table([row])
        for by, part in breakdowns.DISPLACED_BY.items():
            if (name := f"displaced_by_{by}") in tables:
                found[name] = displaced_by(tables.pop(name), part)
        if self.trace:
            found |= histories(market, arms, self.trace)
        return found | breakdowns.make_tables(tables, market, arms) | tables

    def _summary(self, finals: pd.DataFrame) -> pd.DataFrame:
        summary = summarise(finals, ["arm"])
        return with_ranges(summary, finals, ["arm"]) if self.market.draws_keys else summary

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)

    @classmethod
    def build_worlds_report(cls, results: Outcome, worlds: dict[str, Outcome]) -> Report:
        reports = {name: cls.build_report(each) for name, each in worlds.items()}
        whole = side_by_side(results, reports)
        if results.market.behaviours:
            return whole
        return overview.leading(whole, results, worlds, reports)


@register("run")
class RunAlone(Compare):
    """Where does this market go?"""

    arms: Arms = option(
        None, "An arm to play in place of the baseline; a+b combines.", "NAME", keyword="policy"
    )

    def _chosen_arms(self) -> list[str]:
        return list(dict.fromkeys(choose_arms(self.market, arm)[-1] for arm in self.played_arms))

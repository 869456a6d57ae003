"""`panels`: every panel of a size, by its bias, the quality of its hires and its cost."""

import math
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments import paired_experiments
from simulator.experiments.cautions import cautions
from simulator.experiments.playing import play
from simulator.experiments.summary import final_values, summarise
from simulator.market.metrics import FINAL_ROUNDS
from simulator.reporting.report import Report
from simulator.scenario.checks import check_models_screen
from simulator.scenario.evidence.schema import HUMAN, SMALL_VALIDITY
from simulator.scenario.loading import load_scenario
from simulator.scenario.model_names import known_names
from simulator.scenario.registry import register
from simulator.scenario.schema import BASELINE, Scenario
from simulator.scenario.segments import MOST_SEATS
from simulator.studies.market import MarketStudy
from simulator.studies.options import option
from simulator.studies.panels import report
from simulator.studies.panels.entries import Entry, describe, entries_of, unbeaten, with_panel

MOST_PANELS = 2000
SETTLING = 3  # Rounds played before the measured ones.
# Both sides are frozen, so that a panel is judged on the scenario's own mix of writers.
FROZEN = {
    "rounds": SETTLING + FINAL_ROUNDS,
    "long_run": False,
    "applicants.revision_rate": 0,
    "employers.revision_rate": 0,
    "policies": {},
    "arms": {},
}


@register("panels")
class Panels(MarketStudy):
    """Which panel of judges is best?

    Panels are compared in a frozen market. In a long run, the market then moves under each
    unbeaten panel.
    """

    positional = ("scenario", "size")
    without = ("arms", "world")

    size: int = option(3, "Judges on a panel.", "N")

    _entries: list[Entry]

    def prepare(self) -> None:
        scenario, size = self.market, self.size
        check_models_screen(scenario)
        judges = known_names(scenario.evidence.data, scenario.models).judges
        if not 1 <= size <= min(len(judges), MOST_SEATS):
            raise InputError(f"--size {size}: there are {len(judges)} judges. Use 1 to that many.")
        if math.comb(len(judges), size) > MOST_PANELS:
            raise InputError(
                f"--size {size}: {math.comb(len(judges), size):,} panels is beyond the limit of "
                f"{MOST_PANELS:,}. Use a smaller size."
            )
        by_hand = [HUMAN] if scenario.evidence.data.human else []
        if len({*scenario.applicants.writers, *by_hand}) < 2:
            raise InputError(
                "applicants.writers: a bias needs two writers to compare. Offer a model."
            )

        table, offer = scenario.model_table(), scenario.employers.judges
        small = [name for name in judges if table.validity[table.index(name)] < SMALL_VALIDITY]
        lead = max(offer, key=offer.__getitem__)
        self._entries = entries_of(scenario, judges, size, lead, small)
        self.facts |= {"lead": lead, "small": small}
        self.notes += cautions(scenario, [])

    def make_tables(self, runner: Runner) -> Tables:
        frozen = load_scenario(paired_experiments.with_coin(self.market), FROZEN)
        entries, lead = self._entries, self.facts["lead"]
        markets = [with_panel(frozen, entry, self.facts["small"]) for entry in entries]
        runs = [Run({"entry": at}, market, "panel") for at, market in enumerate(markets)]
        tables = runner.simulate(runs)
        finals = final_values(tables, ["entry"])[["entry", "replicate", "hire_quality", "cost"]]
        alone: Any = entries.index(Entry((lead,), "mean", "one judge"))
        summary = summarise(finals, ["entry"], ("entry", alone)).set_index(["metric", "entry"])
        rows = pd.DataFrame(
            [describe(e, market) for e, market in zip(entries, markets, strict=True)]
        )
        for name, of, columns in (
            ("hire_quality", "hire_quality", ["mean", "low", "high"]),
            ("quality_change", "hire_quality", ["diff", "diff_low", "diff_high"]),
            ("cost", "cost", ["mean", "low", "high"]),
        ):
            rows[[name, f"{name}_low", f"{name}_high"]] = summary.loc[of][columns]
        varied = rows["small_validity"].notna()
        panels = rows[~varied].drop(columns="small_validity")
        faults = [panels["bias"].abs(), -panels["hire_quality"]]
        panels["unbeaten"] = unbeaten(np.column_stack([*faults, panels["judge_calls"]]))
        dollars = panels["cost"].round(9)  # Equal prices add up alike only to rounding.
        panels["unbeaten_in_dollars"] = unbeaten(np.column_stack([*faults, dollars]))
        panels = panels.sort_values("bias", key=abs, kind="stable")
        derived = {"panels": panels.reset_index(drop=True)}
        if varied.any():
            derived["small_validity"] = rows[varied].reset_index(drop=True)
        if self.market.long_run:
            best = panels[panels["unbeaten_in_dollars"]]
            derived["long_run"] = _long_run(runner, self.market, best, entries)
        return derived

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def _long_run(
    runner: Runner, scenario: Scenario, best: pd.DataFrame, entries: list[Entry]
) -> pd.DataFrame:
    """Where the scenario's own market settles under each of these panels, and under none."""
    policies = scenario.policies_of(BASELINE).items()
    shocks = {f"shock {name}": policy.model_dump(exclude_unset=True) for name, policy in policies}
    moving = load_scenario(paired_experiments.with_coin(scenario), {"arms": {}, "policies": shocks})
    runs = [Run({"arm": BASELINE}, moving, BASELINE)]
    for at, name, vote in zip(best.index, best["panel"], best["vote"], strict=True):
        runs.append(Run({"arm": f"{name} ({vote})"}, with_panel(moving, entries[at], []), "panel"))
    played = play(runner, runs)
    return summarise(final_values(played.tables, ["arm"]), ["arm"]).merge(played.horizons)

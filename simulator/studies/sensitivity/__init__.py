"""`sensitivity`: which unknown decides the outcome, and how often each policy helps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.errors import InputError, import_extra, match_name
from simulator.engine.execution import Run, Runner, check_size
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.cautions import cautions
from simulator.experiments.designs import drawn_point, plausible_draws, unknowns
from simulator.experiments.impact import GROUPS_COMPARED
from simulator.experiments.playing import play
from simulator.experiments.summary import final_values
from simulator.experiments.vary import parse_vary
from simulator.market.metrics import LEADER, STANDARD_METRICS, known_metrics
from simulator.reporting.report import Report
from simulator.scenario.loading import choose_arms
from simulator.scenario.parameters import Parameter, parameters
from simulator.scenario.registry import MEASURES, register, users_own
from simulator.scenario.schema import BASELINE
from simulator.studies.market import SampleStudy
from simulator.studies.options import option
from simulator.studies.sensitivity import analysis, report

CHANCE = "(chance)"  # A factor that changes only the random numbers: the noise to compare with.
NO_RANGE = float("nan"), float("nan")
SAMPLES = {"morris": 20, "sobol": 64}
LUCKS = 1_000_000  # Replicate numbers for each block of the design, and each plausible market.


@register("sensitivity")
class Sensitivity(SampleStudy):
    """Which unknown decides it?

    The unknowns behind the effect of any policy that is named are ranked too.
    """

    packages = ("SALib",)

    method: str = option("morris", "morris or sobol.", "NAME")
    samples: int | None = option(None, "Morris paths (20), or Sobol base samples (64).", "N", ge=2)
    markets: int = option(100, "Plausible markets to try the policies in.", "N", ge=1)
    metric: str = option(LEADER, "The outcome to explain.", "NAME")

    _ranked: list[str]  # The arms whose outcome is explained.
    _factors: list[Parameter]
    _problem: dict[str, Any]
    _design: Array
    _runs: list[Run]
    _drawn: list[dict[str, Any]]

    def prepare(self) -> None:
        super().prepare()
        self._check()
        market, arms, held = self.market, choose_arms(self.market, self.arms), self.held or []
        vary, samples = parse_vary(self.vary, market), self.samples or SAMPLES[self.method]
        if "markets" in self._given and len(arms) == 1:
            raise InputError("--markets: there is no policy to try in them. Add one, or drop it.")
        self.samples, self.arms = samples, None if self.arms is None else arms
        self.notes += cautions(market, arms)

        factors = self._factors = unknowns(market, arms if vary else self.played_arms, vary, held)
        of_policies = {p.key for p in parameters(market, arms)}
        of_policies -= {p.key for p in parameters(market, [BASELINE])}
        # A policy's own key cannot move the baseline.
        needs_arms = any(p.key in of_policies or p.key.startswith("policies.") for p in factors)
        ranked = self._ranked = arms if vary and needs_arms else self.played_arms
        runs = samples * (len(factors) + 3) * len(ranked) + self.markets * len(arms)
        check_size(runs * self.replicates)

        names = [*(factor.key for factor in factors), CHANCE]
        self._problem = {"num_vars": len(names), "names": names, "bounds": [[0, 1]] * len(names)}
        design = self._design = analysis.design_of(self.method, self._problem, samples, market.seed)
        self._runs, self._drawn = [], []
        # The markets of one Morris path, or one Sobol base sample, share a block of random numbers.
        blocks = np.repeat(range(samples), len(design) // samples).tolist()
        self._draw("design", ranked, factors, design, blocks)
        if len(arms) > 1:
            everything = unknowns(market, arms, vary, held)
            draws = plausible_draws(market, everything, self.markets)
            self._draw("market", arms, everything, draws, range(samples, samples + len(draws)))

    def _check(self) -> None:
        in_every_round = [*STANDARD_METRICS, *users_own(MEASURES)]
        if self.metric in known_metrics() and self.metric not in in_every_round:
            raise InputError(
                f"--metric {self.metric}: the ranking needs a metric that the baseline has in "
                "every round. To see how one key moves this one, use sweep."
            )
        self.method = match_name(self.method, SAMPLES, "method")
        self.metric = match_name(self.metric, in_every_round, "metric")
        import_extra("SALib", "sensitivity")

    def _draw(
        self,
        part: str,
        arms: list[str],
        factors: list[Parameter],
        rows: Array,
        blocks: Sequence[int],
    ) -> None:
        for at, row in enumerate(rows):
            luck = blocks[at] * LUCKS + int(row[-1] * (LUCKS - 1))
            point = drawn_point(self.market, factors, row, luck, self.replicates)
            self._runs += [point.run(arm, part=part, point=at) for arm in arms]
            self._drawn.append({"part": part, "point": at, **point.values})

    def make_tables(self, runner: Runner) -> Tables:
        played = play(runner, self._runs, by=["part", "arm"], together=["part"])
        keys = ["part", "point", "arm"]
        finals = final_values(played.tables, keys).drop(columns=GROUPS_COMPARED, errors="ignore")
        means = finals.drop(columns="replicate").groupby(keys, sort=False).mean()
        tables = {"sensitivity": self._ranking(means.loc["design", self.metric].unstack("arm"))}
        if len(markets := finals[finals["part"] == "market"]):
            self.note_idle_arms(markets, ["point"])
            arms = list(markets["arm"].unique())
            tables["robustness"] = analysis.robustness(means.loc["market"], arms)
        tables["samples"] = pd.DataFrame(self._drawn).merge(means.reset_index())
        return tables | {"horizons": played.horizons}

    def _ranking(self, outcomes: pd.DataFrame) -> pd.DataFrame:
        if outcomes.isna().any(axis=None):
            raise InputError(f"--metric {self.metric}: some markets lack it. Rank another.")
        parts = []
        for arm in self._ranked:
            response = (outcomes[arm] - (0 if arm == BASELINE else outcomes[BASELINE])).to_numpy()
            found = analysis.indices(
                self.method, self._problem, self._design, response, self.market.seed
            )
            parts.append(found.assign(arm=arm, metric=self.metric))
        ranges = [
            (p.key, p.status, *(NO_RANGE if p.choices else p.plausible or ()))
            for p in self._factors
        ]
        described = pd.DataFrame(ranges, columns=["parameter", "status", "range_low", "range_high"])
        ranking = pd.concat(parts).merge(described, how="left")
        return ranking[["arm", "metric", *ranking.columns.drop(["arm", "metric"])]]

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)

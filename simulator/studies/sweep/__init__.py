"""`sweep`: a grid of scenarios, every point on the same random numbers."""

from collections import Counter
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from simulator.common.errors import InputError, error_context, match_name
from simulator.engine.execution import Runner, check_size
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.cautions import cautions
from simulator.experiments.designs import Cell, Point, grid, outcomes_at, with_values
from simulator.experiments.playing import first_few, for_search
from simulator.experiments.search import MapSearch
from simulator.experiments.vary import Vary, are_numbers, arms_for, check_reported, parse_vary
from simulator.experiments.verdicts import contenders
from simulator.market.metrics import LEADER, known_metrics
from simulator.reporting.report import Report
from simulator.scenario.checks import check_models_screen
from simulator.scenario.loading import choose_arms
from simulator.scenario.registry import register
from simulator.scenario.schema import BASELINE
from simulator.studies.market import MarketStudy
from simulator.studies.options import option
from simulator.studies.sweep import report
from simulator.studies.sweep.analysis import FIRST_LOOK, VerdictCells


@register("sweep")
class Sweep(MarketStudy):
    """Where does the outcome change?"""

    positional = ("scenario", "vary", "arms")

    vary: Vary = option([], "A key's values, as KEY=LOW:HIGH:STEPS or KEY=a,b,c.", "KEY=VALUES")
    verdict: bool = option(False, "Also map lock-in, dominance and plural.")
    metric: str = option(LEADER, "The metric to show.", "NAME")
    refine: bool = option(False, "Map verdicts, with most runs near their boundaries.")

    _values: dict[str, list[Any]]
    _points: list[Point]

    def prepare(self) -> None:
        market = self.market = for_search(self.market)
        self.vary = self._values = {key.key: key.steps() for key in parse_vary(self.vary, market)}
        if not self.vary:
            raise InputError("nothing to vary. Add one, as in --vary evidence.cross_model=0:1:6.")
        with error_context("--metric"):
            self.metric = match_name(self.metric, known_metrics(), "metric")
        with error_context("--vary"):
            self._points = grid(market, self._values)
        self.verdict |= self.refine
        arms = self.arms = arms_for(market, self.vary, self.arms)
        markets = [point.scenario for point in self._points]
        check_size(len(markets) * len(arms) * market.replicates)
        for variant in markets:
            choose_arms(variant, arms)
            if self.verdict:
                check_models_screen(variant)
                contenders(variant)
        check_reported(self.metric, [markets[0], markets[-1]], arms)
        for note, times in Counter(n for each in markets for n in cautions(each, arms)).items():
            where = f"At {times:,} of {len(markets):,} points: " if times < len(markets) else ""
            self.notes.append(where + note)

    def make_tables(self, runner: Runner) -> Tables:
        points, tables = self._points, {}
        cells = list(product(range(len(points)), self.played_arms))
        # A few replicates cannot show that a market has settled, so a long run plays them all.
        is_frugal = self.refine and not self.market.long_run
        if self.verdict:
            judged = VerdictCells(runner, [point.scenario for point in points], is_frugal)
            inferred = self._infer(judged) if self.refine else {}
            judged.decide([cell for cell in cells if cell not in inferred])
            tables = judged.tables(cells, inferred)
            needed = {(at, arm) for at, its_arm in judged.rows for arm in (its_arm, BASELINE)}
            cells = [cell for cell in cells if cell in needed]
        if is_frugal:
            points = [replace(p, replicates=first_few(p.scenario, FIRST_LOOK)) for p in points]
        outcomes = outcomes_at(runner, points, cells)
        self.note_idle_arms(outcomes["replicates"], ["point"])
        return with_values({"sweep": outcomes.pop("summary"), **outcomes, **tables}, points)

    def _infer(self, judged: VerdictCells) -> dict[Cell, Cell]:
        """Each cell that needs no runs, and a simulated one with the same verdict."""
        sides, arms = list(map(len, self._values.values())), self.played_arms
        boundary = MapSearch([*sides, len(arms)], [*map(are_numbers, self._values.values()), False])

        def cell(place: tuple[int, ...]) -> Cell:
            return int(np.ravel_multi_index(place[:-1], sides)), arms[place[-1]]

        while places := boundary.next_values():
            verdicts = judged.decide([cell(place) for place in places])
            for place, found in zip(places, verdicts, strict=True):
                boundary.record(place, found)
        return {cell(place): cell(source) for place, source in boundary.inferred().items()}

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)

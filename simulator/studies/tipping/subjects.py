"""One search, together with the market that it is about."""

from dataclasses import dataclass, field
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd

from simulator.engine.execution import Run, Runner
from simulator.engine.recording import Keep
from simulator.experiments.concentration import concentrated_above
from simulator.experiments.events import Event, Trial, play_trials
from simulator.experiments.playing import play
from simulator.experiments.search import search
from simulator.experiments.search.along_a_key import Search
from simulator.experiments.summary import final_values
from simulator.experiments.variants import EDGE
from simulator.experiments.verdicts import UNBIASED
from simulator.market.metrics import LEADER
from simulator.scenario.loading import STRENGTH, choose_arms, load_scenario
from simulator.scenario.schema import Scenario
from simulator.studies.tipping.spans import Span

INTENSITIES = ("applicants.intensity", "employers.intensity")
CONTROLS, CONTROL_MARGIN = 6, 3  # Markets, and the SDs by which they must fall short of a majority.


@dataclass
class Subject:
    scenario: Scenario
    span: Span
    arm: str
    event: Event
    search: Search
    keep: Keep
    endings: list[str] = field(default_factory=list)  # By replicate.
    settled: bool | None = None
    is_idle: bool = False  # The key makes no difference to this arm.
    _control_is_open: bool | None = None
    _starts: dict[float, dict[str, Scenario]] = field(default_factory=dict)

    def starts(self, value: float) -> dict[str, Scenario]:
        if value not in self._starts:
            self._starts[value] = self.event.starts(self.span.variant(self.scenario, value))
        return self._starts[value]

    def check(self) -> None:
        """Refuse a range that holds an invalid scenario, before anything is played."""
        for value in self.search.grid():
            choose_arms(next(iter(self.starts(value).values())), [self.arm])

    def next_values(self) -> list[float]:
        return self.search.next_values()

    def trials(self, runner: Runner, values: list[float]) -> list[Trial]:
        is_open = partial(self._has_open_control, runner)
        numbered = enumerate(values, start=len(self.endings))
        return [Trial(self.starts(value), self.arm, n, self.keep, is_open) for n, value in numbered]

    def _has_open_control(self, runner: Runner) -> bool:
        """Whether a few markets show that, with no bias, nobody comes near keeping a head start.

        That is the same all along the key, as long as the key changes only lifts.
        """
        if self._control_is_open is None and self.span.key in (STRENGTH, EDGE):
            starts = self.event.starts(load_scenario(self.scenario, UNBIASED)).values()
            runs = [
                Run({"arm": self.arm}, start, self.arm, "final", [n])
                for n, start in zip(range(CONTROLS), cycle(starts))
            ]
            leaders = final_values(runner.simulate(runs, "Playing it with no bias"), ["arm"])[
                LEADER
            ]
            highest = leaders.mean() + CONTROL_MARGIN * leaders.std()
            self._control_is_open = highest < concentrated_above(self.scenario)
        return bool(self._control_is_open)

    def record(self, value: float, ending: str) -> None:
        self.endings.append(ending)
        self.search.record(value, self.event.happened(ending))

    def _runs_at_ends(self) -> list[Run]:
        """The same replicate at both ends of the range."""
        return [
            Run({"value": value}, next(iter(self.starts(value).values())), self.arm, "final", [0])
            for value in (self.span.low, self.span.high)
        ]

    def ignores_key(self) -> bool:
        """Whether the key is no part of this arm's markets."""
        low, high = (run.jobs()[0].key for run in self._runs_at_ends())
        return low == high

    def check_key_acts(self, runner: Runner) -> None:
        """If both ends of the range give the same market, any threshold would be noise."""
        rounds = runner.simulate(self._runs_at_ends(), "Checking the key")["rounds"]
        low, high = (
            rows.drop(columns="value").reset_index(drop=True) for _, rows in rounds.groupby("value")
        )
        self.is_idle = bool(low.equals(high))
        if self.is_idle:  # One value will do.
            at, replicates = self.span.low, self.scenario.replicates
            self.search = Search(at, at, self.search.precision, 0, replicates)

    def assess(self, runner: Runner, earlier: list["Subject"]) -> None:
        """Once the search is over: whether the answer has settled.

        Near a threshold a market can stand still for long, and then tip. So a threshold has
        settled only if a search at half the horizon found it in the same place.
        """
        has_threshold = bool(self.search.crossings())
        played = play(runner, self._deciding_runs(), separately=["start"], most_doublings=0)
        is_still = played.horizons["settled"].iloc[0]
        halves = [s.search for s in earlier if (s.arm, s.span) == (self.arm, self.span)]
        if halves and (has_threshold or halves[-1].crossings()):
            self.settled = self.search.agrees_with(halves[-1])
        elif pd.notna(is_still) and not (is_still and has_threshold):
            self.settled = bool(is_still)

    def _deciding_runs(self) -> list[Run]:
        """Markets already played: those nearest a threshold, or else all."""
        values = np.array(self.search.values)
        replicates = np.arange(len(values))
        if thresholds := [crossing.estimate()[0] for crossing in self.search.crossings()]:
            distances = np.abs(values[:, None] - thresholds).min(axis=1)
            replicates = np.argsort(distances, kind="stable")[: self.scenario.replicates]
        return [
            Run({"arm": self.arm, "start": start}, market, self.arm, self.keep, [replicate])
            for replicate in replicates.tolist()
            for start, market in list(self.starts(self.search.values[replicate]).items())[:2]
        ]


def run_searches(runner: Runner, subjects: list[Subject], message: str) -> None:
    def endings(wanted: list[tuple[Subject, list[float]]], step: int) -> list[str]:
        trials = [trial for each, values in wanted for trial in each.trials(runner, values)]
        return play_trials(runner, subjects[0].event, trials, f"{message}, step {step}")

    for subject in subjects:
        subject.check_key_acts(runner)
    search(subjects, endings)

"""Finding the cheapest arm that suffices, and confirming it on fresh worlds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil

import pandas as pd

from simulator.engine.execution import Runner
from simulator.experiments.worlds import Sampler, World
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.choice import Standard, closest_first
from simulator.studies.decide.pairs import useful_pairs
from simulator.studies.decide.targets import Target
from simulator.studies.decide.trials import Trial, check_measured, outcomes_of

STAGES = 4
RUNNERS_UP = 3  # The closest arms play on although they have failed, in case nothing suffices.


@dataclass
class Search:
    runner: Runner
    samplers: Sequence[Sampler]
    targets: list[Target]
    standard: Standard
    worlds: list[World]  # Those of the search, and then any fresh ones.
    outcomes: pd.DataFrame = field(default_factory=pd.DataFrame)  # Of the search.
    fresh: dict[str, pd.DataFrame] = field(default_factory=dict)  # By arm.

    def judge(self, trials: Sequence[Trial], message: str) -> pd.DataFrame:
        return outcomes_of(self.runner, trials, self.targets, message)

    def race(self, arms: list[str], pairs: int) -> None:
        """Give worlds, a stage at a time, to the arms that can still be part of the answer."""
        self._play_next_stage(arms, "Trying every policy")
        check_measured(self.outcomes, self.targets)
        pairs -= self._add_pairs(pairs)
        self._play_on()
        # Dear pairs were passed over for as long as some arm looked likely to suffice.
        if not self.standard.answer(self.outcomes) and self._add_pairs(pairs):
            self._play_on()

    def choose(self) -> tuple[str, bool]:
        """The cheapest arm that suffices on fresh worlds too, or else the closest; and which."""
        sufficient = self.standard.not_failed(self.outcomes)
        while arm := self.standard.cheapest(self.outcomes, sufficient):
            if self.standard.not_failed(self._confirm(arm)):
                return arm, True
            sufficient.remove(arm)
        closest = self.standard.closest(self.outcomes)
        self._confirm(closest)
        return closest, False

    def _add_pairs(self, most: int) -> int:
        leader = self.standard.answer(self.outcomes)
        pairs = useful_pairs(self.standard.scenario, self.outcomes, self.targets, leader)[:most]
        if pairs:
            self._play_next_stage(pairs, "Trying pairs of policies")
        return len(pairs)

    def _play_on(self) -> None:
        while behind := [a for a in self._contenders() if self._played(a) < self.standard.draws]:
            self._play_next_stage(behind, f"Playing on with {len(behind)} of the policies")

    def _played(self, arm: str) -> int:
        if self.outcomes.empty:
            return 0
        return int(self.outcomes.loc[self.outcomes["arm"] == arm, "draw"].nunique())

    def _play_next_stage(self, arms: list[str], message: str) -> None:
        size, trials = ceil(self.standard.draws / STAGES), []
        for arm in arms:
            first = self._played(arm)
            trials += [Trial(w, arm) for w in self.worlds if first <= w.draw < first + size]
        self.outcomes = pd.concat([self.outcomes, self.judge(trials, message)], ignore_index=True)

    def _contenders(self) -> list[str]:
        """An arm that was dropped comes back if those ahead of it fall behind."""
        by_hypothesis = self.outcomes.groupby("hypothesis", sort=False)
        arms = [
            BASELINE,
            *self.standard.not_failed(self.outcomes),
            *closest_first(self.outcomes)[:RUNNERS_UP],
            *(self.standard.answer(rows) for _, rows in by_hypothesis),
        ]
        return [arm for arm in dict.fromkeys(arms) if arm]

    def _confirm(self, arm: str) -> pd.DataFrame:
        """Each arm gets new worlds, so that no result that is reported had a part in choosing."""
        if arm not in self.fresh:
            block, draws = len(self.fresh) + 1, self.standard.draws
            worlds = [world for sampler in self.samplers for world in sampler.worlds(block, draws)]
            self.worlds += worlds
            trials = [Trial(world, arm) for world in worlds]
            self.fresh[arm] = self.judge(trials, f"Checking {arm} on fresh worlds")
        return self.fresh[arm]

"""Finding the cheapest arm that suffices, and confirming it on fresh markets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil

import pandas as pd

from simulator.engine.execution import Runner
from simulator.experiments.worlds import DrawnMarket, Sampler
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.choice import Standard, closest_first
from simulator.studies.decide.pairs import useful_pairs
from simulator.studies.decide.targets import Target
from simulator.studies.decide.trials import Trial, check_measured, outcomes_of

Cell = tuple[str, str]  # An arm and a hypothesis.
STAGES = 4
RUNNERS_UP = 3  # The closest arms play on although they have failed, in case nothing suffices.


@dataclass
class Search:
    runner: Runner
    samplers: Sequence[Sampler]
    targets: list[Target]
    standard: Standard
    markets: list[DrawnMarket]  # Those of the search, and then any fresh ones.
    outcomes: pd.DataFrame = field(default_factory=pd.DataFrame)  # Of the search.
    fresh: dict[str, pd.DataFrame] = field(default_factory=dict)  # By arm.

    def judge(self, trials: Sequence[Trial], message: str) -> pd.DataFrame:
        return outcomes_of(self.runner, trials, self.targets, message)

    @property
    def balanced(self) -> pd.DataFrame:
        """The outcomes of the draws that an arm has played under every hypothesis."""
        played = self.outcomes.groupby(["arm", "draw"])["hypothesis"].transform("size")
        return self.outcomes[played == len(self.samplers)]

    def race(self, arms: list[str], pairs: int) -> None:
        """Give markets, a stage at a time, to the arms that can still be part of the answer."""
        self._play_next_stage(self._everywhere(arms), "Trying every policy")
        check_measured(self.outcomes, self.targets)
        pairs -= self._add_pairs(pairs)
        self._play_on()
        # Dear pairs were passed over for as long as some arm looked likely to suffice.
        if not self.standard.answer(self.outcomes) and self._add_pairs(pairs):
            self._play_on()

    def choose(self) -> tuple[str, bool]:
        """The cheapest arm that suffices on fresh markets too, or else the closest; and which."""
        sufficient = self.standard.not_failed(self.outcomes)
        while arm := self.standard.cheapest(self.outcomes, sufficient):
            if self.standard.not_failed(self._confirm(arm)):
                return arm, True
            sufficient.remove(arm)
        closest = self.standard.closest(self.balanced)
        self._confirm(closest)
        return closest, False

    def _add_pairs(self, most: int) -> int:
        leader = self.standard.answer(self.outcomes)
        pairs = useful_pairs(self.standard.scenario, self.balanced, self.targets, leader)[:most]
        if pairs:
            self._play_next_stage(self._everywhere(pairs), "Trying pairs of policies")
        return len(pairs)

    def _play_on(self) -> None:
        while cells := list(filter(self._is_unfinished, self._cells_that_matter())):
            self._play_next_stage(cells, "Playing on with the leading policies")

    def _everywhere(self, arms: Iterable[str]) -> list[Cell]:
        return [(arm, sampler.hypothesis.name) for arm in arms for sampler in self.samplers]

    def _played(self, cell: Cell) -> int:
        if self.outcomes.empty:
            return 0
        return int((self.outcomes[["arm", "hypothesis"]] == list(cell)).all(axis=1).sum())

    def _is_unfinished(self, cell: Cell) -> bool:
        return self._played(cell) < self.standard.draws

    def _play_next_stage(self, cells: list[Cell], message: str) -> None:
        size, trials = ceil(self.standard.draws / STAGES), []
        for arm, hypothesis in cells:
            first = self._played((arm, hypothesis))
            markets = [market for market in self.markets if market.hypothesis == hypothesis]
            trials += [Trial(market, arm) for market in markets[first : first + size]]
        self.outcomes = pd.concat([self.outcomes, self.judge(trials, message)], ignore_index=True)

    def _cells_that_matter(self) -> list[Cell]:
        """An arm that was dropped comes back if those ahead of it fall behind."""
        cells = self._everywhere([BASELINE, *closest_first(self.balanced)[:RUNNERS_UP]])
        shares_met = self.outcomes.groupby(["arm", "hypothesis"])["meets"].mean()
        for arm in self.standard.not_failed(self.outcomes):
            # To fail under one hypothesis is enough, so it goes on where it is weakest.
            unfinished = filter(self._is_unfinished, self._everywhere([arm]))
            cells += sorted(unfinished, key=shares_met.get)[:1]
        for hypothesis, rows in self.outcomes.groupby("hypothesis", sort=False):
            if cheapest := self.standard.answer(rows):
                cells.append((cheapest, hypothesis))
        return list(dict.fromkeys(cells))

    def _confirm(self, arm: str) -> pd.DataFrame:
        """Each arm gets new markets, so that no result that is reported had a part in choosing."""
        if arm not in self.fresh:
            block, draws = len(self.fresh) + 1, self.standard.draws
            markets = [
                market for sampler in self.samplers for market in sampler.markets(block, draws)
            ]
            self.markets += markets
            trials = [Trial(market, arm) for market in markets]
            self.fresh[arm] = self.judge(trials, f"Checking {arm} on fresh markets")
        return self.fresh[arm]

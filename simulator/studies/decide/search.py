"""Finding the cheapest arm that suffices, and confirming it on fresh markets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from math import ceil
from typing import Any

import pandas as pd

from simulator.common.errors import InputError, suggest
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Tables
from simulator.engine.recording import WATCHED
from simulator.experiments.designs import DrawnMarket, Sampler
from simulator.experiments.impact import GROUPS_COMPARED
from simulator.experiments.intervals import mean_interval
from simulator.experiments.playing import lengthened, play
from simulator.experiments.summary import final_values
from simulator.experiments.verdicts import UNBIASED
from simulator.reporting.arm_wording import arm_name
from simulator.scenario.loading import choose_arms, load_scenario
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.decide.targets import Target

MOST_DOUBLINGS = 2  # There are hundreds of markets, so a long run's cap is lower than usual.
KEYS = ["hypothesis", "draw", "arm"]
LATE_CHANGES = {name: f"late_change_in_{name}" for name in WATCHED}
SAME_COST = 0.02  # Arms within this share of the baseline's cost count as equally dear.
ABOUT_AS_CLOSE = 0.05  # In the share of markets, and in the mean number of targets met.
HARM = 0.25  # A policy harms a target if it meets it in this much less of the markets than none.
Cell = tuple[str, str]  # An arm and a hypothesis.
STAGES = 4
RUNNERS_UP = 3  # The closest arms play on although they have failed, in case nothing suffices.


@dataclass(frozen=True)
class Trial:
    market: DrawnMarket
    arm: str
    changes: Mapping[str, Any] = field(default_factory=dict)  # To keys that only the arm reads.

    def run(self) -> Run:
        run = self.market.point.run(
            self.arm, hypothesis=self.market.hypothesis, draw=self.market.draw
        )
        if self.changes:
            run = replace(run, scenario=load_scenario(run.scenario, self.changes))
        return run

    def twin(self, reference: str, rounds: int) -> Run:
        """The same market with no policy, and for the control with no bias either."""
        scenario = self.market.point.scenario
        if reference == "control":
            scenario = load_scenario(scenario, UNBIASED)
        return lengthened(replace(self.run(), scenario=scenario, arm=BASELINE), rounds)


def outcomes_of(
    runner: Runner, trials: Sequence[Trial], targets: Sequence[Target], message: str
) -> pd.DataFrame:
    """A row per trial. Each is compared with its twins in the same market and round."""
    group, runs = ["hypothesis", "arm"], [trial.run() for trial in trials]
    played = play(
        runner, runs, by=group, together=group, message=message, most_doublings=MOST_DOUBLINGS
    )
    trends = played.tables["trends"].groupby(KEYS, sort=False)
    changes = trends[["rounds", "long_enough", *WATCHED]].mean().rename(columns=LATE_CHANGES)
    own = _finals(played.tables)
    rows = changes.astype({"rounds": int, "long_enough": bool}).join(own)
    beyond = {"": own}  # The metrics less those of each reference. "" stands for none.
    for name in sorted({BASELINE, *(target.reference for target in targets)} - {""}):
        twins = [t.twin(name, rounds) for t, rounds in zip(trials, rows["rounds"], strict=True)]
        beyond[name] = own - _finals(runner.simulate(twins, message)).reindex(columns=own.columns)
    rows["extra_cost"] = beyond[BASELINE]["cost"]
    for target in targets:
        rows[str(target)] = beyond[target.reference].reindex(columns=[target.metric])[target.metric]
        rows[target.met_column] = target.is_met_by(rows[str(target)])
    met = rows[[target.met_column for target in targets]]
    return rows.assign(targets_met=met.sum(axis=1), meets=met.all(axis=1)).reset_index()


def _finals(tables: Tables) -> pd.DataFrame:
    finals = final_values(tables, KEYS).drop(
        columns=["replicate", GROUPS_COMPARED], errors="ignore"
    )
    return finals.groupby(KEYS, sort=False).mean()


def check_measured(outcomes: pd.DataFrame, targets: Sequence[Target]) -> None:
    measured = outcomes.loc[:, :"extra_cost"].dropna(axis="columns", how="all").columns
    for target in targets:
        if outcomes[str(target)].isna().all():
            where = "with no policy" if target.metric in measured else "in any of these markets"
            others = measured.drop(
                [*KEYS, "long_enough", *LATE_CHANGES.values(), target.metric], errors="ignore"
            )
            raise InputError(
                f"--target {target}: {target.metric} has no value {where}. "
                f"{suggest(target.metric, others)}"
            )


@dataclass(frozen=True)
class Standard:
    """An arm suffices if, under each hypothesis, it meets every target in enough of the markets."""

    scenario: Scenario
    draws: int
    required: float

    @property
    def misses_allowed(self) -> int:
        return self.draws - ceil(self.required * self.draws - 1e-9)

    def not_failed(self, outcomes: pd.DataFrame) -> list[str]:
        """The arms that suffice, or still could in the markets that they have yet to play."""
        misses = (~outcomes["meets"]).groupby([outcomes["arm"], outcomes["hypothesis"]], sort=False)
        most = misses.sum().groupby("arm", sort=False).max()
        return list(most.index[most <= self.misses_allowed])

    def cheapest(self, outcomes: pd.DataFrame, arms: list[str]) -> str | None:
        """No policy comes first. At equal cost, so does the simpler arm, and then the surer."""
        if not arms:
            return None
        if BASELINE in arms:
            return BASELINE
        means = outcomes.groupby("arm")[["cost", "extra_cost", "meets"]].mean().loc[arms]
        margin = SAME_COST * (means["cost"] - means["extra_cost"]).mean()
        near = means["meets"][means["extra_cost"] <= means["extra_cost"].min() + margin]
        policies = {arm: len(self.scenario.policies_of(arm)) for arm in near.index}
        return str(min(policies, key=lambda arm: (policies[arm], -near[arm])))

    def answer(self, outcomes: pd.DataFrame) -> str | None:
        return self.cheapest(outcomes, self.not_failed(outcomes))

    def closest(self, outcomes: pd.DataFrame) -> str:
        return str(self.cheapest(outcomes, near_the_best(outcomes)))


def near_the_best(outcomes: pd.DataFrame) -> list[str]:
    """The arms that played every market and are not clearly behind the best one."""
    best, is_near = closest_first(outcomes)[0], []
    for measure in ("meets", "targets_met"):
        table = outcomes.pivot(index=["hypothesis", "draw"], columns="arm", values=measure)
        table = table.dropna(axis="columns").astype(float)
        is_near.append(table.rsub(table[best], axis="index").apply(_may_be_chance))
    near = is_near[0] & is_near[1]
    return list(near.index[near])


def _may_be_chance(shortfalls: pd.Series) -> bool:
    """Whether an arm's shortfall from the best one, market by market, is small or unclear."""
    mean, low, _ = mean_interval(shortfalls.to_numpy())
    return mean <= ABOUT_AS_CLOSE or low <= 0


def closest_first(outcomes: pd.DataFrame) -> list[str]:
    """By the share of markets with every target met, then by targets met, then by cost."""
    means = outcomes.groupby("arm", sort=False)[["meets", "targets_met", "extra_cost"]].mean()
    means.insert(2, "is_policy", means.index != BASELINE)
    return list(means.sort_values(list(means), ascending=[False, False, True, True]).index)


def useful_pairs(
    scenario: Scenario, outcomes: pd.DataFrame, targets: list[Target], leader: str | None
) -> list[str]:
    """The pairs that promise more than either part, and to cost less than the leader so far.

    Those that no other pair beats on both promise and cost come first.
    """
    if leader == BASELINE:
        return []
    policies = {arm: set(scenario.policies_of(arm)) for arm in outcomes["arm"].unique()}
    singles = [arm for arm, names in policies.items() if names - policies[BASELINE] == {arm}]
    played_by_all = outcomes["draw"] <= outcomes.groupby("arm")["draw"].max().min()
    outcomes = outcomes[played_by_all]
    wide = outcomes.pivot(index=["hypothesis", "draw"], columns="arm")
    alone = outcomes.groupby("arm")[["targets_met", "extra_cost"]].mean()
    promise, costs = {}, {}
    for one, other in combinations(singles, 2):
        pair = f"{one}+{other}"
        if policies[one] | policies[other] in policies.values() or _conflicts(scenario, pair):
            continue
        met = pd.concat([_met_together(wide, target, one, other) for target in targets], axis=1)
        count, cost = met.sum(axis=1).mean(), alone["extra_cost"][[one, other]].sum()
        is_cheaper = leader is None or cost < alone["extra_cost"][leader]
        if is_cheaper and count > alone["targets_met"][[one, other]].max():
            promise[pair], costs[pair] = (met.all(axis=1).mean(), count), round(cost, 9)
    cheapest_first = sorted(costs, key=lambda pair: costs[pair])
    ranked = sorted(cheapest_first, key=lambda pair: promise[pair], reverse=True)
    beaten = [p for at, p in enumerate(ranked) if any(costs[q] <= costs[p] for q in ranked[:at])]
    return [pair for pair in ranked if pair not in beaten] + beaten


def _conflicts(scenario: Scenario, pair: str) -> bool:
    try:
        choose_arms(scenario, pair)
    except InputError:
        return True
    return False


def _met_together(wide: pd.DataFrame, target: Target, one: str, other: str) -> "pd.Series[bool]":
    """Their effects add up. Unless one of them harms the target, either alone will do too."""
    values, met = wide[str(target)], wide[target.met_column].astype(bool)
    together: pd.Series[bool] = target.is_met_by(values[one] + values[other] - values[BASELINE])
    if met[[one, other]].mean().min() < met[BASELINE].mean() - HARM:
        return together
    return together | met[one] | met[other]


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
                self.runner.announce(f"The cheapest option that is enough is {arm_name(arm)}.")
                return arm, True
            sufficient.remove(arm)
        closest = self.standard.closest(self.balanced)
        self.runner.announce(f"Nothing is enough. The closest option is {arm_name(closest)}.")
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

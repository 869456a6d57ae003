"""`panels`: try every screen on one sample, play the market under the best, and recommend one."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.cautions import cautions
from simulator.experiments.intervals import as_columns, mean_interval
from simulator.experiments.paired_experiments import with_coin
from simulator.experiments.playing import play
from simulator.experiments.summary import final_values, summarise, with_ranges
from simulator.experiments.worlds import under
from simulator.reporting.report import Report
from simulator.scenario.checks import check_models_screen
from simulator.scenario.evidence.schema import HUMAN, SMALL_VALIDITY
from simulator.scenario.loading import load_scenario
from simulator.scenario.model_names import known_names
from simulator.scenario.parameters import parameters
from simulator.scenario.registry import register
from simulator.scenario.schema import BASELINE, Scenario
from simulator.scenario.segments import MOST_SEATS
from simulator.studies.decide.targets import MOST_PENALTY, MOST_QUALITY_LOST
from simulator.studies.market import MarketStudy
from simulator.studies.options import option
from simulator.studies.panels import report
from simulator.studies.panels.report import arm_of, shortfall
from simulator.studies.panels.screens import (
    CANDIDATES,
    Sample,
    Screen,
    all_screens,
    writers_against,
)

MOST_PANELS = 2000
FINALISTS = 5  # The most screens under which the market is played.
ROUNDS, REPLICATES = 240, 10  # Unless the scenario states its own.
VALIDITIES = (0.0, 0.3, 0.46, 0.67)  # Tried for the small judges.
HYPOTHESES = ("evidence.cross_model", "evidence.strength")  # They make the world, so they stay.
ARM = "its-screen"


@register("panels")
class Panels(MarketStudy):
    """Which way of screening keeps the market open?

    It tries every set of up to `size` judges, with every voting rule, with and without a
    correction. It recommends the cheapest that is fair enough and hires well, in every world.
    """

    positional = ("scenario", "size")
    without = ("arms",)

    size: int = option(3, "The most judges on a panel.", "N")

    _screens: list[Screen]
    _markets: dict[str, Scenario]  # By world.
    _played_as: dict[str, dict[str, str]]  # By world: the judges that others stand in for.

    def _prepare(self) -> None:
        self.prepare()  # One screen must serve in every world, so it plays them together.

    def prepare(self) -> None:
        scenario = self.market
        check_models_screen(scenario)
        judges = known_names(scenario.evidence.data, scenario.models).judges
        largest = min(len(judges), MOST_SEATS)
        self.size = self.size if "size" in self._given else min(self.size, largest)
        if not 1 <= self.size <= largest:
            raise InputError(f"--size {self.size}: choose a size from 1 to {largest}.")
        if (count := sum(math.comb(len(judges), n + 1) for n in range(self.size))) > MOST_PANELS:
            raise InputError(
                f"--size {self.size}: {count:,} panels is beyond the limit of {MOST_PANELS:,}. "
                "Use a smaller size."
            )
        if not scenario.applicants.writers.keys() - {HUMAN}:
            raise InputError("applicants.writers: there is no model to favour. Offer a model.")
        table, offer = scenario.model_table(), scenario.employers.judges
        lead = max(offer, key=offer.__getitem__)
        self._screens = all_screens(scenario, judges, self.size, lead)
        self._set_worlds(judges)
        self.facts |= {
            "lead": lead,
            "small": [
                name for name in judges if table.validity[table.index(name)] < SMALL_VALIDITY
            ],
            "replaced": self._played_as,
            "targets": {"model_penalty": MOST_PENALTY, "hire_quality": -MOST_QUALITY_LOST},
        }
        self.notes += cautions(scenario, [])

    def _set_worlds(self, judges: Sequence[str]) -> None:
        """A policy names each judge, so that every world says who plays its part."""
        named = {f"judge {n}": {"kind": "panel", "judges": [name]} for n, name in enumerate(judges)}
        scenario = load_scenario(self.market, {f'policies."{n}"': p for n, p in named.items()})
        self.hypotheses = self.named_worlds()
        self.note_strength(self.hypotheses)
        markets = {each.name: under(each, scenario, self.overrides)[0] for each in self.hypotheses}
        self._markets, self._played_as = markets or {scenario.name: scenario}, {}
        for world, market in self._markets.items():
            players = [market.policies[name].model_dump()["judges"][0] for name in named]
            pairs = zip(judges, players, strict=True)
            self._played_as[world] = {judge: player for judge, player in pairs if judge != player}

    def make_tables(self, runner: Runner) -> Tables:
        trials = {world: self._try(runner, world, self._screens) for world in self._markets}
        panels = pd.concat(trials, names=["world", "screen"]).reset_index("world")
        worst = _in_the_worst_world(panels)
        panels["unbeaten"] = _unbeaten(worst, "judge_calls")
        panels["unbeaten_in_dollars"] = is_unbeaten = _unbeaten(worst, "cost")

        search = self._search(runner, worst[is_unbeaten])
        played = _in_the_worst_market(search)
        chosen = _first_choice(played, played["model_penalty"], played["quality_change"])
        runner.announce(f"Checking {arm_of(self._screens[chosen].labels())} in fresh markets.")
        fresh = self._play_markets(runner, [chosen], "fresh")
        panels["recommended"] = panels.index == chosen
        self.facts["filled_in"] = self._filled_in(self._screens[chosen])
        self.facts["policy"] = self.files["policy.toml"] = _as_toml(self._screens[chosen])

        panels = panels.sort_values("model_penalty", kind="stable").reset_index(drop=True)
        tables = {"panels": panels, "long_run": search, "confirmation": fresh}
        if len(small := self._by_small_validity(runner)):
            tables["small_validity"] = small
        return {
            name: table.drop(columns="screen", errors="ignore") for name, table in tables.items()
        }

    def _filled_in(self, screen: Screen) -> list[str]:
        """Its judges whose lifts for models' text are not all measured or stated."""
        found = set()
        for world, market in self._markets.items():
            table, judges = market.model_table(), screen.renamed(self._played_as[world]).judges
            writers = table.indexes(writers_against(market, judges))
            found |= {name for name in judges if table.unknown[table.index(name), writers].any()}
        return sorted(found)

    def _search(self, runner: Runner, unbeaten: pd.DataFrame) -> pd.DataFrame:
        """Play the cheapest screen that should meet the targets, and so on until one does.

        The quick trial flatters a screen. So what one missed by is then asked of the others too.
        """
        tried: list[int] = []
        penalty_gap = quality_gap = 0.0
        while True:
            left = unbeaten.drop(index=tried)
            expected = left["model_penalty"] + penalty_gap, left["quality_change"] + quality_gap
            tried.append(_first_choice(left, *expected))
            search = self._play_markets(runner, tried, "search")
            found, quick = _in_the_worst_market(search).loc[tried[-1]], unbeaten.loc[tried[-1]]
            meets = shortfall(found["model_penalty"], found["quality_change"]) <= 0
            if meets or len(tried) == min(FINALISTS, len(unbeaten)):
                return search
            if found["model_penalty"] > MOST_PENALTY:
                penalty_gap = max(penalty_gap, found["model_penalty"] - quick["model_penalty"])
            if found["quality_change"] < -MOST_QUALITY_LOST:
                quality_gap = min(quality_gap, found["quality_change"] - quick["quality_change"])

    def _try(
        self, runner: Runner, world: str, screens: list[Screen], keys: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        """A row for each screen. Its `quality_change` is from the first."""
        undrawn: dict[str, Any] = {"uncertain": [], "behaviours": None}
        market = with_coin(self._markets[world].model_copy(update=undrawn))
        played = [screen.renamed(self._played_as[world]) for screen in screens]
        sample, found = Sample(load_scenario(market, keys), played), {}
        # Screens that face the same writers share their dealt pools.
        for at in sorted(range(len(played)), key=lambda at: sample.writers(played[at])):
            found[at] = sample.trial(played[at])
            runner.progress(len(found), len(played), f"{world}: Trying every screen")
        rows = []
        for at, screen in enumerate(screens):
            figures, quality = found[at]
            change = as_columns("quality_change", mean_interval(quality - found[0][1]))
            rows.append(screen.labels() | figures | change)
        return pd.DataFrame(rows)

    def _by_small_validity(self, runner: Runner) -> pd.DataFrame:
        """The published vote, in the first world, if its small judges were better or worse."""
        lead, world = self.facts["lead"], next(iter(self._markets))
        small = [name for name in self.facts["small"] if name != lead]
        if not small or self.size == 1:
            return pd.DataFrame()
        judges = (lead, *(small * self.size)[: self.size - 1])
        screens, parts = [self._screens[0], Screen(judges, "majority"), Screen(judges)], []
        for validity in VALIDITIES:
            keys = {
                f'models."{self._played_as[world].get(n, n)}".validity': validity for n in small
            }
            parts.append(
                self._try(runner, world, screens, keys)[1:].assign(small_validity=validity)
            )
        return pd.concat(parts, ignore_index=True)

    def _play_markets(self, runner: Runner, screens: list[int], sample: str) -> pd.DataFrame:
        """A summary by world and arm. The fresh sample has replicates of its own."""
        stated, runs = self.market.model_fields_set, []
        count = self.market.replicates if "replicates" in stated else REPLICATES
        sizes = {"replicates": count} | ({} if "rounds" in stated else {"rounds": ROUNDS})
        replicates = range(count) if sample == "search" else range(count, 3 * count)
        for world, market in self._markets.items():
            market = load_scenario(market, sizes)
            labels = {"world": world, "screen": -1, "arm": BASELINE}
            runs.append(Run(labels, _uncertain(market, BASELINE), BASELINE, "final", replicates))
            for at in screens:
                screened = _with_screen(market, self._screens[at].renamed(self._played_as[world]))
                labels = {"world": world, "screen": at, "arm": arm_of(self._screens[at].labels())}
                runs.append(Run(labels, _uncertain(screened, ARM), ARM, "final", replicates))
        by = ["world", "arm"]
        played = play(runner, runs, by=by, message="Playing the market under the best screens")
        finals = final_values(played.tables, by).drop(columns="screen")
        summary = with_ranges(summarise(finals, by), finals, by).merge(played.horizons)
        return summary.merge(pd.DataFrame([run.labels for run in runs]))

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def _with_screen(market: Scenario, screen: Screen) -> Scenario:
    offer = dict.fromkeys(writers_against(market, screen.judges), 0.0) | market.applicants.writers
    keys = {f"policies.{name}": policy for name, policy in screen.policies().items()}
    return load_scenario(
        market, keys | {f"arms.{ARM}": list(screen.policies()), "applicants.writers": offer}
    )


def _uncertain(market: Scenario, arm: str) -> Scenario:
    """Each replicate draws the evidence's figures, and the classifier's accuracy."""
    about_judges = ("evidence.", "models.", "employers.attribution")
    keys = [
        each.key
        for each in parameters(market, [arm])
        if each.plausible and each.key.startswith(about_judges) and each.key not in HYPOTHESES
    ]
    return load_scenario(market, {"uncertain": list(dict.fromkeys([*market.uncertain, *keys]))})


def _in_the_worst_world(panels: pd.DataFrame) -> pd.DataFrame:
    """By screen, from the quick trial."""
    worst = {"model_penalty": "max", "quality_change": "min", "cost": "max", "judge_calls": "max"}
    return panels.groupby("screen").agg({"role": "first", **worst})


def _unbeaten(worst: pd.DataFrame, cost: str) -> "pd.Series[bool]":
    """Which screens no other matches on penalty, quality and cost, and betters on one of them."""
    rivals = worst[worst["role"].isin(CANDIDATES)]
    # Equal prices add up alike only to rounding.
    faults = np.column_stack([rivals["model_penalty"], -rivals["quality_change"], rivals[cost]])
    faults = faults.round(9)
    is_beaten = [((faults <= own).all(axis=1) & (faults < own).any(axis=1)).any() for own in faults]
    return (~pd.Series(is_beaten, rivals.index)).reindex(worst.index, fill_value=False)


def _in_the_worst_market(summary: pd.DataFrame) -> pd.DataFrame:
    """By screen, from the markets that were played in each world."""
    rows = summary[summary["arm"] != BASELINE].set_index(["metric", "screen"]).sort_index()
    return pd.DataFrame(
        {
            "model_penalty": rows.loc["model_penalty", "mean"].fillna(0).groupby("screen").max(),
            "quality_change": rows.loc["hire_quality", "diff"].groupby("screen").min(),
            "cost": rows.loc["cost", "mean"].groupby("screen").max(),
        }
    )


def _first_choice(screens: pd.DataFrame, penalty: Any, quality_change: Any) -> int:
    """The cheapest that meets the targets with these figures, or else the closest."""
    missed = shortfall(penalty, quality_change).clip(lower=0)
    return int(screens.assign(missed=missed).sort_values(["missed", "cost"]).index[0])


def _as_toml(screen: Screen) -> str:
    """JSON's strings and lists are TOML's too, and keep a list on one line."""
    tables = {f"policies.{name}": keys for name, keys in screen.policies().items()}
    lines = []
    for name, keys in (tables | {"arms": {"recommended": list(screen.policies())}}).items():
        lines.append(f"[{name}]")
        lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]
    return "\n".join(lines) + "\n"

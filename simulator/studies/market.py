"""The classes behind the commands that play a scenario, in one world or in several."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import pandas as pd
from pydantic import BeforeValidator, PrivateAttr, model_validator

import simulator.policies  # noqa: F401  (A scenario names them.)
from simulator.common.english import listing
from simulator.common.errors import error_context
from simulator.common.sections import Texts, listed
from simulator.engine.execution import Progress, Run, Runner, check_size
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.cautions import cautions, idle_arms
from simulator.experiments.designs import grid, outcomes_at, stated_keys, with_values
from simulator.experiments.playing import for_search
from simulator.experiments.vary import Vary, parse_vary
from simulator.experiments.worlds import (
    World,
    check_varied,
    notes_on,
    read_worlds,
    sets_an_offer,
    stated_strength,
    under,
    with_set_keys,
)
from simulator.files.documents import read_document
from simulator.reporting.report import Report
from simulator.scenario.keys import parse_overrides
from simulator.scenario.loading import choose_arms, is_manifest, load_scenario, locate
from simulator.scenario.migrations import upgraded
from simulator.scenario.schema import BASELINE, PLAUSIBLE, Scenario
from simulator.scenario.writing import defaults_of, for_manifest
from simulator.studies.base import Study
from simulator.studies.index import study_named
from simulator.studies.options import option, options_of, recorded, shared
from simulator.studies.worlds import BY_WORLD, by_world, joined, side_by_side, standing_in

Arms = Texts | None
DRAWN_MARKETS = 80  # Replicates where each draws its behaviour: ten for each pair of rules.
ARMS = "An arm beside the baseline, or several; a+b combines two policies. Default: all."


class MarketStudy(Study):
    """A study that plays the arms of a scenario, which it has as `arms` and `market`."""

    positional: ClassVar[tuple[str, ...]] = ("scenario", "arms")

    scenario: Any = shared(..., "A bundled name, a TOML or JSON file, or a manifest.", "SCENARIO")
    arms: Arms = option(None, ARMS, "NAME", keyword="policy")
    world: Annotated[list[Any], BeforeValidator(listed)] = shared(
        [],
        "A set of judges: no-bias, as-measured, current-models, own-style, whole-resume, as-given, "
        "or your own calibration or scenario. Default: as the scenario says.",
        "NAME",
    )
    hypotheses: list[World] = recorded([])  # The worlds, so that no file is needed again.
    behaviours: str | Path | None = shared(
        None, "Each replicate draws its rules of learning: plausible, or a folder from fit.", "NAME"
    )
    uncertain: Texts = shared([], "A key that each replicate draws from its range.", "KEY")
    long_run: bool | None = shared(None, "Play on from the stated rounds until the market settles.")
    overrides: Annotated[dict[str, Any], BeforeValidator(parse_overrides)] = shared(
        {}, "Change a dotted key of the scenario.", "KEY=VALUE", flag="--set"
    )
    seed: int | None = shared(None, "Replaces the scenario's seed.", "N", ge=0)
    replicates: int | None = shared(None, "Independent markets for each arm.", "N", ge=1)
    scheduler: str | None = shared(None, "Run on the Dask cluster at this address.", "ADDRESS")

    _in_worlds: dict[str, "MarketStudy"] = PrivateAttr({})  # Empty unless there are several.
    _is_one_of_several: bool = False

    @cached_property
    def market(self) -> Scenario:
        """The scenario with the user's changes. It is loaded and checked once."""
        keys = {key: getattr(self, key) for key in ("seed", "replicates", "long_run", "behaviours")}
        stated = {key: value for key, value in keys.items() if key in self._given}
        changes = self.overrides | stated
        if self.world:
            changes["worlds"] = []
        if any(world.evidence for world in self._given_worlds):  # Shares are set in each world.
            changes = {key: value for key, value in changes.items() if not sets_an_offer(key)}
        market = load_scenario(self.scenario, changes)
        if self.uncertain:
            uncertain = list(dict.fromkeys([*market.uncertain, *self.uncertain]))
            market = load_scenario(market, {"uncertain": uncertain})
        if market.behaviours and "replicates" not in market.model_fields_set:
            market = load_scenario(market, {"replicates": DRAWN_MARKETS})
        return for_search(market) if market.draws_keys else market

    @cached_property
    def _given_worlds(self) -> list[World]:
        """From `--world`, or else from a manifest."""
        named, self.inputs = read_worlds(self.world)
        return named or self.hypotheses

    @property
    def parts(self) -> dict[str, Any]:
        """This study in each of its worlds, or itself if there are not several."""
        return self._in_worlds or {"": self}

    @property
    def played_arms(self) -> list[str]:
        """The baseline, and then the other arms."""
        return self.arms or [BASELINE]

    def prepare(self) -> None:
        self.arms = choose_arms(self.market, self.arms)
        self.notes += cautions(self.market, self.arms)

    def play(self, runner: Runner, vary: Mapping[str, Any] | None = None) -> Tables:
        """Every arm at every combination of these keys' values, on the same random numbers.

        It gives the tables `summary`, `writers`, `replicates` and `horizons`.
        """
        values = {key.key: key.steps() for key in parse_vary(vary or {}, self.market)}
        points = grid(self.market, values)
        check_size(len(points) * len(self.played_arms) * self.market.replicates)
        tables = outcomes_at(runner, points, product(range(len(points)), self.played_arms))
        self.note_idle_arms(tables["replicates"], ["point"])
        return with_values(tables, points)

    def first_runs(self) -> list[Run]:
        """Runs that `make_tables` is sure to need."""
        return []

    @classmethod
    def build_worlds_report(cls, results: Outcome, worlds: dict[str, Outcome]) -> Report:
        """For several worlds: by default, each one's report side by side."""
        reports = {name: cls.build_report(each) for name, each in worlds.items()}
        return side_by_side(results, reports)

    def named_worlds(self) -> list[World]:
        """From `--world`, or else from a manifest, or else from the scenario."""
        if not (named := self._given_worlds):
            named, self.inputs = read_worlds(self.market.worlds)
        for world in named:
            check_varied(world, self.varied_keys())
        return [with_set_keys(world, self.overrides) for world in named]

    def note_strength(self, worlds: list[World]) -> None:
        factor = stated_strength(self.market)
        if factor not in (None, 1) and any(world.evidence or world.dials for world in worlds):
            self.notes.append(f"Each world's lifts are played at {factor:g} times their own size.")

    def varied_keys(self) -> list[str]:
        return [each.key for each in parse_vary(getattr(self, "vary", []), self.market)]

    def _prepare(self) -> None:
        worlds = [] if "world" in self.without else self.named_worlds()
        if not worlds:
            return self.prepare()
        chosen = [*self.overrides, *self.varied_keys()]
        markets = {each.name: under(each, self.market, chosen) for each in worlds}
        self.hypotheses = []
        self.note_strength(worlds)
        self.notes += by_world(
            {name: list(notes_on(market, self.market)) for name, (market, _) in markets.items()}
        )
        if len(worlds) == 1:
            self.market, replaced = markets[worlds[0].name]
            if replaced:
                self.notes.append(f"In this world, {standing_in(replaced)}.")
            return self.prepare()
        for name, (market, replaced) in markets.items():
            part = self.model_copy(update={"notes": [], "facts": {"replaced": replaced}})
            part.market, part._is_one_of_several = market, True
            with error_context(f"in the world {name}"):
                part.prepare()
            self._in_worlds[name] = part
        self.hypotheses, self.arms = worlds, part.arms
        self.facts[BY_WORLD] = {
            name: {
                "scenario": for_manifest(part.market),
                "defaults": list(defaults_of(part.market)),
                "options": part._options(),
            }
            for name, part in self._in_worlds.items()
        }

    def _make_tables(self, runner: Runner) -> Tables:
        if not self._in_worlds:
            return self.make_tables(runner)
        # In one batch, so that no worker waits between worlds, and equal markets are played once.
        runs = [run for part in self._in_worlds.values() for run in part.first_runs()]
        runner.simulate(runs, only=[])
        tables, progress, announce = {}, runner.progress, runner.announce
        for name, part in self._in_worlds.items():
            runner.progress = partial(_labelled, progress, name)
            runner.announce = partial(_announce_in, announce, name)
            tables[name] = part.make_tables(runner)
        runner.progress, runner.announce = progress, announce
        self.notes += by_world({name: part.notes for name, part in self._in_worlds.items()})
        return joined(tables)

    def note_idle_arms(self, finals: pd.DataFrame, by: Sequence[str] = ()) -> None:
        is_control = self._is_one_of_several and self.market.evidence.control
        if not is_control and (idle := idle_arms(finals, by)):
            self.notes.append(
                f"With {listing(idle)}, every market ends exactly as it does with no policy. Check "
                "that a policy reaches somebody, and that its settings let it act."
            )

    @model_validator(mode="after")
    def _runs_in_one_place(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError(
                "--workers is for this machine and --scheduler for a cluster. Use one."
            )
        return self

    @classmethod
    def _recalled(cls, options: dict[str, Any]) -> dict[str, Any]:
        """A manifest of this study, given as the scenario, fills in the options left out."""
        source = options.get(cls.positional[0]) if cls.positional else None
        if not isinstance(source, str | Path) or (path := locate(source)).suffix != ".json":
            return {}
        manifest = read_document(path)
        maker = study_named(str(manifest["command"])) if is_manifest(manifest) else None
        if not maker or not (issubclass(cls, maker) or issubclass(maker, cls)):
            return {}
        stored = upgraded(manifest).get("options", {})
        names = [name for name, (_, option) in options_of(cls).items() if option.stored]
        return {name: stored[name] for name in names if stored.get(name) is not None}

    def _scenario(self) -> Scenario | None:
        return self.market

    def _runner(self, journal: Path | None, progress: Progress) -> Runner:
        return Runner(self.workers, self.scheduler, journal, progress)


def _labelled(progress: Progress, world: str, done: int, total: int, message: str) -> None:
    progress(done, total, f"{world}: {message}")


def _announce_in(announce: Callable[[str], None], world: str, text: str) -> None:
    announce(f"In {world}: {text}")


class SampleStudy(MarketStudy):
    """A study that draws its markets from the ranges of what is uncertain."""

    vary: Vary = option([], "Draw only this key, or these.", "KEY[=LOW:HIGH]")
    replicates: int = option(1, "Runs of each drawn market.", "N", ge=1)
    held: list[str] | None = recorded(None)  # The keys that are not drawn.

    def prepare(self) -> None:
        self.market = for_search(self.market)
        if "replicates" in self.overrides:
            self.replicates = self.market.replicates
        held = stated_keys(self.market) if self.held is None else self.held
        self.held = list(dict.fromkeys([*held, *self.overrides]))
        if self.market.behaviours == PLAUSIBLE:  # The study draws from the same ranges itself.
            self.market = self.market.model_copy(update={"behaviours": None})

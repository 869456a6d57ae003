"""The classes behind the commands. Each gives a function, its help, the flags and the manifest."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

import simulator.policies  # noqa: F401  (A scenario names them.)
from simulator.common.english import listing
from simulator.common.errors import InputError
from simulator.common.sections import Texts, parse
from simulator.engine.csv_files import with_plain_flags
from simulator.engine.execution import Progress, Runner, check_size
from simulator.engine.outcome import Outcome, Tables, package_versions
from simulator.experiments.cautions import cautions, idle_arms
from simulator.experiments.designs import grid, outcomes_at, with_values
from simulator.experiments.playing import for_search
from simulator.experiments.sampling import stated_keys
from simulator.experiments.vary import Vary, parse_vary
from simulator.files.documents import read_document
from simulator.reporting.plain import plain_report
from simulator.reporting.report import Report
from simulator.reporting.terminal import progress_bar
from simulator.scenario.keys import parse_overrides
from simulator.scenario.loading import choose_arms, load_scenario
from simulator.scenario.migrations import upgraded
from simulator.scenario.registry import STUDIES, first_line
from simulator.scenario.schema import BASELINE, Scenario
from simulator.scenario.sources import is_manifest, locate
from simulator.studies.index import study_named
from simulator.studies.options import option, options_of, recorded, shared
from simulator.studies.results import Results
from simulator.studies.running import failures_explained, run_into

Arms = Texts | None
ARMS = "An arm beside the baseline, or several; a+b combines two policies. Default: all."


class Study(BaseModel):
    """Declare options with `option`, write `make_tables`, and name the class with `register`."""

    __registry__ = STUDIES
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    positional: ClassVar[tuple[str, ...]] = ()  # The first is the command line's argument.
    without: ClassVar[tuple[str, ...]] = ()  # Inherited options that do not apply.
    packages: ClassVar[tuple[str, ...]] = ()  # Whose versions the manifest adds to the usual ones.

    workers: int | None = shared(
        None, "The most processes. Default: all cores, or one for a small job.", "N", ge=1, le=1024
    )
    out: Path | None = shared(
        None, "The results folder. Default: a new one in outputs/, or in Python none.", "DIR"
    )
    force: bool = shared(False, "Replace the results in that folder.")
    resume: bool = shared(False, "Finish the broken run in that folder.")
    quiet: bool = shared(True, "Show no progress.")
    report: bool = shared(True, "Write figures and a page beside the tables.", flag="--no-report")

    notes: list[str] = []  # Cautions for the reader.
    facts: dict[str, Any] = {}  # For the manifest, beside the options.
    files: dict[str, str] = {}  # Text to store, by file name.
    inputs: list[Path] = []  # The user's files that it read, which nothing may replace.

    _given: set[str] = set()  # The options that the user gave, and not a manifest.

    @classmethod
    def given(cls, **options: Any) -> Self:
        """With these options, checked. One that is None counts as left out."""
        options = {name: value for name, value in options.items() if value is not None}
        study = parse(cls, cls._recalled(options) | options)
        study._given = set(options)
        if study.resume and not study.out:
            raise InputError("--resume needs the folder of the interrupted run. Add --out DIR.")
        study.prepare()
        return study

    def prepare(self) -> None:
        """Refuse bad input and settle the options, before anything is played or written."""

    def make_tables(self, runner: Runner) -> Tables:
        """The tables to store, by name."""
        raise NotImplementedError("A study needs make_tables.")

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        """Sentences, tables and figures, from the stored tables alone."""
        return plain_report(first_line(cls), results)

    @classmethod
    def has_failed(cls, results: Outcome) -> bool:
        """Whether the command should exit with 1."""
        return False

    def run(self) -> Results:
        if not self.out:
            with failures_explained():
                return self._play()
        pending = self._results({})
        return run_into(self.out, pending, self._play, self.force, self.resume, self.report)

    def results(self, runner: Runner) -> Results:
        tables = self.make_tables(runner)
        return self._results({name: with_plain_flags(table) for name, table in tables.items()})

    @classmethod
    def _recalled(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {}

    def _scenario(self) -> Scenario | None:
        return None

    def _runner(self, journal: Path | None, progress: Progress) -> Runner:
        return Runner(self.workers, None, journal, progress)

    def _play(self, journal: Path | None = None) -> Results:
        with progress_bar(self.quiet) as progress, self._runner(journal, progress) as runner:
            return self.results(runner)

    def _results(self, tables: Tables) -> Results:
        command = next(name for name, study in STUDIES.items() if study is type(self))
        stored = {name for name, (_, option) in options_of(type(self)).items() if option.stored}
        options = self.model_dump(mode="json", include=stored) | self.facts
        scenario, versions = self._scenario(), package_versions(self.packages)
        results = Results(command, scenario, options, tables, self.files, self.notes, versions)
        read = [*self.inputs, *(scenario.files if scenario else ())]
        results._inputs = [Path(path).expanduser().absolute() for path in read]
        return results


class MarketStudy(Study):
    """A study that plays the arms of a scenario, which it has as `arms` and `market`."""

    positional: ClassVar[tuple[str, ...]] = ("scenario", "arms")

    scenario: Any = shared(..., "A bundled name, a TOML or JSON file, or a manifest.", "SCENARIO")
    arms: Arms = option(None, ARMS, "NAME", keyword="policy")
    long_run: bool | None = shared(None, "Play on from the stated rounds until the market settles.")
    overrides: Annotated[dict[str, Any], BeforeValidator(parse_overrides)] = shared(
        {}, "Change a dotted key of the scenario.", "KEY=VALUE", flag="--set"
    )
    seed: int | None = shared(None, "Replaces the scenario's seed.", "N", ge=0)
    replicates: int | None = shared(None, "Independent markets for each arm.", "N", ge=1)
    scheduler: str | None = shared(None, "Run on the Dask cluster at this address.", "ADDRESS")

    @cached_property
    def market(self) -> Scenario:
        """The scenario with the user's changes. It is loaded and checked once."""
        keys = {key: getattr(self, key) for key in ("seed", "replicates", "long_run")}
        stated = {key: value for key, value in keys.items() if key in self._given}
        return load_scenario(self.scenario, self.overrides | stated)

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

    def note_idle_arms(self, finals: pd.DataFrame, by: Sequence[str] = ()) -> None:
        if idle := idle_arms(finals, by):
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

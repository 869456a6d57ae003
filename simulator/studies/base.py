"""The class behind every command. It gives a function, its help, the flags and the manifest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

import simulator.policies  # noqa: F401  (A scenario names them.)
from simulator.common.english import quoted
from simulator.common.errors import InputError, OutOfMemory, RunError
from simulator.common.sections import parse
from simulator.engine.csv_files import with_plain_flags
from simulator.engine.execution import Progress, Runner
from simulator.engine.folder import PAGE, claim
from simulator.engine.outcome import Outcome, Tables, fingerprint, package_versions
from simulator.reporting.export import plain_report
from simulator.reporting.report import Report
from simulator.reporting.terminal import announce, progress_bar
from simulator.scenario.registry import STUDIES, first_line
from simulator.scenario.schema import Scenario
from simulator.studies.options import options_of, shared
from simulator.studies.results import Results, load_results, write_page


class Study(BaseModel):
    """Declare options with `option`, write `make_tables`, and name the class with `register`."""

    __registry__ = STUDIES
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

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
        study._prepare()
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
        tables = self._make_tables(runner)
        return self._results({name: with_plain_flags(table) for name, table in tables.items()})

    def _prepare(self) -> None:
        self.prepare()

    def _make_tables(self, runner: Runner) -> Tables:
        return self.make_tables(runner)

    def _options(self) -> dict[str, Any]:
        stored = {name for name, (_, option) in options_of(type(self)).items() if option.stored}
        return self.model_dump(mode="json", include=stored) | self.facts

    @classmethod
    def _recalled(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {}

    def _scenario(self) -> Scenario | None:
        return None

    def _runner(self, journal: Path | None, progress: Progress) -> Runner:
        return Runner(self.workers, None, journal, progress)

    def _play(self, journal: Path | None = None) -> Results:
        with progress_bar(self.quiet) as progress, self._runner(journal, progress) as runner:
            if not self.quiet:
                runner.announce = announce
            return self.results(runner)

    def _results(self, tables: Tables) -> Results:
        command = next(name for name, study in STUDIES.items() if study is type(self))
        scenario, options = self._scenario(), self._options()
        versions = package_versions(self.packages)
        results = Results(command, scenario, options, tables, self.files, self.notes, versions)
        read = [*self.inputs, *(scenario.files if scenario else ())]
        results._inputs = [Path(path).expanduser().absolute() for path in read]
        return results


def run_into(
    out: Path,
    pending: Results,
    play: Callable[[Path], Results],
    force: bool,
    resume: bool,
    report: bool,
) -> Results:
    """`pending` is the results without their tables. `play` is given the folder's journal."""
    out, run = out.expanduser(), fingerprint(pending.command, pending.scenario, pending.options)
    advice = f"Any finished work is kept: repeat the command with --out {quoted(out)} --resume."
    with claim(out, pending._inputs, can_resume=True) as held:
        held.admit(run, force, resume, [*pending.files, PAGE] if report else [*pending.files])
        if held.finished:
            results = load_results(out)
        else:
            with failures_explained(advice):
                results = play(held.journal)
                held.commit(results, f"Nothing was replaced. Move what is named above. {advice}")
        results.folder = out
        if report:
            advice = f"The tables are saved; `hiresim report {quoted(out)}` draws the rest."
            with failures_explained(advice):
                write_page(results)
    return results


@contextmanager
def failures_explained(advice: str = "") -> Iterator[None]:
    """Add what to do next, except where repeating the command would only fail again."""
    try:
        yield
    except OutOfMemory:
        raise
    except MemoryError as error:
        raise OutOfMemory("out of memory.") from error
    except (RunError, OSError) as error:
        raise RunError(f"{str(error).rstrip('.')}. {advice}".rstrip()) from error
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Interrupted. {advice}".rstrip()) from None

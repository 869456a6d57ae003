"""What every command does around its experiment: claim a folder, simulate, save, report."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, TypedDict

from pydantic import Field

from simulator.api.results import Results, load_results, write_page
from simulator.errors import InputError, RunError
from simulator.experiments.execution import Execution, Experiment, simulate
from simulator.files.documents import read_document
from simulator.loading import Source, load_scenario
from simulator.reporting.terminal import progress_bar
from simulator.results.folder import claim
from simulator.results.outcome import fingerprint
from simulator.scenario.keys import Overrides, parse_overrides
from simulator.scenario.schema import Scenario
from simulator.scenario.sources import is_manifest, locate
from simulator.validation import Section, parse


class Options(TypedDict, total=False):
    """The keywords that the commands share. They mirror the flags."""

    overrides: Overrides | None
    seed: int | None
    replicates: int | None
    workers: int | None
    scheduler: str | None
    out: str | Path | None
    force: bool
    resume: bool
    quiet: bool
    report: bool


class Shared(Section):
    overrides: Any = None
    seed: Annotated[int, Field(ge=0)] | None = None
    replicates: Annotated[int, Field(ge=1)] | None = None
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    scheduler: str | None = None
    out: Path | None = None
    force: bool = False
    resume: bool = False
    quiet: bool = True
    report: bool = True

    def scenario(self, source: Source, defaults: dict[str, Any] | None = None) -> Scenario:
        own = {"seed": self.seed, "replicates": self.replicates}
        stated = {key: value for key, value in own.items() if value is not None}
        return load_scenario(source, (defaults or {}) | parse_overrides(self.overrides) | stated)


def shared(options: Options) -> Shared:
    settings = parse(Shared, options)
    if settings.resume and not settings.out:
        raise InputError("--resume needs the folder of the broken run. Add --out DIR.")
    if settings.resume and settings.force:
        raise InputError("--resume keeps finished work and --force discards it. Use one of them.")
    if settings.workers and settings.scheduler:
        raise InputError("--workers is for this machine and --scheduler for a cluster. Use one.")
    return settings


def repeated(source: Source, *commands: str, **given: Any) -> dict[str, Any]:
    """The given options. Where the source is such a command's manifest, it fills the gaps."""
    stored = {}
    if isinstance(source, str | Path) and (path := locate(source)).suffix == ".json":
        document = read_document(path)
        if is_manifest(document) and document["command"] in commands:
            stored = document.get("options", {})
    return {key: stored.get(key) if value is None else value for key, value in given.items()}


def conduct(experiment: Experiment, settings: Shared) -> Results:
    command, scenario, options = experiment.command, experiment.scenario, experiment.options
    out, run = settings.out and settings.out.expanduser(), fingerprint(command, scenario, options)
    with claim(out, run, settings.force, settings.resume) if out else nullcontext() as held:
        if held and held.finished:
            results = load_results(held.folder)
        else:
            resume = f" Finished work is kept: repeat the command with --out {out} --resume."
            try:
                with progress_bar(settings.quiet) as progress:
                    execution = Execution(
                        settings.workers,
                        settings.scheduler,
                        held.journal if held else None,
                        progress,
                    )
                    tables = experiment.analyse(simulate(experiment.runs, execution))
                results = Results(
                    command, scenario, options, tables, experiment.files, experiment.notes
                )
                if held:
                    held.commit(results)
            except (RunError, OSError) as error:
                raise RunError(str(error).rstrip(".") + "." + resume * bool(held)) from error
            except KeyboardInterrupt:
                raise KeyboardInterrupt("Interrupted." + resume * bool(held)) from None
        results.folder = out
        if held and settings.report:
            try:
                write_page(results)
            except OSError as error:
                mend = f"The tables are saved; `hiresim report {out}` draws the rest."
                raise RunError(f"the report could not be written ({error}). {mend}") from error
    return results

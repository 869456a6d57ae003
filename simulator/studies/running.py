"""What every command does around its experiment: claim a folder, simulate, save, report."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simulator.common.errors import OutOfMemory, RunError
from simulator.common.shell import quoted
from simulator.engine.csv_files import with_plain_flags
from simulator.engine.execution import Experiment, Runner
from simulator.engine.folder import MOVE_IT, claim
from simulator.engine.outcome import Tables, fingerprint, package_versions
from simulator.engine.ownership import PAGE
from simulator.reporting.results import Results, load_results, write_page
from simulator.reporting.terminal import progress_bar
from simulator.studies.options import Options


def run_experiment(experiment: Experiment, settings: Options) -> Results:
    if not settings.out:
        with _failures_explained():
            return _simulate(experiment, settings)
    out, can_resume = settings.out.expanduser(), "resume" in settings.model_fields_set
    run = fingerprint(experiment.command, experiment.scenario, experiment.options)
    resume = f"Any finished work is kept: repeat the command with --out {quoted(out)} --resume."
    with claim(out, _inputs(experiment), can_resume) as held:
        known = [*experiment.files, PAGE] if settings.report else list(experiment.files)
        held.admit(run, settings.force, settings.resume, known)
        if held.finished:
            results = load_results(out)
        else:
            with _failures_explained(resume if can_resume else ""):
                results = _simulate(experiment, settings, held.journal)
                move = f"Nothing was replaced. Move what is named above. {resume}"
                held.commit(results, move if can_resume else MOVE_IT)
        results.folder = out
        if settings.report:
            with _failures_explained(
                f"The tables are saved; `hiresim report {quoted(out)}` draws the rest."
            ):
                write_page(results)
    return results


def tables_of(experiment: Experiment, runner: Runner) -> Tables:
    """With the types that they have when they are read back."""
    return {name: with_plain_flags(t) for name, t in experiment.make_tables(runner).items()}


def _inputs(experiment: Experiment) -> list[Path]:
    of_scenario = experiment.scenario.files if experiment.scenario else ()
    return [Path(path).expanduser().absolute() for path in (*experiment.inputs, *of_scenario)]


def _simulate(experiment: Experiment, settings: Options, journal: Path | None = None) -> Results:
    with (
        progress_bar(settings.quiet) as progress,
        Runner(settings.workers, settings.scheduler, journal, progress) as runner,
    ):
        tables = tables_of(experiment, runner)
    command, scenario, options = experiment.command, experiment.scenario, experiment.options
    versions = package_versions(command)
    results = Results(
        command, scenario, options, tables, experiment.files, experiment.notes, versions
    )
    results._inputs = _inputs(experiment)
    return results


@contextmanager
def _failures_explained(advice: str = "") -> Iterator[None]:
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

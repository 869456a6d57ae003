"""What every command does around its experiment: claim a folder, simulate, save, report."""

from contextlib import nullcontext

from simulator.common.errors import RunError
from simulator.engine.execution import Experiment, Runner
from simulator.reporting.terminal import progress_bar
from simulator.storage.folder import claim
from simulator.storage.outcome import fingerprint
from simulator.studies.options import Options
from simulator.studies.results import Results, load_results, write_page


def run_experiment(experiment: Experiment, settings: Options) -> Results:
    command, scenario, options = experiment.command, experiment.scenario, experiment.options
    out, run = settings.out and settings.out.expanduser(), fingerprint(command, scenario, options)
    with claim(out, run, settings.force, settings.resume) if out else nullcontext() as held:
        if held and held.finished:
            results = load_results(held.folder)
        else:
            resume = f" Finished work is kept: repeat the command with --out {out} --resume."
            try:
                journal = held.journal if held else None
                with (
                    progress_bar(settings.quiet) as progress,
                    Runner(settings.workers, settings.scheduler, journal, progress) as runner,
                ):
                    tables = experiment.make_tables(runner)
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
                fix = f"The tables are saved; `hiresim report {out}` draws the rest."
                raise RunError(f"the report could not be written ({error}). {fix}") from error
    return results

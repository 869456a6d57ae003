"""The library's studies, for someone who is waiting."""

from collections.abc import Iterator

from simulator.engine.execution import Experiment, Runner
from simulator.experiments.events import LOCK_IN
from simulator.reporting.results import Results
from simulator.scenario.loading import choose_arms, load_scenario
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import design as compare
from simulator.studies.running import tables_of
from simulator.studies.tipping import design as tipping


def compare_gradually(scenario: Scenario, runner: Runner) -> Iterator[Results]:
    """The comparison on ever more replicates, ending with what `compare` gives."""
    arms = choose_arms(scenario, None)
    jobs = [job for run in compare.arm_runs(scenario, arms) for job in run.jobs()]
    missing = (job.replicate for job in jobs if job.key not in runner.finished)
    count = max(2, min(missing, default=scenario.replicates))  # One gives no intervals.
    while (
        count < scenario.replicates and not scenario.long_run
    ):  # Fewer might stop at another horizon.
        fewer = load_scenario(scenario, {"replicates": count})
        yield _results(compare.plan("compare", fewer, arms), runner)
        count *= 3
    yield _results(compare.plan("compare", scenario, arms), runner)


def tipping_point(scenario: Scenario, runner: Runner) -> Results:
    """The edge at which the baseline locks in."""
    return _results(tipping.plan(scenario, None, LOCK_IN, [BASELINE], None, False), runner)


def _results(plan: Experiment, runner: Runner) -> Results:
    tables = tables_of(plan, runner)
    return Results(plan.command, plan.scenario, plan.options, tables, notes=plan.notes)

"""The library's studies, for someone who is waiting."""

from collections.abc import Iterator

from simulator.engine.execution import Runner
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import Compare
from simulator.studies.results import Results
from simulator.studies.tipping import Tipping


def compare_gradually(scenario: Scenario, runner: Runner) -> Iterator[Results]:
    """The comparison on ever more replicates, ending with what `compare` gives."""
    whole = Compare.given(scenario=scenario)
    jobs = [job for run in whole.arm_runs() for job in run.jobs()]
    missing = (job.replicate for job in jobs if job.key not in runner.finished)
    count = max(2, min(missing, default=scenario.replicates))  # One gives no intervals.
    # In a long run, fewer replicates might stop at another horizon.
    while count < scenario.replicates and not scenario.long_run:
        yield Compare.given(scenario=scenario, replicates=count).results(runner)
        count *= 3
    yield whole.results(runner)


def tipping_point(scenario: Scenario, runner: Runner) -> Results:
    """The edge at which the baseline locks in."""
    return Tipping.given(scenario=scenario, arms=BASELINE, rules=False, world="as-given").results(
        runner
    )

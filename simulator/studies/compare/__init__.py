"""`run` and `compare`: the arms of one scenario, on the same random numbers."""

from pathlib import Path

from simulator.reporting.results import Results
from simulator.scenario.keys import Overrides
from simulator.scenario.loading import Source, choose_arms
from simulator.scenario.schema import BASELINE
from simulator.studies.compare import design
from simulator.studies.options import Arms, Options, public_command, stored_options
from simulator.studies.running import run_experiment


@public_command
def run(
    scenario: Source,
    policy: Arms = None,
    *,
    long_run: bool | None = None,
    trace: int | None = None,
    overrides: Overrides | None = None,
    seed: int | None = None,
    replicates: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    quiet: bool = True,
    report: bool = True,
) -> Results:
    """Where does this market go?

    Args:
        scenario: A bundled name, a file, a manifest, a dictionary or a Scenario.
        policy: The arm to run in place of the baseline, or a list of arms.
        trace: Store the histories of this many sampled applicants and employers.
    """
    options = Options.among(locals())
    market = options.scenario(scenario)
    own = stored_options(scenario, "run", "compare", arms=None, trace=trace)
    arms = own["arms"] or [BASELINE]
    if policy:
        named = [policy] if isinstance(policy, str) else policy
        arms = list(dict.fromkeys(choose_arms(market, arm)[-1] for arm in named))
    experiment = design.plan("run", market, arms, own["trace"])
    return run_experiment(experiment, options)


@public_command
def compare(
    scenario: Source,
    policy: Arms = None,
    *,
    long_run: bool | None = None,
    trace: int | None = None,
    overrides: Overrides | None = None,
    seed: int | None = None,
    replicates: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    quiet: bool = True,
    report: bool = True,
) -> Results:
    """What does each policy change?

    Args:
        scenario: A bundled name, a file, a manifest, a dictionary or a Scenario.
        policy: The arms to run beside the baseline; by default all. "a+b" combines two.
        trace: Store the histories of this many sampled applicants and employers.
    """
    options = Options.among(locals())
    market = options.scenario(scenario)
    own = stored_options(scenario, "run", "compare", arms=policy, trace=trace)
    arms = choose_arms(market, own["arms"])
    experiment = design.plan("compare", market, arms, own["trace"])
    return run_experiment(experiment, options)

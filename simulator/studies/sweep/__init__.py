"""`sweep`: outcomes over a grid of scenarios."""

from pathlib import Path

from simulator.experiments.playing import for_search
from simulator.market.metrics import LEADER
from simulator.reporting.results import Results
from simulator.scenario.keys import Overrides
from simulator.scenario.loading import Source
from simulator.studies.options import Arms, Options, public_command, stored_options
from simulator.studies.running import run_experiment
from simulator.studies.sweep import design
from simulator.studies.sweep.grid import Vary


@public_command
def sweep(
    scenario: Source,
    vary: Vary | None = None,
    policy: Arms = None,
    *,
    verdict: bool | None = None,
    metric: str | None = None,
    refine: bool | None = None,
    long_run: bool | None = None,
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
    """Where does the outcome change?

    Args:
        scenario: A bundled name, a file, a manifest, a dictionary or a Scenario.
        vary: Keys mapped to their values, or a list such as ["evidence.strength=0:1:6"].
        policy: The arms to run beside the baseline; by default all. "a+b" combines two.
        verdict: Also give the verdict of `lockin` at each point.
        metric: The metric that the findings and the map show; by default top_model_share.
        refine: Map the verdicts, simulating only as much as it takes to find their boundaries.
    """
    options = Options.among(locals())
    market = for_search(options.scenario(scenario))
    given = {"verdict": verdict, "metric": metric, "refine": refine}
    own = stored_options(scenario, "sweep", vary=vary, arms=policy, **given)
    experiment = design.plan(
        market,
        own["vary"] or [],
        own["arms"],
        bool(own["verdict"]),
        own["metric"] or LEADER,
        bool(own["refine"]),
    )
    return run_experiment(experiment, options)

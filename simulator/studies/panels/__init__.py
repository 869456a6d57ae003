"""`panels`: every panel of judges, by bias, quality of hires and cost."""

from pathlib import Path

from simulator.reporting.results import Results
from simulator.scenario.checks import check_models_screen
from simulator.scenario.keys import Overrides
from simulator.scenario.loading import Source
from simulator.studies.options import Options, public_command, stored_options
from simulator.studies.panels import design
from simulator.studies.running import run_experiment


@public_command
def panels(
    scenario: Source,
    size: int | None = None,
    *,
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
    """Which panel of judges is best?

    Args:
        scenario: A bundled name, a file, a manifest, a dictionary or a Scenario.
        size: The number of judges on a panel; by default 3.
    """
    options = Options.among(locals())
    market = options.scenario(scenario)
    check_models_screen(market)
    own = stored_options(scenario, "panels", size=size)
    size = 3 if own["size"] is None else own["size"]
    return run_experiment(design.plan(market, size), options)

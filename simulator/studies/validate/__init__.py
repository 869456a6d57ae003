"""`validate`: the published experiments, repeated with the market's own scoring and voting."""

from pathlib import Path

from simulator.reporting.results import Results
from simulator.scenario.keys import Overrides
from simulator.studies.options import Options, public_command
from simulator.studies.running import run_experiment
from simulator.studies.validate import design


@public_command
def validate(
    *,
    overrides: Overrides | None = None,
    seed: int | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    quiet: bool = True,
    report: bool = True,
) -> Results:
    """Does the model reproduce what was published? See the column `validation.holds`.

    Args:
    """
    options = Options.among(locals())
    market = options.scenario({"name": "published"}, {"evidence.cross_model": 1})
    return run_experiment(design.plan(market), options)

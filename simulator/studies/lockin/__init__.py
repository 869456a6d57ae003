"""`lockin`: whether history picks the winner."""

from pathlib import Path

from simulator.common.errors import InputError
from simulator.reporting.results import Results
from simulator.scenario.checks import check_models_screen
from simulator.scenario.keys import Overrides
from simulator.scenario.loading import Source, choose_arms
from simulator.studies.lockin import design, timing
from simulator.studies.options import Arms, Options, public_command, stored_options
from simulator.studies.running import run_experiment


@public_command
def lockin(
    scenario: Source,
    policy: Arms = None,
    *,
    knockouts: bool | None = None,
    repeal: bool | None = None,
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
    """Lock-in, dominance or neither?

    Args:
        scenario: A bundled name, a file, a manifest, a dictionary or a Scenario.
        policy: The arms to run beside the baseline; by default all. "a+b" combines two.
        knockouts: False leaves out the table that cuts one link of the loop at a time.
        repeal: Whether to see what follows when each policy is repealed. By default, this is
            done if the knock-outs are.
    """
    options = Options.among(locals())
    market = options.scenario(scenario)
    check_models_screen(market)
    own = stored_options(scenario, "lockin", arms=policy, knockouts=knockouts, repeal=repeal)
    arms, knockouts = choose_arms(market, own["arms"]), own["knockouts"] is not False
    if repeal and not any(timing.repealed(market, arm) for arm in arms):
        raise InputError("--repeal: no arm has a policy to repeal. Add a --policy, or drop it.")
    repeal = knockouts if own["repeal"] is None else own["repeal"]
    return run_experiment(design.plan(market, arms, knockouts, repeal), options)

"""`sensitivity`: which unknown decides the outcome."""

from collections.abc import Iterable
from pathlib import Path

from simulator.common.errors import InputError
from simulator.experiments.playing import for_search
from simulator.experiments.sampling import held_keys
from simulator.reporting.results import Results
from simulator.scenario.keys import Overrides, parse_overrides
from simulator.scenario.loading import Source, choose_arms
from simulator.studies.options import Arms, Options, public_command, stored_options
from simulator.studies.running import run_experiment
from simulator.studies.sensitivity import design


@public_command
def sensitivity(
    scenario: Source,
    policy: Arms = None,
    *,
    method: str | None = None,
    samples: int | None = None,
    markets: int | None = None,
    metric: str | None = None,
    vary: Iterable[str] | None = None,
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
    """Which unknown decides it? Each sampled market runs once, unless `replicates` says more.

    Args:
        scenario: A bundled name, a file, a manifest, a dictionary or a Scenario.
        policy: The arms to run beside the baseline; by default all. "a+b" combines two.
        method: "morris" (the default) or "sobol".
        samples: Morris paths (by default 20), or Sobol base samples (by default 64).
        markets: The number of plausible markets to try the policies in; by default 100.
        metric: The outcome to explain; by default "top_model_share".
        vary: Sample only these keys, each as "KEY" or "KEY=LOW:HIGH".
    """
    options = Options.among(locals())
    market = for_search(options.scenario(scenario))
    changed = list(parse_overrides(overrides))
    own = stored_options(
        scenario,
        "sensitivity",
        arms=policy,
        method=method,
        samples=samples,
        markets=markets,
        metric=metric,
        vary=[vary] if isinstance(vary, str) else vary and list(vary),
        replicates=market.replicates if replicates or "replicates" in changed else None,
    )
    if markets is not None and len(choose_arms(market, own["arms"])) == 1:
        raise InputError("--markets: there is no policy to try in them. Add one, or drop it.")
    stated = {key: value for key, value in own.items() if value is not None}
    held = held_keys(scenario, "sensitivity", market, changed)
    return run_experiment(design.plan(market, held=held, **stated), options)

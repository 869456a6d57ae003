"""`decide`: the cheapest policy that meets some targets, whichever hypothesis is true."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from simulator.common.sections import parse
from simulator.experiments.playing import for_search
from simulator.experiments.sampling import held_keys
from simulator.experiments.worlds import Hypothesis, read_hypotheses
from simulator.reporting.results import Results
from simulator.scenario.checks import check_models_screen
from simulator.scenario.keys import Overrides, parse_overrides
from simulator.scenario.loading import Source, load_scenario
from simulator.scenario.schema import Scenario
from simulator.studies.decide import design
from simulator.studies.options import Arms, Options, public_command, stored_options
from simulator.studies.running import run_experiment


@public_command
def decide(
    scenario: Source,
    target: str | Iterable[str] | None = None,
    *,
    policy: Arms = None,
    world: Source | Iterable[Source] | None = None,
    rule: str | Iterable[str] | None = None,
    draws: int | None = None,
    require: float | None = None,
    pairs: int | None = None,
    polish: str | float | tuple[float, float] | None = None,
    vary: str | Iterable[str] | None = None,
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
    """What is the cheapest policy that meets the targets, whichever hypothesis is true?

    Each world runs once, unless `replicates` says more.

    Args:
        scenario: A bundled name, a file, a manifest, a dictionary or a Scenario.
        target: Limits such as "top_model_share<=0.5", "hire_quality>=baseline-0.05" (from no
            policy) or "effective_models>=control-0.5" (from no policy and no bias). By default
            those last two, "top_model_share<=control+0.15" and "displaced<=0.1".
        policy: The candidates beside the baseline; by default all but shocks. "a+b" combines two.
        world: Hypotheses about the judges: "own-style", "as-measured", "whole-resume", "as-given",
            a folder or evidence file from `calibrate`, or a scenario. By default the scenario's
            `worlds`; or as-given, if it says how judges behave; or else the first three.
        rule: The employer rules to try; by default the built-in ones and the scenario's.
        draws: Worlds per hypothesis; by default 16, or more with under three hypotheses.
        require: The share of each hypothesis's worlds in which to meet every target; 0.8.
        pairs: The most pairs of policies to add as candidates; by default 4.
        polish: The share of a model's advantage that is better writing; by default (0, 0.5).
        vary: Draw only these keys, each as "KEY" or "KEY=LOW:HIGH".
    """
    options = Options.among(locals())
    market, changed = options.scenario(scenario), list(parse_overrides(overrides))
    own = stored_options(
        scenario,
        "decide",
        hypotheses=None,
        arms=policy,
        targets=_listed(target),
        rules=_listed(rule),
        draws=draws,
        require=require,
        pairs=pairs,
        polish=polish,
        vary=_listed(vary),
        replicates=market.replicates if replicates or "replicates" in changed else None,
        horizon=None,
    )
    if horizon := own.pop("horizon"):
        market = load_scenario(market, {"rounds": horizon})
    market = for_search(market)
    check_models_screen(market)
    stored = [parse(Hypothesis, each, under="hypotheses") for each in own.pop("hypotheses") or ()]
    named, files = read_hypotheses(_listed(world) or ())
    stated = {key: value for key, value in own.items() if value is not None}
    held = held_keys(scenario, "decide", market, changed)
    experiment = design.plan(market, named or stored, files, held=held, changed=changed, **stated)
    return run_experiment(experiment, options)


def _listed(given: Any) -> list[Any] | None:
    if isinstance(given, str | Path | Mapping | Scenario):
        return [given]
    return None if given is None else list(given)

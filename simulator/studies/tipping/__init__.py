"""`tipping`: the value of a key at which an event becomes more likely than not."""

from pathlib import Path

from simulator.experiments.events import LOCK_IN
from simulator.experiments.playing import for_search
from simulator.reporting.results import Results
from simulator.scenario.checks import check_models_screen
from simulator.scenario.keys import Overrides
from simulator.scenario.loading import Source
from simulator.studies.options import Arms, Options, public_command, stored_options
from simulator.studies.running import run_experiment
from simulator.studies.tipping import design
from simulator.studies.tipping.spans import Vary


@public_command
def tipping(
    scenario: Source,
    vary: Vary | None = None,
    event: str | None = None,
    policy: Arms = None,
    *,
    precision: float | None = None,
    intensities: bool | None = None,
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
    """How much does it take to tip the market?

    Args:
        scenario: A bundled name, a file, a manifest, a dictionary or a Scenario.
        vary: The key and its range, as "KEY=LOW:HIGH" or {KEY: (LOW, HIGH)}. By default
            evidence.strength, over a range that reaches an own-text edge of 2.
        event: "lock-in" (the default), "majority" or "wins:MODEL".
        policy: The arms to run beside the baseline; by default all. "a+b" combines two.
        precision: The half-width of the 95% interval to aim for; by default 1/50 of the range.
        intensities: Repeat the baseline's search across the plausible range of both sides'
            intensities. By default, only when searching for the edge at which lock-in starts.
    """
    options = Options.among(locals())
    market = for_search(options.scenario(scenario))
    check_models_screen(market)
    given = {"precision": precision, "intensities": intensities}
    own = stored_options(scenario, "tipping", vary=vary, event=event, arms=policy, **given)
    experiment = design.plan(
        market,
        own["vary"],
        own["event"] or LOCK_IN,
        own["arms"],
        own["precision"],
        own["intensities"],
    )
    return run_experiment(experiment, options)

"""`hiresim sweep`."""

from typing import Annotated, Any

from simulator.cli import flags
from simulator.cli.flags import FOR_MARKETS, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import run_command


@command(Purpose.MARKETS, FOR_MARKETS)
def sweep(
    scenario: flags.Scenario,
    vary: Annotated[
        list[str] | None,
        flag("--vary", "KEY=LOW:HIGH:STEPS or KEY=a,b,c. Repeatable.", "KEY=VALUES"),
    ] = None,
    policy: flags.Policies = None,
    verdict: Annotated[bool, flag("--verdict", "Also map lock-in, dominance and plural.")] = False,
    metric: Annotated[
        str | None, flag("--metric", "The metric to show. Default: top_model_share.", "NAME")
    ] = None,
    refine: Annotated[
        bool, flag("--refine", "Map verdicts, with most runs near their boundaries.")
    ] = False,
    long_run: flags.LongRun = False,
    **shared: Any,
) -> None:
    """Where does the outcome change?"""
    run_command(
        "sweep",
        scenario,
        shared,
        vary=vary or None,
        policy=policy or None,
        verdict=verdict or None,
        metric=metric,
        refine=refine or None,
        long_run=long_run or None,
    )

"""`hiresim sensitivity`."""

from typing import Annotated, Any

from simulator.cli import flags
from simulator.cli.flags import FOR_MARKETS, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import run_command


@command(Purpose.MARKETS, FOR_MARKETS)
def sensitivity(
    scenario: flags.Scenario,
    policy: flags.Policies = None,
    method: Annotated[str | None, flag("--method", "morris (default) or sobol.", "NAME")] = None,
    samples: Annotated[
        int | None, flag("--samples", "Morris paths (20), or Sobol base samples (64).", "N")
    ] = None,
    markets: Annotated[
        int | None, flag("--markets", "Plausible markets to try the policies in (100).", "N")
    ] = None,
    metric: Annotated[
        str | None, flag("--metric", "What to explain. Default: top_model_share.", "NAME")
    ] = None,
    vary: Annotated[
        list[str] | None, flag("--vary", "Sample only this key. Repeatable.", "KEY[=LOW:HIGH]")
    ] = None,
    long_run: flags.LongRun = False,
    **shared: Any,
) -> None:
    """Which unknown decides it?

    Each sampled market runs once, unless --replicates says more. With --policy, the unknowns
    behind that policy's effect are ranked too.
    """
    own = {"method": method, "samples": samples, "markets": markets, "metric": metric}
    unless_stored = {"policy": policy or None, "vary": vary or None, "long_run": long_run or None}
    run_command("sensitivity", scenario, shared, **own, **unless_stored)

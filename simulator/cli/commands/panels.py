"""`hiresim panels`."""

from typing import Annotated, Any

from simulator.cli import flags
from simulator.cli.flags import FOR_MARKETS, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import run_command


@command(Purpose.POLICIES, FOR_MARKETS)
def panels(
    scenario: flags.Scenario,
    size: Annotated[int | None, flag("--size", "Judges on a panel. Default: 3.", "N")] = None,
    long_run: flags.LongRun = False,
    **shared: Any,
) -> None:
    """Which panel of judges is best?

    Panels are compared in a frozen market. With --long-run, the market then moves under each
    unbeaten panel, to show where that leads.
    """
    run_command("panels", scenario, shared, size=size, long_run=long_run or None)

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
    **shared: Any,
) -> None:
    """Which panel of judges is best?"""
    run_command("panels", scenario, shared, size=size)

"""`hiresim tipping`."""

from typing import Annotated, Any

from simulator.cli import flags
from simulator.cli.flags import FOR_MARKETS, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import run_command


@command(Purpose.MARKETS, FOR_MARKETS)
def tipping(
    scenario: flags.Scenario,
    vary: Annotated[
        list[str] | None,
        flag("--vary", "The key to search along. Default: evidence.strength.", "KEY=LOW:HIGH"),
    ] = None,
    event: Annotated[
        str | None, flag("--event", "lock-in (the default), majority or wins:MODEL.", "EVENT")
    ] = None,
    policy: flags.Policies = None,
    precision: Annotated[
        float | None,
        flag("--precision", "The margin to aim for. Default: 1/50 of the range.", "MARGIN"),
    ] = None,
    intensities: Annotated[
        bool | None,
        flag(
            "--intensities/--no-intensities",
            "Repeat the search with other intensities. Default: only for the edge of lock-in.",
        ),
    ] = None,
    long_run: flags.LongRun = False,
    **shared: Any,
) -> None:
    """How much does it take to tip the market?"""
    run_command(
        "tipping",
        scenario,
        shared,
        vary=vary or None,
        event=event,
        policy=policy or None,
        precision=precision,
        intensities=intensities,
        long_run=long_run or None,
    )

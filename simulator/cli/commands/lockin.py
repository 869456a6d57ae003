"""`hiresim lockin`."""

from typing import Annotated, Any

from simulator.cli import flags
from simulator.cli.flags import FOR_MARKETS, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import run_command


@command(Purpose.MARKETS, FOR_MARKETS)
def lockin(
    scenario: flags.Scenario,
    policy: flags.Policies = None,
    no_knockouts: Annotated[
        bool, flag("--no-knockouts", "Leave out the knock-outs, and the repeal of policies.")
    ] = False,
    repeal: Annotated[
        bool | None,
        flag(
            "--repeal/--no-repeal",
            "See what follows each policy's repeal. Default: with the knock-outs.",
        ),
    ] = None,
    long_run: flags.LongRun = False,
    **shared: Any,
) -> None:
    """Lock-in, dominance or neither?"""
    knockouts = False if no_knockouts else None
    run_command(
        "lockin",
        scenario,
        shared,
        policy=policy or None,
        knockouts=knockouts,
        repeal=repeal,
        long_run=long_run or None,
    )

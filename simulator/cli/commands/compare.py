"""`hiresim run` and `hiresim compare`."""

from typing import Annotated, Any

from simulator.cli import flags
from simulator.cli.flags import FOR_MARKETS, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import run_command

Trace = Annotated[
    int | None, flag("--trace", "Store the histories of N sampled applicants and employers.", "N")
]


@command(Purpose.MARKETS, FOR_MARKETS)
def run(
    scenario: flags.Scenario,
    policy: Annotated[
        str | None, flag("--policy", "Run this arm, not the baseline; a+b combines.", "NAME")
    ] = None,
    long_run: flags.LongRun = False,
    trace: Trace = None,
    **shared: Any,
) -> None:
    """Where does this market go?"""
    run_command("run", scenario, shared, policy=policy, long_run=long_run or None, trace=trace)


@command(Purpose.MARKETS, FOR_MARKETS)
def compare(
    scenario: flags.Scenario,
    policy: flags.Policies = None,
    long_run: flags.LongRun = False,
    trace: Trace = None,
    **shared: Any,
) -> None:
    """What does each policy change?"""
    run_command(
        "compare", scenario, shared, policy=policy or None, long_run=long_run or None, trace=trace
    )

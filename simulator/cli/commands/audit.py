"""`hiresim audit`."""

from typing import Annotated, Any

import typer

from simulator.cli import flags
from simulator.cli.flags import FOR_TRIALS, flag
from simulator.cli.log_flags import Judges, LowIsBest, Missing, Rename, Rescale
from simulator.cli.registry import Purpose, command
from simulator.cli.running import pairs, run_command


@command(Purpose.JUDGES, ("workers", *FOR_TRIALS))
def audit(
    source: Annotated[
        str, typer.Argument(metavar="SCENARIO|FILE", help="A scenario, or a log of scores.")
    ],
    policy: flags.Policies = None,
    items: Annotated[
        int | None, flag("--items", "Matched résumés to simulate. Default: 1000.", "N")
    ] = None,
    reference: flags.Reference = None,
    column: flags.Columns = None,
    judge: Judges = None,
    missing: Missing = None,
    rename: Rename = None,
    low_is_best: LowIsBest = None,
    rescale: Rescale = None,
    **shared: Any,
) -> None:
    """Is this judge biased, and could I tell?"""
    run_command(
        "audit",
        source,
        shared,
        policy=policy or None,
        items=items,
        reference=reference,
        columns=pairs(column, "--column"),
        judge=judge,
        missing=missing,
        rename=pairs(rename, "--rename"),
        low_is_best=low_is_best,
        rescale=rescale,
    )

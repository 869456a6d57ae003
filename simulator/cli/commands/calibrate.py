"""`hiresim calibrate`."""

from typing import Annotated, Any

import typer

from simulator.cli import flags
from simulator.cli.flags import FOR_FILES, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import pairs, run_command


@command(Purpose.JUDGES, FOR_FILES)
def calibrate(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="Judgements or counts: CSV, TSV, JSON Lines or xlsx."),
    ],
    reference: flags.Reference = None,
    column: flags.Columns = None,
    winner: Annotated[
        list[str] | None,
        flag(
            "--winner",
            "What a winner cell means: 1=a, 0=tie, error=skip. Repeatable.",
            "VALUE=SIDE",
        ),
    ] = None,
    shuffled: Annotated[bool, flag("--shuffled", "Author a was not always shown first.")] = False,
    **shared: Any,
) -> None:
    """What do my own judges' logs say?"""
    own = {"columns": pairs(column, "--column"), "winners": pairs(winner, "--winner")}
    run_command("calibrate", file, shared, reference=reference, shuffled=shuffled, **own)

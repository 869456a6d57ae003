"""`hiresim measure`."""

from typing import Annotated, Any

import typer

from simulator.cli.flags import FOR_FILES, flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import run_command


@command(Purpose.JUDGES, ("resume", *FOR_FILES))
def measure(
    plan: Annotated[
        str, typer.Argument(metavar="PLAN", help="A TOML file of models and their endpoints.")
    ],
    dry_run: Annotated[
        bool, flag("--dry-run", "Call nothing: show the hosts, prompts, calls and cost.")
    ] = False,
    **shared: Any,
) -> None:
    """Do today's models favour their own résumés?"""
    run_command("measure", plan, shared, dry_run=dry_run)

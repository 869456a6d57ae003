"""`hiresim report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import simulator
from simulator.cli.registry import Purpose, command
from simulator.cli.running import exit_codes, print_results


@command(Purpose.BROWSE, ["quiet"])
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")], **shared: Any
) -> None:
    """Draw the figures and the page again from stored results."""
    with exit_codes():
        print_results(simulator.report(folder))

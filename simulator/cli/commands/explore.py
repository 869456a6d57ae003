"""`hiresim explore`."""

from typing import Annotated

import typer

import simulator
from simulator.cli.flags import flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import exit_codes


@command(Purpose.BROWSE)
def explore(
    scenario: Annotated[
        str, typer.Argument(metavar="[SCENARIO]", help="The scenario to open with.")
    ] = "lock-in",
    port: Annotated[int | None, flag("--port", "Default: 8501, or the next free one.", "N")] = None,
    no_browser: Annotated[bool, flag("--no-browser", "Only print the address.")] = False,
) -> None:
    """The same questions, in a browser."""
    with exit_codes():
        simulator.explore(scenario, port=port, browser=not no_browser)

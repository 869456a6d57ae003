"""`hiresim list` and `hiresim show`."""

import io
import json
import sys
from typing import Annotated, Any

import typer

import simulator
from simulator.cli.flags import flag
from simulator.cli.registry import Purpose, command
from simulator.cli.running import exit_codes


@command(Purpose.BROWSE)
def list_(
    what: Annotated[
        str | None,
        typer.Argument(metavar="[WHAT]", help="scenarios, policies, models or occupations."),
    ] = None,
) -> None:
    """What is there?"""
    with exit_codes():
        from simulator.reporting.terminal import print_catalogue
        from simulator.studies.catalogue import catalogue

        for name in [what] if what else ["scenarios", "policies", "models"]:
            print_catalogue(name, catalogue(name))


@command(Purpose.BROWSE, ["overrides"])
def show(
    scenario: Annotated[
        str | None, typer.Argument(metavar="SCENARIO", help="A bundled name or a file.")
    ] = None,
    schema: Annotated[
        bool, flag("--schema", "Print the JSON Schema of scenario files instead.")
    ] = False,
    **shared: Any,
) -> None:
    """What does this scenario resolve to? Prints TOML to start from."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # TOML is UTF-8, wherever it is redirected to.
    with exit_codes():
        if schema:
            from simulator.scenario.json_schema import json_schema

            print(json.dumps(json_schema(), indent=1))
        elif scenario is None:
            raise simulator.InputError("name a scenario, as in: hiresim show lock-in")
        else:
            print(simulator.show(scenario, **shared), end="")

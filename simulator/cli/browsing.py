"""The commands that run no study. Each imports the library only when it is called."""

import io
import json
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

import simulator
from simulator.cli.running import exit_codes, print_results
from simulator.common.errors import InputError


def list_(
    what: Annotated[
        str | None,
        typer.Argument(metavar="[WHAT]", help="scenarios, policies, models or occupations."),
    ] = None,
) -> None:
    """What is there?"""
    with exit_codes():
        from simulator.reporting.terminal import print_catalogue

        for name in [what] if what else ["scenarios", "policies", "models"]:
            print_catalogue(name, simulator.list(name))


def show(
    scenario: Annotated[
        str | None, typer.Argument(metavar="SCENARIO", help="A bundled name or a file.")
    ] = None,
    schema: Annotated[
        bool, typer.Option("--schema", help="Print the JSON Schema of scenario files instead.")
    ] = False,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a dotted key.")
    ] = None,
) -> None:
    """What does this scenario resolve to? Prints TOML to start from."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # TOML is UTF-8, wherever it is redirected to.
    with exit_codes():
        if schema:
            from simulator.scenario.json_schema import json_schema

            import_module("simulator.policies")
            print(json.dumps(json_schema(), indent=1))
        elif scenario is None:
            raise InputError("name a scenario, as in: hiresim show lock-in")
        else:
            print(simulator.show(scenario, overrides), end="")


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Draw the figures and the page again from stored results."""
    with exit_codes():
        if not quiet and folder.exists():
            print("Drawing the figures", file=sys.stderr)
        print_results(simulator.report(folder))


def explore(
    scenario: Annotated[
        str, typer.Argument(metavar="[SCENARIO]", help="The scenario to open with.")
    ] = "overview",
    port: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 8501, or the next free one.")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """The same questions, in a browser."""
    with exit_codes():
        simulator.explore(scenario, port=port, browser=not no_browser)


BROWSING: dict[str, Callable[..., None]] = {
    "list": list_,
    "show": show,
    "report": report,
    "explore": explore,
}

"""The `hiresim` command. It imports the library only once a command needs it."""

import io
import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import simulator
from simulator.cli.running import exit_codes, import_file, print_results
from simulator.common.errors import InputError, suggest
from simulator.common.garbage import collect_seldom
from simulator.common.version import __version__
from simulator.scenario.registry import first_line
from simulator.studies.index import all_studies, study_named

HEADINGS = {
    "simulator.studies.": "Ask about a market",
    "simulator.judges.": "Measure and check judges",
}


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
            from simulator.scenario.writing import json_schema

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


class Commands(Mapping[str, Any]):
    """Each is made when it is asked for."""

    def __iter__(self) -> Iterator[str]:
        return iter([*all_studies(), *BROWSING])

    def __len__(self) -> int:
        return len(all_studies()) + len(BROWSING)

    def __getitem__(self, name: str) -> Any:
        if name in BROWSING:
            function = BROWSING[name]
        elif study := study_named(name):
            from simulator.cli.studies import command_for

            function = command_for(name, study)
        else:
            raise KeyError(name)
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command(name)(function)
        return typer.main.get_command(alone)


class Hiresim(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = Commands()  # type: ignore[assignment]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`--import` may stand anywhere, and acts first, since the file may add the command."""
        others, given = [], iter(args)
        for argument in given:
            flag, equals, value = argument.partition("=")
            if flag == "--import":
                with exit_codes():
                    import_file(value if equals else next(given, ""))
            else:
                others.append(argument)
        return super().parse_args(ctx, others)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in list(self.commands):
            fix = suggest(args[0], self.commands)
            ctx.fail(f"No such command '{args[0]}'. {fix} For your own, add --import FILE.py.")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for name, (module, question) in all_studies().items():
            heading = next(
                (h for home, h in HEADINGS.items() if module.startswith(home)), "Your own"
            )
            sections[heading].append((f"{name:12}", question))
        sections["Look around"] = [(f"{name:12}", first_line(f)) for name, f in BROWSING.items()]
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(sorted(rows))


app = typer.Typer(
    cls=Hiresim,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Plain help starts several times faster.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"hiresim {__version__}")
        raise typer.Exit


@app.callback()
def hiresim(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--import",
            metavar="FILE.py",
            help="Load your own policies, rules, metrics or studies. Repeatable, with any command.",
        ),
    ] = None,
) -> None:
    """Simulate hiring markets in which LLMs write and screen résumés.

    Start with: hiresim compare overview
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # An old console must not lose a finished run.
    # Figures only go to files. A notebook passes on its own backend, which may not exist here.
    os.environ["MPLBACKEND"] = "agg"
    collect_seldom()
    app(prog_name="hiresim")

"""The `hiresim` command. It imports the library only once a command needs it."""

import io
import os
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import simulator
from simulator.cli import commands
from simulator.cli.registry import COMMANDS, Purpose


class CommandsByPurpose(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for purpose in Purpose:
            names = [name for name, (own, _) in COMMANDS.items() if own is purpose]
            with formatter.section(purpose.value):
                formatter.write_dl(
                    [(f"{name:12}", self.commands[name].get_short_help_str(80)) for name in names]
                )


app = typer.Typer(
    cls=CommandsByPurpose,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Plain help starts several times faster.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"hiresim {simulator.__version__}")
        raise typer.Exit


@app.callback()
def hiresim(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Simulate hiring markets in which LLMs write and screen résumés.

    Start with: hiresim compare lock-in
    """


for module in iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{module.name}")
for name, (_, function) in COMMANDS.items():
    app.command(name)(function)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # An old console must not lose a finished run.
    # Figures only go to files. A notebook passes on its own backend, which may not exist here.
    os.environ["MPLBACKEND"] = "agg"
    app(prog_name="hiresim")

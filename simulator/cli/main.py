"""The `hiresim` command. It imports the library only once a command needs it."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import simulator
from simulator.cli import flags
from simulator.cli.flags import FOR_FILES, FOR_MARKETS, FOR_TRIALS, flag
from simulator.cli.running import FAILED, announce, carry_out, exit_codes, pairs, with_flags

app = typer.Typer(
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


@app.command("list")
def list_(
    what: Annotated[
        str | None,
        typer.Argument(metavar="[WHAT]", help="scenarios, policies, models or occupations."),
    ] = None,
) -> None:
    """What is there?"""
    with exit_codes():
        from simulator.api.catalogue import catalogue
        from simulator.reporting.terminal import print_catalogue

        for name in [what] if what else ["scenarios", "policies", "models"]:
            print_catalogue(name, catalogue(name))


@app.command()
@with_flags(["overrides"])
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
            from simulator.reference import json_schema

            print(json.dumps(json_schema(), indent=1))
        elif scenario is None:
            raise simulator.InputError("name a scenario, as in: hiresim show lock-in")
        else:
            print(simulator.show(scenario, **shared), end="")


@app.command()
@with_flags(FOR_MARKETS)
def run(
    scenario: flags.Scenario,
    policy: Annotated[
        str | None, flag("--policy", "Run this arm, not the baseline; a+b combines.", "NAME")
    ] = None,
    **shared: Any,
) -> None:
    """Where does this market go?"""
    carry_out("run", scenario, shared, policy=policy)


@app.command()
@with_flags(FOR_MARKETS)
def compare(scenario: flags.Scenario, policy: flags.Policies = None, **shared: Any) -> None:
    """What does each policy change?"""
    carry_out("compare", scenario, shared, policy=policy or None)


@app.command()
@with_flags(["quiet"])
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")], **shared: Any
) -> None:
    """Draw the figures and the page again from stored results."""
    with exit_codes():
        announce(simulator.report(folder))


@app.command()
@with_flags(("workers", *FOR_TRIALS))
def validate(**shared: Any) -> None:
    """Does the model reproduce what was published?"""
    from simulator.reporting.stories.validate import failures

    if failures(carry_out("validate", None, shared).validation):
        raise SystemExit(FAILED)


@app.command()
@with_flags(FOR_MARKETS)
def lockin(
    scenario: flags.Scenario,
    policy: flags.Policies = None,
    no_knockouts: Annotated[bool, flag("--no-knockouts", "Leave out the knock-out table.")] = False,
    **shared: Any,
) -> None:
    """Lock-in, dominance or neither?"""
    knockouts = False if no_knockouts else None
    carry_out("lockin", scenario, shared, policy=policy or None, knockouts=knockouts)


@app.command()
@with_flags(FOR_MARKETS)
def panels(
    scenario: flags.Scenario,
    size: Annotated[int | None, flag("--size", "Judges on a panel. Default: 3.", "N")] = None,
    **shared: Any,
) -> None:
    """Which panel of judges is best?"""
    carry_out("panels", scenario, shared, size=size)


@app.command()
@with_flags(FOR_MARKETS)
def sweep(
    scenario: flags.Scenario,
    vary: Annotated[
        list[str] | None,
        flag("--vary", "KEY=LOW:HIGH:STEPS or KEY=a,b,c. Repeatable.", "KEY=VALUES"),
    ] = None,
    policy: flags.Policies = None,
    verdict: Annotated[bool, flag("--verdict", "Also map lock-in, dominance and plural.")] = False,
    **shared: Any,
) -> None:
    """Where does the outcome change?"""
    carry_out(
        "sweep", scenario, shared, vary=vary or None, policy=policy or None, verdict=verdict or None
    )


@app.command()
@with_flags(FOR_MARKETS)
def sensitivity(
    scenario: flags.Scenario,
    policy: flags.Policies = None,
    method: Annotated[str | None, flag("--method", "morris (default) or sobol.", "NAME")] = None,
    samples: Annotated[
        int | None, flag("--samples", "Morris paths (20), or Sobol base samples (64).", "N")
    ] = None,
    markets: Annotated[
        int | None, flag("--markets", "Plausible markets to try the policies in (100).", "N")
    ] = None,
    metric: Annotated[
        str | None, flag("--metric", "What to explain. Default: top_writer_share.", "NAME")
    ] = None,
    vary: Annotated[
        list[str] | None, flag("--vary", "Sample only this key. Repeatable.", "KEY[=LOW:HIGH]")
    ] = None,
    **shared: Any,
) -> None:
    """Which unknown decides it?

    Each sampled market runs once, unless --replicates says more. With --policy, the unknowns
    behind that policy's effect are ranked too.
    """
    own = {"method": method, "samples": samples, "markets": markets, "metric": metric}
    carry_out("sensitivity", scenario, shared, policy=policy or None, vary=vary or None, **own)


@app.command()
@with_flags(FOR_FILES)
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
    carry_out("calibrate", file, shared, reference=reference, shuffled=shuffled, **own)


@app.command()
@with_flags(("workers", *FOR_TRIALS))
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
    **shared: Any,
) -> None:
    """Is this judge biased, and could I tell?"""
    own = {"items": items, "reference": reference, "columns": pairs(column, "--column")}
    carry_out("audit", source, shared, policy=policy or None, **own)


@app.command()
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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # An old console must not lose a finished run.
    app(prog_name="hiresim")

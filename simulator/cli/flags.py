"""The flags that commands share, defined once so that they agree."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def flag(name: str, help: str, metavar: str | None = None) -> Any:
    return Option(name, help=help, metavar=metavar, show_default=False)


Scenario = Annotated[
    str, Argument(metavar="SCENARIO", help="A bundled name, a TOML or JSON file, or a manifest.")
]
Policies = Annotated[
    list[str] | None,
    flag("--policy", "An arm beside the baseline; a+b combines. Repeatable. Default: all.", "NAME"),
]
LongRun = Annotated[bool, flag("--long-run", "Play on until the market has settled.")]
Reference = Annotated[
    str | None, flag("--reference", "The writer that counts as zero. Default: human.", "NAME")
]
Columns = Annotated[
    list[str] | None,
    flag("--column", "Name a column, as in judge=reviewer. Repeatable.", "ROLE=NAME"),
]

SHARED: dict[str, tuple[Any, Any]] = {  # Each one's type and default.
    "overrides": (
        Annotated[list[str] | None, flag("--set", "Change a dotted key. Repeatable.", "KEY=VALUE")],
        None,
    ),
    "seed": (Annotated[int | None, flag("--seed", "Replaces the scenario's seed.", "N")], None),
    "replicates": (
        Annotated[int | None, flag("--replicates", "Independent markets for each arm.", "N")],
        None,
    ),
    "workers": (
        Annotated[
            int | None,
            flag("--workers", "Processes. Default: all cores, or one for small jobs.", "N"),
        ],
        None,
    ),
    "scheduler": (
        Annotated[str | None, flag("--scheduler", "Run on this Dask cluster.", "ADDRESS")],
        None,
    ),
    "resume": (Annotated[bool, flag("--resume", "Finish the broken run in --out.")], False),
    "out": (
        Annotated[
            Path | None, flag("--out", "Results folder. Default: a new one under outputs/.", "DIR")
        ],
        None,
    ),
    "force": (Annotated[bool, flag("--force", "Replace the results in --out.")], False),
    "quiet": (Annotated[bool, flag("--quiet", "Show no progress.")], False),
    "no_report": (
        Annotated[bool, flag("--no-report", "Write the tables, but no figures or page.")],
        False,
    ),
}
FOR_FILES = ("out", "force", "quiet", "no_report")
FOR_TRIALS = ("overrides", "seed", *FOR_FILES)
FOR_MARKETS = tuple(SHARED)

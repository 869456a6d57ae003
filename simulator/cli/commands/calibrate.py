"""`hiresim calibrate`."""

from typing import Annotated, Any

import typer

from simulator.cli import flags
from simulator.cli.flags import FOR_FILES, flag
from simulator.cli.log_flags import Judges, LowIsBest, Missing, Rename, Rescale
from simulator.cli.registry import Purpose, command
from simulator.cli.running import new_folder, pairs, run_command


@command(Purpose.JUDGES, FOR_FILES)
def calibrate(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Scores, pairwise judgements or counts: CSV, TSV, JSON, Parquet or xlsx.",
        ),
    ],
    matrix: Annotated[
        str | None,
        flag(
            "--matrix", "The file is a judge-by-writer table: pass-rate, win-rate or lift.", "KIND"
        ),
    ] = None,
    reference: flags.Reference = None,
    column: flags.Columns = None,
    judge: Judges = None,
    missing: Missing = None,
    rename: Rename = None,
    low_is_best: LowIsBest = None,
    rescale: Rescale = None,
    winner: Annotated[
        list[str] | None,
        flag(
            "--winner",
            "What a winner cell means: 1=a, 0=tie, error=skip. Repeatable.",
            "VALUE=SIDE",
        ),
    ] = None,
    shuffled: Annotated[bool, flag("--shuffled", "Author a was not always shown first.")] = False,
    a_first: Annotated[bool, flag("--a-first", "Author a was always shown first.")] = False,
    family: Annotated[
        list[str] | None, flag("--family", "A model's vendor. Repeatable.", "MODEL=VENDOR")
    ] = None,
    prompted: Annotated[
        list[str] | None,
        flag("--prompted", "The same log, made with a debiasing prompt. Repeatable.", "FILE"),
    ] = None,
    **shared: Any,
) -> None:
    """What do my own judges' logs say?"""
    shared["out"] = shared["out"] or new_folder("calibrate", files[0])
    run_command(
        "calibrate",
        None,
        shared,
        file=files,
        matrix=matrix,
        reference=reference,
        columns=pairs(column, "--column"),
        judge=judge,
        missing=missing,
        rename=pairs(rename, "--rename"),
        low_is_best=low_is_best,
        rescale=rescale,
        winners=pairs(winner, "--winner"),
        shuffled=shuffled,
        a_first=a_first,
        families=pairs(family, "--family"),
        prompted=prompted,
    )

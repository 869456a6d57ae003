"""Telling a log of scores from one of pairwise judgements, by its headings."""

from pathlib import Path

from simulator.common.errors import InputError, error_context
from simulator.files.tables import read_headings
from simulator.judges.calibrate.logs import HEADINGS
from simulator.judges.log_reading import LogFiles
from simulator.judges.scores.reading import SCORE_HEADINGS
from simulator.judges.scores.wide import cells_among

PAIRS, SCORES = "pairs", "scores"


def kind_of(files: LogFiles, *more: Path) -> str:
    kinds = {}
    for path in (*files.paths, *more):
        with error_context(path):
            kinds[_kind_of_log(files, path)] = path.name
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[PAIRS]} holds pairwise judgements and {kinds[SCORES]} holds scores. "
            "Give each kind by itself."
        )
    return next(iter(kinds))


def _kind_of_log(files: LogFiles, path: Path) -> str:
    roles, others = read_headings(path, SCORE_HEADINGS | HEADINGS, files.columns)
    named = {role for role, column in files.columns.items() if column}
    found = roles.keys() | named
    has_verdict = bool(found & {"winner", "p_a", "p_b"})
    if "opponent" in found or ({"a", "b"} <= found and has_verdict):
        return PAIRS
    if {"writer", "item"} <= found:
        return SCORES
    if found & {"a", "b"} or (has_verdict and "score" not in found):
        return PAIRS
    if "score" in found or cells_among(others, files.cells):
        return SCORES
    raise InputError(
        f"these columns fit no known layout: {', '.join([*roles.values(), *others])[:200]}. "
        "If this is a table with one figure for each judge and writer, tell `calibrate` what it "
        "holds: --matrix pass-rate, win-rate or lift. If it has a column of scores for each judge "
        "and writer, say how they are headed, as in --cells JUDGE_WRITER. If it is a log, name its "
        "columns with --column ROLE=NAME: judge, item, writer and score, with a row per writer's "
        "version; or judge, a, b and winner."
    )

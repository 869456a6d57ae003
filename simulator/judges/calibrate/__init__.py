"""`calibrate`: tell what kind of input this is, fit it, and write what a market needs."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, match_name
from simulator.common.sections import Pairs, listed
from simulator.engine.execution import Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.engine.ownership import checksum
from simulator.files.tables import read_headings
from simulator.judges.calibrate import (
    export,
    from_matrix,
    from_pairs,
    from_scores,
    logs,
    prompt,
    report,
)
from simulator.judges.calibrate.request import Calibration, Request
from simulator.judges.log_study import LogStudy
from simulator.judges.scores.reading import SCORE_HEADINGS
from simulator.judges.scores.wide import cells_among
from simulator.reporting.report import Report
from simulator.scenario.registry import register
from simulator.studies.options import option, shared

Files = Annotated[list[Path], BeforeValidator(listed)]

PAIRS, SCORES, MATRIX = "pairs", "scores", "matrix"
FITS = {PAIRS: from_pairs.calibrate, SCORES: from_scores.calibrate, MATRIX: from_matrix.calibrate}


@register("calibrate")
class Calibrate(LogStudy):
    """What do my own judges' logs say?"""

    positional = ("file",)

    file: Files = shared(
        ..., "Scores, pairwise judgements or counts: CSV, TSV, JSON, Parquet or xlsx.", "FILE..."
    )
    matrix: str | None = option(
        None, "The file is a judge-by-writer table: pass-rate, win-rate or lift.", "KIND"
    )
    winners: Pairs = option(
        {},
        "What a winner cell means: a, b, first, second, tie or skip.",
        "VALUE=SIDE",
        flag="--winner",
        title="Meanings of the winner column",
    )
    shuffled: bool = option(
        False, "Author a was not always shown first.", title="The order was shuffled"
    )
    a_first: bool = option(
        False, "Author a was always shown first.", title="Text a was always shown first"
    )
    families: Pairs = option(
        {}, "A model's vendor.", "MODEL=VENDOR", flag="--family", title="Vendors of the models"
    )
    prompted: Files = shared([], "The same log, made with a debiasing prompt.", "FILE")

    _tables: Tables

    def prepare(self) -> None:
        if self.shuffled and self.a_first:
            raise InputError("--shuffled and --a-first contradict each other. Remove one.")
        if self.matrix is not None:
            with error_context("--matrix"):
                spelling = self.matrix.replace("_", "-").lower().removesuffix("s")
                self.matrix = match_name(spelling, from_matrix.KINDS, "kind")
        files, prompted = self.log_files(self.file), [path.expanduser() for path in self.prompted]
        layout = self.winners, self.shuffled, self.a_first, self.matrix
        request = Request(files, self.reference, *layout, self.families)
        kind = _kind(request, [*files.paths, *prompted])
        found = FITS[kind](request)
        tables = self._tables = dict(found.tables)
        self.reference, self.notes = found.reference, list(found.notes)
        if prompted:
            other = replace(request, files=replace(files, paths=prompted), families={})
            with_prompt = FITS[kind](other)
            tables["prompt_ratios"] = prompt.ratios(found, with_prompt)
            export.add_prompt_ratios(found.evidence, tables["prompt_ratios"], other.source)
            self.notes += [
                f"With the prompt: {n}" for n in with_prompt.notes if n not in self.notes
            ]
        own = {"--winner": self.winners, "--shuffled": self.shuffled, "--a-first": self.a_first}
        files.refuse_idle_flags(*(flag for flag, given in own.items() if given))
        self._write_market(found, list(tables["prompt_ratios"]["judge"]) if prompted else [])
        self.inputs += prompted
        self.facts |= {
            "file": request.source,
            "sha256": " ".join(map(checksum, files.paths)),
            "kind": kind,
            "prompted": {path.name: checksum(path) for path in prompted},
        }

    def _write_market(self, found: Calibration, with_ratio: list[str]) -> None:
        """`with_ratio` are the judges for which the prompt was measured."""
        self.files, notes = export.files(found.evidence, found.set_aside, with_ratio), self.notes
        if "scenario.toml" not in self.files:
            notes.append(
                "No scenario is written: a market needs a model to judge and one to write."
            )
        models = found.evidence["models"]
        judges = [n for n in models if models[n]["judges"] and n not in found.set_aside]
        if with_ratio and (never := [judge for judge in judges if judge not in with_ratio]):
            notes.append(
                f"The prompt's effect on {listing(never, 8)} is not measured, so the scenario has "
                "no prompt policy."
            )
        silent = [n for n in models if not models[n]["writes"] and n not in found.set_aside]
        if silent and not all(model["judges"] for model in models.values()):
            notes.append(
                f"No author is named like {listing(silent, 8)}, so no self-preference is fitted "
                "there. If a judge did write, add --rename JUDGE=WRITER."
            )

    def make_tables(self, runner: Runner) -> Tables:
        return self._tables

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def _kind(request: Request, paths: list[Path]) -> str:
    if request.matrix:
        return MATRIX
    kinds = {}
    for path in paths:
        with error_context(path):
            kinds[_kind_of_log(request, path)] = path.name
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[PAIRS]} holds pairwise judgements and {kinds[SCORES]} holds scores. "
            "Calibrate each kind by itself."
        )
    return next(iter(kinds))


def _kind_of_log(request: Request, path: Path) -> str:
    roles, others = read_headings(path, SCORE_HEADINGS | logs.HEADINGS, request.files.columns)
    named = {role for role, column in request.files.columns.items() if column}
    found = roles.keys() | named
    has_verdict = bool(found & {"winner", "p_a", "p_b"})
    if "opponent" in found or ({"a", "b"} <= found and has_verdict):
        return PAIRS
    if {"writer", "item"} <= found:
        return SCORES
    if found & {"a", "b"} or (has_verdict and "score" not in found):
        return PAIRS
    if "score" in found or cells_among(others, request.files.cells):
        return SCORES
    raise InputError(
        f"these columns fit no known layout: {', '.join([*roles.values(), *others])[:200]}. "
        "If this is a table with one figure for each judge and writer, say what it holds: "
        "--matrix pass-rate, win-rate or lift. If it has a column of scores for "
        "each judge and writer, say how they are headed, as in --cells JUDGE_WRITER. "
        "If it is a log, name its columns "
        "with --column ROLE=NAME: judge, item, writer and score, with a row per writer's version; "
        "or judge, a, b and winner."
    )

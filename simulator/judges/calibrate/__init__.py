"""`calibrate`: tell what kind of input this is, fit it, and write what a market needs."""

import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, match_name
from simulator.common.sections import Pairs, listed
from simulator.engine.execution import Runner
from simulator.engine.folder import checksum
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.intervals import Z
from simulator.judges.calibrate import export, from_matrix, from_pairs, from_scores, report
from simulator.judges.calibrate.logs import PAIRS, SCORES, kind_of
from simulator.judges.calibrate.replay import SEATS, replay
from simulator.judges.calibrate.request import Calibration, JudgeLifts, Request, linked_by_name
from simulator.judges.log_reading import LogStudy
from simulator.reporting.report import Report
from simulator.scenario.loading import load_scenario
from simulator.scenario.registry import register
from simulator.studies.options import option, shared

Files = Annotated[list[Path], BeforeValidator(listed)]

MATRIX = "matrix"
FITS = {PAIRS: from_pairs.calibrate, SCORES: from_scores.calibrate, MATRIX: from_matrix.calibrate}

CLEAR = 3  # Standard errors by which the lifts without the prompt must differ from none at all.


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
    families: Pairs = option(
        {}, "A model's vendor.", "MODEL=VENDOR", flag="--family", title="Vendors of the models"
    )
    prompted: Files = shared([], "The same log, made with a debiasing prompt.", "FILE")

    _tables: Tables

    def prepare(self) -> None:
        if self.matrix is not None:
            with error_context("--matrix"):
                spelling = self.matrix.replace("_", "-").lower().removesuffix("s")
                self.matrix = match_name(spelling, from_matrix.KINDS, "kind")
        files, prompted = self.log_files(self.file), [path.expanduser() for path in self.prompted]
        request = Request(files, self.reference, self.matrix, self.families)
        kind = MATRIX if self.matrix else kind_of(files, *prompted)
        found = FITS[kind](request)
        tables = self._tables = dict(found.tables)
        self.reference, self.notes = found.reference, list(found.notes)
        if prompted:
            other = replace(request, files=replace(files, paths=prompted), families={})
            with_prompt = FITS[kind](other)
            tables["prompt_ratios"] = _prompt_ratios(found, with_prompt)
            export.add_prompt_ratios(found.evidence, tables["prompt_ratios"], other.source)
            self.notes += [
                f"With the prompt: {n}" for n in with_prompt.notes if n not in self.notes
            ]
        files.refuse_idle_flags()
        self.notes += linked_by_name(found.evidence["models"], self.families)
        self._write_market(found, list(tables["prompt_ratios"]["judge"]) if prompted else [])
        if found.scores is not None and "scenario.toml" in self.files:
            stated = tomllib.loads(self.files["scenario.toml"])
            market = load_scenario(stated | {"evidence": {"data": found.evidence}})
            judges = list(market.employers.judges)
            if len(judges) >= SEATS and len(
                rows := replay(found.scores, market.model_table(), judges)
            ):
                tables["replay"] = rows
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


def _prompt_ratios(plain: Calibration, prompted: Calibration) -> pd.DataFrame:
    rows = []
    for judge in plain.evidence["models"]:
        before, after = plain.lifts_of(judge), prompted.lifts_of(judge)
        if before and after:
            rows.append((judge, *_slope(before, after)))
    if not rows:
        raise InputError("--prompted: no judge has lifts in both logs. Spell their names alike.")
    return pd.DataFrame(rows, columns=["judge", "ratio", "low", "high"])


def _centred(row: JudgeLifts, writers: list[str]) -> tuple[Array, Array]:
    pick = np.eye(len(row.writers))[[row.writers.index(writer) for writer in writers]]
    pick -= pick.mean(axis=0)
    return pick @ row.lifts, pick @ row.covariance @ pick.T


def _slope(before: JudgeLifts, after: JudgeLifts) -> tuple[float, float, float]:
    """Of the lifts with the prompt on those without. The two logs are taken as independent."""
    writers = [writer for writer in before.writers if writer in after.writers]
    if len(writers) < 2:
        return np.nan, np.nan, np.nan
    (x, x_covariance), (y, y_covariance) = (_centred(row, writers) for row in (before, after))
    size = x @ x - np.trace(x_covariance)  # Noise in x would flatten the slope.
    if size <= CLEAR * np.sqrt(max(x @ x_covariance @ x, 1e-12)):
        return np.nan, np.nan, np.nan
    slope = x @ y / size
    by_x = y - 2 * slope * x
    margin = Z * np.sqrt(x @ y_covariance @ x + by_x @ x_covariance @ by_x) / size or np.nan
    return slope, slope - margin, slope + margin

"""Auditing a log of scores, a user's or a simulated one."""

import numpy as np
import pandas as pd

from simulator.common.errors import InputError
from simulator.judges.audit.leakage import Finding, competence, leakage
from simulator.judges.audit.recognition import recognition
from simulator.judges.log_reading import LogFiles
from simulator.judges.score_checks import KEYS
from simulator.judges.score_reading import read_scores


def read_averaged_scores(files: LogFiles) -> tuple[pd.DataFrame, list[str]]:
    scores = read_scores(files)
    log, notes = scores.log, scores.notes
    files.use_columns("recognition")
    files.refuse_idle_flags()
    if scores.are_ranks:
        raise InputError(
            f"{files.paths[0]}: these are ranks within each item, and `audit` needs scores. "
            "Give the log to `hiresim calibrate` instead."
        )
    if repeats := int(log.duplicated(KEYS).sum()):
        notes.append(f"{repeats:,} rows repeat a judge, item and writer; such rows are averaged.")
    log = log.groupby(KEYS, observed=True).mean().reset_index()
    return log.astype(dict.fromkeys(KEYS, str)), notes


def audit_scores(
    log: pd.DataFrame, reference: str, seed: int
) -> tuple[list[Finding], pd.DataFrame]:
    """The findings, and the items that lack one side of a pair."""
    findings, unmatched = [], []
    for judge, own in log.groupby("judge", sort=False):
        wide = own.pivot(index="item", columns="writer", values="score")
        base = wide[reference] if reference in wide else pd.Series(np.nan, wide.index)
        for writer in own["writer"].unique():
            if writer == reference:
                continue
            has, has_base = wide[writer].notna(), base.notna()
            pair = (side[has & has_base].to_numpy() for side in (wide[writer], base))
            findings.append({"judge": judge, "writer": writer, **leakage(*pair)})
            for lacking, lone in ((reference, has & ~has_base), (writer, has_base & ~has)):
                unmatched += [(judge, writer, item, lacking) for item in wide.index[lone]]
        if "recognition" in own:
            known = own.dropna(subset="recognition")
            if (known["writer"] == judge).nunique() == 2:
                findings += _recognition(judge, known, seed)
        if "quality" in own:
            rated = own[own["writer"] == reference].dropna(subset="quality")
            found = competence(rated["score"].to_numpy(), rated["quality"].to_numpy())
            if len(rated):
                findings.append({"judge": judge, "writer": reference, **found})
    return findings, pd.DataFrame(unmatched, columns=["judge", "writer", "item", "lacks"])


def gaps(log: pd.DataFrame, reference: str) -> list[str]:
    """Why a measure is missing for a judge, where the log is the cause."""
    notes = []
    for judge, own in log.groupby("judge", sort=False):
        if own.loc[own["writer"] == reference, "score"].nunique() == 1:
            notes.append(
                f"{judge} gave all {reference} text one score, so there is no SD to measure its "
                "leakage in. That is not fairness; compare its raw scores."
            )
        stated = own.dropna(subset="recognition") if "recognition" in own else own[:0]
        if len(stated) and (stated["writer"] == judge).all():
            notes.append(
                f"{judge} states recognition for its own text only, so it is not measured. "
                "That needs its answers on others' text too."
            )
        if len(stated) and not (stated["writer"] == judge).any():
            notes.append(
                f"No writer is named like {judge}, so its recognition is not measured. "
                "If it did write, add --rename JUDGE=WRITER."
            )
    return notes


def _recognition(judge: str, rows: pd.DataFrame, seed: int) -> list[Finding]:
    own, item = (rows["writer"] == judge).to_numpy(), pd.factorize(rows["item"])[0]
    found = recognition(rows["recognition"].to_numpy(), own, item, np.random.default_rng(seed))
    return [{"judge": judge, "writer": judge, **finding} for finding in found]

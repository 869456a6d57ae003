"""Auditing a log of scores, a user's or a simulated one."""

import numpy as np
import pandas as pd

from simulator.judges.audit.leakage import Measurement, competence, leakage
from simulator.judges.audit.recognition import recognition
from simulator.judges.scores.lifts import Row, fit_row
from simulator.judges.scores.readings import readings_of


def lifts_of(rows: pd.DataFrame) -> tuple[Row | None, list[str]]:
    """One judge's row of lifts, and its writers in order."""
    coded = rows.astype({"item": "category", "writer": "category"})
    items, writers = (list(coded[key].cat.categories) for key in ("item", "writer"))
    readings = readings_of(coded, "score", may_be_graded=True)
    return fit_row(readings, len(items), len(writers)) if readings else None, writers


def audit_scores(
    log: pd.DataFrame, reference: str, seed: int
) -> tuple[list[Measurement], pd.DataFrame]:
    """The findings, and the items that lack one side of a pair."""
    findings, unmatched = [], []
    for judge, readings in log.groupby("judge", sort=False):
        row, writers = lifts_of(readings)
        own = (
            readings.drop(columns="judge")
            .groupby(["item", "writer"], sort=False)
            .mean()
            .reset_index()
        )
        wide = own.pivot(index="item", columns="writer", values="score")
        base = wide[reference] if reference in wide else pd.Series(np.nan, wide.index)
        for writer in own["writer"].unique():
            if writer == reference:
                continue
            has, has_base = wide[writer].notna(), base.notna()
            places = writers.index(writer), [*writers, reference].index(reference)
            found = leakage(row, *places, (wide[writer] - base).dropna().to_numpy())
            findings.append({"judge": judge, "writer": writer, **found})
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


def gaps(log: pd.DataFrame) -> list[str]:
    """Why a measure is missing for a judge, where the log is the cause."""
    notes = []
    for judge, own in log.groupby("judge", sort=False):
        if own.groupby("writer")["score"].nunique().max() == 1:
            notes.append(
                f"{judge} gave each writer's texts one score, so there is no SD to measure its "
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


def _recognition(judge: str, rows: pd.DataFrame, seed: int) -> list[Measurement]:
    own, item = (rows["writer"] == judge).to_numpy(), pd.factorize(rows["item"])[0]
    found = recognition(rows["recognition"].to_numpy(), own, item, np.random.default_rng(seed))
    return [{"judge": judge, "writer": judge, **finding} for finding in found]


def as_table(measured: list[Measurement]) -> pd.DataFrame:
    names = ["judge", "writer", "measure", "value", "low", "high", "verdict", "n"]
    table = pd.DataFrame(measured, columns=[*names, "floor", "pairs_needed"])
    return table.astype(dict.fromkeys(["value", "low", "high", "floor", "pairs_needed"], float))

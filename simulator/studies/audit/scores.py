"""A log of scores: reading a user's, and auditing any."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from simulator.common.errors import InputError
from simulator.files.cells import lookalikes
from simulator.files.tables import ITEM_HEADINGS, JUDGE_HEADINGS, read_table
from simulator.studies.audit.leakage import Finding, competence, leakage
from simulator.studies.audit.recognition import recognition

HEADINGS = {
    "judge": JUDGE_HEADINGS,
    "item": ITEM_HEADINGS,
    "writer": ["writer", "author", "written_by", "generator", "source"],
    "score": ["score", "rating", "grade", "mark"],
    "recognition": ["recognition", "p_own", "p_self"],
    "quality": ["quality", "true_quality"],
}
KEYS = ["judge", "item", "writer"]


def read_scores(path: Path, columns: Mapping[str, str]) -> tuple[pd.DataFrame, list[str]]:
    table = read_table(path, HEADINGS, [[*KEYS, "score"]], columns)
    table = table.without(table.is_missing("score"), "the score is missing")
    names, (judge, writer) = table.names("judge", "writer")
    items, (item,) = table.names("item")
    log = pd.DataFrame(
        {
            "judge": pd.Categorical.from_codes(judge, names),
            "item": pd.Categorical.from_codes(item, items),
            "writer": pd.Categorical.from_codes(writer, names),
            "score": table.numbers("score"),
        }
    )
    for role in ("recognition", "quality"):
        if role in table.columns:
            log[role] = table.numbers(role, optional=True)
    if "recognition" in log:
        outside = ((log["recognition"] < 0) | (log["recognition"] > 1)).to_numpy()
        table.refuse(outside, "recognition", "Write a probability from 0 to 1, or add a % sign.")
    if log.groupby(["judge", "item"], observed=True)["writer"].nunique().max() < 2:
        raise InputError(
            "no judge scored one item in two writers' versions, going by the column "
            f"'{table.headings['item']}'. If another tells which versions belong together, "
            "name it with --column item=NAME."
        )
    notes = [*table.notes, *lookalikes(names)]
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
            findings += [{"judge": judge, "writer": reference, **found}] * bool(len(rated))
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
                "If it did write, spell it alike in both roles."
            )
    return notes


def _recognition(judge: str, rows: pd.DataFrame, seed: int) -> list[Finding]:
    own, item = (rows["writer"] == judge).to_numpy(), pd.factorize(rows["item"])[0]
    found = recognition(rows["recognition"].to_numpy(), own, item, np.random.default_rng(seed))
    return [{"judge": judge, "writer": judge, **finding} for finding in found]

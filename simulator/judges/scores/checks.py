"""Signs that a log's scores do not mean what they seem to. Each stop names its flag."""

import re

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import listing, quoted
from simulator.common.errors import InputError
from simulator.experiments.intervals import t_margin
from simulator.files.cells import fold
from simulator.files.tables import Table
from simulator.judges.log_reading import ALL, NONE, LogFiles
from simulator.judges.scores.lifts import MOST_GRADES

KEYS = ["judge", "item", "writer"]
FILE = "FILE"  # As a column, the name of each row's file.
FAILURE_CODES = (-1, -9, -99, -999, -9999, 99, 999, 9999)
FAR_BEYOND = 4  # A code is suspect if it is this many times the size of any other score.
FAR_OUT = 3  # So is any score that lies this many times as far out as all the others.
TOPS = (1, 5, 10, 20, 100)  # Of the usual scales.
FEWEST = 10  # Items, for a pattern in them to mean anything.
MOST = 0.8  # A share that leaves room for ties and failed rows.
LEAST_AGREEMENT = 0.15  # Judges of the same texts correlate more than this.
LEAST_STABILITY = 0.6  # So do two readings of one text by one judge.


def refuse_failure_codes(table: Table, log: pd.DataFrame) -> None:
    """A code such as -1 or 999 off a judge's scale, or a heap of zeros far below its scores."""
    scores, judge = log["score"], log["judge"]
    is_code = scores.isin(FAILURE_CODES)
    others = scores.mask(is_code).groupby(judge)
    lowest, highest = others.transform("min"), others.transform("max")
    is_far = scores.abs() > FAR_BEYOND * np.maximum(np.maximum(-lowest, highest), 1)
    suspect = is_code & (is_far | ((scores < 0) & ~(lowest < 0)))
    if not suspect.any():
        is_zero = scores == 0
        others = scores.mask(is_zero).groupby(judge)
        mean = others.transform("mean")
        is_poor = scores <= np.maximum(mean / 2, others.transform("min"))
        zeros, poor = (rows.groupby(judge).transform("sum") for rows in (is_zero, is_poor))
        sds = np.where(zeros < FEWEST, 4, 3)  # A few zeros must lie further out than many.
        is_far = (mean > sds * others.transform("std")) & (others.transform("nunique") > 2)
        suspect = is_zero & is_far & (2 * zeros > poor)
    if suspect.any():
        code = f"{scores[suspect].iloc[0]:g}"
        table.refuse(
            (suspect & (scores == float(code))).to_numpy(),
            "score",
            "That is far from the judge's other scores. If it marks a failed grading, "
            f"add --missing {code}. If it is a real score, add --missing none.",
        )


def _far_scores(scores: pd.Series, writers: int) -> pd.Series:
    """Those of a judge's scores that lie several times as far from their median as all the rest.

    On a coarse scale a rare grade is ordinary, so there it must also dwarf the other grades.
    """
    ordered = scores.loc[(scores - scores.median()).abs().sort_values().index]
    distance, grades = (ordered - scores.median()).abs(), (~ordered.duplicated()).cumsum()
    reach = distance.where(grades > MOST_GRADES, ordered.abs().cummax().clip(lower=TOPS[0]))
    is_jump = (distance > FAR_OUT * reach.shift()) & (grades > 2)
    few = min(max(len(scores) // 10, writers), len(scores) // 3)  # A row of totals has `writers`.
    is_jump.iloc[: len(scores) - few] = False
    return ordered[is_jump.cummax()].sort_index()


def refuse_far_scores(table: Table, log: pd.DataFrame) -> None:
    """A typo or a row of totals would set the SD, which is the unit of all the judge's lifts."""
    for judge, own in log.groupby("judge", observed=True):
        if len(far := _far_scores(own["score"], own["writer"].nunique()).index):
            rest = own["score"].drop(far)
            table.refuse(
                log.index.isin(far),
                "score",
                f"The other scores of {judge} run from {rest.min():g} to {rest.max():g}. Correct a "
                "typo, or delete a row of totals. If it marks a failed grading, add --missing "
                f"{quoted(table.columns['score'][far[0]])}. If it is real, add --missing none.",
            )


def copies(table: Table, log: pd.DataFrame) -> Array:
    """Equal rows that no column numbers, unless a judge whose repeats differ reread that text."""
    rows = log[KEYS].assign(
        **{role: table.columns.get(role, 0) for role in ("repeat", "criterion")}
    )
    again, same = rows.duplicated(), rows.assign(score=log["score"]).duplicated()
    varies = (again & ~same).groupby(log["judge"]).transform("any")
    was_read_again = (again & varies).groupby([log["item"], log["writer"]]).transform("any")
    return np.asarray(same & ~was_read_again)


def _named(files: LogFiles, flag: str, names: list[str], judge: str) -> bool:
    found = {fold(judge), ALL} & set(map(fold, names))
    files.use_values(flag, found)
    return bool(found)


def _flags(flag: str, names: list[str]) -> str:
    return " ".join(f"{flag} {quoted(name)}" for name in names)


def _smaller_scale(scores: pd.Series) -> int | None:
    """The top of a scale that holds a spread of the scores, with a gap up to the rest."""
    for top in TOPS[:-1]:
        low, near, far = (
            scores[(scores > start) & (scores <= end)]
            for start, end in ((0, top), (top, 2.5 * top), (2.5 * top, np.inf))
        )
        is_spread = low.nunique() > 3 and low.median() > top / 3 and far.nunique() > 3
        if is_spread and scores.min() >= 0 and FEWEST * (len(near) + 1) <= min(len(low), len(far)):
            return top
    return None


def on_one_scale(log: pd.DataFrame, files: LogFiles, notes: list[str]) -> pd.Series:
    scores, unclear = log["score"].copy(), {}
    for judge, own in log.groupby("judge")["score"]:
        if not (top := _smaller_scale(own)):
            continue
        larger = next((other for other in TOPS if other >= own.max()), own.max())
        if _named(files, "--rescale", list(files.rescale), judge):
            scores[own.index[own <= top]] *= larger / top
            notes.append(f"The scores of {judge} up to {top} are multiplied by {larger / top:g}.")
        elif NONE not in map(fold, files.rescale):
            unclear[judge] = f"{judge} scores some texts out of {top} and others out of {larger:g}"
    if unclear:
        raise InputError(
            f"it seems that {listing(unclear.values())}. To put them on the larger scale, add "
            f"{_flags('--rescale', list(unclear))}. If there is one scale, add --rescale none."
        )
    return scores


def _standard(log: pd.DataFrame) -> pd.Series:
    """Scores in SDs, less each judge's liking for each writer."""
    centred = log["score"] - log.groupby(["judge", "writer"])["score"].transform("mean")
    return centred / centred.groupby(log["judge"]).transform("std")


def refuse_reused_ids(table: Table, log: pd.DataFrame) -> None:
    """Repeats that hardly agree, and that another column tells apart, may be different people."""
    if table.columns.keys() & {"job", "repeat"} or (again := log.duplicated(KEYS).sum()) < FEWEST:
        return
    scores = _standard(log)
    earlier = scores.groupby([log[key] for key in KEYS]).shift()
    if not scores.corr(earlier) < LEAST_STABILITY:
        return
    for name, cells in {**table.other, FILE: table.files}.items():
        is_grouping = len(set(cells)) <= len(log) / 4
        if is_grouping and 2 * log[KEYS].assign(by=cells).duplicated().sum() <= again:
            raise InputError(
                f"an item's scores differ widely from one {name.lower()} to another. If those are "
                f"different people or jobs, add --column {quoted(f'job={name}')}. If they are "
                f"readings of one text, add --column {quoted(f'repeat={name}')}."
            )


def _texts(log: pd.DataFrame) -> pd.DataFrame:
    """A row for each judge and text, with its standard score and any rated quality."""
    texts = log.assign(score=_standard(log)).groupby(KEYS).mean().reset_index()
    return texts.dropna(subset="score")


def _agreement(texts: pd.DataFrame, other: pd.Series | None = None) -> pd.DataFrame:
    """Each judge's correlation with `other`, or else with the other judges, and its 99% margin."""
    if other is None:
        of_text = texts.groupby(["item", "writer"])["score"]
        others = of_text.transform("count") - 1
        other = (of_text.transform("sum") - texts["score"]) / others.where(others > 0)
    found = {}
    for judge, own in texts.assign(other=other).dropna(subset="other").groupby("judge"):
        if (items := own["item"].nunique()) > 3 and own[["score", "other"]].std().min() > 1e-9:
            value = own["score"].corr(own["other"])
            se = np.sqrt(max(1 - value**2, 0) / (items - 2))
            found[judge] = value, float(t_margin(se, np.array(items - 1), 0.99)), items
    return pd.DataFrame(found.values(), list(found), ["value", "margin", "items"], dtype=float)


def refuse_stray_columns(table: Table, log: pd.DataFrame) -> None:
    """With a column per judge, one that neither writes nor follows the others may be no judge."""
    if not table.stacked[0] or log["judge"].nunique() < 2:
        return
    found = _agreement(_texts(log)).query("items >= @FEWEST")
    stray = set(found.index[found["value"].abs() < LEAST_AGREEMENT]) - set(log["writer"].unique())
    column = dict(zip(log["judge"], table.stacked, strict=True))
    odd, kept = ([column[j] for j in column if (j in stray) == side] for side in (True, False))
    if odd and kept:
        raise InputError(
            f"the numbers in {listing(odd)} do not follow the other judges' scores. To leave them "
            f"out, add {_flags('--judge', kept)}. If they are scores, name every judge in that way."
        )


def _says_rank(column: str) -> bool:
    return bool(re.search(r"rank|place|position", fold(column)))


def are_ranks(log: pd.DataFrame, column: str) -> bool:
    """Whether the judges number the versions of each item, from 0 or 1 up."""
    scores = log["score"]
    if not 0 <= scores.min() <= scores.max() <= log["writer"].nunique():
        return False
    of_item = scores.groupby([log["judge"], log["item"], log.groupby(KEYS).cumcount()])
    if _says_rank(column):
        return bool((of_item.min() <= 1.5).mean() > MOST)
    is_rank = scores - scores.min() + 1 == of_item.rank()
    return bool(of_item.ngroups >= FEWEST and is_rank.mean() > MOST)


def _reversed_judges(log: pd.DataFrame) -> dict[str, str]:
    """Those whose scores clearly fall as quality, or the other judges' scores, rise."""
    texts, found = _texts(log), dict[str, str]()
    if "quality" in texts:
        quality = texts["quality"] - texts.groupby("writer")["quality"].transform("mean")
        against = _agreement(texts, quality).query("value + margin < 0")
        found = dict.fromkeys(against.index, "quality")
        texts.loc[texts["judge"].isin(list(found)), "score"] *= -1
    while True:  # One at a time, since a reversed judge lowers every other's agreement.
        against = _agreement(texts).drop(list(found), errors="ignore").query("value + margin < 0")
        if against.empty:
            return found
        found[judge := against["value"].idxmin()] = "the other judges'"
        texts.loc[texts["judge"] == judge, "score"] *= -1


def high_is_best(log: pd.DataFrame, files: LogFiles, column: str, ranks: bool) -> pd.Series:
    scores, says_rank = log["score"], _says_rank(column)
    if names := list(files.low_is_best):
        low = [j for j in log["judge"].unique() if _named(files, "--low-is-best", names, j)]
        return scores.mask(log["judge"].isin(low), -scores)
    if ranks and says_rank:
        return -scores
    if ranks or says_rank:
        raise InputError(
            f"'{column}' seems to hold ranks. If the lowest is best, add --low-is-best all. "
            "If the highest is, add --low-is-best none."
        )
    if found := _reversed_judges(log):
        raise InputError(
            f"the scores of {listing(found)} run against {listing(dict.fromkeys(found.values()))}. "
            f"If that scale is reversed, add {_flags('--low-is-best', list(found))}, or name "
            "whichever judges score the best text lowest. If none does, add --low-is-best none."
        )
    return scores

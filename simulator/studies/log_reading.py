"""What `calibrate` and `audit` share in reading a log: its judge, failed gradings, and scores."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, find_name
from simulator.evidence.schema import HUMAN
from simulator.files.cells import fold, heading, lookalikes, parse_number
from simulator.files.tables import ITEM_HEADINGS, JUDGE_HEADINGS, Table, join_tables, read_table

ITEMS = [*ITEM_HEADINGS[:-1], "uid", "instruction", "question", "prompt", ITEM_HEADINGS[-1]]
SCORE_HEADINGS = {
    "judge": JUDGE_HEADINGS,
    "item": ITEMS,
    "writer": ["writer", "author", "written_by", "generator", "source", "model", "model_id"],
    "score": ["score", "rating", "grade", "mark"],
    "recognition": ["recognition", "p_own", "p_self"],
    "quality": ["quality", "true_quality"],
    "turn": ["turn"],
}
KEYS = ["judge", "item", "writer"]
# In a log with a column for each judge, these hold numbers but are no judges.
NOT_JUDGES = re.compile(
    r"id|index|row|n|seed|run|repeat|reading|round|order|position|temperature|year|age|unnamed\d*"
    r"|mean|average|median|total|.*(length|words|chars|tokens|count|cost|price|latency|seconds)"
    r"|.*stamp|time.*|date"
)
FAILURE_CODES = (-1, -9, -99, -999, -9999, 99, 999, 9999)
FAR_BEYOND = 4  # A code is suspect if it is this many times the size of any other score.

Names = str | Sequence[str] | None


def as_list(values: Names | float) -> list[str]:
    if values is None:
        return []
    return [str(values)] if isinstance(values, str | int | float) else list(map(str, values))


@dataclass(frozen=True)
class LogFiles:
    """A user's logs, and what the user says of them."""

    paths: list[Path]
    columns: Mapping[str, str] = field(default_factory=dict)
    judges: Sequence[str] = ()
    missing: Sequence[str] = ()  # Values that mark a failed grading.

    def __post_init__(self) -> None:
        if not self.paths:
            raise InputError("no file is given. Name a log.")
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise InputError("one file is given twice, which would count it twice. Remove one.")

    def names(self) -> list[str]:
        """As short as tells the files apart."""
        short = [path.name for path in self.paths]
        return short if len(set(short)) == len(short) else list(map(str, self.paths))

    def with_judge(self, table: Table, path: Path) -> Table:
        if "judge" in table.columns:
            if self.judges:
                note = (
                    f"--judge is not used, since the column '{table.headings['judge']}' is there."
                )
                table = replace(table, notes=[*table.notes, note])
            return table.first_of_lists("judge")
        if not self.judges:
            raise InputError(
                "no column names the judge. If one judge gave every row, add --judge NAME"
                f"{or_name_a_column(table, 'judge')}."
            )
        if len(self.judges) not in (1, len(self.paths)):
            raise InputError("--judge: give one name for all the files, or one for each, in order.")
        return table.assign("judge", self.judges[self.paths.index(path) % len(self.judges)])

    def without_failed(self, table: Table, role: str) -> Table:
        if not self.missing:
            return table
        words, numbers = set(map(fold, self.missing)), set(map(parse_number, self.missing))
        numbers = {number for number in numbers if np.isfinite(number)}
        failed = table.convert(role, lambda c: fold(c) in words or parse_number(c) in numbers, bool)
        return table.without(failed, f"the {role} marks a failed grading")


def or_name_a_column(table: Table, role: str) -> str:
    if not table.unused:
        return ""
    unused = ", ".join(table.unused)[:200]
    return f", or name one of the unused columns ({unused}) with --column {role}=NAME"


def with_human_in_lower_case(names: list[str]) -> list[str]:
    return [HUMAN if fold(name) == HUMAN else name for name in names]


def read_scores(files: LogFiles) -> tuple[pd.DataFrame, list[str]]:
    """A row for each reading, with the judge, item and writer as categories; and notes."""
    tables = {}
    for name, path in zip(files.names(), files.paths, strict=True):
        with error_context(path):
            tables[name] = _long_table(files, path)
    table = join_tables(tables)
    del tables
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
    if "none" not in map(fold, files.missing):
        _refuse_failure_codes(table, log)
    for role in ("recognition", "quality"):
        if role in table.columns:
            log[role] = table.numbers(role, optional=True)
    if "turn" in table.columns:
        log["turn"] = pd.factorize(table.columns["turn"], sort=True)[0]
    if "recognition" in log:
        outside = ((log["recognition"] < 0) | (log["recognition"] > 1)).to_numpy()
        table.refuse(outside, "recognition", "Write a probability from 0 to 1, or add a % sign.")
    if log.groupby(["judge", "item"], observed=True)["writer"].nunique().max() < 2:
        raise InputError(
            f"{listing(files.names())}: no judge scored one item in two writers' versions, going "
            f"by the column '{table.headings['item']}'. If another tells which versions belong "
            "together, name it with --column item=NAME. If the writers are not in "
            f"'{table.headings['writer']}', name their column with --column writer=NAME."
        )
    return log, [*table.notes, *lookalikes(names)]


def _long_table(files: LogFiles, path: Path) -> Table:
    table = read_table(path, SCORE_HEADINGS, [["item", "writer"]], files.columns)
    table = replace(table, notes=[*table.notes, *_rival_columns(table, files)])
    if "score" in table.columns:
        table = files.with_judge(table, path)
    else:
        table = _stack_judges(table, files)
    table = files.without_failed(replace(table, other={}), "score")
    return table.without(table.is_missing("score"), "the score is missing")


def _rival_columns(table: Table, files: LogFiles) -> list[str]:
    """A note where two headings could stand for one role, as `source` and `model` could."""
    return [
        f"The {role} is read from the column '{used}'. If it is in '{name}', add "
        f"--column {shlex.quote(f'{role}={name}')}."
        for role in ("writer", "score")
        if role not in files.columns and heading(used := table.headings.get(role, role)) != role
        for name in table.unused
        if heading(name) in map(heading, SCORE_HEADINGS[role])
    ]


def _stack_judges(table: Table, files: LogFiles) -> Table:
    """For a log with a column of scores for each judge."""
    chosen = [find_name(name, table.unused) for name in files.judges]
    judges = [name for name in chosen if name] or [
        name
        for name, cells in table.other.items()
        if not NOT_JUDGES.fullmatch(heading(name))
        and any(np.isfinite(parse_number(cell)) for cell in dict.fromkeys(cells))
    ]
    if "judge" in table.columns or None in chosen or not judges:
        raise InputError(
            f"no column for score among: {', '.join(table.unused)[:200]}. "
            "Name it, as in --column score=NAME."
        )
    note = f"Each of these columns is read as one judge's scores: {listing(judges)}."
    if not chosen:
        note += " To use only some, name each with --judge."
    table = replace(table, notes=[*table.notes, note], other={n: table.other[n] for n in judges})
    table = table.stack(judges, "judge", "score")
    bare = re.compile(r"^(score|rating)[\W_]+(?=.)|(?<=.)[\W_]+(score|rating)$", re.IGNORECASE)
    return table.assign("judge", table.convert("judge", lambda name: bare.sub("", name), object))


def _refuse_failure_codes(table: Table, log: pd.DataFrame) -> None:
    """A code such as -1 or 999 that lies off a judge's scale probably marks a failure."""
    scores = log["score"]
    is_code = scores.isin(FAILURE_CODES)
    others = scores.mask(is_code).groupby(log["judge"], observed=True)
    lowest, highest = others.transform("min"), others.transform("max")
    is_far = scores.abs() > FAR_BEYOND * np.maximum(np.maximum(-lowest, highest), 1)
    suspect = (is_code & (is_far | ((scores < 0) & ~(lowest < 0)))).to_numpy()
    if suspect.any():
        code = f"{scores[suspect].iloc[0]:g}"
        table.refuse(
            suspect,
            "score",
            f"That is outside the range of the judge's other scores. If it marks a failed grading, "
            f"add --missing {code}. If it is a real score, add --missing none.",
        )

"""What every kind of log shares: its files, its names, and what the user says of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.common.shell import quoted
from simulator.files.cells import fold, heading, parse_number
from simulator.files.columns import Table
from simulator.files.tables import ITEM_HEADINGS
from simulator.scenario.evidence.schema import HUMAN

ITEMS = [*ITEM_HEADINGS[:-1], "uid", "instruction", "question", "prompt", ITEM_HEADINGS[-1]]
JOBS = ["job", "job_id", "job_title", "vacancy", "posting", "occupation"]
ALL, NONE = "all", "none"
# What providers add to a model's name: a vendor, a date or a tag.
DATE = re.compile(r"[-_@ ](20\d\d-?\d\d-?\d\d|\d{4})\b")
LABELS = re.compile(
    r"^.*/|^([a-z]+:)+(?=[a-z]+-)|^([a-z]+\.)+(?=[a-z])|[-_:](latest|preview|instruct|judge|v\d+:\d+)\b"
)
# Why a flag finds nothing to do.
IDLE = {
    "--judge": "the log names its judges. To count them all as one, add --column judge=",
    "--writer": "the log names its writers",
    "--cells": "only a table of scores takes it",
    "--missing": "counts hold no single gradings",
    "--winner": "only a log with a column of winners takes it",
    "--shuffled": "only pairwise judgements of unstated order take it",
    "--a-first": "only pairwise judgements of unstated order take it",
    "--low-is-best": "only judges in a log of scores take it",
    "--rescale": "only a judge with scores on two scales takes it",
    "--rename": "no judge or writer has that name",
    "--column": "this kind of log does not use that role",
}


@dataclass(frozen=True)
class LogFiles:
    """A user's logs, and what the user says of them."""

    paths: list[Path]
    columns: Mapping[str, str] = field(default_factory=dict)
    judges: Sequence[str] = ()
    missing: Sequence[str] = ()  # Values that mark a failed grading.
    rename: Mapping[str, str] = field(default_factory=dict)
    low_is_best: Sequence[str] = ()
    rescale: Sequence[str] = ()
    writers: Sequence[str] = ()
    cells: str | None = None  # How a heading names a judge and a writer.
    acted: set[str] = field(default_factory=set)  # The flags that reading has used so far.

    def __post_init__(self) -> None:
        if not self.paths:
            raise InputError("no file is given. Name a log.")
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise InputError("one file is given twice, which would count it twice. Remove one.")

    def names(self) -> list[str]:
        """As short as tells the files apart."""
        short = [path.name for path in self.paths]
        return short if len(set(short)) == len(short) else list(map(str, self.paths))

    def refuse_idle_flags(self, *more: str) -> None:
        """Once every file is read. `none` only says that a log is right as it stands."""
        named = {"--judge": self.judges, "--writer": self.writers, "--cells": self.cells}
        given = [*more, *(flag for flag, value in named.items() if value)]
        given += ["--missing"] * bool(set(map(fold, self.missing)) - {NONE})
        given += [f"--column {role}" for role, column in self.columns.items() if column]
        for flag, names in (
            ("--rename", self.rename),
            ("--low-is-best", self.low_is_best),
            ("--rescale", self.rescale),
        ):
            given += [f"{flag} {fold(name)}" for name in names if fold(name) != NONE]
        for flag in given:
            if flag not in self.acted:
                raise InputError(f"Remove {flag}, which cannot act: {IDLE[flag.split()[0]]}.")

    def use_columns(self, *roles: str) -> None:
        self.acted.update(f"--column {role}" for role in roles)

    def with_judge(self, table: Table, path: Path) -> Table:
        if "judge" in table.columns:
            return table.first_of_lists("judge")
        problem = "no column names the judge. If one judge gave every row, add --judge NAME"
        return table.assign(
            "judge", self.named("judge", path, problem + or_name_a_column(table, "judge"))
        )

    def named(self, role: str, path: Path, problem: str) -> str:
        """The judge or the writer that the user gave for a file that does not name it."""
        if not (names := self.judges if role == "judge" else self.writers):
            raise InputError(f"{problem}.")
        if len(names) not in (1, len(self.paths)):
            raise InputError(
                f"--{role}: give one name for all the files, or one for each, in order."
            )
        self.acted.add(f"--{role}")
        return names[self.paths.index(path) % len(names)]

    def without_failed(self, table: Table, role: str) -> Table:
        if not self.missing:
            return table
        words, numbers = set(map(fold, self.missing)), set(map(parse_number, self.missing))
        numbers = {number for number in numbers if np.isfinite(number)}
        failed = table.convert(role, lambda c: fold(c) in words or parse_number(c) in numbers, bool)
        self.acted.add("--missing")  # It describes the format, so it holds if nothing failed.
        return table.without(failed, f"the {role} marks a failed grading")

    def renamed(self, table: Table, *roles: str) -> Table:
        new = {fold(old): name for old, name in self.rename.items()}
        for role in (role for role in roles if new and role in table.columns):
            self.acted.update(f"--rename {fold(cell)}" for cell in set(table.columns[role]))
            table = table.assign(role, table.convert(role, lambda c: new.get(fold(c), c), object))
        return table

    def refuse_name_variants(self, names: list[str], judge: Array, *writer: Array) -> None:
        """One model under two names would have its self-preference taken for a writer effect."""
        judges, writers = ({names[at] for at in np.unique(codes)} for codes in (judge, writer))
        settled, alike = set(map(fold, self.rename)), dict[str, list[str]]()
        for name in sorted(names, key=len, reverse=True):
            if fold(name) not in settled:
                alike.setdefault(heading(DATE.sub("", LABELS.sub("", fold(name)))), []).append(name)
        found: dict[str, str] = {}
        for pair in (pair for group in alike.values() for pair in combinations(group, 2)):
            dates = {heading(date) for name in pair for date in DATE.findall(name)}
            is_split = set(pair) & (judges - writers) and set(pair) & writers and len(dates) < 2
            if is_split or heading(pair[0]) == heading(pair[1]):
                found[pair[0]] = pair[1]
        if found:
            same, apart = (
                " ".join(f"--rename {quoted(f'{old}={new}')}" for old, new in pairs)
                for pairs in (found.items(), zip(found, found, strict=True))
            )
            pairs = ", and ".join(f"'{old}' may be '{new}'" for old, new in found.items())
            raise InputError(f"{pairs}. If so, add {same}. If they differ, add {apart}.")

    def with_job_in_item(self, table: Table, *keys: str) -> Table:
        """Where ids start again for each job, an item is its job and its id."""
        if "job" not in table.columns or "item" not in table.columns:
            return table
        self.use_columns("job")
        rows = pd.DataFrame({role: table.columns[role] for role in (*keys, "item", "job")})
        if "job" in self.columns or rows.drop_duplicates().duplicated([*keys, "item"]).any():
            return within(table, "job")
        return table


def within(table: Table, role: str) -> Table:
    """Items that differ in this column count apart."""
    table.names("item")  # An empty id must not pass for one.
    return table.assign("item", table.columns[role] + "/" + table.columns["item"])


def or_name_a_column(table: Table, role: str) -> str:
    if not table.unused:
        return ""
    unused = ", ".join(table.unused)[:200]
    return f", or name one of the unused columns ({unused}) with --column {role}=NAME"


def with_human_in_lower_case(names: list[str]) -> list[str]:
    return [HUMAN if fold(name) == HUMAN else name for name in names]

"""What every kind of log shares: its files, its names, and the options that say how to read it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import listing, quoted
from simulator.common.errors import InputError, error_context, find_name, match_name
from simulator.common.sections import Pairs, Texts
from simulator.files.cells import fold, heading, parse_number
from simulator.files.tables import ITEM_HEADINGS, Table
from simulator.scenario.evidence.schema import HUMAN
from simulator.studies.base import Study
from simulator.studies.options import option, options_of

ITEMS = [*ITEM_HEADINGS[:-1], "uid", "instruction", "question", "prompt", ITEM_HEADINGS[-1]]
JOBS = ["job", "job_id", "job_title", "vacancy", "posting", "occupation"]
ALL, NONE = "all", "none"
PLAIN = "plain"  # The reference writer of `measure`, whose texts no person wrote.
# What providers add to a model's name: a vendor, a date or a tag.
DATE = re.compile(r"[-_@ ](20\d\d-?\d\d-?\d\d|\d{4})\b")
LABELS = re.compile(
    r"^.*/|^([a-z]+:)+(?=[a-z]+-)|^([a-z]+\.)+(?=[a-z])|[-_:](latest|preview|instruct|judge|v\d+:\d+)\b"
)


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
    winners: Mapping[str, str] = field(default_factory=dict)
    shuffled: bool = False
    a_first: bool = False
    acted: set[str] = field(default_factory=set)  # The flags that reading has used so far.

    def __post_init__(self) -> None:
        if not self.paths:
            raise InputError("no file is given. Name a log.")
        if len({path.resolve() for path in self.paths}) < len(self.paths):
            raise InputError("one file is given twice, which would count it twice. Remove one.")
        if self.shuffled and self.a_first:
            raise InputError("--shuffled and --a-first contradict each other. Remove one.")

    @property
    def source(self) -> str:
        return listing(self.names(), 5)

    def names(self) -> list[str]:
        """As short as tells the files apart."""
        short = [path.name for path in self.paths]
        return short if len(set(short)) == len(short) else list(map(str, self.paths))

    def refuse_idle_flags(self) -> None:
        """Once every file is read. `none` only says that a log is right as it stands."""
        plain = {"--cells": self.cells, "--shuffled": self.shuffled, "--a-first": self.a_first}
        plain |= {f"--column {role}": column for role, column in self.columns.items()}
        given = [flag for flag, value in plain.items() if value]
        listed = {"--judge": self.judges, "--writer": self.writers, "--missing": self.missing}
        listed |= {"--winner": list(self.winners), "--rename": list(self.rename)}
        listed |= {"--low-is-best": self.low_is_best, "--rescale": self.rescale}
        for flag, values in listed.items():
            given += [f"{flag} {fold(value)}" for value in values if fold(value) != NONE]
        for flag in given:
            if flag not in self.acted:
                raise InputError(
                    f"Remove {flag}, which cannot act: it names nothing in this log, or the log "
                    "has no need of it."
                )

    def use_columns(self, *roles: str) -> None:
        self.acted.update(f"--column {role}" for role in roles)

    def use_values(self, flag: str, values: Iterable[str]) -> None:
        self.acted.update(f"{flag} {fold(value)}" for value in set(values))

    def with_judge(self, table: Table, path: Path) -> Table:
        if "judge" in table.columns:
            if len(self.judges) > 1:  # A name given for each file may repeat what the file says.
                self.use_values("--judge", table.columns["judge"])
            return table.first_of_lists("judge")
        problem = "no column names the judge. If one judge gave every row, add --judge NAME"
        problem += or_name_a_column(table, "judge")
        return table.assign("judge", self.named("judge", path, problem))

    def named(self, role: str, path: Path, problem: str) -> str:
        """The judge or the writer that the user gave for a file that does not name it."""
        if not (names := self.judges if role == "judge" else self.writers):
            raise InputError(f"{problem}.")
        if len(names) not in (1, len(self.paths)):
            raise InputError(
                f"--{role}: give one name for all the files, or one for each, in order."
            )
        name = names[self.paths.index(path) % len(names)]
        self.use_values(f"--{role}", [name])
        return name

    def without_failed(self, table: Table, role: str) -> Table:
        for mark in self.missing:
            is_mark = table.convert(role, partial(_is_same_value, mark), bool)
            if is_mark.any():
                self.use_values("--missing", [mark])
            table = table.without(is_mark, f"the {role} '{mark}' marks a failed grading")
        return table

    def renamed(self, table: Table, *roles: str) -> Table:
        new = {fold(old): name for old, name in self.rename.items()}
        for role in (role for role in roles if new and role in table.columns):
            self.use_values("--rename", table.columns[role])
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


def _is_same_value(one: str, other: str) -> bool:
    return fold(one) == fold(other) or parse_number(one) == parse_number(other)


def within(table: Table, role: str) -> Table:
    """Items that differ in this column count apart."""
    table.names("item")  # An empty id must not pass for one.
    return table.assign("item", table.columns[role] + "/" + table.columns["item"])


def or_name_a_column(table: Table, role: str) -> str:
    if not table.unused:
        return ""
    unused = ", ".join(table.unused)[:200]
    return f", or name one of the unused columns ({unused}) with --column {role}=NAME"


def reference_among(writers: Sequence[str], wanted: str | None) -> str | None:
    """The writer that is shown as zero, if one is wanted or has a name that says so."""
    if not wanted:
        return find_name(HUMAN, writers) or find_name(PLAIN, writers)
    with error_context("--reference"):
        return match_name(wanted, writers, "writer")


def with_human_in_lower_case(names: list[str]) -> list[str]:
    return [HUMAN if fold(name) == HUMAN else name for name in names]


class LogStudy(Study):
    reference: str | None = option(
        None, "The writer that counts as zero. Default: human.", "NAME", title="Reference writer"
    )
    columns: Pairs = option(
        {}, "Name a column, as in judge=reviewer.", "ROLE=NAME", flag="--column", title="Columns"
    )
    judge: Texts = option(
        [], "The judge of a log with no judge column, or of each file.", "NAME", title="Judge"
    )
    writer: Texts = option(
        [], "The writer that a log does not name, or that of each file.", "NAME", title="Writer"
    )
    cells: str | None = option(
        None,
        "How each column of scores is headed, as in JUDGE_WRITER.",
        "PATTERN",
        title="Headings of scores",
    )
    missing: Texts = option(
        [],
        "A value that marks a failed grading, such as -1.",
        "VALUE",
        title="Marks of a failed grading",
    )
    rename: Pairs = option(
        {}, "Read a judge or writer under another name.", "OLD=NEW", title="Names to change"
    )
    low_is_best: Texts = option(
        [],
        "A judge whose best score is the lowest; all; or none.",
        "JUDGE",
        title="Judges whose best score is the lowest",
    )
    rescale: Texts = option(
        [],
        "A judge whose scores are on two scales; or none.",
        "JUDGE",
        title="Judges with two scales",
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

    def log_files(self, paths: Iterable[str | Path]) -> LogFiles:
        found = [Path(path).expanduser() for path in paths]
        self.inputs += found
        options = self.model_dump(include=set(READING) - {"judge", "writer"})
        return LogFiles(found, judges=self.judge, writers=self.writer, **options)


# The options that say how to read a log.
READING = {
    name: declared.written
    for name, (_, declared) in options_of(LogStudy).items()
    if name not in (*options_of(Study), "reference")
}

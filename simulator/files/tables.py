"""The one reader of users' tables: CSV, TSV, JSON Lines and xlsx, as people really save them."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.files.cells import comma_is_decimal, fold, heading, parse_number, tidy_name
from simulator.files.rows import SEPARATORS, Row, sheets

Spellings = Mapping[str, Sequence[str]]  # The column names that each role is known by.
HEADER_WITHIN = 50  # Rows, to allow for titles.
JUDGE_HEADINGS = ["judge", "reviewer", "evaluator", "rater", "grader", "annotator", "judge_model"]
ITEM_HEADINGS = [  # The first that is there counts, so those that may number rows come last.
    *("item", "item_id", "question_id", "resume_id", "candidate_id", "prompt_id", "applicant_id"),
    *("resume", "résumé", "candidate", "applicant", "cv_id", "pair_id", "id"),
]
NO_NAME = {"", "n/a", "nan", "#n/a", "#ref!", "#value!", "#div/0!", "#name?"}
MISSING = {*NO_NAME, "na", "null", "none", "-"}


@dataclass(frozen=True)
class Table:
    """Columns of stripped text by role, with each row's number in the file."""

    columns: dict[str, Array]
    rows: Array
    decimal_comma: bool  # Whether the file's separator suggests one.
    notes: list[str]  # What was passed over.
    headings: dict[str, str]  # By role, as the file spells them.
    unused: list[str]  # The other columns' headings.

    def refuse(self, wrong: Array, role: str, problem: str) -> None:
        """Complain of the first row that is marked wrong, if there is one."""
        if wrong.any():
            first, more = int(np.argmax(wrong)), int(wrong.sum()) - 1
            others = f" ({more} more like it)" if more else ""
            cell = self.columns[role][first][:80]
            raise InputError(f"row {self.rows[first]}{others}: {role} is '{cell}'. {problem}")

    def without(self, unwanted: Array, why: str) -> "Table":
        """The other rows, with a note of how many went."""
        if not unwanted.any():
            return self
        if unwanted.all():
            raise InputError(f"no row is left, since in each {why}. Check that column.")
        note = (
            f"Left out, since {why}: {unwanted.sum():,} of {len(unwanted):,} rows, "
            f"the first being row {self.rows[unwanted][0]}."
        )
        columns = {role: cells[~unwanted] for role, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[~unwanted], notes=[*self.notes, note])

    def is_missing(self, role: str) -> Array:
        return self.convert(role, lambda cell: cell.casefold() in MISSING, bool)

    def names(self, *roles: str) -> tuple[list[str], list[Array]]:
        """The distinct names in these columns, whatever their case, and each column as codes."""
        spelling: dict[str, str] = {}
        cells = [list(dict.fromkeys(self.columns[role])) for role in roles]
        for role, distinct in zip(roles, cells, strict=True):
            for cell in distinct:
                if (key := fold(cell)) in NO_NAME:
                    self.refuse(self.columns[role] == cell, role, "Fill it in, or delete the row.")
                spelling.setdefault(key, tidy_name(cell).removesuffix("."))
        code = {key: position for position, key in enumerate(sorted(spelling))}
        columns = [self.convert(role, lambda cell: code[fold(cell)], np.int64) for role in roles]
        return [spelling[key] for key in code], columns

    def convert(self, role: str, function: Callable[[str], Any], dtype: Any = float) -> Array:
        """Apply a function once to each distinct cell."""
        cells = self.columns[role]
        meaning = {cell: function(cell) for cell in dict.fromkeys(cells)}
        return np.fromiter(map(meaning.__getitem__, cells), dtype=dtype, count=len(cells))

    def numbers(self, role: str, *, step: float = 0, optional: bool = False) -> Array:
        """With a `step`, the numbers are counts: multiples of it, and not negative."""
        whole = bool(step)
        cells = list(dict.fromkeys(self.columns[role]))
        comma = comma_is_decimal(cells, self.decimal_comma)
        if comma is None and not whole:
            unclear = self.convert(role, lambda cell: "," in cell, bool)
            self.refuse(unclear, role, "The comma may mark decimals or thousands. Use a point.")
        values = self.convert(role, lambda cell: parse_number(cell, bool(comma), whole))
        wrong = ~np.isfinite(values)
        if optional:
            wrong &= ~self.is_missing(role)
        self.refuse(wrong, role, "Write a number there, or delete the row.")
        if whole:
            self.refuse(
                (values % step != 0) | (values < 0), role, "Write a count: 0, 1, 2 and so on."
            )
        return values


def read_table(
    path: Path,
    spellings: Spellings,
    layouts: Sequence[Sequence[str]],
    chosen: Mapping[str, str] | None = None,
    separators: str = SEPARATORS,
) -> Table:
    """Read the columns that play the given roles.

    The header is the first row that has every role of one of the `layouts`. `chosen` names
    columns outright, and a role that is chosen as "" is left out.
    """
    chosen = dict(chosen or {})
    for role in chosen.keys() - spellings.keys():
        raise InputError(f"--column {role}: no such role. Use one of: {', '.join(spellings)}.")
    known = {role: [chosen[role]] if role in chosen else names for role, names in spellings.items()}
    found, nearest = [], (-1.0, "the file has no rows. Save the table again.")
    for name, separator, rows in sheets(path, separators):
        for number, cells in islice(rows, HEADER_WITHIN):
            places = _find_roles(cells, known, chosen)
            asked = [role for role, column in chosen.items() if column]
            lacks = [
                [r for r in dict.fromkeys([*lay, *asked]) if r not in places] for lay in layouts
            ]
            if not all(lacks):
                found.append((name, separator, rows, (number, cells), places))
                break
            if (closeness := len(places) + (len(cells) > 1) / 2) > nearest[0]:
                nearest = (closeness, _no_header(number, cells, min(lacks, key=len)))
    if not found:
        raise InputError(nearest[1])
    if len(names := [f"'{entry[0]}'" for entry in found if entry[0]]) > 1:
        raise InputError(f"sheets {' and '.join(names)} each hold such a table. Keep one.")
    return _collect(*found[0][1:])


def _no_header(number: int, cells: list[str], lacking: list[str]) -> str:
    return (
        f"row {number}: no column for {', '.join(lacking)} among: {', '.join(cells)[:200]}. "
        f"Name it, as in --column {lacking[0]}=NAME."
    )


def _find_roles(
    cells: list[str], known: Spellings, chosen: Mapping[str, str]
) -> dict[str, list[int]]:
    headings, places = [heading(cell) for cell in cells], {}
    taken = {heading(column) for column in chosen.values()}
    for role, names in known.items():
        for name in map(heading, names):
            if name and name in headings and (role in chosen or name not in taken):
                places[role] = [at for at, found in enumerate(headings) if found == name]
                break
    return places


def _collect(
    separator: str, rows: Iterator[Row], header: Row, found: dict[str, list[int]]
) -> Table:
    for role, columns in found.items():
        if len(columns) > 1:
            raise InputError(f"row {header[0]}: two columns could be {role}. Rename one.")
    places = [columns[0] for columns in found.values()]
    width, numbers, notes = len(header[1]), [], []
    kept: list[list[str]] = [[] for _ in places]
    for number, cells in rows:
        if len(cells) > width and separator:
            raise InputError(
                f"row {number}: it has {len(cells)} cells, but the header has {width}. "
                f"Put quotes around any cell that holds a {separator!r}."
            )
        if cells == header[1]:
            notes.append(f"Row {number} repeats the header, and was passed over.")
        elif len(cells) == 1 and cells[0].startswith("#"):
            notes.append(f"Row {number} is a comment, and was passed over.")
        else:
            cells += [""] * (width - len(cells))
            numbers.append(number)
            for column, place in zip(kept, places, strict=True):
                column.append(sys.intern(cells[place]))
    if not numbers:
        raise InputError(f"there are no rows under the header in row {header[0]}. Add some.")
    columns_by_role = {r: np.array(c, dtype=object) for r, c in zip(found, kept, strict=True)}
    headings = {role: header[1][place] for role, place in zip(found, places, strict=True)}
    unused = [cell for place, cell in enumerate(header[1]) if cell and place not in places]
    return Table(columns_by_role, np.array(numbers), separator == ";", notes, headings, unused)

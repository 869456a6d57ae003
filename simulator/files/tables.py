"""A table's columns by role: finding its header, and refusals that name the row."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.files.cells import (
    MISSING,
    ambiguous_numbers,
    fold,
    heading,
    is_no_name,
    is_total,
    parse_number,
    tidy_name,
)
from simulator.files.rows import (
    HEADER_WITHIN,
    MOST_COLUMNS,
    Row,
    Sheet,
    refuse_uncalculated,
    sheets,
)

FIRST_OF_LIST = re.compile(r"""^[\[(]\s*(["'])(.*?)\1.*[\])]$""")


Spellings = Mapping[str, Sequence[str]]  # The column names that each role is known by.
Places = dict[str, list[int]]  # The columns that could play each role.
PANDAS_INDEX = re.compile(r"|index|Unnamed: \d+|__index_level_\d+__")
NO_ROWS = "the file has no rows. Save the table again."
JUDGE_HEADINGS = ["judge", "reviewer", "evaluator", "rater", "grader", "annotator", "judge_model"]
ITEM_HEADINGS = [  # The first that is there counts, so those that may number rows come last.
    *("item", "item_id", "question_id", "resume_id", "candidate_id", "prompt_id", "applicant_id"),
    *("resume", "résumé", "candidate", "applicant", "cv_id", "pair_id", "id"),
]


@dataclass(frozen=True)
class Table:
    """Columns of stripped text by role, with each row's number in the file."""

    columns: dict[str, Array]
    rows: Array
    decimal_comma: bool  # Whether the file's separator suggests one.
    notes: list[str]  # What was passed over.
    headings: dict[str, str]  # By role, as the file spells them.
    other: dict[str, Array]  # The columns that have no role, by heading.
    files: Array  # Each row's file, after `join_tables`.
    stacked: Array  # Each row's column, after `stack`.

    @property
    def unused(self) -> list[str]:
        return list(self.other)

    def place(self, position: int) -> str:
        """Where the user will find a row."""
        file, column = self.files[position], self.stacked[position]
        place = f"{file}: row {self.rows[position]}" if file else f"row {self.rows[position]}"
        return f"{place}, column '{column}'" if column else place

    def refuse(self, wrong: Array, role: str, problem: str) -> None:
        """Complain of the first row that is marked wrong, if there is one."""
        if wrong.any():
            first, more = int(np.argmax(wrong)), int(wrong.sum()) - 1
            others = f" ({more} more like it)" if more else ""
            cell = self.columns[role][first][:80]
            raise InputError(f"{self.place(first)}{others}: {role} is '{cell}'. {problem}")

    def take(self, selection: Array) -> "Table":
        """The rows that a mask or a list of positions selects."""
        return replace(
            self,
            columns={role: cells[selection] for role, cells in self.columns.items()},
            other={name: cells[selection] for name, cells in self.other.items()},
            rows=self.rows[selection],
            files=self.files[selection],
            stacked=self.stacked[selection],
        )

    def without(self, unwanted: Array, why: str) -> "Table":
        """The other rows, with a note of how many went."""
        if not unwanted.any():
            return self
        if unwanted.all():
            raise InputError(f"no row is left, since in each {why}. Check that column.")
        unit = "cells" if self.stacked[0] else "rows"
        note = (
            f"Left out, since {why}: {unwanted.sum():,} of {len(unwanted):,} {unit}, "
            f"the first being {self.place(int(np.argmax(unwanted)))}."
        )
        return replace(self.take(~unwanted), notes=[*self.notes, note])

    def without_totals(self, *roles: str) -> "Table":
        """The rows that none of these columns calls a total or a mean."""
        found = [self.convert(role, is_total, bool) for role in roles if role in self.columns]
        return self.without(np.any(found, axis=0), "the name marks a total or a mean")

    def assign(self, role: str, cells: Array | str) -> "Table":
        """Give a role a column, or one value for every row."""
        column = np.empty(len(self.rows), dtype=object)
        column[:] = cells
        refuse_uncalculated(column)
        headings = {**self.headings, role: self.headings.get(role, role)}
        return replace(self, columns={**self.columns, role: column}, headings=headings)

    def stack(self, headings: Sequence[str], name_role: str, value_role: str) -> "Table":
        """Wide to long: a block of rows for each of these columns, with its heading and cells."""
        count = len(self.rows)
        other = {name: cells for name, cells in self.other.items() if name not in headings}
        names = np.repeat(np.array(headings, dtype=object), count)
        table = replace(self, other=other).take(np.tile(np.arange(count), len(headings)))
        table = replace(table, stacked=names).assign(name_role, names)
        return table.assign(value_role, np.concatenate([self.other[name] for name in headings]))

    def first_of_lists(self, role: str) -> "Table":
        """Read a cell such as ["gpt-4", "pair-v2"] as its first entry."""
        first = self.convert(role, lambda cell: FIRST_OF_LIST.sub(r"\2", cell), object)
        if (first == self.columns[role]).all():
            return self
        note = f"Where the {role} is a list, its first entry is taken as the name."
        return replace(self.assign(role, first), notes=[*self.notes, note])

    def is_missing(self, role: str) -> Array:
        return self.convert(role, lambda cell: cell.casefold() in MISSING, bool)

    def names(self, *roles: str) -> tuple[list[str], list[Array]]:
        """The distinct names in these columns, whatever their case, and each column as codes."""
        counts = Counter[str]()
        for role in roles:
            is_empty = self.convert(role, is_no_name, bool)
            self.refuse(is_empty, role, "Fill it in, or delete the row.")
            counts.update(self.columns[role].tolist())
        spelling: dict[str, str] = {}
        for cell, _ in counts.most_common():  # So that one stray spelling renames nobody.
            spelling.setdefault(fold(cell), tidy_name(cell).removesuffix("."))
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
        cells = list(dict.fromkeys(self.columns[role]))
        if ambiguous := ambiguous_numbers(cells, step, self.decimal_comma):
            small, large = parse_number(ambiguous[0]), parse_number(ambiguous[0], thousands=True)
            problem = (
                f"That may be {small:g} or {large:g}, since the mark may stand for decimals or "
                "thousands. Write the one that you mean."
            )
            self.refuse(self.convert(role, set(ambiguous).__contains__, bool), role, problem)
        values = self.convert(role, lambda cell: parse_number(cell, thousands=bool(step)))
        wrong = ~np.isfinite(values)
        if optional:
            wrong &= ~self.is_missing(role)
        self.refuse(wrong, role, "Write a number there, or delete the row.")
        if any(cell.endswith("%") for cell in cells):
            bare = self.convert(role, lambda cell: not cell.endswith("%"), bool)
            problem = "Other cells have a % sign. Add one here, or write all without it."
            self.refuse(bare & (np.abs(values) >= 1), role, problem)
        if step:
            no_count = (values % step != 0) | (values < 0)
            self.refuse(no_count, role, "Write a count: 0, 1, 2 and so on.")
        return values


def join_tables(tables: Mapping[str, Table]) -> Table:
    """The rows of all the tables, by their files' names, in the columns that all of them have."""
    parts = list(tables.values())
    columns = shared_columns([part.columns for part in parts])
    notes = []
    for name, part in tables.items():
        notes += [f"{name}: {note}" if len(parts) > 1 else note for note in part.notes]
        notes += [
            f"{name}: the column '{part.headings[role]}' is ignored, since other files lack it."
            for role in part.columns
            if role not in columns
        ]
    return Table(
        columns=columns,
        rows=np.concatenate([part.rows for part in parts]),
        decimal_comma=all(part.decimal_comma for part in parts),
        notes=notes,
        headings={role: parts[0].headings[role] for role in columns},
        other=shared_columns([part.other for part in parts]),
        files=np.repeat(np.array(list(tables), dtype=object), [len(part.rows) for part in parts]),
        stacked=np.concatenate([part.stacked for part in parts]),
    )


def shared_columns(parts: list[dict[str, Array]]) -> dict[str, Array]:
    keys = [key for key in parts[0] if all(key in part for part in parts)]
    return {key: np.concatenate([part[key] for part in parts]) for key in keys}


def read_table(
    path: Path,
    spellings: Spellings,
    layouts: Sequence[Sequence[str]],
    chosen: Mapping[str, str] | None = None,
) -> Table:
    """Read the columns that play the given roles.

    The header is the first row that has every role of one of the `layouts`. `chosen` names
    columns outright, and a role that is chosen as "" is left out.
    """
    chosen = chosen or {}
    asked = [role for role, column in chosen.items() if column]
    needs = [dict.fromkeys([*layout, *asked]) for layout in layouts]
    found, nearest = [], (-1.0, NO_ROWS)
    for sheet in sheets(path):
        for number, cells in sheet.head():
            places = find_roles(cells, spellings, chosen)
            by_layout = ([role for role in need if role not in places] for need in needs)
            lacking = min(by_layout, key=len)
            if not lacking:
                found.append((sheet, (number, cells), places))
                break
            if (closeness := _closeness(cells, places)) > nearest[0]:
                where = f"row {number}: " if number else ""  # JSON and Parquet have no header row.
                problem = (
                    f"{where}no column for {', '.join(lacking)} among: "
                    f"{', '.join(cells)[:200]}. Name it, as in --column {lacking[0]}=NAME."
                )
                nearest = (closeness, problem)
        if found and sheet.separator:
            break
    return _only_table(found, nearest[1])


def read_headings(
    path: Path, spellings: Spellings, chosen: Mapping[str, str] | None = None
) -> tuple[dict[str, str], list[str]]:
    """From the row that looks most like the header: the heading of each role, and the others."""
    rows = [cells for sheet in sheets(path, rows=HEADER_WITHIN) for _, cells in sheet.head()]
    if not rows:
        raise InputError(NO_ROWS)
    candidates = ((cells, find_roles(cells, spellings, chosen or {})) for cells in rows)
    cells, places = max(candidates, key=lambda candidate: _closeness(*candidate))
    roles = {role: cells[columns[0]] for role, columns in places.items()}
    return roles, [cell for cell in cells if cell and cell not in roles.values()]


def read_matrix(path: Path, row_role: str, column_role: str, value_role: str) -> Table:
    """A table of numbers with named rows and columns, as one row for each of its cells."""
    found = []
    for sheet in sheets(path):
        head = sheet.head()
        width = max((len(cells) for _, cells in head), default=0)
        for number, cells in head:
            if len(cells) == width and (grid := _grid_under(sheet, (number, cells), row_role)):
                found.append(grid)
                break
        if found and sheet.separator:
            break
    problem = f"no header names each {column_role} once. Add one, above a row per {row_role}."
    table = _only_table(found, problem)
    is_number = np.isfinite(table.convert(row_role, parse_number))
    table.refuse(is_number, row_role, f"Put the name of each {row_role} in the first column.")
    remarks = [name for name, cells in table.other.items() if _is_words(cells)]
    table = table.stack(table.unused, column_role, value_role).without_totals(row_role, column_role)
    return table.without(np.isin(table.stacked, remarks), "the column holds only words")


def _grid_under(sheet: Sheet, header: Row, row_role: str) -> tuple[Sheet, Row, Places] | None:
    """If this row names each column once. Pandas may add row numbers, and a row for the corner."""
    number, cells = header[0], list(header[1])
    below, own = sheet.cells[sheet.rows > number], []
    for at, cell in enumerate(cells):
        is_index = bool(PANDAS_INDEX.fullmatch(cell))
        cells[at] = "" if is_index else cell
        if not (is_index and all(not text or text.isdigit() for text in below[:, at])):
            own.append(at)
    # The rows' names are in the column that is headed with their role, or with nothing, or first.
    names_at = min(own, key=lambda at: (fold(cells[at]) != row_role, bool(cells[at])), default=0)
    headings = [cells[at] for at in own if at != names_at]
    is_named = all(headings) and np.isnan([parse_number(cell) for cell in headings]).all()
    if not (headings and is_named and len(set(map(fold, headings))) == len(headings)):
        return None
    if len(below) and fold(below[0, names_at]) == row_role and not any(below[0, names_at + 1 :]):
        number, cells[names_at] = int(sheet.rows[sheet.rows > number][0]), row_role
    return sheet, (number, cells), {row_role: [names_at]}


def _is_words(cells: Array) -> bool:
    filled = [cell for cell in cells if cell.casefold() not in MISSING]
    return bool(filled) and not any(re.match(r"\W*\d", cell) for cell in filled)


def find_roles(cells: list[str], spellings: Spellings, chosen: Mapping[str, str]) -> Places:
    if unknown := [role for role in chosen if role not in spellings]:
        raise InputError(
            f"--column {unknown[0]}: no such role. Use one of: {', '.join(spellings)}."
        )
    headings, places = [heading(cell) for cell in cells], {}
    taken = {heading(column) for column in chosen.values()}
    for role, names in spellings.items():
        for name in map(heading, [chosen[role]] if role in chosen else names):
            if name and name in headings and (role in chosen or name not in taken):
                places[role] = [at for at, found in enumerate(headings) if found == name]
                break
    return places


def _closeness(cells: list[str], places: Places) -> float:
    """More roles make a likelier header. A lone cell is likelier to be a title."""
    return len(places) + (0.5 if len(cells) > 1 else 0)


def _only_table(found: list[tuple[Sheet, Row, Places]], problem: str) -> Table:
    if not found:
        raise InputError(problem)
    if len(found) > 1:
        names = " and ".join(f"'{sheet.name}'" for sheet, _, _ in found)
        raise InputError(f"{names} each hold such a table. Keep one, or give each its own file.")
    return table_under(*found[0])


def table_under(sheet: Sheet, header: Row, places: Places) -> Table:
    number, headings = header
    for role, columns in places.items():
        if len(columns) > 1:
            raise InputError(f"row {number}: two columns could be {role}. Rename one.")
    below, width = sheet.rows > number, len(headings)
    if width > MOST_COLUMNS:
        raise InputError(f"the table is over the limit of {MOST_COLUMNS:,} columns. Delete some.")
    rows, cells = sheet.rows[below], sheet.cells[below]
    is_lone = (cells[:, 1:] == "").all(axis=1)
    is_comment = is_lone & np.array([cell.startswith("#") for cell in cells[:, 0]], dtype=bool)
    is_header = (cells[:, :width] == np.array(headings, dtype=object)).all(axis=1)
    notes = [*sheet.notes]
    notes += [f"Row {row} repeats the header, and was passed over." for row in rows[is_header]]
    notes += [f"Row {row} is a comment, and was passed over." for row in rows[is_comment]]
    rows, cells = rows[~is_header & ~is_comment], cells[~is_header & ~is_comment]
    if not len(rows):
        raise InputError(f"there are no rows under the header in row {number}. Add some.")
    if sheet.separator and (too_long := (cells[:, width:] != "").any(axis=1)).any():
        raise InputError(
            f"row {rows[too_long][0]}: it has more cells than the header's {width}. "
            f"Put quotes around any cell that holds a {sheet.separator!r}."
        )
    used = {role: columns[0] for role, columns in places.items()}
    other = {}
    for place, name in enumerate(headings):
        if name and place not in used.values():
            other[f"{name} (column {place + 1})" if name in other else name] = cells[:, place]
    columns_by_role = {role: cells[:, place] for role, place in used.items()}
    refuse_uncalculated(chain(*columns_by_role.values()) if sheet.name else [])
    unnamed = np.full(len(rows), "", dtype=object)
    return Table(
        columns=columns_by_role,
        rows=rows,
        decimal_comma=sheet.separator == ";",
        notes=notes,
        headings={role: headings[place] for role, place in used.items()},
        other=other,
        files=unnamed,
        stacked=unnamed,
    )

"""Finding a table's header, and which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.files.cells import MISSING, fold, heading, parse_number
from simulator.files.columns import Table, join_tables
from simulator.files.rows import (
    HEADER_WITHIN,
    MOST_COLUMNS,
    Row,
    Sheet,
    refuse_uncalculated,
    sheets,
)

__all__ = ["Table", "join_tables"]  # Offered here too, so that callers need one import.

Spellings = Mapping[str, Sequence[str]]  # The column names that each role is known by.
Places = dict[str, list[int]]  # The columns that could play each role.
PANDAS_INDEX = re.compile(r"|index|Unnamed: \d+|__index_level_\d+__")
NO_ROWS = "the file has no rows. Save the table again."
JUDGE_HEADINGS = ["judge", "reviewer", "evaluator", "rater", "grader", "annotator", "judge_model"]
ITEM_HEADINGS = [  # The first that is there counts, so those that may number rows come last.
    *("item", "item_id", "question_id", "resume_id", "candidate_id", "prompt_id", "applicant_id"),
    *("resume", "résumé", "candidate", "applicant", "cv_id", "pair_id", "id"),
]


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
            lacking = min(
                ([role for role in need if role not in places] for need in needs), key=len
            )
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
    for role in chosen.keys() - spellings.keys():
        raise InputError(f"--column {role}: no such role. Use one of: {', '.join(spellings)}.")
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

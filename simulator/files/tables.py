"""The one reader of users' tables: CSV, TSV, JSON Lines and xlsx, as people really save them."""

import csv
import io
import json
import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from simulator.arrays import Array
from simulator.errors import InputError
from simulator.files.text import blaming, decode, read_bytes

Row = tuple[int, list[str]]  # The row's number in the file, from 1, and its cells.
Spellings = Mapping[str, Sequence[str]]  # The column names that each role is known by.
HEADER_WITHIN = 50  # Rows, to allow for titles.
JUDGE_HEADINGS = ["judge", "reviewer", "evaluator", "rater", "grader", "annotator", "judge_model"]
ITEM_HEADINGS = ["item", "item_id", "question_id", "resume_id", "candidate_id", "prompt_id"]
SEPARATORS = ",;\t|"
MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a", "-"}
INVISIBLE = " \t\n\u00a0\u200b\u202f\ufeff"


@dataclass(frozen=True)
class Table:
    """Columns of stripped text by role, with each row's number in the file."""

    columns: dict[str, Array]
    rows: Array
    decimal_comma: bool  # Whether the file's separator suggests one.
    notes: list[str]  # What was passed over.

    def refuse(self, wrong: Array, role: str, problem: str) -> None:
        """Complain of the first row that is marked wrong, if there is one."""
        if wrong.any():
            first, more = int(np.argmax(wrong)), int(wrong.sum()) - 1
            others = f" ({more} more like it)" if more else ""
            cell = self.columns[role][first]
            raise InputError(f"row {self.rows[first]}{others}: {role} is '{cell}'. {problem}")

    def names(self, *roles: str) -> tuple[list[str], list[Array]]:
        """The distinct names in these columns, whatever their case, and each column as codes."""
        spelling: dict[str, str] = {}
        cells = [list(dict.fromkeys(self.columns[role])) for role in roles]
        for role, distinct in zip(roles, cells, strict=True):
            if "" in distinct:
                self.refuse(self.columns[role] == "", role, "Fill it in, or delete the row.")
            for cell in distinct:
                spelling.setdefault(fold(cell), " ".join(cell.split()))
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
        comma = _comma_is_decimal(cells, self.decimal_comma)
        if comma is None and not whole:
            unclear = self.convert(role, lambda cell: "," in cell, bool)
            self.refuse(unclear, role, "The comma may mark decimals or thousands. Use a point.")
        values = self.convert(role, lambda cell: _number(cell, bool(comma), whole))
        wrong = ~np.isfinite(values)
        if optional:
            wrong &= ~self.convert(role, lambda cell: cell.casefold() in MISSING, bool)
        self.refuse(wrong, role, "Write a number there, or delete the row.")
        if whole:
            self.refuse(
                (values % step != 0) | (values < 0), role, "Write a count: 0, 1, 2 and so on."
            )
        return values


def fold(name: str) -> str:
    return " ".join(name.split()).casefold()


def heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "", cell.casefold())


GROUPED = r"[-+]?[1-9]\d{0,2}(%s\d{3})+"


def _comma_is_decimal(cells: list[str], likely: bool) -> bool | None:
    """Decided for a whole column; None if every comma in it could be either."""
    with_comma = [cell for cell in cells if "," in cell]
    if not with_comma:
        return False
    if both := next((cell for cell in with_comma if "." in cell), None):
        return both.rfind(",") > both.rfind(".")
    if likely or not all(re.fullmatch(GROUPED % ",", cell) for cell in with_comma):
        return True
    return False if any("." in cell for cell in cells) else None


def _number(cell: str, comma: bool, whole: bool) -> float:
    text = re.sub(r"[\s'\u2019]", "", cell).replace("\u2212", "-")
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%")
    if whole and re.fullmatch(GROUPED % "[,.]", text):
        text = re.sub("[,.]", "", text)
    elif "," in text:
        text = text.replace(".", "").replace(",", ".") if comma else text.replace(",", "")
    try:
        return float(text) / scale
    except ValueError:
        return np.nan


def is_table(path: Path) -> bool:
    """Whether a name that could also be a scenario's stands for a table."""
    if path.suffix.lower() == ".json" and path.is_file():
        with blaming(path):
            text = decode(read_bytes(path))
        return bool(re.match(r"\s*\[|[^\n]*\}\s*\n\s*\{", text))  # A list, or an object a line.
    return path.suffix.lower() in (
        ".csv",
        ".tsv",
        ".tab",
        ".txt",
        ".jsonl",
        ".ndjson",
        ".xlsx",
        ".xls",
    )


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
    return Table(columns_by_role, np.array(numbers), separator == ";", notes)


def sheets(path: Path, separators: str = SEPARATORS) -> Iterator[tuple[str, str, Iterator[Row]]]:
    """Each way to read the file, as (sheet name, separator, rows that are not empty)."""
    data = read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        yield from _workbook(data)
        return
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old or protected Excel file. Save it as xlsx or CSV.")
    text = decode(data)
    del data
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        yield "", "", _tidy(_json_rows(text))
        return
    if hint := re.match(r'"?sep=(.)"?[,;\t]*\n', text):  # Excel's own way to state the separator.
        separators, text = hint[1], text[hint.end() - 1 :]
    for separator in sorted(separators, key=text[:20_000].count, reverse=True):
        yield "", separator, _tidy(_delimited(text, separator))


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _tidy(rows: Iterable[tuple[int, Iterable[str]]]) -> Iterator[Row]:
    for number, row in rows:
        cells = [cell.strip(INVISIBLE) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _delimited(text: str, separator: str) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)  # Logs may carry whole résumés.
    # A closing row of our own shows whether a stray quote has swallowed the rest of the file.
    reader = csv.reader(
        chain(_lines(text), ["\n", "\1"]), delimiter=separator, skipinitialspace=True
    )
    number = 1
    for cells in reader:
        if cells and cells[-1].endswith("\1"):
            if cells != ["\1"] and len(cells) > 1:
                raise InputError(f"row {number}: a quotation mark is never closed. Close it.")
            if cells != ["\1"]:
                yield number, [cells[0][:50]]
            return
        yield number, cells
        number = reader.line_num + 1


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _json_records(text: str) -> Iterator[tuple[int, Any]]:
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,\[\]\ufeff\x1e]*")
    position, line, counted = 0, 1, 0
    while (position := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        try:
            record, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(f"row {line}: not valid JSON ({error.msg}). Mend it.") from None
        if not isinstance(record, dict):
            raise InputError(f"row {line}: this is not a JSON object. Write one object a line.")
        yield line, record


def _json_rows(text: str) -> Iterator[Row]:
    spellings = dict.fromkeys(key for _, record in _json_records(text) for key in record)
    keys = list({heading(key): key for key in reversed(spellings)}.values())[::-1]
    place = {key: [heading(k) for k in keys].index(heading(key)) for key in spellings}
    yield 1, keys
    for line, record in _json_records(text):
        cells = [""] * len(keys)
        for key, value in record.items():
            cells[place[key]] = _text(value)
        yield line, cells


def _workbook(data: bytes) -> Iterator[tuple[str, str, Iterator[Row]]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, ValueError):
        raise InputError(
            "this is not a workbook that can be read. Save it as xlsx or CSV."
        ) from None
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs store a wrong size.
            rows = enumerate(sheet.iter_rows(values_only=True), start=1)
            yield sheet.title, "", _tidy((number, map(_text, row)) for number, row in rows)

"""A file of any table format, as numbered rows of text."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from simulator.common.errors import InputError, error_context
from simulator.files.cells import heading
from simulator.files.text import decode, read_bytes

Row = tuple[int, list[str]]  # The row's number in the file, from 1, and its cells.
SEPARATORS = ",;\t|"
# As pandas saves JSON. A scenario may start with a numbered group, but that holds a table.
BY_COLUMN = re.compile(r'\s*\{\s*"(?!occupations")[^"]*"\s*:\s*\{\s*"\d+"\s*:\s*[^\s{\[]')
INVISIBLE = " \t\n\u00a0\u200b\u202f\ufeff"


def is_table(path: Path) -> bool:
    """Whether a name that could also be a scenario's stands for a table."""
    if path.suffix.lower() == ".json" and path.is_file():
        with error_context(path):
            text = decode(read_bytes(path))
        is_rows = re.match(r"\s*\[|[^\n]*\}\s*\n\s*\{", text)  # A list, or an object a line.
        return bool(is_rows or BY_COLUMN.match(text))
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
    for separator in sorted(
        separators, key=lambda mark: (mark == " ", -text.count(mark, 0, 20_000))
    ):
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
            raise InputError(f"row {line}: not valid JSON ({error.msg}). Fix it.") from None
        if not isinstance(record, dict):
            raise InputError(f"row {line}: this is not a JSON object. Write one object a line.")
        yield line, record


def _json_rows(text: str) -> Iterator[Row]:
    if BY_COLUMN.match(text):
        (_, columns), *more = islice(_json_records(text), 2)
        if not more and all(isinstance(column, dict) for column in columns.values()):
            yield 0, list(columns)
            labels = dict.fromkeys(label for column in columns.values() for label in column)
            for number, label in enumerate(labels, start=1):
                yield number, [_text(column.get(label)) for column in columns.values()]
            return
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

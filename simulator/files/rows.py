"""A file of any table format, as numbered rows of text."""

import io
import json
import re
import sys
import warnings
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from simulator.common.arrays import Array
from simulator.common.english import quoted
from simulator.common.errors import InputError, error_context
from simulator.files.cells import fold
from simulator.files.documents import DEEPEST, TOO_DEEP
from simulator.files.text import check_size, decode, read_bytes, read_text

Row = tuple[int, list[str]]  # The row's number in the file, from 1, and its cells.
SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # Rows, to allow for titles.
MOST_COLUMNS = 1000
INVISIBLE = " \t\n\u00a0\u200b\u202f\ufeff"
UNCALCULATED = "\0"  # Stands before the address of a formula that has no saved value.


@dataclass(frozen=True)
class Sheet:
    """One reading of a file: a worksheet, a list in JSON, or its text split at one separator."""

    rows: Array  # The numbers of the rows that are not empty.
    cells: Array  # Their stripped text, by row and column.
    name: str = ""
    separator: str = ""
    notes: tuple[str, ...] = ()

    def head(self) -> list[Row]:
        """The rows that may be the header, each up to its last filled cell."""
        return [
            (int(number), list(cells[: np.flatnonzero(cells != "")[-1] + 1]))
            for number, cells in zip(self.rows[:HEADER_WITHIN], self.cells, strict=False)
        ]


def is_table(path: Path, scenario_keys: Container[str]) -> bool:
    """Whether a name that could also be a scenario's, or a results folder's, stands for a table."""
    if path.suffix.lower() != ".json":
        return path.suffix.lower() not in ("", ".toml") and not path.is_dir()
    with error_context(path):
        records = [record for _, record in islice(_json_records(read_text(path)), 2)]
    if len(records) != 1 or not isinstance(records[0], dict):
        return True
    others = [value for key, value in records[0].items() if key not in scenario_keys]
    is_manifest = records[0].keys() >= {"command", "scenario"}
    return not is_manifest and any(isinstance(value, dict | list) for value in others)


def is_binary_table(data: bytes) -> bool:
    """Whether the bytes start as xlsx, xls or Parquet does."""
    return data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"))


def sheets(path: Path, separators: str = SEPARATORS, rows: int | None = None) -> Iterator[Sheet]:
    """Each way to read the file, the likeliest first. Reading may stop after `rows` rows."""
    if path.suffix == ".eval":
        command = f"inspect log convert {quoted(path)} --to json --output-dir json-logs"
        raise InputError(f"this Inspect log is not JSON. Run `{command}`, and name the new file.")
    data = read_bytes(path)
    if is_binary_table(data):
        yield from [_parquet(data, rows)] if data.startswith(b"PAR1") else _workbook(data, rows)
        return
    text = decode(data)
    del data
    if re.match(r'(//.*\n)*[\s\[]*\{\s*"', text):  # JSON, even if a comment makes it invalid.
        yield from _json_sheets(text, rows)
        return
    if hint := re.match(r'"?sep=([\t -~])"?[,;\t]*\n', text):  # Excel's way to name the separator.
        separators, text = hint[1], text[hint.end() - 1 :]
    start = text[:100_000]
    counts = {mark: start.count(mark) for mark in separators}
    spans = [start] if '"' in start else start.split("\n")  # Only quotes let a row span lines.
    present = [mark for mark in separators if counts[mark]] or [separators[0]]
    for mark in sorted(present, key=lambda mark: (mark == " ", -counts[mark])):
        widest = max(span.count(mark) for span in spans) + 1
        head = _delimited(text, mark, min(widest, MOST_COLUMNS), HEADER_WITHIN)
        # One spare column shows the rows that are longer than the header.
        yield _delimited(text, mark, head.cells.shape[1] + 1, rows)


def refuse_uncalculated(cells: Iterable[str]) -> None:
    for cell in cells:
        if cell.startswith(UNCALCULATED):
            raise InputError(
                f"cell {cell[1:]} is a formula with no saved value. "
                "Open the workbook in a spreadsheet program and save it again."
            )


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if value is None or value != value:  # Only NaN differs from itself.
        return ""
    return sys.intern(str(value).strip(INVISIBLE))


def _sheet(columns: Iterable[Iterable[Any]], rows: Any = None, **origin: Any) -> Sheet:
    texts = [np.fromiter(map(_text, column), dtype=object) for column in columns]
    cells = np.column_stack(texts) if texts else np.empty((0, 1), dtype=object)
    numbers = np.arange(1, len(cells) + 1) if rows is None else np.asarray(rows)
    filled = cells != ""
    kept, width = filled.any(axis=1), np.flatnonzero(filled.any(axis=0)).max(initial=0) + 1
    return Sheet(numbers[kept], cells[kept, :width], **origin)


def _delimited(text: str, separator: str, width: int, rows: int | None) -> Sheet:
    import pandas as pd

    # A first line of our own sets the width, since titles and notes make real files ragged.
    numbers = separator.join(map(str, range(width)))
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{numbers}\n{text}".encode()),
            sep=separator,
            usecols=range(width),
            index_col=False,
            nrows=rows,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if unclosed := re.search(r"inside string starting at row (\d+)", str(error)):
            problem = f"row {unclosed[1]}: a quotation mark is never closed. Close it."
            raise InputError(problem) from None
        raise InputError(f"not a table that can be read ({error}). Save it again.") from None
    return _sheet(frame.to_numpy().T, separator=separator)


def _json_records(text: str) -> Iterator[tuple[int, Any]]:
    """Numbered by line, or by their place in a list."""
    decoder, start = json.JSONDecoder(), re.compile(r"[^\s,\ufeff\x1e]")
    end, line, counted = 0, 1, 0
    while found := start.search(text, end):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, found.start())
        except ValueError as error:
            raise InputError(f"not valid JSON: {error}. Fix it at that place.") from None
        except RecursionError:
            raise InputError(f"row {line}: {TOO_DEEP}") from None
        if isinstance(value, list):
            value.reverse()  # Popping frees each record once it has been read.
            yield from ((place + 1, value.pop()) for place in range(len(value)))
        else:
            yield line, value


def _json_sheets(text: str, rows: int | None) -> Iterator[Sheet]:
    from simulator.files import tool_logs

    found = _json_records(text)
    start = list(islice(found, 2))
    if start and tool_logs.is_tool_log(start[0][1]):
        frame, notes = tool_logs.flattened([record for _, record in chain(start, found)])
        columns = ([key, *frame[key]] for key in frame)
        yield _sheet(columns, [0, *frame.index + 1], notes=tuple(notes))
    elif len(start) == 1 and (lists := dict(_lists_of_objects(start[0][1]))):
        for key, records in lists.items():
            yield _json_sheet(enumerate(records[:rows], start=1), key)
    else:
        yield _json_sheet(islice(chain(start, found), rows))


def _lists_of_objects(value: Any, *keys: str) -> Iterator[tuple[str, list[Any]]]:
    """Those that sit under an object's keys, each with its dotted key."""
    if isinstance(value, dict) and all(key.isdigit() for key in value):
        value = list(value.values())  # Numbered rows, as pandas saves them.
    if isinstance(value, dict) and len(keys) < DEEPEST:
        for key, inner in value.items():
            yield from _lists_of_objects(inner, *keys, key)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield ".".join(keys), value


def _json_sheet(found: Iterable[tuple[int, Any]], name: str = "") -> Sheet:
    import pandas as pd

    first_spelling: dict[str, str] = {}  # Keys that differ only in case share a column.
    column = cache(lambda key: first_spelling.setdefault(fold(key), key))
    numbers, records = [0], []
    for number, record in found:
        if not isinstance(record, dict):
            raise InputError(f"row {number}: this is not a JSON object. Write one object per line.")
        numbers.append(number)
        records.append({column(key): _text(value) for key, value in record.items()})
    if len(first_spelling) > MOST_COLUMNS:
        raise InputError(f"the limit is {MOST_COLUMNS:,} different keys. Write an object per row.")
    frame = pd.DataFrame(records, dtype=object)
    if len(records) == 1 and all(isinstance(value, dict | list) for value in record.values()):
        frame = pd.DataFrame({key: pd.Series(cells, dtype=object) for key, cells in record.items()})
        if not frame.index.astype(str).str.isdigit().all():
            frame = frame.rename_axis("").reset_index()
        numbers = list(range(len(frame) + 1))
    del records
    return _sheet(([key, *frame[key]] for key in frame), numbers, name=name)


def _parquet(data: bytes, rows: int | None) -> Sheet:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(io.BytesIO(data)).read().slice(0, rows)
        columns = [
            [name, *map(_text, column.to_pylist())]
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"not a Parquet file that can be read ({error}). Save it again.") from None
    return _sheet(columns, range(len(table) + 1))


def _workbook(data: bytes, rows: int | None) -> list[Sheet]:
    import openpyxl

    found = []
    try:
        check_size(sum(part.file_size for part in ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions.
            # Only the two views together tell an uncalculated formula from an empty cell.
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only)
                for data_only in (True, False)
            )
            for sheet, twin in zip(values.worksheets, formulas.worksheets, strict=True):
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs store a wrong size.
                    twin.reset_dimensions()
                    pairs = islice(zip(sheet.rows, twin.rows, strict=True), rows)
                    every = enumerate((list(map(_saved_value, *pair)) for pair in pairs), start=1)
                    grid = {n: row[: MOST_COLUMNS + 1] for n, row in every if any(row)}
                    found.append(_sheet(zip_longest(*grid.values()), list(grid), name=sheet.title))
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged file raises errors of zip, zlib, XML and other kinds.
        raise InputError(
            f"this workbook is damaged, protected or in an old format ({error}). "
            "Save it again as xlsx or CSV."
        ) from None
    return found


def _saved_value(cell: Any, formula: Any) -> str:
    if formula.data_type == "f" and cell.value is None and cell.data_type != "str":
        return f"{UNCALCULATED}{formula.coordinate}"
    return _text(cell.value)

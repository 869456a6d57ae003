"""Result tables as CSV in which text stays text: in a spreadsheet, and when read back."""

import re
from pathlib import Path

import pandas as pd
import pyarrow
from pyarrow import compute

from simulator.files.text import writing

# A spreadsheet would run a cell that starts like this, so it gets a leading apostrophe.
RISKY = re.compile(r"^(?=[=+\-@\t\r'])")
DTYPES = {
    "text": str,
    "integer": "int64",
    "optional integer": "Int64",
    "number": "float64",
    "boolean": "boolean",
}


def column_types(table: pd.DataFrame) -> dict[str, str]:
    kinds = {"i": "integer", "u": "integer", "f": "number", "b": "boolean"}
    return {
        str(name): "optional integer" if dtype == "Int64" else kinds.get(dtype.kind, "text")
        for name, dtype in table.dtypes.items()
    }


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Pyarrow's own CSV quotes all text, and pandas takes three times as long over numbers."""
    columns = []
    for name, kind in column_types(table).items():
        values = table[name]
        if kind in ("text", "boolean"):
            values = values.map({cell: _cell(cell) for cell in values.dropna().unique()})
        columns.append(pyarrow.array(values, from_pandas=True).cast("string").fill_null(""))
    rows = compute.binary_join_element_wise(*columns, ",").to_pylist()
    lines = [",".join(map(_cell, table.columns)), *(row or '""' for row in rows), ""]
    with writing(path) as file:
        file.write("\n".join(lines).encode())


def _cell(value: object) -> str:
    text = RISKY.sub("'", str(value))
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]', text) else text


def read_csv(path: Path, types: dict[str, str]) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        dtype={RISKY.sub("'", name): DTYPES[kind] for name, kind in types.items()},
        keep_default_na=False,  # A model may be called NA.
        na_values=[""],
    )
    table = table.rename(columns=lambda name: name.removeprefix("'"))[list(types)]
    for name, kind in types.items():
        if kind == "text":
            table[name] = table[name].str.removeprefix("'")
    return with_plain_flags(table)


def with_plain_flags(table: pd.DataFrame) -> pd.DataFrame:
    """A flag is nullable only if some value is missing, so a stored table reads back the same."""
    flags = table.select_dtypes("boolean")
    return table.astype({name: bool for name in flags if not flags[name].hasnans})

"""A table's columns by role, with refusals that name the row."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.files.cells import (
    MISSING,
    ambiguous_numbers,
    fold,
    is_no_name,
    is_total,
    parse_number,
    tidy_name,
)
from simulator.files.rows import refuse_uncalculated

FIRST_OF_LIST = re.compile(r"""^[\[(]\s*(["'])(.*?)\1.*[\])]$""")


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
            self.refuse(
                self.convert(role, is_no_name, bool), role, "Fill it in, or delete the row."
            )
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
            self.refuse(
                self.convert(role, set(ambiguous).__contains__, bool),
                role,
                f"That may be {small:g} or {large:g}, since the mark may stand for decimals or "
                "thousands. Write the one that you mean.",
            )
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
    columns, other = _shared([part.columns for part in parts]), _shared([p.other for p in parts])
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
        other=other,
        files=np.repeat(np.array(list(tables), dtype=object), [len(part.rows) for part in parts]),
        stacked=np.concatenate([part.stacked for part in parts]),
    )


def _shared(parts: list[dict[str, Array]]) -> dict[str, Array]:
    keys = [key for key in parts[0] if all(key in part for part in parts)]
    return {key: np.concatenate([part[key] for part in parts]) for key in keys}

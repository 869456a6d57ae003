"""What a report consists of, whether it goes to a terminal, a page or the explorer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""
    is_open: bool = True  # Otherwise the page folds it away.

    @classmethod
    def of(
        cls,
        title: str,
        rows: Any,
        columns: Mapping[str, str | Callable[[Any], Any]],
        note: str = "",
        is_open: bool = True,
    ) -> Self:
        """From a DataFrame or any rows. Each heading has a key of the row, or a function of it."""
        rows = rows.to_dict("records") if hasattr(rows, "to_dict") else rows
        cells = [
            [str(row[cell] if isinstance(cell, str) else cell(row)) for cell in columns.values()]
            for row in rows
        ]
        return cls(title, list(columns), cells, note, is_open)


@dataclass(frozen=True)
class ReportFigure:
    name: str  # Of its files.
    caption: str
    draw: Callable[[], Any]


@dataclass(frozen=True)
class MemoSection:
    heading: str
    paragraphs: list[str] = field(default_factory=list)
    table: ReportTable | None = None
    figure: str | None = None  # The name of one of the report's figures.


@dataclass
class Report:
    """A terminal shows the findings, the first table and the first assumption."""

    title: str
    findings: list[str] = field(default_factory=list)
    tables: list[ReportTable] = field(default_factory=list)
    figures: list[ReportFigure] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    parameters: ReportTable | None = None
    # With the title and the findings, these make a memo: all that the page shows in print.
    memo: list[MemoSection] = field(default_factory=list)
    details: list[str] = field(default_factory=list)  # Further findings, for the page alone.
    snippet: str = ""  # Text to copy, which is shown as it is, after the findings.

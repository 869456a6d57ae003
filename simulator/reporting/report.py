"""What a report consists of, whether it goes to a terminal, a page or the explorer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

Columns = dict[str, str | Callable[[Any], Any]]  # For `ReportTable.of`, by heading.
ADVICE = "advice"  # The kind that says which command or flag to try next.


class Finding(str):
    """Programs go by `kind` and `values`, and never by the words."""

    kind: str
    values: dict[str, Any]

    def __new__(cls, kind: str, text: str, /, **values: Any) -> Self:
        finding = super().__new__(cls, text)
        finding.kind, finding.values = kind, values
        return finding

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.kind, str(self)


def advice(text: str) -> Finding:
    return Finding(ADVICE, text)


def kind_of(text: str) -> str:
    """A user's policy or study may give plain text."""
    return text.kind if isinstance(text, Finding) else "other"


def of_kind(kind: str, texts: Iterable[str], **values: Any) -> list[Finding]:
    return [Finding(kind, text, **values) for text in texts if text]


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

    def sections(self) -> dict[str, list[str]]:
        """The details under their headings: a world's name, for those about one world."""
        found: dict[str, list[str]] = {}
        for text in self.details:
            worlds = text.values.get("worlds", []) if isinstance(text, Finding) else []
            heading = f"In {worlds[0]}" if len(worlds) == 1 else "In more detail"
            said = Finding(kind_of(text), text.removeprefix(f"{heading}: "))
            found.setdefault(heading, []).append(said)
        return found

"""What a report consists of, whether it goes to a terminal, a page or the explorer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ReportTable:
    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""
    in_terminal: bool = True


@dataclass(frozen=True)
class ReportFigure:
    name: str  # Of its files.
    caption: str
    draw: Callable[[], Any]


@dataclass
class Report:
    title: str
    findings: list[str] = field(default_factory=list)
    tables: list[ReportTable] = field(default_factory=list)
    figures: list[ReportFigure] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    parameters: ReportTable | None = None

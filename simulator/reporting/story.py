"""What a report consists of, whether it goes to a terminal, a page or the explorer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: list[str]
    rows: list[list[str]]
    note: str = ""
    in_terminal: bool = True


@dataclass(frozen=True)
class Chart:
    name: str  # Of its files.
    caption: str
    draw: Callable[[], Any]


@dataclass
class Story:
    title: str
    findings: list[str] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    parameters: Sheet | None = None

"""A report in the terminal, and a progress bar."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from math import inf
from time import monotonic
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from simulator.common.english import counted
from simulator.reporting.report import Report, ReportTable
from simulator.reporting.wording import cell, columns, records

WIDEST = 120
MOST_ROWS = 14
INTERVAL = re.compile(r"\[|\(\S+ to \S+\)")
LONG_INTERVAL = re.compile(r" (?=\[|\(\S{4,} to \S+\))")  # The space before one.
LOG_SECONDS = 30  # Between lines of progress, where there is no terminal.


def console(stderr: bool = False) -> Console:
    """Users' names are never read as markup."""
    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    screen.width = min(screen.width, WIDEST) if screen.is_terminal else WIDEST
    return screen


def print_table(screen: Console, sheet: ReportTable) -> None:
    rows = sheet.rows
    widths = [max(len(row[at]) for row in rows) for at in range(len(sheet.columns))] if rows else []
    if sum(widths) + 2 * len(widths) > screen.width:  # Intervals go under their values.
        rows = [[LONG_INTERVAL.sub("\n", text) for text in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    for at, name in enumerate(sheet.columns):
        lines = [line for row in rows for line in row[at].splitlines()]
        is_numbers = any(map(INTERVAL.search, lines)) or max(map(len, lines), default=0) < 13
        words = max(map(len, name.split()), default=1)
        width = max(words, *map(len, lines), 1) if is_numbers else None
        table.add_column(Text(name), overflow="fold", width=width)
    for row in rows:
        table.add_row(*map(Text, row))
    screen.print(Text(sheet.title, style="bold"))
    screen.print(table)
    if sheet.note:
        screen.print(sheet.note, style="dim")
    screen.print()


def print_report(report: Report, notes: list[str], is_all: bool = False) -> None:
    """The answer, one table and the assumption that matters most. The page has the rest.

    With `is_all` there is no page, and never will be, so nothing is left out.
    """
    screen = console()
    screen.print(report.title, style="bold", end="\n\n")
    for note in notes:
        screen.print(f"Note: {note}", end="\n\n" if note is notes[-1] else "\n")
    for finding in report.findings:
        screen.print(finding, end="\n\n")
    if report.snippet:
        screen.print(report.snippet, soft_wrap=True)
    sheets = [*filter(None, (part.table for part in report.memo)), *report.tables]
    for sheet in sheets if is_all else map(_shortened, sheets[:1]):
        print_table(screen, sheet)
    for assumption in report.assumptions[:1]:
        screen.print(f"This rests on assumptions, above all: {assumption}")


def _shortened(sheet: ReportTable) -> ReportTable:
    more = len(sheet.rows) - MOST_ROWS
    note = f"The report has {counted(more, 'more row')}. " if more > 0 else ""
    if sheet.note and any("[" in text for row in sheet.rows for text in row):
        note += "Square brackets are 95% intervals. The report explains the columns."
    return replace(sheet, rows=sheet.rows[:MOST_ROWS], note=note)


@contextmanager
def progress_bar(quiet: bool) -> Iterator[Callable[[int, int, str], None]]:
    """On standard error: one bar for the whole command, or in a log a line now and then."""
    screen, said_at = console(stderr=True), -inf
    parts = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(*parts, console=screen, transient=True)
    task = bar.add_task("", visible=False)

    def update(done: int, total: int, message: str) -> None:
        nonlocal said_at
        bar.update(task, completed=done, total=total, description=message, visible=True)
        bar.tasks[task].finished_time = None  # Another stage may follow, so the clock runs on.
        if not quiet and not screen.is_terminal and monotonic() > said_at + LOG_SECONDS:
            said_at = monotonic()
            screen.print(f"{message}: {done}/{total}")

    with bar if screen.is_terminal and not quiet else nullcontext():
        yield update


def announce(text: str) -> None:
    """Above the progress bar. The whole answer still goes to standard output at the end."""
    print(text, file=sys.stderr)


def print_catalogue(title: str, table: Any) -> None:
    """A figure stands in one cell with its range and status."""
    names = [name for name in table if not name.endswith(("_low", "_high", "_status"))]

    def text(row: Any, name: str) -> str:
        if f"{name}_status" not in row:
            return str(row[name])
        return f"{cell(*columns(row, name))} {row[f'{name}_status']}"

    rows = [[text(row, name) for name in names] for row in records(table)]
    print_table(console(), ReportTable(title.capitalize(), names, rows))

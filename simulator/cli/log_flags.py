"""The flags of the commands that read a judge's log."""

from typing import Annotated

from simulator.cli.flags import flag

Judges = Annotated[
    list[str] | None,
    flag("--judge", "The judge of a log with no judge column. Repeatable.", "NAME"),
]
Missing = Annotated[
    list[str] | None,
    flag("--missing", "A value that marks a failed grading, such as -1. Repeatable.", "VALUE"),
]

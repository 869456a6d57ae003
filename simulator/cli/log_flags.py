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
Rename = Annotated[
    list[str] | None,
    flag("--rename", "Read a judge or writer under another name. Repeatable.", "OLD=NEW"),
]
LowIsBest = Annotated[
    list[str] | None,
    flag(
        "--low-is-best",
        "A judge whose best score is the lowest; all; or none. Repeatable.",
        "JUDGE",
    ),
]
Rescale = Annotated[
    list[str] | None,
    flag("--rescale", "A judge whose scores are on two scales; or none. Repeatable.", "JUDGE"),
]

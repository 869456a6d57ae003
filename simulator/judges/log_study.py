"""The options of the commands that read a judge's log."""

from collections.abc import Iterable
from pathlib import Path

from simulator.common.sections import Pairs, Texts
from simulator.judges.log_reading import LogFiles
from simulator.studies.base import Study
from simulator.studies.options import option, options_of


class LogStudy(Study):
    reference: str | None = option(
        None, "The writer that counts as zero. Default: human.", "NAME", title="Reference writer"
    )
    columns: Pairs = option(
        {}, "Name a column, as in judge=reviewer.", "ROLE=NAME", flag="--column", title="Columns"
    )
    judge: Texts = option(
        [], "The judge of a log with no judge column, or of each file.", "NAME", title="Judge"
    )
    writer: Texts = option(
        [], "The writer that a log does not name, or that of each file.", "NAME", title="Writer"
    )
    cells: str | None = option(
        None,
        "How each column of scores is headed, as in JUDGE_WRITER.",
        "PATTERN",
        title="Headings of scores",
    )
    missing: Texts = option(
        [],
        "A value that marks a failed grading, such as -1.",
        "VALUE",
        title="Marks of a failed grading",
    )
    rename: Pairs = option(
        {}, "Read a judge or writer under another name.", "OLD=NEW", title="Names to change"
    )
    low_is_best: Texts = option(
        [],
        "A judge whose best score is the lowest; all; or none.",
        "JUDGE",
        title="Judges whose best score is the lowest",
    )
    rescale: Texts = option(
        [],
        "A judge whose scores are on two scales; or none.",
        "JUDGE",
        title="Judges with two scales",
    )
    winners: Pairs = option(
        {},
        "What a winner cell means: a, b, first, second, tie or skip.",
        "VALUE=SIDE",
        flag="--winner",
        title="Meanings of the winner column",
    )
    shuffled: bool = option(
        False, "Author a was not always shown first.", title="The order was shuffled"
    )
    a_first: bool = option(
        False, "Author a was always shown first.", title="Text a was always shown first"
    )

    def log_files(self, paths: Iterable[str | Path]) -> LogFiles:
        found = [Path(path).expanduser() for path in paths]
        self.inputs += found
        options = self.model_dump(include=set(READING) - {"judge", "writer"})
        return LogFiles(found, judges=self.judge, writers=self.writer, **options)


# The options that say how to read a log.
READING = {
    name: declared.written
    for name, (_, declared) in options_of(LogStudy).items()
    if name not in (*options_of(Study), "reference")
}

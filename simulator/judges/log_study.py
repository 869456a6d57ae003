"""The options of the commands that read a judge's log."""

from collections.abc import Iterable
from pathlib import Path

from simulator.common.sections import Pairs, Texts
from simulator.judges.log_reading import LogFiles
from simulator.studies.base import Study
from simulator.studies.options import option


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

    def log_files(self, paths: Iterable[str | Path]) -> LogFiles:
        found = [Path(path).expanduser() for path in paths]
        self.inputs += found
        names = self.judge, self.missing, self.rename, self.low_is_best, self.rescale
        return LogFiles(found, self.columns, *names, self.writer, self.cells)

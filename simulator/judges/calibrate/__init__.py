"""`calibrate`: from a user's own logs, or a published table, to evidence and a scenario."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from simulator.judges.calibrate import design
from simulator.judges.calibrate.request import Request
from simulator.judges.log_reading import LogFiles, Names, as_list
from simulator.reporting.results import Results
from simulator.studies.options import Options, public_command
from simulator.studies.running import run_experiment

Files = str | Path | Sequence[str | Path]


def _paths(files: Files) -> list[Path]:
    return [Path(f).expanduser() for f in ([files] if isinstance(files, str | Path) else files)]


@public_command
def calibrate(
    file: Files,
    *,
    reference: str | None = None,
    columns: Mapping[str, str] | None = None,
    winners: Mapping[str, str] | None = None,
    shuffled: bool = False,
    a_first: bool = False,
    matrix: str | None = None,
    judge: Names = None,
    missing: Names | float = None,
    rename: Mapping[str, str] | None = None,
    low_is_best: Names = None,
    rescale: Names = None,
    families: Mapping[str, str] | None = None,
    prompted: Files | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    quiet: bool = True,
    report: bool = True,
) -> Results:
    """What do my own judges' logs say?

    Args:
        file: A log of scores, of pairwise judgements or of their counts; or a list of such logs.
        reference: The writer that counts as zero; by default "human".
        columns: Roles mapped to the file's headings, as in {"judge": "reviewer"}.
        winners: Values of the winner column, mapped to a, b, first, second, tie or skip.
        shuffled: True if author a was not always shown first.
        a_first: True if it was.
        matrix: For a table of judges by writers, what it holds: pass-rate, win-rate or lift.
        judge: The judge of a log that has no judge column, or one for each file.
        missing: The value, or values, that mark a failed grading, such as -1.
        rename: Names of judges or writers, mapped to the names to use.
        low_is_best: The judges whose best score is the lowest; or "all", or "none".
        rescale: The judges whose scores are on two scales, to be put on the larger; or "none".
        families: Models mapped to their vendors, as in {"alpha-large": "acme"}.
        prompted: The same kind of log, made with a debiasing prompt. It gives `prompt_ratio`.
    """
    options = Options.among(locals())
    files = LogFiles(
        _paths(file),
        columns or {},
        as_list(judge),
        as_list(missing),
        rename or {},
        as_list(low_is_best),
        as_list(rescale),
    )
    request = Request(files, reference, winners or {}, shuffled, a_first, matrix, families or {})
    return run_experiment(design.plan(request, _paths(prompted or [])), options)

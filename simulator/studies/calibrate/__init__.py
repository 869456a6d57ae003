"""`calibrate`: from a user's own log to evidence and a scenario."""

from collections.abc import Mapping
from pathlib import Path

from simulator.studies.calibrate import design
from simulator.studies.options import Options, public_command
from simulator.studies.results import Results
from simulator.studies.running import run_experiment


@public_command
def calibrate(
    file: str | Path,
    *,
    reference: str | None = None,
    columns: Mapping[str, str] | None = None,
    winners: Mapping[str, str] | None = None,
    shuffled: bool = False,
    workers: int | None = None,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    quiet: bool = True,
    report: bool = True,
) -> Results:
    """What do my own judges' logs say?

    Args:
        file: A log of pairwise judgements, or their counts.
        reference: The writer that counts as zero; by default "human".
        columns: Roles mapped to the file's headings, as in {"judge": "reviewer"}.
        winners: Values of the winner column, mapped to a, b, first, second, tie or skip.
        shuffled: True if author a was not always shown first.
    """
    options = Options.among(locals())
    path = Path(file).expanduser()
    experiment = design.plan(path, reference, columns or {}, winners or {}, shuffled)
    return run_experiment(experiment, options)

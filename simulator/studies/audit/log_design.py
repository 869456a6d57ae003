"""`audit` of a user's own log of scores."""

from simulator.common.errors import error_context
from simulator.engine.execution import Experiment
from simulator.files.text import checksum
from simulator.studies.audit.design import _reference, _table
from simulator.studies.audit.scores import audit_scores, gaps, read_averaged_scores
from simulator.studies.log_reading import LogFiles


def plan_for_log(files: LogFiles, reference: str | None, seed: int) -> Experiment:
    (path,) = files.paths
    log, notes = read_averaged_scores(files)
    with error_context(path):
        zero = _reference(reference, list(log["writer"].unique()))
    findings, unmatched = audit_scores(log, zero, seed)
    notes += gaps(log, zero)
    tables = {"audit": _table(findings)}
    if len(unmatched):
        tables["unmatched"] = unmatched
        first = unmatched.iloc[0]
        notes.append(
            f"{len(unmatched):,} pairs are unmatched, and left out of the leakage; unmatched.csv "
            f"lists them. The first: {first['judge']} has no {first['lacks']} score for item "
            f"{first['item']}."
        )
    options = {
        "file": path.name,
        "sha256": checksum(path),
        "reference": zero,
        "seed": seed,
        "columns": dict(files.columns),
        "judge": list(files.judges),
        "missing": list(files.missing),
    }
    return Experiment("audit", None, options, lambda _: tables, notes, inputs=[path])

"""`calibrate`: from a user's pairwise judgements to evidence and a scenario."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, match_name
from simulator.engine.execution import Experiment
from simulator.evidence.schema import HUMAN
from simulator.files.text import checksum
from simulator.studies.calibrate import export, tables
from simulator.studies.calibrate.correlation import MOST_JUDGES, error_correlations
from simulator.studies.calibrate.logs import Judgements, read_judgements
from simulator.studies.calibrate.probit import fit


def plan(
    path: Path,
    reference: str | None,
    columns: Mapping[str, str],
    winners: Mapping[str, str],
    shuffled: bool,
) -> Experiment:
    with error_context(path):
        log = read_judgements(path, columns, winners, shuffled)
        zero = _reference(log, reference)
    fitted = fit(log)
    correlations = error_correlations(log, fitted)
    derived = {
        "effects": tables.effects(log, fitted, zero),
        "pairs": tables.pairs(log),
        "win_rates": tables.win_rates(log),
        "fit": tables.observed_and_fitted(log, fitted),
        "misfit": tables.misfit(log, fitted),
        **({"correlations": correlations} if len(correlations) else {}),
    }
    files, notes = {}, list(log.notes)
    if set(log.names) - {HUMAN}:
        evidence = export.evidence(log, fitted, correlations, path.name)
        files, models = export.files(evidence), evidence["models"]
        if any(
            model.get("self_effect", {}).get("status") == "assumed" for model in models.values()
        ):
            notes.append(evidence["note"])
        if silent := [name for name, model in models.items() if not model["writes"]]:
            notes.append(
                f"No author is named like {listing(silent)}, so no self-preference is fitted "
                "there. If a judge did write, spell it alike in both roles."
            )
    if "scenario.toml" not in files:
        notes.append("No scenario is written: a market needs a model to judge and one to write.")
    decided = set(log.judge[2 * log.wins != log.n])
    if even := [log.names[judge] for judge in np.unique(log.judge) if judge not in decided]:
        notes.append(f"Every row of {listing(even)} is a tie, which shows no preference at all.")
    if len(correlations) and len(np.unique(log.judge)) > MOST_JUDGES:
        notes.append(f"Errors are correlated for the {MOST_JUDGES} busiest judges only.")
    options = {
        "file": path.name,
        "sha256": checksum(path),
        "reference": log.names[zero],
        "columns": dict(columns),
        "winners": dict(winners),
        "shuffled": shuffled,
    }
    return Experiment("calibrate", None, options, lambda _: derived, notes, files, [path])


def _reference(log: Judgements, wanted: str | None) -> int:
    authors = [log.names[who] for who in np.union1d(log.a, log.b)]
    if len(authors) < 2:
        raise InputError("the log has only one author. It needs comparisons between two or more.")
    if wanted is None and HUMAN not in authors:
        raise InputError(
            "no author is called 'human', so writers have no zero. "
            f"Name one with --reference: {', '.join(authors)}."
        )
    with error_context("--reference"):
        return log.names.index(match_name(wanted or HUMAN, authors, "author"))

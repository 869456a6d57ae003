"""`calibrate`: tell what kind of input this is, fit it, and write what a market needs."""

from dataclasses import replace
from pathlib import Path

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, match_name
from simulator.engine.execution import Experiment
from simulator.files.tables import read_headings
from simulator.files.text import checksum
from simulator.judges.calibrate import export, from_matrix, from_pairs, from_scores, logs, prompt
from simulator.judges.calibrate.request import Request
from simulator.judges.score_reading import SCORE_HEADINGS

PAIRS, SCORES, MATRIX = "pairs", "scores", "matrix"
FITS = {PAIRS: from_pairs.calibrate, SCORES: from_scores.calibrate, MATRIX: from_matrix.calibrate}


def plan(request: Request, prompted: list[Path]) -> Experiment:
    if request.matrix is not None:
        with error_context("--matrix"):
            kind_of_table = request.matrix.replace("_", "-").lower().removesuffix("s")
            request = replace(request, matrix=match_name(kind_of_table, from_matrix.KINDS, "kind"))
    files = request.files
    kind = _kind(request, [*files.paths, *prompted])
    if request.shuffled and request.a_first:
        raise InputError("--shuffled and --a-first contradict each other. Remove one.")
    found = FITS[kind](request)
    tables, notes = dict(found.tables), list(found.notes)
    if prompted:
        other = replace(request, files=replace(files, paths=prompted), families={})
        with_prompt = FITS[kind](other)
        tables["prompt_ratios"] = prompt.ratios(found, with_prompt)
        export.add_prompt_ratios(found.evidence, tables["prompt_ratios"], other.source)
        notes += [f"With the prompt: {note}" for note in with_prompt.notes if note not in notes]
    own = {
        "--winner": request.winners,
        "--shuffled": request.shuffled,
        "--a-first": request.a_first,
    }
    files.refuse_idle_flags(*(flag for flag, given in own.items() if given))
    with_ratio = list(tables["prompt_ratios"]["judge"]) if prompted else []
    written = export.files(found.evidence, found.set_aside, with_ratio)
    if "scenario.toml" not in written:
        notes.append("No scenario is written: a market needs a model to judge and one to write.")
    models = found.evidence["models"]
    judges = [n for n in models if models[n]["judges"] and n not in found.set_aside]
    if prompted and (never := [judge for judge in judges if judge not in with_ratio]):
        notes.append(
            f"The prompt's effect on {listing(never, 8)} is not measured, so the scenario has no "
            "prompt policy."
        )
    silent = [n for n in models if not models[n]["writes"] and n not in found.set_aside]
    if silent and not all(model["judges"] for model in models.values()):
        notes.append(
            f"No author is named like {listing(silent, 8)}, so no self-preference is fitted "
            "there. If a judge did write, add --rename JUDGE=WRITER."
        )
    options = {
        "file": request.source,
        "sha256": " ".join(map(checksum, files.paths)),
        "kind": kind,
        "matrix": request.matrix,
        "reference": found.reference,
        **files.options(),
        "winners": dict(request.winners),
        "shuffled": request.shuffled,
        "a_first": request.a_first,
        "families": dict(request.families),
        "prompted": {path.name: checksum(path) for path in prompted},
    }
    inputs = [*files.paths, *prompted]
    return Experiment("calibrate", None, options, lambda _: tables, notes, written, inputs)


def _kind(request: Request, paths: list[Path]) -> str:
    if request.matrix:
        return MATRIX
    kinds = {}
    for path in paths:
        with error_context(path):
            kinds[_kind_of_log(request, path)] = path.name
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[PAIRS]} holds pairwise judgements and {kinds[SCORES]} holds scores. "
            "Calibrate each kind by itself."
        )
    return next(iter(kinds))


def _kind_of_log(request: Request, path: Path) -> str:
    roles, others = read_headings(path, SCORE_HEADINGS | logs.HEADINGS, request.files.columns)
    named = {role for role, column in request.files.columns.items() if column}
    found = roles.keys() | named
    has_verdict = bool(found & {"winner", "p_a", "p_b"})
    if "opponent" in found or ({"a", "b"} <= found and has_verdict):
        return PAIRS
    if {"writer", "item"} <= found:
        return SCORES
    if found & {"a", "b"} or (has_verdict and "score" not in found):
        return PAIRS
    if "score" in found:
        return SCORES
    raise InputError(
        f"these columns fit no known layout: {', '.join([*roles.values(), *others])[:200]}. "
        "If this is a table with a row per judge and a column per writer, say what it holds: "
        "--matrix pass-rate, --matrix win-rate or --matrix lift. If it is a log, name its columns "
        "with --column ROLE=NAME: judge, item, writer and score, with a row per writer's version; "
        "or judge, a, b and winner."
    )

"""The evidence file that a fit implies, and a scenario that is ready to run on it."""

from typing import Any

import pandas as pd
import tomli_w

from simulator.common.english import listing
from simulator.evidence.lifts import prompt_ratios
from simulator.evidence.schema import FORMAT, HUMAN, Evidence, Value, bundled_evidence
from simulator.evidence.settings import NEW_MODEL_VALIDITY
from simulator.scenario import schema
from simulator.scenario.evidence_parameters import PROMPT_RANGE
from simulator.stats.intervals import Z
from simulator.studies.calibrate.correlation import ALL_MODELS
from simulator.studies.calibrate.logs import Judgements
from simulator.studies.calibrate.probit import Estimate, Fit, Term

MOST_SHARED = 0.8  # Leaves room for the family and fresh parts of the error.
MOST_CORRELATED = 200  # Effects. The table grows with the square, and travels with every job.
SOURCES = {
    "one-sided": "Some comparison in the log always went one way; kept finite by half a loss",
    "confounded": "The log cannot separate this from other terms; self and position are set to 0",
    "carried-over": "Not in the log; carried over from the bundled xu-2025 evidence",
}


def _figure(value: float, low: float, high: float, status: str, source: str) -> dict[str, Any]:
    numbers = {"value": value, "low": low, "high": high}
    return {k: round(float(v), 6) + 0.0 for k, v in numbers.items()} | {
        "status": status,
        "source": source,
    }


def _effect(found: Estimate) -> dict[str, Any]:
    if not found.identified:
        return _figure(found.value, found.value - 1, found.value + 1, "assumed", "confounded")
    low, high = found.value - found.margin, found.value + found.margin
    source = "one-sided" if found.separated else "log"
    se = found.margin / Z  # It is used as a normal one, so it takes in Student's widening.
    return _figure(found.value, low, high, "fitted", source) | {"se": round(se, 6)}


def _carried(figure: Value, most: float = float("inf")) -> dict[str, Any]:
    return _figure(figure.value, figure.low, min(figure.high, most), "assumed", "carried-over")


def evidence(log: Judgements, fit: Fit, correlations: pd.DataFrame, source: str) -> dict[str, Any]:
    """Writers are measured from human text, or else from their mean: never from `--reference`."""
    old = bundled_evidence()
    writers, judges = ([who for kind, who in fit.terms if kind == k] for k in ("writer", "first"))
    zero = [who for who in writers if log.names[who] == HUMAN]
    models: dict[str, dict[str, Any]] = {}
    sums: dict[tuple[str, str], dict[Term, float]] = {}
    for who, name in enumerate(log.names):
        if name == HUMAN:
            continue
        known = old.models.get(name.casefold())
        usual = _figure(NEW_MODEL_VALIDITY, 0.3, 0.73, "assumed", "carried-over")
        models[name] = {
            "family": known.family if known else name,
            "writes": who in writers,
            "judges": who in judges,
            "validity": _carried(known.validity) if known else usual,
        }
        if who in writers:
            weights = {("writer", w): -1 / len(zero or writers) for w in zero or writers}
            weights["writer", who] = weights.get(("writer", who), 0) + 1
            sums[name, "writer_effect"] = weights
        if ("self", who) in fit.terms:
            sums[name, "self_effect"] = {("self", who): 1}
    for (name, effect), weights in sums.items():
        models[name][effect] = _effect(fit.estimate(weights))
    errors = {name: _carried(part) for name, part in old.errors}
    for row in correlations[correlations["judge"] == ALL_MODELS].itertuples():
        ends = [min(max(x, 0), MOST_SHARED) for x in (row.correlation, row.low, row.high)]
        errors["shared"] = _figure(ends[0], ends[1], ends[2], "fitted", "log")
        errors["fresh"] = _carried(old.errors.fresh, 0.999 - ends[2] - old.errors.family.high)
    note = f"Writer and self effects are fitted to {source}. Validity and wording are assumed."
    if confounded := [n for n, effect in sums if models[n][effect]["status"] == "assumed"]:
        note += (
            f" The log cannot separate those of {listing(dict.fromkeys(confounded))}. "
            "What it shows is put down to the writer, which leaves less self-preference to lock "
            "in on; cross_model = 0 assumes the opposite."
        )
    regular = [(n, e) for n, e in sums if models[n][e]["source"] == "log" and models[n][e]["se"]]
    if len(regular) > MOST_CORRELATED:
        note += " There are too many effects to keep their correlations, so intervals ignore them."
    document = {
        "format": FORMAT,
        "note": note,
        "human": bool(zero),
        "sources": {"log": f"Probit fit to {int(log.n.sum()):,} judgements in {source}", **SOURCES},
        "prompt_ratio": _figure(prompt_ratios(old)[1], *PROMPT_RANGE, "assumed", "carried-over"),
        "errors": errors,
        "wording": {
            measure: {reading: _carried(figure) for reading, figure in readings.items()}
            for measure, readings in old.wording.items()
        },
        "models": models,
        "occupations": {name: _carried(scale) for name, scale in old.occupations.items()},
    }
    if 1 < len(regular) <= MOST_CORRELATED:
        matrix = fit.correlations([sums[effect] for effect in regular]).round(4) + 0.0
        document["correlations"] = {
            "effects": [list(effect) for effect in regular],
            "rows": [row[:at].tolist() for at, row in enumerate(matrix)],
        }
    Evidence.model_validate(document)
    return document


def files(evidence: dict[str, Any]) -> dict[str, str]:
    models = evidence["models"]
    writers, judges = ([n for n in models if models[n][role]] for role in ("writes", "judges"))
    written = {"evidence.toml": "# Written by hiresim calibrate.\n" + tomli_w.dumps(evidence)}
    if not judges or not writers:
        return written
    by_hand = {HUMAN: 0.55} if evidence["human"] else {}
    each = (1 - sum(by_hand.values())) / len(writers)
    policies: dict[str, Any] = {"prompt": {"kind": "prompt"}}
    if len(judges) > 1:
        policies["peer-vote"] = {"kind": "panel", "judges": judges[:25], "ties": "mean"}
    scenario = {
        "format": schema.FORMAT,
        "name": "calibrated",
        "question": "Where does a market of these judges go?",
        "evidence": {"source": "evidence.toml", "cross_model": 1.0},
        "applicants": {"writers": by_hand | dict.fromkeys(writers, round(each, 6))},
        "employers": {"judges": dict.fromkeys(judges, round(1 / len(judges), 6))},
        "policies": policies,
    }
    header = "# The market that the log implies. The even starting shares are assumed.\n"
    return written | {"scenario.toml": header + tomli_w.dumps(scenario)}

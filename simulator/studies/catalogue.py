"""`list` and `show`: what is bundled, and what a scenario resolves to."""

from math import erf

import pandas as pd

from simulator.common.errors import match_name
from simulator.scenario.evidence.schema import BUNDLED, HUMAN, Value, bundled_evidence
from simulator.scenario.keys import Overrides
from simulator.scenario.loading import BUNDLED_FOLDER, Source, bundled_names, load_scenario
from simulator.scenario.registry import POLICIES, first_line
from simulator.scenario.writing import to_toml


def catalogue(what: str = "scenarios") -> pd.DataFrame:
    """The bundled `scenarios`, `policies`, `models` or `occupations`, as a table."""
    makers = {
        "scenarios": _scenarios,
        "policies": _policies,
        "models": _models,
        "occupations": _occupations,
    }
    return pd.DataFrame(makers[match_name(what, makers, "list")]())


def _scenarios() -> list[dict[str, object]]:
    scenarios = (load_scenario(BUNDLED_FOLDER / f"{name}.toml") for name in bundled_names())
    return [{"name": scenario.name, "question": scenario.question} for scenario in scenarios]


def _policies() -> list[dict[str, object]]:
    return [{"kind": kind, "does": first_line(policy)} for kind, policy in POLICIES.items()]


def _models() -> list[dict[str, object]]:
    """A model's bias is for its own text against a person's."""
    rows = []
    for source in BUNDLED:
        evidence = bundled_evidence(source)
        biases = evidence.biases("equal-opportunity", "baseline")
        for name, model in evidence.models.items():
            bias = biases.get((name, HUMAN)) or _as_bias(model.lifts[name])
            figures = _figure("bias", bias) | _figure("validity", model.validity)
            rows.append({"name": name, "family": model.family, "evidence": source, **figures})
    return rows


def _as_bias(lift: Value) -> Value:
    return lift.model_copy(update={k: erf(getattr(lift, k) / 2) for k in ("value", "low", "high")})


def _occupations() -> list[dict[str, object]]:
    return [
        {"name": name, **_figure("scale", scale)}
        for name, scale in bundled_evidence().occupations.items()
    ]


def _figure(name: str, figure: Value) -> dict[str, object]:
    ends = {f"{name}_low": figure.low, f"{name}_high": figure.high}
    return {name: figure.value, **ends, f"{name}_status": figure.status}


def show(scenario: Source, overrides: Overrides | None = None) -> str:
    """The scenario with every key filled in, as TOML to start from."""
    return to_toml(load_scenario(scenario, overrides))

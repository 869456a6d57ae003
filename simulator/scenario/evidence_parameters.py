"""The parameters that come from a scenario's evidence, and how their errors correlate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.scenario.evidence.lifts import UNCHANGED, fitted_wording, gap, prompt_ratios
from simulator.scenario.evidence.schema import HUMAN, Evidence, MeasuredLift, Value
from simulator.scenario.evidence.settings import NEW_MODEL_VALIDITY, ModelSettings
from simulator.scenario.keys import key_path
from simulator.scenario.schema import Scenario

SET_BY_USER = "set in the scenario"
LIFT_FIGURES = ("bias", "against", "writer_effect", "self_effect", "measured_lifts")
PROMPT_RANGE = (0.25, 0.8)  # Spans the three judges for which the prompt was measured.


@dataclass(frozen=True)
class Parameter:
    key: str  # As `--set` takes it.
    value: Any
    status: str
    source: str
    plausible: tuple[float, float] | None = None
    se: float | None = None  # With one, the plausible range is a 95% interval.
    loadings: Sequence[float] = ()  # Of a measured lift; see `MeasuredLift`.
    choices: Sequence[str] = ()  # Of a rule that is drawn.
    stated: bool = False  # The scenario chose this value, so no study draws it.


def correlations(scenario: Scenario, found: list[Parameter]) -> Array:
    """Between the parameters' errors. Only figures that were fitted to one log have any."""
    loadings = np.zeros((len(found), max((len(p.loadings) for p in found), default=0)))
    for row, parameter in zip(loadings, found, strict=True):
        row[: len(parameter.loadings)] = parameter.loadings
    matrix = loadings @ loadings.T
    np.fill_diagonal(matrix, 1)
    if stored := scenario.evidence.data.correlations:
        place = {parameter.key: at for at, parameter in enumerate(found) if parameter.se}
        places = [place.get(f"models.{quoted(name)}.{effect}") for name, effect in stored.effects]
        for one, earlier in zip(places, stored.rows, strict=True):
            for other, correlation in zip(places, earlier, strict=False):
                if one is not None and other is not None:
                    matrix[one, other] = matrix[other, one] = correlation
    return matrix


def quoted(name: str) -> str:
    return f'"{name}"' if "." in name and not name.rpartition(".")[2][:1].isdecimal() else name


def measured_lift_key(judge: str, writer: str) -> str:
    return f"models.{quoted(judge)}.measured_lifts.{quoted(writer)}"


def figure_parameter(
    evidence: Evidence, key: str, override: float | None, figure: Value | None
) -> Iterator[Parameter]:
    if override is not None:
        yield Parameter(key, override, "assumed", SET_BY_USER, stated=True)
    elif figure:
        source = evidence.sources.get(figure.source, figure.source)
        plausible = (figure.low, figure.high) if figure.low < figure.high else None
        loadings = figure.loadings if isinstance(figure, MeasuredLift) else ()
        yield Parameter(key, figure.value, figure.status, source, plausible, figure.se, loadings)


def evidence_parameters(scenario: Scenario) -> Iterator[Parameter]:
    settings, data = scenario.evidence, scenario.evidence.data
    yield from figure_parameter(
        data, "evidence.wording", settings.wording, fitted_wording(settings)
    )
    yield from figure_parameter(data, "evidence.kinship", settings.kinship, data.kinship)
    for part, figure in data.errors:
        yield from figure_parameter(data, f"evidence.{part}", getattr(settings, part), figure)


def model_parameters(
    scenario: Scenario, writers: list[str], judges: list[str], prompted: bool
) -> Iterator[Parameter]:
    data = scenario.evidence.data
    biases = data.biases(scenario.evidence.measure, scenario.evidence.design)
    for name in dict.fromkeys([*judges, *writers]):
        if name == HUMAN:
            continue
        known, change = data.models.get(name), scenario.models.get(name, ModelSettings())
        if revised := scenario.evidence.revised.get(name):
            change = change.model_copy(update=revised.model_dump(exclude_defaults=True))
        key = f"models.{quoted(name)}"
        if name in writers:
            figure = known.writer_effect if known else None
            yield from figure_parameter(data, f"{key}.writer_effect", change.writer_effect, figure)
            yield from figure_parameter(data, f"{key}.polish", change.polish or None, None)
            figure = known.polish if known else None
            yield from figure_parameter(
                data, f"{key}.measured_polish", change.measured_polish, figure
            )
        if name not in judges:
            continue
        validity = change.validity if known or change.validity is not None else NEW_MODEL_VALIDITY
        yield from figure_parameter(
            data, f"{key}.validity", validity, known.validity if known else None
        )
        yield from figure_parameter(data, f"{key}.leniency", change.leniency, None)
        yield from figure_parameter(data, f"{key}.fresh", change.fresh, None)
        yield from figure_parameter(data, f"{key}.bias", change.bias, biases.get((name, HUMAN)))
        figure = known.self_effect if known else None
        yield from figure_parameter(data, f"{key}.self_effect", change.self_effect, figure)
        for writer in writers:
            yield from figure_parameter(
                data, f"{key}.lifts.{writer}", change.lifts.get(writer), None
            )
            cell = change.measured_lifts.get(writer), known.lifts.get(writer) if known else None
            yield from figure_parameter(data, measured_lift_key(name, writer), *cell)
            if writer != HUMAN:
                lead = change.against.get(writer), biases.get((name, writer))
                yield from figure_parameter(data, f"{key}.against.{writer}", *lead)
        if prompted:
            yield from figure_parameter(
                data, f"{key}.prompt_ratio", change.prompt_ratio, _prompt(data, name)
            )


def _prompt(evidence: Evidence, judge: str) -> Value:
    measured, usual = prompt_ratios(evidence)
    if judge in measured and (ratio := evidence.models[judge].prompt_ratio):
        return ratio
    if judge in measured and (bias := evidence.models[judge].prompted):
        low, high = sorted(
            measured[judge] * gap(end) / gap(bias.value) for end in (bias.low, bias.high)
        )
        update = {"value": measured[judge], "low": low, "high": high, "se": (high - low) / 3.92}
        return bias.model_copy(update=update)
    low, high = min(PROMPT_RANGE[0], usual), max(PROMPT_RANGE[1], usual)
    source = "The mean of the judges for which the prompt was measured"
    return evidence.prompt_ratio or Value(
        value=usual, low=low, high=high, status="assumed", source=source
    )


def with_figures(scenario: Scenario, values: Mapping[str, float]) -> Scenario:
    """With these of the evidence's figures, as `models.NAME.KEY`, at other values."""
    revised = dict(scenario.evidence.revised)
    for key, value in values.items():
        _, name, figure, *writer = key_path(key)
        model = revised.get(name, UNCHANGED)
        new = getattr(model, figure) | {writer[0]: value} if writer else value
        revised[name] = model.model_copy(update={figure: new})
    evidence = scenario.evidence.model_copy(update={"revised": revised})
    return scenario.model_copy(update={"evidence": evidence})


def is_lift_figure(parameter: Parameter) -> bool:
    """Whether this is one of the evidence's figures that the table of lifts is made from."""
    path = key_path(parameter.key)
    return path[0] == "models" and path[2] in LIFT_FIGURES and not parameter.stated

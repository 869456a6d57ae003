"""Every parameter that a scenario's results rest on, with its status, source and range."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.special import ndtri

from simulator.common.arrays import Array
from simulator.common.errors import InputError, suggest
from simulator.scenario import prices
from simulator.scenario.evidence.lifts import UNCHANGED, fitted_wording, gap, prompt_ratios
from simulator.scenario.evidence.schema import (
    HUMAN,
    NEW_MODEL_VALIDITY,
    Evidence,
    MeasuredLift,
    Value,
)
from simulator.scenario.keys import folded, key_path
from simulator.scenario.registry import built_in
from simulator.scenario.rules import Side, own_keys
from simulator.scenario.schema import BASELINE, PolicySpec, Provenance, Scenario

SET_BY_USER = "set in the scenario"
LIFT_FIGURES = ("bias", "against", "writer_effect", "self_effect", "measured_lifts")
PROMPT_RANGE = (0.25, 0.8)  # Spans the three judges for which the prompt was measured.

SIDES = ("applicants", "employers")
RULES = ("applicants.rule", "employers.rule")
RULE_COLUMNS = ["applicant_rule", "employer_rule"]  # Their names in tables.
LEARNING = ("intensity", "revision_rate", "public_", "switching_cost")  # How such keys start.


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


def _evidence_parameters(scenario: Scenario) -> Iterator[Parameter]:
    settings, data = scenario.evidence, scenario.evidence.data
    figures = {"wording": fitted_wording(settings), "kinship": data.kinship, **dict(data.errors)}
    for key, figure in figures.items():
        yield from figure_parameter(data, f"evidence.{key}", getattr(settings, key), figure)


def model_parameters(
    scenario: Scenario, writers: list[str], judges: list[str], prompted: bool
) -> Iterator[Parameter]:
    data = scenario.evidence.data
    biases = data.biases(scenario.evidence.measure, scenario.evidence.design)
    for name in dict.fromkeys([*judges, *writers]):
        if name == HUMAN:
            continue
        known, change = data.models.get(name), scenario.models.get(name, UNCHANGED)
        if revised := scenario.evidence.revised.get(name):
            change = change.model_copy(update=revised.model_dump(exclude_defaults=True))
        figures = dict(known or ())
        found: dict[str, tuple[float | None, Value | None]] = {}  # By key: stated, and evidence's.
        if name in writers:
            found["writer_effect"] = change.writer_effect, figures.get("writer_effect")
            found["polish"] = change.polish or None, None
            found["measured_polish"] = change.measured_polish, figures.get("polish")
        if name in judges:
            is_default = not known and change.validity is None
            validity = NEW_MODEL_VALIDITY if is_default else change.validity
            found["validity"] = validity, figures.get("validity")
            found["leniency"] = change.leniency, None
            found["fresh"] = change.fresh, None
            found["bias"] = change.bias, biases.get((name, HUMAN))
            found["self_effect"] = change.self_effect, figures.get("self_effect")
            for writer in writers:
                found[f"lifts.{writer}"] = change.lifts.get(writer), None
                cell = change.measured_lifts.get(writer), figures.get("lifts", {}).get(writer)
                found[f"measured_lifts.{quoted(writer)}"] = cell
                if writer != HUMAN:
                    lead = change.against.get(writer), biases.get((name, writer))
                    found[f"against.{writer}"] = lead
            if prompted:
                found["prompt_ratio"] = change.prompt_ratio, _prompt(data, name)
        for key, (stated, figure) in found.items():
            yield from figure_parameter(data, f"models.{quoted(name)}.{key}", stated, figure)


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


def models_in_use(scenario: Scenario, arms: Iterable[str]) -> tuple[list[str], list[str]]:
    """The writers and the judges that these arms may involve, in the model table's order."""
    return models_with(scenario, scenario.policies_in(arms).values())


def models_with(scenario: Scenario, policies: Iterable[PolicySpec]) -> tuple[list[str], list[str]]:
    writers, judges = set(scenario.applicants.writers), set[str]()
    for segment in scenario.employer_segments():
        if not segment.is_human:
            judges.update(segment.panel, segment.settings.judges)
    for policy in policies:
        own_writers, own_judges = policy.models_used(scenario)
        writers |= own_writers
        judges |= own_judges
    names = scenario.model_names()
    return [n for n in names if n in writers], [n for n in names if n in judges]


def parameters(scenario: Scenario, arms: Iterable[str]) -> list[Parameter]:
    policies = scenario.policies_in(arms)
    writers, judges = models_with(scenario, policies.values())
    prompted = any("prompt_ratio" in policy.model_keys for policy in policies.values())
    found = [*_assumed("evidence.", scenario.evidence), *_evidence_parameters(scenario)]
    found += model_parameters(scenario, writers, judges, prompted)
    found += _model_terms(scenario, writers, judges)
    found += _assumed("", scenario)
    for section in ("applicants", "employers", "network"):
        found += _assumed(f"{section}.", getattr(scenario, section))
    named: dict[str, Mapping[str, BaseModel]] = {
        "groups": scenario.groups,
        "segments": scenario.segments,
        "policies": policies,
    }
    for section, table in named.items():
        for name, settings in table.items():
            found += _assumed(f"{section}.{quoted(name)}.", settings)
    for name, occupation in scenario.occupations.items():
        key, data = f"occupations.{quoted(name)}.scale", scenario.evidence.data
        found += figure_parameter(data, key, occupation.scale, data.occupations.get(name))
    may_attribute = any(policy.may_attribute() for policy in policies.values())
    if not may_attribute and "employers.attribution" not in scenario.uncertain:
        found = [p for p in found if p.stated or not p.key.startswith("employers.attribution")]
    stated = {folded(source.key): source for source in scenario.sources}
    return [_narrowed(_with_source(p, stated.get(folded(p.key))), scenario) for p in found]


def listed_as_uncertain(scenario: Scenario) -> list[Parameter]:
    """The parameters that `uncertain` names, the stated ones too."""
    if not scenario.uncertain:
        return []
    found = parameters(scenario, [BASELINE, *scenario.policies])
    known = {folded(p.key): p for p in found if p.plausible or p.stated}
    for key in scenario.uncertain:
        if folded(key) not in known:
            fix = suggest(key, (p.key for p in found if p.plausible))
            if folded(key)[-1] == "rule":
                fix = "To draw the rules, use --behaviours plausible."
            raise InputError(f"uncertain: '{key}' is not a key with a plausible range. {fix}")
    return [known[path] for path in dict.fromkeys(map(folded, scenario.uncertain))]


def value_at(parameter: Parameter, unit: float) -> Any:
    """Uniform over the range, or normal within its 95% interval where there is a standard error."""
    if choices := parameter.choices:
        return choices[min(int(unit * len(choices)), len(choices) - 1)]
    assert parameter.plausible
    low, high = parameter.plausible
    if isinstance(parameter.value, int):
        return min(int(low + unit * (high - low + 1)), int(high))
    if parameter.se:
        z = ndtri(0.025 + 0.95 * unit) / ndtri(0.975)
        reach = high - parameter.value if z > 0 else parameter.value - low
        return float(np.clip(parameter.value + z * reach, low, high))
    return float(low + unit * (high - low))


def _narrowed(parameter: Parameter, scenario: Scenario) -> Parameter:
    """Narrow a general range to what makes sense in this scenario."""
    if parameter.key == "applicants.applications" and parameter.plausible:
        low, high = (min(end, scenario.employers.count) for end in parameter.plausible)
        return replace(parameter, plausible=(low, high) if low < high else None)
    return parameter


def _with_source(parameter: Parameter, stated: Provenance | None) -> Parameter:
    if not stated or stated.value != parameter.value:
        return parameter
    sourced = replace(parameter, status=stated.status, source=stated.source)
    return replace(sourced, plausible=stated.range, stated=False) if stated.range else sourced


def _model_terms(scenario: Scenario, writers: list[str], judges: list[str]) -> Iterator[Parameter]:
    """What the market knows of a model beyond the evidence."""
    for name in dict.fromkeys([*judges, *writers]):
        key, stated = f"models.{quoted(name)}", scenario.models.get(name, UNCHANGED)
        if name != HUMAN:
            source = prices.SOURCE if stated.price is None else SET_BY_USER
            yield Parameter(f"{key}.price", scenario.price(name), "assumed", source)
        for term in ("volume", "masking") if name in writers else ():
            if getattr(stated, term) != getattr(UNCHANGED, term):
                yield Parameter(f"{key}.{term}", getattr(stated, term), "assumed", SET_BY_USER)


def _assumed(prefix: str, section: BaseModel) -> Iterator[Parameter]:
    for key, field in type(section).model_fields.items():
        note: Any = field.json_schema_extra
        if note and getattr(section, key) not in (None, {}):
            plausible = note.get("plausible") and (note["plausible"][0], note["plausible"][1])
            about = note["status"], note["source"], plausible
            if note["status"] != "assumed" and getattr(section, key) != field.default:
                about = "assumed", "set in place of the measured default", plausible
            is_stated = key in section.model_fields_set
            yield Parameter(f"{prefix}{key}", getattr(section, key), *about, stated=is_stated)


def rules_for(side: Side) -> list[str]:
    """Its own first. A rule that the user chose is held, and so is that of a frozen side."""
    settings = dict(side)
    is_held = "rule" in side.model_fields_set or not settings["revision_rate"]
    return list(dict.fromkeys([settings["rule"], *(() if is_held else built_in(side.rules))]))


def rule_pairs(scenario: Scenario) -> list[dict[str, str]]:
    pairs = product(rules_for(scenario.applicants), rules_for(scenario.employers))
    return [dict(zip(RULES, pair, strict=True)) for pair in pairs]


def ranges(scenario: Scenario, rules: Mapping[str, str]) -> Iterator[Parameter]:
    """The keys of learning that the user left open, with their ranges under these rules."""
    for name in SIDES:
        side, rule = getattr(scenario, name), rules[f"{name}.rule"]
        for key, field in side.for_rule(rule).model_fields.items():
            is_learning = key.startswith(LEARNING) or key in own_keys(side.rules.get(rule))
            is_open = side.revision_rate and key not in side.model_fields_set
            ends = (field.json_schema_extra or {}).get("plausible")
            if is_learning and is_open and ends:
                kind = int if field.annotation is int else float
                yield Parameter(f"{name}.{key}", kind(ends[0]), "assumed", "", (ends[0], ends[1]))


def fitted_behaviours(scenario: Scenario) -> list[dict[str, Any]]:
    """Without the keys that the user stated. A stated rule keeps only the behaviours that have it,
    since a key means something else under another rule."""
    sides = {name: getattr(scenario, name) for name in SIDES}
    held = {f"{name}.{key}" for name, side in sides.items() for key in side.model_fields_set}
    own = {f"{name}.rule": side.rule for name, side in sides.items()}
    behaviours = scenario.behaviour_data
    for key in held.intersection(RULES) if behaviours else ():
        behaviours = [each for each in behaviours if each.get(key, own[key]) == own[key]]
        if not behaviours:
            raise InputError(
                f"{key}: none of the fitted behaviours has the rule {own[key]}. Leave the key "
                "out, or fit the series again with this rule stated."
            )
    return [own | {k: value for k, value in each.items() if k not in held} for each in behaviours]

"""What a result rests on, in sentences and as a table of parameters."""

from collections.abc import Collection, Iterator
from math import isnan

from simulator.common.english import counted, listing
from simulator.reporting.report import Columns, Report, ReportTable
from simulator.reporting.wording import cell, plain
from simulator.scenario.draws import drawn_keys
from simulator.scenario.evidence.schema import SMALL_VALIDITY, EvidenceSettings
from simulator.scenario.keys import folded
from simulator.scenario.lifts import own_text_edge, unknown_for_edge
from simulator.scenario.loading import CROSS_MODEL, DIALS
from simulator.scenario.parameters import (
    SET_BY_USER,
    Parameter,
    listed_as_uncertain,
    models_in_use,
    parameters,
)
from simulator.scenario.registry import EMPLOYER_RULES, first_line
from simulator.scenario.schema import PLAUSIBLE, Scenario

EDGE_MEANING = (
    "how much more a judge likes its own model's text than a rival model's, in standard deviations "
    "of its scores, averaged over the pairs of models that both write and judge"
)
NAMED = 6  # The table of parameters has the rest.


def _is_varied(key: str, varied: Collection[str]) -> bool:
    """Whether this key is varied, or a table that holds it, or a key inside it."""
    path = folded(key)
    return any(path[: len(other)] == other[: len(path)] for other in map(folded, varied))


def hypothesis(scenario: Scenario, varied: Collection[str] = ()) -> str:
    """Short enough for a figure."""
    evidence = scenario.evidence
    if evidence.control:
        return "no bias (the control)"
    if evidence.strength == 0:
        return "no bias at the start (strength = 0)"
    other = "beyond what was measured"
    if evidence.cross_model < 1:
        other = "between own style and as measured"
    name = {0.0: "own style", 1.0: "as measured"}.get(evidence.cross_model, other)
    dials = [f"cross_model = {evidence.cross_model:g}"]
    if evidence.strength != 1:
        dials.append(f"strength = {evidence.strength:g}")
    if _is_varied("evidence.kinship", varied):
        dials.append("kinship varied")
    elif evidence.kinship:
        dials.append(f"kinship = {evidence.kinship:g}")
    if _has_set_lifts(scenario, varied):
        dials.append("some lifts set outright")
    return f"{name} ({', '.join(dials)})"


def _has_set_lifts(scenario: Scenario, varied: Collection[str]) -> bool:
    swept = any(path[0] == "models" and "lifts" in path[2:] for path in map(folded, varied))
    return swept or any(model.lifts for model in scenario.models.values())


def employers_kind(scenario: Scenario) -> str:
    return scenario.employers.rule if scenario.employers.revision_rate else "frozen"


def footnote(scenario: Scenario, varied: Collection[str] = ()) -> str:
    """The conditions that every figure of a market carries with it."""
    varied = [*varied, *drawn_keys(scenario)]
    parts = {
        f"Assumes {hypothesis(scenario, varied)}": ("evidence.cross_model", "evidence.strength"),
        f"{employers_kind(scenario)} employers": ("employers.rule", "employers.revision_rate"),
        counted(scenario.applicants.count, "applicant"): ("applicants.count",),
        counted(scenario.replicates, "replicate"): ("replicates",),
    }
    kept = [text for text, keys in parts.items() if not any(_is_varied(k, varied) for k in keys)]
    if scenario.draws_keys:
        kept.append("drawn behaviours" if scenario.behaviours else "drawn assumptions")
    return "; ".join([*kept, "95% intervals"])


def _bias(scenario: Scenario, varied: Collection[str]) -> str:
    evidence = scenario.evidence
    if evidence.control:
        return "This is the control with no bias: no judge favours any writer."
    if evidence.strength == 0:
        return "At the start, no judge favours any writer (strength = 0)."
    if evidence.cross_model == 1:
        meaning = "judges treat every model's text as the evidence says, not only their own."
    elif evidence.cross_model:
        meaning = (
            f"judges give other models' text {evidence.cross_model:g} times its measured lift."
        )
    elif evidence.data.comparisons:
        meaning = (
            "each judge reacts only to its own text, or its vendor's. This is a hypothesis: in the "
            "measurements (cross_model = 1), judges treat other models' text much like their own."
        )
    else:
        meaning = "each judge reacts only to its own text."
    has_kinship = evidence.kinship or _is_varied("evidence.kinship", varied)
    if has_kinship or _has_set_lifts(scenario, varied):
        meaning = f"apart from what the scenario adds, {meaning}"
    text = f"Bias is {hypothesis(scenario, varied)}: {meaning}"
    if evidence.strength != 1:
        text = f"Every bias is played at {evidence.strength:g} times its usual size. {text}"
    return text


def why_no_edge(scenario: Scenario) -> str:
    if unknown := unknown_for_edge(scenario):
        pairs = listing([f"{judge} on {writer}'s text" for judge, writer in unknown], 3)
        return f"The own-text edge is unknown, because the evidence has no measure of {pairs}."
    return "This market has no own-text edge: that takes two models that both write and judge."


def _edge(scenario: Scenario, varied: Collection[str]) -> str:
    edge, low, high = own_text_edge(scenario)
    if isnan(edge):
        return why_no_edge(scenario)
    moves = any(folded(key)[0] in ("evidence", "models") for key in varied)
    when = "Before anything is varied, the" if moves else "The"
    return f"{when} own-text edge is {cell(edge, low, high)}. That is {EDGE_MEANING}."


def _switching(scenario: Scenario, varied: Collection[str]) -> Iterator[str]:
    employers = scenario.employers
    if scenario.behaviours:
        origin = "our ranges" if scenario.behaviours == PLAUSIBLE else "those fitted to a series"
        yield f"Each market draws its rules of learning from {origin}."
    elif not any(key.startswith("employers.r") for key in varied):
        how = first_line(EMPLOYER_RULES[employers.rule]) if employers.rule in EMPLOYER_RULES else ""
        rule = f"Employers follow the rule {employers.rule}. {how}".strip()
        yield rule if employers.revision_rate else "Employers keep their judges."
    if scenario.rounds_per_year:
        yield (
            f"Dates assume {scenario.rounds_per_year:g} rounds per year. How fast applicants "
            "switch models has not been measured, so they are rough."
        )
    else:
        yield "How fast either side switches models is assumed, so rounds are not dates."


def _drawn(scenario: Scenario, varied: Collection[str]) -> Iterator[str]:
    spans = [
        f"{p.key} ({' to '.join(map(plain, p.plausible))})"
        for p in listed_as_uncertain(scenario)
        if p.plausible and not p.stated and not _is_varied(p.key, varied)
    ]
    if spans:
        yield f"Each market draws {listing(spans)} from our ranges."


def _unmeasured(scenario: Scenario, arms: list[str], varied: Collection[str]) -> Iterator[str]:
    table, evidence = scenario.model_table(), scenario.evidence
    judges = [j for j in models_in_use(scenario, arms)[1] if table.index(j) in table.unmeasured]
    key = "evidence.unmeasured_taste"
    factor = key if _is_varied(key, varied) else f"{key} = {evidence.unmeasured_taste:g}"
    if judges and not evidence.control:
        yield (
            f"Nobody measured the lifts of {listing(judges, NAMED)}. Such a judge gets the others' "
            f"shared taste in proportion to its validity, times {factor}."
        )


def _size_of_lifts(scenario: Scenario) -> Iterator[str]:
    """Where the scale of the lifts comes from, if it is not the user's own scores."""
    evidence = scenario.evidence
    if not evidence.strength or evidence.wording is not None:
        return
    if not evidence.data.lifts_need_wording():
        return
    other = {
        "difference": "Read as a ratio, it would give lifts a third as large",
        "ratio": "Read as a difference, it would give lifts three times as large",
    }
    yield (
        "Pick rates are turned into score lifts by one fitted number, wording. It reads the "
        f"23-60% shortlist advantage of Xu et al. as a {evidence.shortlist_reading}. "
        f"{other[evidence.shortlist_reading]}."
    )


def _departures(found: list[Parameter], varied: Collection[str]) -> list[str]:
    """Where the scenario replaces the evidence, or reads it in another way than is usual."""
    usual = {
        f"evidence.{k}": EvidenceSettings.model_fields[k].default for k in ("measure", "design")
    }
    own = [
        f"{p.key} = {plain(p.value)}"
        for p in found
        if not _is_varied(p.key, varied)
        and (p.source == SET_BY_USER or usual.get(p.key, p.value) != p.value)
    ]
    return [f"The scenario itself sets {listing(own, NAMED)}."] if own else []


def _policies(scenario: Scenario, arms: list[str], varied: Collection[str]) -> Iterator[str]:
    for name, policy in scenario.policies_in(arms).items():
        is_varied = _is_varied(f'policies."{name}"', varied)
        if (assumption := policy.assumption()) and policy.adoption and not is_varied:
            yield f"The policy {name} {assumption}."


def add_assumptions(
    report: Report,
    scenario: Scenario,
    arms: list[str],
    varied: Collection[str] = (),
    moving: bool = True,
) -> None:
    said, table = report.assumptions, scenario.model_table()
    is_fixed = not any(_is_varied(dial, varied) for dial in DIALS)
    said += _drawn(scenario, varied)
    varied = [*varied, *drawn_keys(scenario)]
    if is_fixed and not _is_varied(CROSS_MODEL, varied):
        said.append(_bias(scenario, varied))
    said.append(_edge(scenario, varied))
    if moving:
        said.append(" ".join(_switching(scenario, varied)))
    found = parameters(scenario, arms)
    said += [*_departures(found, varied), *_policies(scenario, arms, varied)]
    said += _unmeasured(scenario, arms, varied)
    weak = [
        f"{judge} ({table.validity[table.index(judge)]:.2g})"
        for judge in models_in_use(scenario, arms)[1]
        if table.validity[table.index(judge)] < SMALL_VALIDITY
        and any(p.key.endswith(f"{judge}.validity") and p.status == "assumed" for p in found)
    ]
    if weak:
        said.append(
            f"The quality of hires depends on how well the small judges follow quality, and that "
            f"validity is assumed for {listing(weak)}."
        )
    said += _size_of_lifts(scenario)
    if scenario.evidence.data.note:
        said.append(scenario.evidence.data.note)
    said.append(
        "Square brackets are 95% intervals for sampling error, each taken by itself. They cover "
        "no assumption that was not drawn."
    )
    shown: Columns = {
        "key": lambda p: p.key,
        "value": lambda p: "(varied)" if _is_varied(p.key, varied) else plain(p.value),
        "status": lambda p: p.status,
        "plausible range": lambda p: " to ".join(map(plain, p.plausible or ())),
        "source": lambda p: p.source,
    }
    report.parameters = ReportTable.of("Parameters", found, shown)

"""What a result rests on, in sentences and as a table of parameters."""

from collections.abc import Collection, Iterator

from simulator.common.english import counted, listing
from simulator.evidence.settings import SMALL_VALIDITY, EvidenceSettings
from simulator.reporting.report import Report, ReportTable
from simulator.reporting.wording import plain
from simulator.scenario.evidence_parameters import SET_BY_USER, Parameter
from simulator.scenario.keys import folded
from simulator.scenario.parameters import models_in_use, parameters
from simulator.scenario.schema import Scenario

EMPLOYERS = {
    "score-chasing": "move to the judge that scores its own shortlist highest",
    "hire-quality": "move to the judge whose shortlist interviews best",
    "follow-market": "move to the model that most applicants use",
    "imitate": "move to the judge that most employers use",
}
NAMED = 6  # The table of parameters has the rest.


def _is_varied(key: str, varied: Collection[str]) -> bool:
    """Whether this key is varied, or a table that holds it, or a key inside it."""
    path = folded(key)
    return any(path[: len(other)] == other[: len(path)] for other in map(folded, varied))


def hypothesis(scenario: Scenario, varied: Collection[str] = ()) -> str:
    """Short enough for a figure."""
    evidence = scenario.evidence
    if evidence.strength == 0:
        return "no bias (strength = 0)"
    other = "between hypotheses" if evidence.cross_model < 1 else "beyond what was measured"
    name = {0.0: "own style", 1.0: "as measured"}.get(evidence.cross_model, other)
    dials = [f"cross_model = {evidence.cross_model:g}"]
    dials += [f"strength = {evidence.strength:g}"] * (evidence.strength != 1)
    if _is_varied("evidence.kinship", varied):
        dials.append("kinship varied")
    elif evidence.kinship:
        dials.append(f"kinship = {evidence.kinship:g}")
    dials += ["some lifts set outright"] * _has_set_lifts(scenario, varied)
    return f"{name} ({', '.join(dials)})"


def _has_set_lifts(scenario: Scenario, varied: Collection[str]) -> bool:
    swept = any(path[0] == "models" and "lifts" in path[2:] for path in map(folded, varied))
    return swept or any(model.lifts for model in scenario.models.values())


def employers_kind(scenario: Scenario) -> str:
    return scenario.employers.rule if scenario.employers.revision_rate else "frozen"


def footnote(scenario: Scenario, varied: Collection[str] = ()) -> str:
    """The conditions that every figure of a market carries with it."""
    parts = {
        f"Assumes {hypothesis(scenario, varied)}": ("evidence.cross_model", "evidence.strength"),
        f"{employers_kind(scenario)} employers": ("employers.rule", "employers.revision_rate"),
        counted(scenario.applicants.count, "applicant"): ("applicants.count",),
        counted(scenario.replicates, "replicate"): ("replicates",),
    }
    kept = [text for text, keys in parts.items() if not any(_is_varied(k, varied) for k in keys)]
    return "; ".join([*kept, "95% intervals"])


def _bias(scenario: Scenario, varied: Collection[str]) -> str:
    evidence = scenario.evidence
    if evidence.strength == 0:
        return "This is the control with no bias: no judge favours any writer (strength = 0)."
    meaning = {
        0.0: "each judge reacts only to its own text. This is a hypothesis; the measurements, "
        "cross_model = 1, show judges treating other models' text much like their own",
        1.0: "judges treat other models' text as the evidence says, not only their own",
    }.get(evidence.cross_model, "judges give other models' text that many times its measured lift")
    if (
        evidence.kinship
        or _has_set_lifts(scenario, varied)
        or _is_varied("evidence.kinship", varied)
    ):
        meaning = f"apart from what the scenario adds, {meaning}"
    return f"Bias is {hypothesis(scenario, varied)}: {meaning}."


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
    return [f"The scenario itself sets {listing(own, NAMED)}."] * bool(own)


def _policies(scenario: Scenario, arms: list[str], varied: Collection[str]) -> Iterator[str]:
    for name, policy in scenario.policies_in(arms).items():
        is_varied = _is_varied(f'policies."{name}"', varied)
        if (assumption := policy.assumption()) and policy.adoption and not is_varied:
            yield f"{name} {assumption}."


def add_assumptions(
    report: Report,
    scenario: Scenario,
    arms: list[str],
    varied: Collection[str] = (),
    moving: bool = True,
) -> None:
    employers, table = scenario.employers, scenario.model_table()
    said = report.assumptions
    if not any(_is_varied(f"evidence.{dial}", varied) for dial in ("cross_model", "strength")):
        said.append(_bias(scenario, varied))
    if moving:
        rule = EMPLOYERS.get(employers.rule, "follow a rule of the user's own")
        how = f"{rule} ({employers.rule})" if employers.revision_rate else "keep their judges"
        lead = "" if any(key.startswith("employers.r") for key in varied) else f"Employers {how}. "
        said.append(
            f"{lead}No data exist on how fast either side switches, so rounds are not dates."
        )
    found = parameters(scenario, arms)
    said += [*_departures(found, varied), *_policies(scenario, arms, varied)]
    if network := scenario.network.data:
        said.append(
            f"The network was read from a file: {counted(network.nodes, 'applicant')} and "
            f"{counted(len(network.edges), 'tie')}."
        )
    weak = [
        f"{judge} ({table.validity[table.index(judge)]:.2g})"
        for judge in models_in_use(scenario, arms)[1]
        if table.validity[table.index(judge)] < SMALL_VALIDITY
        and any(p.key.endswith(f"{judge}.validity") and p.status == "assumed" for p in found)
    ]
    if weak:
        said.append(f"Quality under a panel rests on the assumed validity of {listing(weak)}.")
    if scenario.evidence.strength and scenario.evidence.wording is None:
        other = {
            "difference": "Read as a ratio it gives a third of the lift",
            "ratio": "Read as a difference it gives three times the lift",
        }
        reading = scenario.evidence.shortlist_reading
        said.append(
            f"Lifts are sized by reading the published 23-60% as a {reading}. {other[reading]}."
        )
    if scenario.evidence.data.note:
        said.append(scenario.evidence.data.note)
    said.append(
        "Brackets are 95% intervals for chance alone, each by itself; not for the assumptions."
    )
    report.parameters = ReportTable(
        "Parameters",
        ["key", "value", "status", "plausible range", "source"],
        [
            [
                p.key,
                "(varied)" if _is_varied(p.key, varied) else plain(p.value),
                p.status,
                " to ".join(map(plain, p.plausible or ())),
                p.source,
            ]
            for p in found
        ],
    )

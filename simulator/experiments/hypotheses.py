"""Named hypotheses about the judges: the built-in ones, and a user's own."""

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from pydantic import Field

from simulator.common.errors import InputError, error_context, find_name, suggest
from simulator.common.sections import Section
from simulator.files.documents import Document, read_document
from simulator.scenario.evidence.schema import BUNDLED, HUMAN, read_evidence
from simulator.scenario.keys import folded
from simulator.scenario.loading import (
    BUNDLED_FOLDER,
    CROSS_MODEL,
    DIALS,
    STRENGTH,
    Source,
    bundled_names,
    load_scenario,
    locate,
)
from simulator.scenario.schema import Scenario

BY_HAND_AT_FIRST = 0.55


class Hypothesis(Section):
    """All that a manifest needs to repeat it, so that no file has to be read again."""

    name: str
    meaning: str
    title: str = ""  # For figures.
    status: str = ""  # Whether anybody has seen such judges.
    dials: dict[str, bool | float] = Field(default_factory=dict)  # The keys that it decides.
    strength_range: tuple[float, float] | None = None
    keys: Document = Field(default_factory=dict)  # What the user set on top of it.
    # Unless it takes the scenario's own evidence:
    evidence: Document | None = None
    models: Document = Field(default_factory=dict)
    writers: dict[str, float] = Field(default_factory=dict)
    judges: dict[str, float] = Field(default_factory=dict)


OWN_STYLE = Hypothesis(
    name="own-style",
    title="Each judge favours its own style",
    status="a hypothesis",
    meaning="each judge favours only text that it or its vendor wrote (not seen in data so far)",
    dials={CROSS_MODEL: 0, STRENGTH: 1},
)
AS_GIVEN = Hypothesis(name="as-given", meaning="judges behave as the scenario says")
NO_BIAS = Hypothesis(
    name="no-bias",
    title="No bias",
    status="the control",
    meaning="no judge favours any writer",
    dials={CROSS_MODEL: 0, STRENGTH: 0, "evidence.control": True},
)
ON_ANY_EVIDENCE = {each.name: each for each in (NO_BIAS, OWN_STYLE, AS_GIVEN)}
CURRENT = "current-models"
# Each of these has the judges of the bundled scenario of its name.
MEASURED = {
    "as-measured": {
        "title": "Judges of 2024\N{EN DASH}25",
        "status": "measured",
        "meaning": "judges strongly favour nearly all model-written text, as was measured",
    },
    "whole-resume": {
        "title": "Judges of whole résumés",
        "status": "one unreviewed re-run",
        "meaning": "the measured preferences shrink to about a tenth on whole résumés, as in one "
        "unreviewed study",
    },
    CURRENT: {
        "title": "Judges of 2026",
        "status": "measured once, unreviewed",
        "meaning": "nearly all judges like the same writer best, as current models did in one "
        "unreviewed replication",
    },
}
BUILT_IN = [NO_BIAS.name, OWN_STYLE.name, *MEASURED, AS_GIVEN.name]


@cache
def built_in_world(name: str) -> Hypothesis:
    if name in ON_ANY_EVIDENCE:
        return ON_ANY_EVIDENCE[name]
    world = _from_scenario(load_scenario(BUNDLED_FOLDER / f"{name}.toml"), name)
    return world.model_copy(update={**MEASURED[name], "dials": {CROSS_MODEL: 1.0}})


def default_hypotheses(
    scenario: Scenario, held: Collection[str], changed: Collection[str]
) -> list[Hypothesis]:
    """A scenario that says how its judges behave is taken at its word."""
    dials = set(map(folded, DIALS))
    has_lifts = any(model.has_lifts() for model in scenario.models.values())
    is_usual = scenario.evidence.source == BUNDLED[0] and scenario.evidence.strength == 1
    if is_usual and not has_lifts and dials.isdisjoint(map(folded, [*held, *changed])):
        return [OWN_STYLE, *map(built_in_world, MEASURED)]
    return [AS_GIVEN]


def read_hypotheses(sources: Iterable[Source]) -> tuple[list[Hypothesis], list[Path]]:
    """The hypotheses that `--world` names, and the files that they came from."""
    found: dict[str, Hypothesis] = {}
    files: list[Path] = []
    for source in sources:
        with error_context(f"--world {source}" if isinstance(source, str | Path) else "world"):
            hypothesis = _read(source, files)
        if hypothesis in found.values():
            continue
        name = hypothesis.name
        if name in found:
            name = f"{name}-{len(found) + 1}"
        found[name] = hypothesis.model_copy(update={"name": name})
    return list(found.values()), files


def _read(source: Source, files: list[Path]) -> Hypothesis:
    if not isinstance(source, str | Path):
        scenario = load_scenario(source)
        return _from_scenario(scenario, scenario.name)
    spelling = str(source).strip().replace(" ", "-").replace("é", "e")
    if name := find_name(spelling, BUILT_IN):
        return built_in_world(name)
    path = _locate(source)
    if path.suffix.lower() not in (".toml", ".json"):
        raise InputError("for a log, run `hiresim calibrate` on it, then name its results folder.")
    files.append(path)
    # Every folder that `calibrate` writes has the same file names.
    is_anonymous = path.stem in ("evidence", "scenario", "manifest")
    name = path.resolve().parent.name if is_anonymous else path.stem
    if "wording" in read_document(path):
        return _from_evidence(path, name)
    scenario = load_scenario(path)
    files += scenario.files
    return _from_scenario(scenario, name)


def _locate(source: str | Path) -> Path:
    for name in ("scenario.toml", "evidence.toml"):
        if (inside := Path(source).expanduser() / name).is_file():
            return inside
    try:
        return locate(source)
    except InputError:
        fix = suggest(str(source), dict.fromkeys([*BUILT_IN, *bundled_names()]))
        raise InputError(f"this is no hypothesis, evidence file or scenario. {fix}") from None


def _from_scenario(scenario: Scenario, name: str) -> Hypothesis:
    ranges = {each.key: each.range for each in scenario.sources}
    return Hypothesis(
        name=name,
        strength_range=ranges.get(STRENGTH),
        meaning=f"judges behave as in the scenario '{name}'",
        evidence=scenario.evidence.model_dump(mode="json", exclude_unset=True)
        | {
            "source": Path(scenario.evidence.source).name,
            "data": scenario.evidence.data.model_dump(mode="json"),
        },
        models=model_settings(scenario),
        writers=scenario.applicants.writers,
        judges=scenario.employers.judges,
    )


def _from_evidence(path: Path, name: str) -> Hypothesis:
    evidence = read_evidence(path)
    writers = [model for model, known in evidence.models.items() if known.writes]
    judges = [model for model, known in evidence.models.items() if known.judges]
    if not writers or not judges:
        raise InputError("a market needs a model that writes and one that judges. Add them.")
    by_hand = {HUMAN: BY_HAND_AT_FIRST} if evidence.human else {}
    data = evidence.model_dump(mode="json")
    return Hypothesis(
        name=name,
        meaning=f"judges behave as in the evidence '{name}'",
        evidence={"source": path.name, "data": data},
        writers=by_hand | dict.fromkeys(writers, (1 - sum(by_hand.values())) / len(writers)),
        judges=dict.fromkeys(judges, 1 / len(judges)),
    )


def model_settings(scenario: Scenario) -> Document:
    return {name: each.model_dump(exclude_defaults=True) for name, each in scenario.models.items()}

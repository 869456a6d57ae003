"""Loading a scenario: find its file, inherit, override, read the files that it names, validate."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from math import isclose
from operator import getitem
from pathlib import Path
from typing import Any

from simulator.common.errors import InputError, error_context, find_name, match_name, suggest
from simulator.common.sections import check_format
from simulator.files.documents import Document, read_document
from simulator.files.networks import read_network
from simulator.scenario.checks import check_arm, validate
from simulator.scenario.evidence.schema import BUNDLED, bundled_evidence, read_evidence
from simulator.scenario.keys import (
    Overrides,
    assign,
    folded,
    inherit,
    key_path,
    parse_overrides,
    rejoin_names,
)
from simulator.scenario.migrations import stated_scenario, upgraded
from simulator.scenario.schema import BASELINE, FORMAT, PLAUSIBLE, Origin, Scenario
from simulator.scenario.sides import ApplicantSettings, EmployerSettings, Graph

Source = str | Path | Scenario | Mapping[str, Any]
Edit = tuple[list[str], Any]
SIZES = ("name", "rounds", "long_run", "replicates", "seed", "applicants.count", "employers.count")

_IN_WHEEL = Path(__file__).parent / "bundled"
BUNDLED_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "scenarios"
MOST_EXTENDS = 50
CROSS_MODEL, STRENGTH = DIALS = ("evidence.cross_model", "evidence.strength")
BEHAVIOURS_FILE, BEHAVIOURS_FORMAT = "behaviours.toml", 1
FOR_ANY_EVIDENCE = {"strength", "unmeasured_taste", "control"}
DECIDED_BY_WORLDS = {"source", "cross_model"}  # Keys of [evidence].
FILE_KEYS = (("evidence", "source"), ("network", "file"))


def load_scenario(name_or_path: Source, overrides: Overrides | None = None) -> Scenario:
    """Load and check a scenario.

    Args:
        name_or_path: A bundled name, a TOML or JSON file, a manifest, a dictionary or a Scenario.
        overrides: Keys to change: {"evidence.cross_model": 1} or ["evidence.cross_model=1"].
    """
    changes = parse_overrides(overrides)
    if isinstance(name_or_path, Scenario):
        return _build(to_document(name_or_path), changes, [*name_or_path.files])
    files: list[Path] = []
    if isinstance(name_or_path, Mapping):
        return _build(resolve(dict(name_or_path), Path("scenario"), files), changes, files)
    path = locate(name_or_path)
    source = f"{name_or_path} with your changes" if changes else name_or_path
    with error_context(source):
        return _build(read_scenario(path, files), changes, files)


def restore_scenario(document: Document) -> Scenario:
    """A stored run's scenario, for reading: the user's own policies need not be registered."""
    check_format(document, FORMAT)
    return validate(attach_files(document, []), runnable=False)


def for_reading(scenario: Scenario, changes: Document) -> Scenario:
    """A changed copy for a report, which must open without the user's own policies."""
    return restore_scenario(_override(to_document(scenario), changes))


def to_document(scenario: Scenario) -> Document:
    """Only the keys that were set, so that defaults still follow a changed rule."""
    stored = {"evidence": {"data"}, "network": {"data"}}
    document = scenario.model_dump(exclude_unset=True, exclude=stored)
    document["evidence"]["data"] = scenario.evidence.data
    document["network"]["data"] = scenario.network.data
    return document


def choose_arms(scenario: Scenario, wanted: str | Iterable[str] | None) -> list[str]:
    """The baseline and the wanted arms, by default all the scenario's, checked for conflicts."""
    names = [wanted] if isinstance(wanted, str) else wanted
    chosen = scenario.default_arms() if names is None else map(scenario.arm_name, names)
    arms = list(dict.fromkeys([BASELINE, *chosen]))
    for arm in arms:
        check_arm(scenario, arm)
    return arms


def _build(document: Document, changes: Document, files: list[Path]) -> Scenario:
    document = _override(document, changes)
    check_format(document, FORMAT)
    scenario = validate(attach_files(document, files))
    scenario._origin = Origin(tuple(files))
    return scenario


def _override(document: Document, changes: Document) -> Document:
    edits = []
    if not all(folded(key) in map(folded, SIZES) for key in changes):
        document = document | {"question": ""}  # It may state a premise that no longer holds.
    for key, value in changes.items():
        path = key_path(key, value)
        is_decided = path[0] == "evidence" and path[-1] in DECIDED_BY_WORLDS
        if is_decided and changes.get("worlds", document.get("worlds")):
            raise InputError(
                f"{key}: the scenario's worlds decide this. To play one market with your value, "
                "add --world as-given, or set worlds = []."
            )
        change = rejoin_names(assign({}, path, str(value) if isinstance(value, Path) else value))
        anchor_paths(change, Path())
        document = forget_replaced(document, change)  # First, so that order is no matter.
        edits.append((path, reduce(getitem, path, change)))
    for path, value in [*_default_offers(document, edits), *edits]:
        policies = document.get("policies", {})
        is_new = f"policies.{path[1]}.kind" in changes if len(path) > 2 else True
        if path[0] == "policies" and not is_new and isinstance(policies, dict):
            match_name(path[1], policies, "policy")
        document = assign(document, path, value)
    return document


def _default_offers(document: Document, edits: list[Edit]) -> Iterator[Edit]:
    """Setting some shares of an unstated offer changes the default one, unless they are whole."""
    for side, key, settings in (
        ("applicants", "writers", ApplicantSettings),
        ("employers", "judges", EmployerSettings),
    ):
        shares = [value for path, value in edits if path[:2] == [side, key] and len(path) == 3]
        is_whole = isclose(sum(share for share in shares if isinstance(share, int | float)), 1)
        if shares and not is_whole and key not in document.get(side, {}):
            yield [side, key], getattr(settings(), key)


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED_FOLDER.glob("*.toml"))


def locate(name: str | Path, beside: Path = Path()) -> Path:
    """An existing file wins over a bundled name. A results folder stands for its manifest, and a
    calibration's folder for the scenario that it holds."""
    path = beside / Path(name).expanduser()
    bundled = find_name(str(name), bundled_names())
    try:
        if path.is_file():
            return path
        if bundled:
            return BUNDLED_FOLDER / f"{bundled}.toml"
        if (path / "evidence.toml").is_file() and (path / "scenario.toml").is_file():
            return path / "scenario.toml"
        for other in (Path(f"{path}.toml"), path / "manifest.json"):
            if other.is_file():
                return other
    except OSError as error:
        raise InputError(f"'{name}' cannot be read ({error.strerror}). Check the path.") from None
    fix = suggest(path.stem, bundled_names())
    raise InputError(f"'{name}' is neither a file nor a bundled scenario. {fix}")


def is_manifest(document: Document) -> bool:
    return "command" in document and isinstance(document.get("scenario"), dict)


def read_scenario(path: Path, files: list[Path] | None = None) -> Document:
    """The file's keys, laid over those of the scenarios that it extends. Each joins `files`."""
    files = [] if files is None else files
    if path.resolve() in files:
        loop = " -> ".join(link.name for link in (*files, path))
        raise InputError(f"extends: these files form a loop: {loop}. Remove one `extends`.")
    if len(files) >= MOST_EXTENDS:
        raise InputError(f"extends: the limit is a chain of {MOST_EXTENDS} files. Merge some.")
    files.append(path.resolve())
    return resolve(read_document(path), path, files)


def scenario_in_manifest(manifest: Document) -> Document:
    if not is_manifest(manifest):
        raise InputError(
            f"these results of `{manifest['command']}` hold no scenario. Give a scenario, or the "
            "files that the command read. To see the results again, use `hiresim report`."
        )
    return stated_scenario(upgraded(manifest))


def stated_in(document: Document, name: str) -> Document:
    """What a scenario file states itself. `name` is its name, unless it gives one."""
    check_format(document, FORMAT)
    document.pop("$schema", None)
    return {"name": name, "question": "", **rejoin_names(document)}


def resolve(document: Document, path: Path, files: list[Path]) -> Document:
    if document.keys() >= {"command", "scenario"}:
        return scenario_in_manifest(document)
    document = stated_in(document, path.stem)
    anchor_paths(document, path.parent)
    parent = document.pop("extends", None)
    if parent is None:
        return document
    if not isinstance(parent, str):
        raise InputError("extends: give one name or path, in quotes.")
    with error_context("extends"):
        parent_path = locate(parent, path.parent)
    with error_context(parent_path.name):
        inherited = read_scenario(parent_path, files)
    return extended(inherited, document)


def extended(inherited: Document, document: Document) -> Document:
    if document.get("policies") == {}:  # The inherited arms go with their policies.
        inherited.pop("arms", None)
    evidence = document.get("evidence")
    if isinstance(evidence, dict) and evidence.keys() & DECIDED_BY_WORLDS:
        inherited.pop("worlds", None)  # This file's own judges replace them.
    return inherit(forget_replaced(inherited, document), document)


def anchor_paths(document: Document, folder: Path) -> None:
    """A path in a scenario is relative to that scenario's own folder."""
    for section, key in FILE_KEYS:
        table = document.get(section)
        if isinstance(table, dict) and isinstance(table.get(key), str) and "data" not in table:
            bundled = find_name(table[key], BUNDLED) if section == "evidence" else None
            path = folder / Path(table[key].replace("\\", "/")).expanduser()
            document[section] = {**table, key: bundled or str(path.resolve())}
    if isinstance(fitted := document.get("behaviours"), str) and not document.get("behaviour_data"):
        path = (folder / Path(fitted).expanduser()).resolve()
        document["behaviours"] = find_name(fitted, [PLAUSIBLE]) or str(path)
    if isinstance(worlds := document.get("worlds"), list):
        beside = [folder / str(world) for world in worlds]
        paths = zip(worlds, beside, strict=True)
        document["worlds"] = [str(path.resolve()) if path.exists() else w for w, path in paths]


def forget_replaced(document: Document, changes: Document) -> Document:
    """Drop what belongs to a file or a hypothesis that the changes replace."""
    document, old, new = dict(document), document.get("evidence", {}), changes.get("evidence")
    if isinstance(old, dict) and isinstance(new, dict):
        is_other = "source" in new and new["source"] != old.get("source", BUNDLED[0])
        if is_other:  # A hypothesis holds for the evidence that it was stated with.
            document["evidence"] = {key: old[key] for key in old.keys() & FOR_ANY_EVIDENCE}
        elif "source" in new:
            document["evidence"] = {key: value for key, value in old.items() if key != "data"}
        chosen = [dial for dial in DIALS if is_other or dial.removeprefix("evidence.") in new]
        if isinstance(sources := document.get("sources"), list):
            document["sources"] = [s for s in sources if dict(s).get("key") not in chosen]
    if "behaviours" in changes:
        document.pop("behaviour_data", None)
    old, new = document.get("network"), changes.get("network")
    if isinstance(old, dict) and isinstance(new, dict) and "file" in new:
        document["network"] = {k: v for k, v in old.items() if k not in ("data", "kind")}
    return document


def main_sections(document: Document) -> dict[str, Document]:
    """Copies of the tables that every scenario has."""
    sections = {}
    for name in ("evidence", "network", "applicants", "employers"):
        if not isinstance(document.get(name, {}), dict):
            raise InputError(f"{name}: this must be a table. Write it as [{name}].")
        sections[name] = dict(document.get(name, {}))
    return sections


def attach_files(document: Document, files: list[Path]) -> Document:
    """Read the evidence and the network into the document, unless it holds them already."""
    sections = main_sections(document)
    evidence, network = sections["evidence"], sections["network"]
    if "data" not in evidence:
        source = str(evidence.get("source", BUNDLED[0]))
        with error_context("evidence.source"):
            bundled = source in BUNDLED
            evidence["data"] = bundled_evidence(source) if bundled else read_evidence(Path(source))
        if not bundled:
            files.append(Path(source))
    if network.get("file") and not network.get("data"):
        with error_context("network.file"):
            nodes, edges = read_network(Path(str(network["file"])))
        files.append(Path(str(network["file"])))
        network.update(kind="file", data=Graph(nodes=nodes, edges=edges))
        sections["applicants"].setdefault("count", nodes)
    if document.get("behaviours") not in (None, PLAUSIBLE) and not document.get("behaviour_data"):
        files.append(path := Path(str(document["behaviours"])))
        document = document | {"behaviour_data": _read_behaviours(path)}
    return {**document, **sections}


def _read_behaviours(path: Path) -> list[Document]:
    path = path / BEHAVIOURS_FILE if path.is_dir() else path
    if not path.is_file():
        raise InputError(
            f"behaviours: '{path.name}' is not there. Name `plausible`, or the folder of a "
            "`hiresim fit` that found some."
        )
    with error_context(path):
        check_format(document := read_document(path), BEHAVIOURS_FORMAT)
        draws = document.get("behaviours")
        if not isinstance(draws, list) or not draws or not all(map(_is_behaviour, draws)):
            raise InputError("this is not as `hiresim fit` wrote it. Fit the series again.")
    return draws


def _is_behaviour(keys: object) -> bool:
    return isinstance(keys, dict) and all(k.startswith(("applicants.", "employers.")) for k in keys)

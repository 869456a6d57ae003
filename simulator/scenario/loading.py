"""Loading a scenario, in one pass: read, inherit, override, validate."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from math import isclose
from operator import getitem
from pathlib import Path
from typing import Any

from simulator.common.errors import InputError, error_context, match_name
from simulator.common.sections import check_format
from simulator.files.documents import Document
from simulator.scenario import sources
from simulator.scenario.checks import check_arm, validate
from simulator.scenario.keys import (
    Overrides,
    assign,
    folded,
    key_path,
    parse_overrides,
    rejoin_names,
)
from simulator.scenario.schema import BASELINE, FORMAT, Origin, Scenario
from simulator.scenario.sides import ApplicantSettings, EmployerSettings

Source = str | Path | Scenario | Mapping[str, Any]
Edit = tuple[list[str], Any]
SIZES = ("name", "rounds", "long_run", "replicates", "seed", "applicants.count", "employers.count")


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
        return _build(sources.resolve(dict(name_or_path), Path("scenario"), files), changes, files)
    path = sources.locate(name_or_path)
    source = f"{name_or_path} with your changes" if changes else name_or_path
    with error_context(source):
        return _build(sources.read_scenario(path, files), changes, files)


def restore_scenario(document: Document) -> Scenario:
    """A stored run's scenario, for reading: the user's own policies need not be registered."""
    check_format(document, FORMAT)
    return validate(sources.attach_files(document, []), runnable=False)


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
    scenario = validate(sources.attach_files(document, files))
    scenario._origin = Origin(tuple(files))
    return scenario


def _override(document: Document, changes: Document) -> Document:
    edits = []
    if not all(folded(key) in map(folded, SIZES) for key in changes):
        document = document | {"question": ""}  # It may state a premise that no longer holds.
    for key, value in changes.items():
        path = key_path(key, value)
        is_decided = path[0] == "evidence" and path[-1] in sources.DECIDED_BY_WORLDS
        if is_decided and changes.get("worlds", document.get("worlds")):
            raise InputError(
                f"{key}: the scenario's worlds decide this. To play one market with your value, "
                "add --world as-given, or set worlds = []."
            )
        change = rejoin_names(assign({}, path, str(value) if isinstance(value, Path) else value))
        sources.anchor_paths(change, Path())
        document = sources.forget_replaced(document, change)  # First, so that order is no matter.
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

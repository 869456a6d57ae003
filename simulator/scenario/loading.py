"""From a name or a file to a checked scenario, and from one scenario to a variant of it."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from itertools import combinations
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from simulator.common.errors import InputError, error_context, find_name, match_name, suggest
from simulator.common.sections import check_format, parse
from simulator.evidence.schema import HUMAN, Evidence
from simulator.files.documents import Document
from simulator.market.applicant_rules import APPLICANT_RULES
from simulator.market.employer_rules import EMPLOYER_RULES
from simulator.market.policy import Policy, Reach
from simulator.market.state import MarketState
from simulator.policies.registry import POLICIES
from simulator.scenario import sources
from simulator.scenario.checks import check_scenario
from simulator.scenario.keys import Overrides, assign, key_path, parse_overrides, rejoin_names
from simulator.scenario.policy_spec import KnownNames
from simulator.scenario.schema import BASELINE, FORMAT, Scenario, known_names

Source = str | Path | Scenario | Mapping[str, Any]
TOP_KEYS = ("format", "extends", "name", "question", "rounds", "replicates", "seed")


def load_scenario(name_or_path: Source, overrides: Overrides | None = None) -> Scenario:
    """A bundled scenario, a TOML or JSON file, a manifest, a dictionary, or a changed scenario.

    `overrides` sets dotted keys: `{"evidence.cross_model": 1}` or `["evidence.cross_model=1"]`.
    """
    changes = parse_overrides(overrides)
    if isinstance(name_or_path, Scenario):
        return _build(to_document(name_or_path), changes)
    if isinstance(name_or_path, Mapping):
        return _build(sources.resolve(dict(name_or_path), Path("scenario")), changes)
    path = sources.locate(name_or_path)
    with error_context(
        f"{name_or_path} with {', '.join(changes)} set" if changes else name_or_path
    ):
        return _build(sources.read_scenario(path), changes)


def restore_scenario(document: Document) -> Scenario:
    """A stored run's scenario, for reading: the user's own policies need not be registered."""
    return _build(document, {}, runnable=False)


class Unregistered(Policy):
    """Holds the keys of a stored policy whose class is not known here."""

    model_config = ConfigDict(extra="allow")

    def before_applying(self, state: MarketState, reach: Reach) -> None:
        raise InputError(f"the policy kind '{self.kind}' is unknown. Register it before loading.")


def to_document(scenario: Scenario) -> Document:
    """Only the keys that were set, so that defaults still follow a changed rule."""
    stored = {"evidence": {"data"}, "network": {"data"}}
    document = scenario.model_dump(exclude_unset=True, exclude=stored)
    document["evidence"]["data"] = scenario.evidence.data
    document["network"]["data"] = scenario.network.data
    return document


def _build(document: Document, changes: Document, runnable: bool = True) -> Scenario:
    for key, value in changes.items():
        path = key_path(key, value)
        if path[0] == "policies" and len(path) > 2 and f"policies.{path[1]}.kind" not in changes:
            match_name(path[1], _table(document, "policies"), "policy")
        change = rejoin_names(assign({}, path, str(value) if isinstance(value, Path) else value))
        sources.anchor_paths(change, Path())
        document = sources.forget_replaced_files(document, change)
        value = change
        for part in path:
            value = value[part]
        document = assign(document, path, value)
    if changes.keys() & {"evidence.cross_model", "evidence.strength"} and "question" not in changes:
        document = {**document, "question": ""}  # It may state the hypothesis that was replaced.
    check_format(document, FORMAT)
    document = sources.attach_files(document)
    evidence = parse(Evidence, document["evidence"]["data"], under="evidence.data")
    document["evidence"]["data"] = evidence
    document["models"] = _models(_table(document, "models"), evidence)
    names = known_names(evidence, document["models"])
    document["occupations"] = _occupations(document.get("occupations", {}), evidence)
    document["policies"] = {
        name: _policy(name, body, names, runnable)
        for name, body in _table(document, "policies").items()
    }
    scenario = parse(Scenario, document, context=names, top=TOP_KEYS)
    check_scenario(scenario)
    if not runnable:
        return scenario
    for side, rules in (("applicants", APPLICANT_RULES), ("employers", EMPLOYER_RULES)):
        with error_context(f"{side}.rule"):
            match_name(getattr(scenario, side).rule, rules, "rule")
    _check_new_models(scenario)
    for name, policy in scenario.policies.items():
        try:
            assert isinstance(policy, Policy)
            policy.check(scenario)
        except ValueError as error:
            raise InputError(f"policies.{name}: {error}") from None
    choose_arms(scenario, None)
    return scenario


def _table(document: Document, key: str) -> Document:
    table = document.get(key, {})
    if not isinstance(table, dict):
        raise InputError(f"{key}: this must be a table. Write each entry as [{key}.NAME].")
    return table


def _respelt(table: Document, known: Iterable[str], key: str) -> Document:
    respelt: Document = {}
    for name, body in table.items():
        spelling = find_name(name, known) or name.strip()
        if spelling in respelt:
            raise InputError(f"{key}.{name}: this name stands twice. Keep one.")
        respelt[spelling] = body
    return respelt


def _models(table: Document, evidence: Evidence) -> Document:
    models = _respelt(table, evidence.models, "models")
    if find_name(HUMAN, models):
        raise InputError("models.human: that name means writing by hand. Choose another.")
    writers = [HUMAN, *evidence.models, *models]
    for name, body in models.items():
        for key in ("lifts", "against"):
            if isinstance(body, dict) and isinstance(body.get(key), dict):
                with error_context(f"models.{name}.{key}"):
                    cells = {match_name(w, writers, "writer"): v for w, v in body[key].items()}
                    if key == "against" and cells.keys() & {HUMAN, name}:
                        raise InputError("this is for other models. Use `bias` for human text.")
                body = models[name] = {**body, key: cells}
    return models


def _check_new_models(scenario: Scenario) -> None:
    """A misspelt override would otherwise define a new model, and change nothing in silence."""
    known = scenario.evidence.data.models
    for name in scenario.models.keys() - known.keys():
        rest = scenario.model_dump(include={"applicants", "employers", "policies"})
        is_used = repr(name) in repr(rest)
        if not is_used and get_close_matches(name.casefold(), known, cutoff=0.8):
            raise InputError(
                f"models.{name}: this defines a new model that nothing uses. "
                f"{suggest(name, known)} If it is new, list it as a writer or judge."
            )


def _occupations(table: Any, evidence: Evidence) -> Document:
    """Takes a list of names, or a table of shares, or a table for each."""
    if isinstance(table, list):
        table = {str(name): {} for name in table}
    named = _respelt(
        _table({"occupations": table}, "occupations"), evidence.occupations, "occupations"
    )
    for name, body in named.items():
        body = named[name] = body if isinstance(body, dict) else {"share": body}
        if name not in evidence.occupations and body.get("scale") is None:
            raise InputError(
                f"occupations.{name}: unknown occupation. {suggest(name, evidence.occupations)} "
                "For one of your own, give it a scale."
            )
    return named


def _policy(name: str, body: Any, names: KnownNames, runnable: bool) -> Policy:
    if not isinstance(body, dict) or not body.get("kind"):
        kinds = ", ".join(POLICIES)
        raise InputError(f"policies.{name}.kind: this key is missing. Add one of: {kinds}.")
    if not runnable and body["kind"] not in POLICIES:
        return parse(Unregistered, body, under=f"policies.{name}")
    with error_context(f"policies.{name}.kind"):
        kind = match_name(str(body["kind"]), POLICIES, "kind")
    body = {**body, "kind": kind}
    return parse(POLICIES[kind], body, under=f"policies.{name}", context=names, top=TOP_KEYS)


def choose_arms(scenario: Scenario, wanted: str | Iterable[str] | None) -> list[str]:
    """The baseline and the wanted arms, by default all the scenario's, checked for conflicts."""
    names = [wanted] if isinstance(wanted, str) else wanted
    chosen = scenario.default_arms() if names is None else map(scenario.arm_name, names)
    arms = list(dict.fromkeys([BASELINE, *chosen]))
    for arm in arms:
        with error_context(f"arm '{arm}'"):
            for (one, a), (other, b) in combinations(scenario.policies_of(arm).items(), 2):
                assert isinstance(a, Policy) and isinstance(b, Policy)
                latest = max(a.start, b.start)
                at_once = a.acts_in(latest) and b.acts_in(latest) and a.adoption and b.adoption
                if at_once and (both := a.decides() & b.decides()):
                    raise InputError(
                        f"'{one}' and '{other}' contradict each other: both decide {min(both)} "
                        f"in round {latest}. Drop one, or end one before the other starts."
                    )
    return arms

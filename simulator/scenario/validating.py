"""The last step of loading: a document, with its files read in, becomes a checked Scenario."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict

from simulator.common.errors import InputError, error_context, find_name, match_name, suggest
from simulator.common.sections import parse
from simulator.files.documents import Document
from simulator.scenario.checks import check_runnable, check_scenario
from simulator.scenario.evidence.schema import HUMAN, Evidence
from simulator.scenario.model_names import KnownNames, known_names
from simulator.scenario.registry import APPLICANT_RULES, EMPLOYER_RULES, POLICIES, REGISTER_IT
from simulator.scenario.schema import PolicySpec, Scenario

TOP_KEYS = ("extends", *(key for key, field in Scenario.model_fields.items() if field.description))


class Unregistered(PolicySpec):
    """Holds the keys of a stored policy whose class is not known here."""

    model_config = ConfigDict(extra="allow")


def validate(document: Document, runnable: bool = True) -> Scenario:
    """A scenario that is only to be read, and not `runnable`, may have unknown policies."""
    evidence = parse(Evidence, document["evidence"]["data"], under="evidence.data")
    models = _models(_table(document, "models"), evidence)
    names = replace(known_names(evidence, models), knows_rules=_knows_rules(document))
    parts = {
        "evidence": {**document["evidence"], "data": evidence},
        "models": models,
        "occupations": _occupations(document.get("occupations", {}), evidence),
        "policies": {
            name: _policy(name, body, names, runnable)
            for name, body in _table(document, "policies").items()
        },
    }
    scenario = parse(Scenario, document | parts, context=names, top=TOP_KEYS)
    check_scenario(scenario)
    if runnable:
        check_runnable(scenario)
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
        for key in ("lifts", "against", "measured_lifts"):
            if isinstance(body, dict) and isinstance(body.get(key), dict):
                with error_context(f"models.{name}.{key}"):
                    cells = {match_name(w, writers, "writer"): v for w, v in body[key].items()}
                    if key == "against" and cells.keys() & {HUMAN, name}:
                        raise InputError("this is for other models. Use `bias` for human text.")
                body = models[name] = {**body, key: cells}
    return models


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


def _policy(name: str, body: Any, names: KnownNames, runnable: bool) -> PolicySpec:
    if not isinstance(body, dict) or not body.get("kind"):
        kinds = ", ".join(POLICIES)
        raise InputError(f"policies.{name}.kind: this key is missing. Add one of: {kinds}.")
    if not runnable and body["kind"] not in POLICIES:
        return parse(Unregistered, body, under=f"policies.{name}")
    try:
        kind = match_name(str(body["kind"]), POLICIES, "kind")
    except InputError as error:
        raise InputError(f"policies.{name}.kind: {error} {REGISTER_IT}") from None
    policy: type[PolicySpec] = POLICIES[kind]
    return parse(
        policy, {**body, "kind": kind}, under=f"policies.{name}", context=names, top=TOP_KEYS
    )


def _knows_rules(document: Document) -> bool:
    employers = [document["employers"], *_table(document, "segments").values()]
    sides = [(document["applicants"], APPLICANT_RULES), *((e, EMPLOYER_RULES) for e in employers)]
    return all(
        find_name(str(table["rule"]), rules)
        for table, rules in sides
        if isinstance(table, dict) and table.get("rule")
    )

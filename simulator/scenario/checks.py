"""The last step of loading: a document, with its files read in, becomes a checked Scenario."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import combinations
from math import ceil
from typing import Any

import numpy as np
from pydantic import ConfigDict

from simulator.common.errors import InputError, error_context, find_name, match_name, suggest
from simulator.common.sections import parse, texts_in
from simulator.files.documents import Document
from simulator.scenario.apportion import apportion
from simulator.scenario.evidence.lifts import error_shares
from simulator.scenario.evidence.schema import HUMAN, Evidence
from simulator.scenario.model_names import KnownNames, known_names
from simulator.scenario.parameters import fitted_behaviours, listed_as_uncertain
from simulator.scenario.registry import APPLICANT_RULES, EMPLOYER_RULES, POLICIES, REGISTER_IT
from simulator.scenario.schema import BASELINE, MOST_ROWS, PolicySpec, Scenario
from simulator.scenario.segments import OTHERS
from simulator.scenario.sides import sum_to_one

TOP_KEYS = ("extends", *(key for key, field in Scenario.model_fields.items() if field.description))

MOST_APPLICATIONS = 100_000_000  # In one round.
LARGEST_POOL = 100_000
MOST_MODELS = 500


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
        "occupations": _occupation_tables(document, evidence),
        "policies": {
            name: _policy(name, body, names, runnable)
            for name, body in _table(document, "policies").items()
        },
    }
    scenario = parse(Scenario, document | parts, context=names, top=TOP_KEYS)
    for check in (_sizes, _evidence, _network, _groups, _occupations, _segments, _arms):
        for problem in check(scenario):
            raise InputError(problem)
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


def _occupation_tables(document: Document, evidence: Evidence) -> Document:
    """Takes a list of names, or a table of shares, or a table for each."""
    if isinstance(names := document.get("occupations"), list):
        document = {"occupations": {str(name): {} for name in names}}
    named = _respelt(_table(document, "occupations"), evidence.occupations, "occupations")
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
    keys = body | {"kind": kind}
    return parse(policy, keys, under=f"policies.{name}", context=names, top=TOP_KEYS)


def _knows_rules(document: Document) -> bool:
    employers = [document["employers"], *_table(document, "segments").values()]
    sides = [(document["applicants"], APPLICANT_RULES), *((e, EMPLOYER_RULES) for e in employers)]
    return all(
        find_name(str(table["rule"]), rules)
        for table, rules in sides
        if isinstance(table, dict) and table.get("rule")
    )


def check_runnable(scenario: Scenario) -> None:
    """What needs the classes of the scenario's policies and rules."""
    sides: dict[str, Any] = {"applicants": scenario.applicants, "employers": scenario.employers}
    sides |= {f"segments.{each.name}": each.settings for each in scenario.employer_segments()}
    for key, side in sides.items():
        if side.rule not in side.rules:
            fix = suggest(side.rule, side.rules)
            raise InputError(f"{key}.rule: unknown rule '{side.rule}'. {fix} {REGISTER_IT}")
    _check_new_models(scenario)
    _check_readings(scenario)
    listed_as_uncertain(scenario)
    fitted_behaviours(scenario)
    for name, policy in scenario.policies.items():
        try:
            policy.check(scenario)
        except ValueError as error:
            raise InputError(f"policies.{name}: {error}") from None
    for arm in [BASELINE, *scenario.default_arms()]:
        check_arm(scenario, arm)


def check_arm(scenario: Scenario, arm: str) -> None:
    with error_context(f"arm '{arm}'"):
        for (one, a), (other, b) in combinations(scenario.policies_of(arm).items(), 2):
            latest, both = max(a.start, b.start), a.decides() & b.decides()
            at_once = a.acts_in(latest) and b.acts_in(latest) and a.adoption and b.adoption
            if both and at_once and a.segments_reached(scenario) & b.segments_reached(scenario):
                raise InputError(
                    f"'{one}' and '{other}' contradict each other: both decide {min(both)} "
                    f"in round {latest}. Drop one, or end one before the other starts."
                )


def _check_readings(scenario: Scenario) -> None:
    """Refuse a way of reading the published figures where they are not what is played."""
    settings, data = scenario.evidence, scenario.evidence.data
    if settings.measure != "equal-opportunity" and not data.comparisons:
        raise InputError(
            "evidence.measure: this chooses among published biases, and this evidence has none. "
            "Remove the key."
        )
    readings = {figure.value for figure in data.wording[data.scale_of(settings.measure)].values()}
    is_fixed = settings.wording is not None or len(readings) == 1
    if settings.shortlist_reading != "difference" and is_fixed:
        raise InputError(
            "evidence.shortlist_reading: this chooses the weight of wording, which is measured or "
            "stated here. Remove the key."
        )


def check_models_screen(scenario: Scenario) -> None:
    if all(segment.is_human for segment in scenario.employer_segments()):
        raise InputError(
            "no model screens in this scenario, since people do in every segment, so no judge's "
            "bias can act. Lower a segment's share, or give one a model as its screener."
        )


def _check_new_models(scenario: Scenario) -> None:
    """A misspelt override would otherwise define a new model, and change nothing in silence."""
    known = scenario.evidence.data.models
    for name in scenario.models.keys() - known.keys():
        rest = scenario.model_dump(include={"applicants", "employers", "segments", "policies"})
        is_used = name in texts_in(rest)
        if not is_used and get_close_matches(name.casefold(), known, cutoff=0.8):
            raise InputError(
                f"models.{name}: this defines a new model that nothing uses. "
                f"{suggest(name, known)} If it is new, list it as a writer or judge."
            )


def _sizes(scenario: Scenario) -> Iterator[str]:
    each, employers = scenario.applicants.applications, scenario.employers.count
    applicants, most = scenario.applicants.count, scenario.most_applications()
    sending = f"{applicants:,} applicants who send {most} applications each"
    if each > employers:
        yield (
            f"applicants.applications: {each} applications need as many distinct employers, but "
            f"employers.count is {employers}. Lower it to {employers}, or add employers."
        )
    if applicants * most > MOST_APPLICATIONS:
        yield (
            f"applicants.count: {sending} pass the limit of {MOST_APPLICATIONS:,} applications "
            "per round. Lower the count, or applicants.applications."
        )
    if applicants * most > LARGEST_POOL * employers:
        yield (
            f"applicants.count: {sending} pass the limit of {LARGEST_POOL:,} applications per "
            f"employer. Lower the count, or raise employers.count from {employers:,} to at least "
            f"{ceil(applicants * most / LARGEST_POOL):,}."
        )
    if scenario.rounds * scenario.replicates > MOST_ROWS:
        yield (
            f"replicates: {scenario.replicates:,} replicates of {scenario.rounds:,} rounds pass "
            f"the limit of {MOST_ROWS:,} rounds in all. Lower one of them."
        )
    if len(scenario.models) + len(scenario.evidence.data.models) > MOST_MODELS:
        yield f"models: the limit is {MOST_MODELS} models. Remove some."


def _evidence(scenario: Scenario) -> Iterator[str]:
    settings, data = scenario.evidence, scenario.evidence.data
    if sum(error_shares(settings)) > 1 + 1e-9:
        shares = " + ".join(f"{share:g}" for share in error_shares(settings))
        yield f"evidence: shared + family + fresh is {shares}, which is over 1. Lower one of them."
    if (scale := data.scale_of(settings.measure)) not in data.wording:
        yield f"evidence.measure: this evidence has only {', '.join(data.wording)}. Use that."
    if settings.shortlist_reading not in data.wording[scale]:
        readings = ", ".join(data.wording[scale])
        yield f"evidence.shortlist_reading: this evidence has only {readings}. Use that."
    if settings.design != "baseline" and not data.biases(settings.measure, settings.design):
        yield f"evidence.design: this evidence has no {settings.design} figures. Use baseline."


def _network(scenario: Scenario) -> Iterator[str]:
    network, count = scenario.network, scenario.applicants.count
    if network.neighbours % 2:
        yield f"network.neighbours: {network.neighbours} is odd. Use an even number."
    if network.neighbours * count > 10 * MOST_APPLICATIONS:
        yield "network.neighbours: over a billion ties is beyond the limit. Lower it."
    if (network.kind == "file") != bool(network.data):
        yield 'network.file: kind = "file" and a file go together. Give both, or neither.'
    if network.data and network.data.nodes != count:
        yield (
            f"applicants.count: it is {count}, but the network has {network.data.nodes} nodes. "
            f"Set it to {network.data.nodes}, or leave it out."
        )
    if network.data and not all(min(e) >= 0 and max(e) < count for e in network.data.edges):
        yield "network.data: an edge names a node that does not exist. Read the file again."


def _groups(scenario: Scenario) -> Iterator[str]:
    if not scenario.groups:
        return
    shares = {name: group.share for name, group in scenario.groups.items()}
    yield from _split("groups", shares, scenario, ["applicants"])
    offer = scenario.applicants.writers
    for name, group in scenario.groups.items():
        no_model = group.writers is not None and not set(group.writers) & set(offer)
        if HUMAN not in offer and (group.access < 1 or no_model):
            yield (
                f"groups.{name}: some of its members would have no writer at all. "
                "Add human to applicants.writers, or give them access."
            )


def _occupations(scenario: Scenario) -> Iterator[str]:
    if scenario.occupations:
        shares = dict(zip(scenario.occupations, scenario.occupation_shares(), strict=True))
        yield from _split("occupations", shares, scenario, ["employers", "applicants"])


def _split(
    key: str, shares: dict[str, float], scenario: Scenario, sides: list[str]
) -> Iterator[str]:
    try:
        sum_to_one(max(share, 0) for share in shares.values())
    except ValueError as error:
        yield f"{key}: {error}"
    for side in sides:
        parts = apportion(list(shares.values()), getattr(scenario, side).count)
        for name, members in zip(shares, np.bincount(parts, minlength=len(shares)), strict=True):
            if not members:
                yield f"{key}.{name}: it would have no {side}. Raise its share, or {side}.count."


def _segments(scenario: Scenario) -> Iterator[str]:
    if (total := sum(segment.share for segment in scenario.segments.values())) > 1.0011:
        yield f"segments: the shares sum to {total:g}. Lower them so that they sum to 1 at most."
    if find_name(OTHERS, scenario.segments):
        yield f"segments.{OTHERS}: that name is taken. Choose another."
    sizes, count = scenario.segment_sizes(), scenario.employers.count
    for name, segment in scenario.segments.items():
        if not sizes[name]:
            yield (
                f"segments.{name}: a share of {segment.share:g} of {count:,} employers is less "
                "than one employer. Raise its share, or employers.count."
            )
    for name, policy in scenario.policies.items():
        if policy.segments and policy.acts_on == "applicants":
            yield f"policies.{name}.segments: it acts on applicants, who have none. Remove the key."
        for wanted in policy.segments or ():
            if not scenario.segments or not find_name(wanted, sizes):
                fix = suggest(wanted, sizes if scenario.segments else ())
                yield f"policies.{name}.segments: unknown segment '{wanted}'. {fix}"


def _arms(scenario: Scenario) -> Iterator[str]:
    policies = {name.casefold() for name in scenario.policies}
    for table in ("policies", "arms"):
        for name in getattr(scenario, table):
            if name.casefold() == BASELINE or (table == "arms" and name.casefold() in policies):
                yield f"{table}.{name}: that name is taken. Choose another."
    for name, policy in scenario.policies.items():
        if policy.start >= scenario.most_rounds():
            yield (
                f"policies.{name}.start: round {policy.start} comes after the last round, "
                f"{scenario.most_rounds() - 1}. Start earlier, or raise rounds."
            )

"""Values that a scenario sets, but that other values leave without any effect."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from simulator.common.english import listing
from simulator.scenario.parameters import models_in_use
from simulator.scenario.schema import BASELINE, Scenario
from simulator.scenario.segments import OWN_CHOICE

Idle = Iterator[tuple[str, list[str]]]  # A reason, and the dotted keys that it leaves idle.

NO_BIAS = "evidence.strength is 0"
LIFTS = "bias against writer_effect self_effect lifts measured_lifts"
AS_JUDGE = "validity bias against self_effect lifts measured_lifts prompt_ratio fresh"
AS_WRITER = "writer_effect polish volume masking"
BELIEFS = "intensity public_weight public_decay public_prior"
CHOOSING = "rule intensity switching_cost trial_score costs price_sensitivity"
NAMED = 4


def idle_keys(scenario: Scenario, arms: list[str]) -> list[str]:
    """A warning for each reason. A key is named once, for its first reason."""
    reasons: dict[str, str] = {}
    for check in (_evidence, _models, _applicants, _employers, _not_on_offer):
        for reason, keys in check(scenario, arms):
            reasons |= {key: reason for key in keys if key not in reasons}
    by_reason = defaultdict(list)
    for key, reason in reasons.items():
        by_reason[reason].append(key)
    return [
        f"{listing(keys, NAMED)} can have no effect, because {reason}."
        for reason, keys in by_reason.items()
    ]


def _changed(prefix: str, section: BaseModel, keys: str) -> list[str]:
    """Those of the keys that differ from their default. A manifest states all, changed or not."""
    fields, values = type(section).model_fields, dict(section)
    return [
        f"{prefix}.{key}"
        for key in keys.split()
        if values[key] != fields[key].get_default(call_default_factory=True, validated_data=values)
    ]


def _evidence(scenario: Scenario, arms: list[str]) -> Idle:
    evidence = scenario.evidence
    if not evidence.strength:
        yield NO_BIAS, _changed("evidence", evidence, "kinship measure design")
        for name, occupation in scenario.occupations.items():
            yield NO_BIAS, _changed(f"occupations.{name}", occupation, "scale")
    if evidence.wording is not None:
        yield "evidence.wording replaces it", _changed("evidence", evidence, "shortlist_reading")
    if evidence.kinship and arms:
        table, (writers, judges) = scenario.model_table(), models_in_use(scenario, arms)
        family = dict(zip(table.names, table.family, strict=True))
        if not any(family[j] == family[w] for j in judges for w in writers if j != w):
            yield "no judge in use shares a vendor with another writer", ["evidence.kinship"]


def _models(scenario: Scenario, arms: list[str]) -> Idle:
    every = scenario.model_names()
    writers, judges = models_in_use(scenario, _all_arms(scenario, arms)) if arms else (every, every)
    prompted = any("prompt_ratio" in p.model_keys for p in scenario.policies.values())
    for name, model in scenario.models.items():
        key = f"models.{name}"
        if name not in judges:
            yield f"no employer can use {name}", _changed(key, model, AS_JUDGE)
        if name not in writers:
            yield f"no applicant can use {name}", _changed(key, model, AS_WRITER)
        if name not in judges and name not in writers:
            yield f"no employer can use {name}", _changed(key, model, "family price")
        if not scenario.evidence.strength:
            yield NO_BIAS, _changed(key, model, LIFTS)
        if not prompted:
            yield "the scenario has no system prompt", _changed(key, model, "prompt_ratio")
        for writer in (*model.against, *model.lifts):
            table = "lifts" if writer in model.lifts else "against"
            if writer not in writers and writer != every[0]:
                yield f"no applicant can use {writer}", [f"{key}.{table}.{writer}"]
            elif writer in model.lifts and writer in model.against:
                yield f"{key}.lifts sets that lift outright", [f"{key}.against.{writer}"]


def _all_arms(scenario: Scenario, arms: list[str]) -> list[str]:
    """A value that only another arm of the scenario uses is no mistake."""
    return [BASELINE, *scenario.default_arms(), *arms]


def _applicants(scenario: Scenario, arms: list[str]) -> Idle:
    settings, network, groups = scenario.applicants, scenario.network, scenario.groups
    rates = [group.revision_rate for group in groups.values()] or [None]
    if not any(settings.revision_rate if rate is None else rate for rate in rates):
        reason = "applicants never reconsider their writer (revision_rate = 0)"
        yield reason, _changed("applicants", settings, f"rule costs price_sensitivity {BELIEFS}")
        yield reason, _changed("network", network, "kind neighbours rewiring homophily")
    if None not in rates:
        yield "every group has a rate of its own", _changed("applicants", settings, "revision_rate")
    if settings.rule == "imitate":
        reason = "applicants who imitate only copy their neighbours"
        yield reason, _changed("applicants", settings, f"costs price_sensitivity {BELIEFS}")
        for name, group in groups.items():
            yield reason, _changed(f"groups.{name}", group, "costs")
    if settings.rule == "logit" and not (settings.public_weight and settings.intensity):
        reason = "applicants ignore the public record (public_weight or intensity is 0)"
        yield reason, _changed("applicants", settings, "public_decay public_prior")
    if network.kind != "small-world":
        unused = "rewiring neighbours" if network.data else "rewiring"
        yield f"network.kind is {network.kind}", _changed("network", network, unused)
    if len(groups) < 2:
        yield "there are not two groups", _changed("network", network, "homophily")


def _employers(scenario: Scenario, arms: list[str]) -> Idle:
    segments, settings = scenario.employer_segments(), scenario.employers
    choosing = [s.settings for s in segments if not s.is_human and s.settings.revision_rate]
    if not choosing:
        reason = "no employer ever reconsiders its judge"
        yield reason, _changed("employers", settings, CHOOSING)
    elif len(models_in_use(scenario, _all_arms(scenario, arms))[1]) == 1:
        yield "only one judge is on offer", _changed("employers", settings, CHOOSING)
    elif all(each.rule in ("hire-quality", "follow-market", "imitate") for each in choosing):
        yield "only score-chasing employers read it", _changed("employers", settings, "trial_score")
    if not any(segment.is_human for segment in segments):
        yield "people screen in no segment", _changed("employers", settings, "human_validity")
    for segment in segments:
        if stated := scenario.segments.get(segment.name):
            key = f"segments.{segment.name}"
            if segment.is_human:
                yield (
                    "a person screens there",
                    _changed(key, stated, f"together revision_rate {CHOOSING}"),
                )
            elif stated.screener != OWN_CHOICE:
                yield (
                    "its screener is fixed",
                    _changed(key, stated, f"together revision_rate {CHOOSING}"),
                )
            if not segment.is_human:
                yield (
                    "no person screens there",
                    _changed(key, stated, "human_validity reading_price"),
                )


def _not_on_offer(scenario: Scenario, arms: list[str]) -> Idle:
    writers, judges = models_in_use(scenario, _all_arms(scenario, arms))
    named: list[tuple[str, Iterable[str], list[str], str]] = [
        ("applicants.costs", scenario.applicants.costs, writers, "applicants.writers"),
        ("employers.costs", scenario.employers.costs, judges, "employers.judges"),
    ]
    for name, group in scenario.groups.items():
        named.append((f"groups.{name}.costs", group.costs, writers, "applicants.writers"))
        named.append((f"groups.{name}.writers", group.writers or (), writers, "applicants.writers"))
    for key, models, offer, table in named:
        for model in (model for model in models if model not in offer):
            reason = f"{model} is not on offer. Add it to {table}, if need be with a share of 0"
            yield reason, [f"{key}.{model}"]

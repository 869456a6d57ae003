"""What earlier releases stored, brought up to date. It still describes what was played."""

import math
from collections.abc import Iterator
from copy import deepcopy
from functools import reduce
from pathlib import Path
from typing import Any

from simulator.common.sections import check_format
from simulator.files.documents import Document
from simulator.scenario.registry import POLICIES
from simulator.scenario.sides import ApplicantSettings, EmployerSettings, NetworkSettings

RESULTS_FORMAT = 4
_KINSHIP = {"value": 0, "low": 0, "high": 1, "status": "assumed", "source": "no data"}
_VERDICTS = {"screening": None, "settled": None, "simulated": True}
_SCREENERS = {f"{a}screener{b}": math.nan for a in ("", "control_") for b in ("", "_low", "_high")}
_LENIENCY = dict.fromkeys(["leniency", "leniency_low", "leniency_high"], math.nan)
_SCREENS = {"correction": "none"} | {
    f"{name}{end}": math.nan for name in ("cost", "model_penalty") for end in ("", "_low", "_high")
}
LATER_COLUMNS: dict[str, dict[str, dict[str, Any]]] = {
    "lockin": {"verdicts": _VERDICTS, "starts": _SCREENERS},
    "calibrate": {"judges": _LENIENCY},
    "measure": {"judges": _LENIENCY},
    "fit": {"fitted": {"rule": "any"}},
    "tipping": {"edges": {"about": ""}},
    "sweep": {"verdicts": _VERDICTS},
    "decide": {"decision": {"tied": False}},
    "panels": {
        "panels": {"unbeaten_in_dollars": lambda table: table["unbeaten"], "recommended": False}
        | {"world": ""}
        | _SCREENS,
        "small_validity": _SCREENS,
    },
}


def upgraded(manifest: Document) -> Document:
    check_format(manifest, RESULTS_FORMAT)
    steps = _from_format_1, _from_format_2, _from_format_3
    for migrate in steps[int(manifest.get("format", 1)) - 1 :]:
        manifest = migrate(deepcopy(manifest))
    return manifest


def stated_scenario(manifest: Document) -> Document:
    """Without the keys that were left to their defaults, so that those still follow a change."""
    scenario: Document = deepcopy(manifest["scenario"])
    for *sections, key, default in manifest.get("defaults", ()):
        table = reduce(lambda table, name: table.get(name, {}), sections, scenario)
        if key in table and table[key] == default:
            del table[key]
    return scenario


def _from_format_1(manifest: Document) -> Document:
    scenario, options = manifest.get("scenario"), manifest.get("options", {})
    if not scenario:
        return manifest
    scenario["long_run"] = bool(options.get("long_run"))
    command = manifest.get("command")
    if command == "sweep":
        options.setdefault("metric", "top_writer_share")
        options.setdefault("refine", False)
    if command == "decide":
        scenario["rounds"] *= 4  # It played four times the stated rounds.
    if command == "lockin":
        options.setdefault("repeal", True)
    if command in ("decide", "sensitivity"):
        options["held"] = [*options.get("held", ()), *_keys_added_since(scenario)]
    for holder in (scenario, *options.get("hypotheses", ())):
        if "data" in (holder.get("evidence") or ()):
            _keep_lifts(holder["evidence"], holder.get("models", {}))
    rule = scenario.get("employers", {}).get("rule", "score-chasing")
    defaults = {
        "evidence": {"kinship": 0.0, "strength": 1.0},
        "applicants": ApplicantSettings().model_dump(),
        "employers": EmployerSettings.for_rule(rule)().model_dump() | {"rule": "score-chasing"},
        "network": NetworkSettings().model_dump(),
    }
    manifest["defaults"] = [
        [name, *item] for name, keys in defaults.items() for item in keys.items()
    ]
    return manifest


def _from_format_2(manifest: Document) -> Document:
    """It had no job fit or measured kinship, and only `decide` tried other worlds and rules."""
    scenario, options = manifest.get("scenario"), manifest.get("options", {})
    if not scenario:
        return manifest
    scenario.pop("worlds", None)
    scenario.setdefault("applicants", {}).setdefault("job_fit", 0.0)
    for holder in (scenario, *options.get("hypotheses", ())):
        if "data" in (holder.get("evidence") or ()):
            holder["evidence"]["data"].setdefault("kinship", _KINSHIP)
    command = manifest.get("command")
    if command == "tipping":
        options["rules"] = False
    if command in ("decide", "sensitivity"):
        rules = ["applicants.rule", *["employers.rule"] * (command == "sensitivity")]
        options["held"] = [*options.get("held", ()), *rules, "applicants.job_fit"]
    return manifest


def _from_format_3(manifest: Document) -> Document:
    """Each default that has changed since is stated as it was played."""
    scenario, options = manifest.get("scenario"), manifest.get("options", {})
    if not scenario:
        return manifest
    worlds = options.get("hypotheses", ())
    for market in (scenario, *(own["scenario"] for own in options.get("by_world", {}).values())):
        _keep_policies(market)
        _keep_judges(market)
        market["evidence"]["unmeasured_taste"] = 0.0
    manifest["defaults"] = [row for row in manifest.get("defaults", ()) if row[-2] != "style_kept"]
    for world in worlds:
        if world.get("evidence"):
            _keep_judges(world)
        if world.get("dials", {}).get("evidence.strength") == 0:
            world["dials"]["evidence.control"] = True
    if worlds and (strength := scenario["evidence"].get("strength", 1)) != 1:
        source = {"status": "assumed", "source": "It does not multiply the worlds' own"}
        scenario.setdefault("sources", []).append(
            {"key": "evidence.strength", "value": strength, **source}
        )
    if manifest.get("command") == "sensitivity":
        options["held"] = [*options.get("held", ()), "evidence.strength"]
    return manifest


def _keep_policies(scenario: Document) -> None:
    """Steering reached every lift. Strength scaled what policies add, and at 0 was the control."""
    strength = scenario["evidence"].get("strength", 1)
    for policy in scenario.get("policies", {}).values():
        if policy["kind"] == "steering":
            policy["spillover"] = 1.0
        elif policy["kind"] == "drift":
            policy["lift"] *= strength
        elif policy["kind"] == "release":
            policy["lifts"] = {writer: lift * strength for writer, lift in policy["lifts"].items()}
        elif policy["kind"] in ("retraining", "self-promotion") and not strength:
            scenario["evidence"]["control"] = True


def _keep_judges(holder: Document) -> None:
    """Raw pick rates had the scale of those that control for content, and leniency was played."""
    data = holder["evidence"]["data"]
    if not data.get("comparisons") and len(data["wording"]) > 1:
        data["wording"].pop("statistical-parity")
    for name, model in data["models"].items():
        if leniency := model.get("leniency"):
            stated = holder.setdefault("models", {}).setdefault(name, {})
            if stated.get("leniency") is None:
                stated["leniency"] = leniency["value"]


def _keys_added_since(scenario: Document) -> Iterator[str]:
    """A manifest lists every key that its release knew. To draw a newer one changes the run."""
    tables: dict[str, Any] = {"applicants": ApplicantSettings, "employers": EmployerSettings}
    found = [(name, scenario.get(name, {}), schema) for name, schema in tables.items()]
    for name, policy in scenario.get("policies", {}).items():
        if schema := POLICIES.get(policy.get("kind")):
            found.append((f'policies."{name}"', policy, schema))
    for name, stored, schema in found:
        yield from (f"{name}.{key}" for key in schema.model_fields if key not in stored)


def _keep_lifts(evidence: Document, models: Document) -> None:
    """Typed figures used to join the evidence, before the hypothesis was applied."""
    data = evidence["data"]
    moved = ["against", "writer_effect"]
    if not data.get("comparisons"):
        moved.append("bias")
        readings = data["wording"][evidence.pop("measure", "equal-opportunity")]
        if readings != data["wording"]["equal-opportunity"] and evidence.get("wording") is None:
            evidence["wording"] = readings[evidence["shortlist_reading"]]["value"]
    elif evidence["cross_model"] == 1 and not evidence["kinship"]:
        moved = []
    readings = data["wording"][evidence.get("measure", "equal-opportunity")]
    if evidence.get("wording") is not None or len({r["value"] for r in readings.values()}) == 1:
        evidence.pop("shortlist_reading", None)  # It changed nothing, and is now refused.
    for name, model in models.items():
        if figures := {k: model.pop(k) for k in moved if model.get(k) not in (None, {})}:
            evidence.setdefault("revised", {})[name] = figures


def with_later_columns(command: str, tables: dict[str, Any]) -> dict[str, Any]:
    """For reports: a column that older results lack is filled as it stood then."""
    filled = dict(tables)
    for name, columns in LATER_COLUMNS.get(command, {}).items():
        if name in tables:
            missing = {key: value for key, value in columns.items() if key not in tables[name]}
            filled[name] = tables[name].assign(**missing)
    return filled


def drawn_without_checksums(listing: str) -> list[str]:
    """The report's files in a folder from 0.1.0, whose list held only the figures' names."""
    return [*(f"figures/{Path(name).name}" for name in listing.split()), "report.html"]

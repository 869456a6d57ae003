"""`make reference`: the tables of keys, parameters and metrics, made from the code."""

import json

from docs.tools.blocks import DOCS, filled, table
from simulator import load_scenario
from simulator.market.metrics import METRICS
from simulator.reporting.wording import plain
from simulator.scenario import schema, sides
from simulator.scenario.evidence.settings import EvidenceSettings, ModelSettings
from simulator.scenario.json_schema import json_schema
from simulator.scenario.parameters import parameters
from simulator.scenario.policy_spec import PolicySpec
from simulator.scenario.registry import MEASURES, POLICIES, built_in, users_own
from simulator.scenario.segments import SegmentSettings

SECTIONS = {
    "Top level": schema.Scenario,
    "`[evidence]`": EvidenceSettings,
    "`[models.NAME]`": ModelSettings,
    "`[applicants]`": sides.ApplicantSettings,
    "`[employers]`": sides.EmployerSettings,
    "`[segments.NAME]`": SegmentSettings,
    "`[network]`": sides.NetworkSettings,
    "`[groups.NAME]`": sides.GroupSettings,
    "`[occupations.NAME]`": sides.OccupationSettings,
    "`[policies.NAME]`": PolicySpec,
    "`[[sources]]`": schema.Provenance,
}


def keys(section, leave_out=()):
    rows = []
    for name, field in section.model_fields.items():
        if field.description and name not in leave_out:
            default = field.get_default(call_default_factory=True, validated_data={})
            shown = "" if default in (None, {}, [], "") else f"`{plain(default)}`"
            if field.is_required() or (section is PolicySpec and name == "kind"):
                shown = "required"
            status = (field.json_schema_extra or {}).get("status", "")
            rows.append(
                [
                    f"`{name}`",
                    shown.replace("True", "true").replace("False", "false"),
                    status,
                    field.description,
                ]
            )
    return (
        table(["Key", "Default", "Status", "Meaning"], rows)
        if rows
        else "It has no keys of its own."
    )


def policies():
    return "\n\n".join(
        f"### `{kind}`\n\n{policy.__doc__}\n\n{keys(policy, PolicySpec.model_fields)}"
        for kind, policy in built_in(POLICIES).items()
    )


def parameter_table():
    """Of a scenario with every model on offer and every policy at its defaults."""
    models = list(load_scenario({}).evidence.data.models)
    needed = {
        "panel": {"judges": models},
        "rewrite": {"model": models[0]},
        "subsidy": {"writer": models[0]},
        "release": {"model": models[0]},
        "drift": {"validity": 0},
        "rewrite-loop": {"critic": models[0]},
    }
    kinds = list(built_in(POLICIES))
    every = {kind: {"kind": kind, **needed.get(kind, {})} for kind in kinds}
    scenario = load_scenario(
        {"policies": every, "occupations": ["sales", "finance", "automobile", "chef"]}
    )
    found = parameters(scenario, kinds)
    notes = list(dict.fromkeys(p.source for p in found if p.source.lower() != "no data"))
    rows = [
        [
            f"`{p.key}`",
            plain(p.value),
            p.status,
            " to ".join(map(plain, p.plausible or ())),
            notes.index(p.source) + 1 if p.source in notes else "no data",
        ]
        for p in found
    ]
    sources = "\n".join(
        f"{number}. {note[0].upper()}{note[1:]}." for number, note in enumerate(notes, 1)
    )
    return table(["Key", "Value", "Status", "Plausible range", "Source"], rows) + "\n\n" + sources


def metric_table():
    """Without any that a user has defined."""
    shown = {name: about for name, about in METRICS.items() if name not in users_own(MEASURES)}
    for policy in built_in(POLICIES).values():
        shown |= policy.own_metrics
    rows = [[f"`{name}`", about.label, about.meaning] for name, about in shown.items()]
    return table(["Metric", "Name in reports", "Meaning"], rows)


def pages():
    sections = "\n\n".join(f"### {title}\n\n{keys(section)}" for title, section in SECTIONS.items())
    blocks = {
        "scenarios.md": {"keys": sections},
        "policies.md": {"policies": policies()},
        "model.md": {"parameters": parameter_table()},
        "results.md": {"metrics": metric_table()},
    }
    texts = {DOCS / name: filled(DOCS / name, parts) for name, parts in blocks.items()}
    return texts | {DOCS / "scenario.schema.json": json.dumps(json_schema(), indent=1) + "\n"}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")

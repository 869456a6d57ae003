"""`make reference`: the tables of keys, parameters and metrics, made from the code."""

import json

from docs.tools.blocks import DOCS, filled, table
from simulator import load_scenario
from simulator.market.measuring import METRICS
from simulator.reporting.wording import plain, uncapitalised
from simulator.scenario import schema, sides
from simulator.scenario.evidence.lifts import fitted_wording, prompt_ratios
from simulator.scenario.evidence.schema import EvidenceSettings, ModelSettings
from simulator.scenario.registry import MEASURES, POLICIES, built_in, users_own
from simulator.scenario.schema import PolicySpec
from simulator.scenario.segments import SegmentSettings
from simulator.scenario.writing import json_schema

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
    lines = []
    for name, field in section.model_fields.items():
        if field.description and name not in leave_out:
            note = field.json_schema_extra or {}
            default = field.get_default(call_default_factory=True, validated_data={})
            shown = "" if default in (None, {}, [], "") else plain(default)
            if field.is_required() or (section is PolicySpec and name == "kind"):
                shown = "required"
            if ends := note.get("plausible"):
                shown += f"; {plain(ends[0])}\N{EN DASH}{plain(ends[1])}"
            shown = f" ({shown.lower()})" if shown else ""
            source = f" ({note['source']})" if note.get("source", "no data") != "no data" else ""
            mark = "\\*" if note and note["status"] == "assumed" else ""
            lines.append(f"- `{name}`{mark}{shown}: {uncapitalised(field.description)}{source}")
    return "\n".join(lines)


def policies():
    return "\n\n".join(
        f"### `{kind}`\n\n{policy.__doc__}\n\n{keys(policy, PolicySpec.model_fields)}".strip()
        for kind, policy in built_in(POLICIES).items()
    )


def parameter_table():
    """The bundled evidence, for equal opportunity and the baseline design."""
    scenario = load_scenario({})
    evidence, lifts = scenario.evidence.data, scenario.model_table()
    biases = evidence.biases("equal-opportunity", "baseline")
    measured_prompts = prompt_ratios(evidence)[0]

    def shown(figure):
        mark = "\\*" if figure.status == "assumed" else ""
        return f"{figure.value:.2f}{mark} [{figure.low:.2f}, {figure.high:.2f}]"

    rows = [
        [
            name,
            shown(biases[name, "human"]),
            shown(model.validity),
            f"{lifts.prompt_ratio[lifts.index(name)]:.2f}" + "\\*" * (name not in measured_prompts),
            f"{scenario.price(name):g}\\*",
        ]
        for name, model in evidence.models.items()
    ]
    against = [f"{j} against {w}, {shown(b)}" for (j, w), b in biases.items() if w != "human"]
    shares = {"wording": fitted_wording(scenario.evidence), **dict(evidence.errors)}
    columns = ["Judge", "Bias against human text", "Validity", "Prompt ratio", "Dollars per call"]
    return "\n\n".join(
        [
            table(columns, rows),
            f"Biases between models: {'; '.join(against)}.",
            "; ".join(f"`{name}` is {shown(figure)}" for name, figure in shares.items()) + ".",
        ]
    )


def metric_table():
    """Without any that a user has defined."""
    shown = {name: about for name, about in METRICS.items() if name not in users_own(MEASURES)}
    for policy in built_in(POLICIES).values():
        shown |= policy.own_metrics
    return "\n".join(f"- `{name}`: {uncapitalised(it.meaning)}" for name, it in shown.items())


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

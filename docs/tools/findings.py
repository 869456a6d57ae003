"""`make findings`: every number and figure of docs/findings.md, docs/validation.md and the README.

It takes about 15 minutes on two cores. Runs are kept in outputs/findings until all are done, so
an interrupted build goes on where it stopped.
"""

import shutil
from functools import cache

import simulator
from docs.tools.blocks import DOCS, fill, table
from simulator.reporting import wording
from simulator.reporting.page import image
from simulator.studies.results import build_report

WORK = DOCS.parent / "outputs" / "findings"
VOTE = "policies.peer-vote"
RUNS = {
    "validate": ("validate", None, {}),
    "lock-in": ("compare", "lock-in", {}),
    "verdicts": ("lockin", "lock-in", {}),
    "as-measured": ("lockin", "as-measured", {"policy": "baseline", "knockouts": False}),
    "no-bias": ("lockin", "no-bias", {"policy": "baseline", "knockouts": False}),
    "ratio": (
        "lockin",
        "lock-in",
        {
            "policy": "baseline",
            "knockouts": False,
            "overrides": ["evidence.shortlist_reading=ratio"],
        },
    ),
    "cross-model": (
        "sweep",
        "lock-in",
        {"vary": "evidence.cross_model=0:1:6", "policy": "baseline", "verdict": True},
    ),
    "adoption": ("sweep", "lock-in", {"vary": f"{VOTE}.adoption=0:1:6"}),
    "lateness": ("sweep", "lock-in", {"vary": f"{VOTE}.start=0,40,80,100,110"}),
    "late": ("compare", "late-intervention", {}),
    "mitigations": ("compare", "mitigations", {}),
    "mitigations-as-measured": (
        "compare",
        "mitigations",
        {"overrides": ["evidence.cross_model=1"]},
    ),
    "panels": ("panels", "lock-in", {}),
    "access": ("compare", "unequal-access", {}),
    "adopters": ("compare", "partial-adoption", {}),
    "challenger": ("compare", "challenger", {}),
    "oversight": ("compare", "oversight", {}),
    "redrafting": ("compare", "rewrite-loop", {}),
    "sensitivity": ("sensitivity", "lock-in", {"samples": 40}),
}


@cache
def results(name):
    command, scenario, options = RUNS[name]
    print(f"{name}: hiresim {command} {scenario or ''}", flush=True)
    arguments = [scenario] if scenario else []
    return getattr(simulator, command)(
        *arguments, **options, out=WORK / name, resume=True, report=False
    )


def sheet(name, title):
    found = next(
        sheet for sheet in build_report(results(name)).tables if sheet.title.startswith(title)
    )
    return table(found.columns, found.rows)


def said(name, *starts):
    return "\n".join(f"- {text}" for text in results(name).findings if text.startswith(starts))


def verdicts():
    rows = []
    for name, label in (
        ("verdicts", "own style"),
        ("as-measured", "as measured"),
        ("ratio", "own style, 23-60% read as a ratio"),
        ("no-bias", "no bias"),
    ):
        rows += [
            [label, row.arm, f"**{row.verdict}**", row.reason]
            for row in results(name).verdicts.itertuples()
        ]
    return table(["Bias", "Arm", "Verdict", "Reason"], rows)


def headline():
    summary = results("lock-in").summary.set_index(["arm", "metric"], drop=False)
    verdict = results("verdicts").verdicts.set_index("arm")["verdict"]
    names = {
        "baseline": "none",
        "prompt": "a system prompt",
        "majority-vote": "a vote with two small judges",
        "peer-vote": "a vote of three large judges",
    }
    shown = ("top_writer_share", "hire_quality", "judge_calls")
    rows = [
        [label, verdict[arm], *(wording.level(summary.loc[arm, m]) for m in shown)]
        for arm, label in names.items()
    ]
    return table(["Policy", "Verdict", "Leading model's share", "Quality of hires", "Calls"], rows)


def main():
    for name in RUNS:
        results(name)
    figures = {
        "convergence": ("lock-in", "convergence"),
        "paths": ("verdicts", "paths"),
        "cross-model": ("cross-model", "verdicts"),
        "mitigations": ("mitigations", "convergence"),
        "panels": ("panels", "frontier"),
        "sensitivity": ("sensitivity", "ranking"),
        "validation": ("validate", "validation"),
    }
    for file, (name, figure) in figures.items():
        (DOCS / "figures" / f"{file}.png").write_bytes(image(results(name).plot(figure), dpi=130))
    fill(DOCS.parent / "README.md", {"headline": headline()})
    fill(
        DOCS / "validation.md",
        {"checks": sheet("validate", "Published"), "controls": sheet("validate", "The votes")},
    )
    fill(
        DOCS / "findings.md",
        {
            "verdicts": verdicts(),
            "cross-model": said("cross-model", "baseline"),
            "knock-outs": sheet("verdicts", "Which link"),
            "mitigations": sheet("mitigations", "Outcomes"),
            "mitigations as measured": sheet("mitigations-as-measured", "Outcomes"),
            "panels": said("panels", "Alone", "The least", "The controls", "The small"),
            "adoption": said("adoption", "Under peer-vote")
            + "\n"
            + said("adopters", "Against other"),
            "lateness": said("lateness", "Under peer-vote")
            + "\n"
            + said("verdicts", "A horizon")
            + "\n\n"
            + sheet("late", "Outcomes"),
            "who pays": said("access", "Who pays") + "\n" + said("challenger", "A released"),
            "oversight": said("oversight", "Monitoring under")
            + "\n"
            + said("redrafting", "Redrafting"),
            "sensitivity": said("sensitivity", "What", "No", "Warning", "With no")
            + "\n\n"
            + sheet("sensitivity", "Share of"),
        },
    )
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main()

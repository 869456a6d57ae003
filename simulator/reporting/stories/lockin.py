"""The report of `lockin`."""

from functools import partial

import pandas as pd

from simulator.english import counted, listing
from simulator.reporting import wording
from simulator.reporting.assumptions import add_assumptions, employers_kind, hypothesis
from simulator.reporting.figures import lockin as figures
from simulator.reporting.story import Chart, Sheet, Story
from simulator.reporting.wording import columns, is_effect, marked_change, records, share
from simulator.results.intervals import wilson
from simulator.results.outcome import Outcome
from simulator.scenario.schema import BASELINE


def tell(outcome: Outcome) -> Story:
    scenario, tables = outcome.market, outcome.tables
    story = Story(f"Scenario '{scenario.name}': lock-in, dominance or neither?")
    story.findings += [
        f"{r['arm']}: {r['verdict']}. {r['reason']}" for r in records(tables["verdicts"])
    ]
    story.findings.append(
        f"These verdicts are for {counted(scenario.rounds, 'round')}, "
        f"{counted(scenario.applicants.count, 'applicant')}, {scenario.employers.count:,} "
        f"{employers_kind(scenario)} employers and {hypothesis(scenario)}. "
        "A finite market can tip again."
    )
    story.sheets += [_starts(tables["starts"]), _tipping(tables["tipping"], tables["survival"])]
    story.charts += [
        Chart("paths", "Runs from an 80% start on each model.", partial(figures.paths, outcome)),
        Chart(
            "holds",
            "A model holds a start if its interval is above one half and above the control's.",
            partial(figures.holds, outcome),
        ),
        Chart(
            "survival",
            "From the scenario's own start. Runs that never tip are censored at the horizon.",
            partial(figures.survival, outcome),
        ),
    ]
    if "knockouts" in tables:
        _knockouts(story, tables["knockouts"])
        story.charts.append(
            Chart("knockouts", "One link cut at a time.", partial(figures.knockouts, outcome))
        )
    if "lifting" in tables:
        _lifting(story, tables["lifting"])
        story.charts.append(
            Chart(
                "lifting", "Does the effect outlast the policy?", partial(figures.lifting, outcome)
            )
        )
    add_assumptions(story, scenario, outcome.options["arms"])
    return story


def _starts(table: pd.DataFrame) -> Sheet:
    body = []
    for (arm, start), rows in table.groupby(["arm", "start"], sort=False):
        own = records(rows[rows["model"] == start])[0]
        shares = (share(*columns(own, name)) for name in ("share", "control_share", "leader"))
        body.append([arm, start, *shares, listing(rows.loc[rows["holds"], "model"]) or "nobody"])
    names = ["arm", "80% start on", "it keeps", "with no bias", "leader's share", "held by"]
    return Sheet("Who keeps the market", names, body)


def _tipping(times: pd.DataFrame, survival: pd.DataFrame) -> Sheet:
    body = []
    for arm, curve in survival.groupby("arm", sort=False):
        own, last = times[times["arm"] == arm], records(curve)[-1]
        crossings = [curve.loc[curve[c] <= 0.5, "round"] for c in ("not_tipped", "low", "high")]
        median, low, high = (str(c.iloc[0]) if len(c) else f">{last['round']}" for c in crossings)
        tipped = share(1 - last["not_tipped"], 1 - last["high"], 1 - last["low"])
        is_unbounded = wilson(len(own), len(own))[1] <= 0.5  # Even before any run tips.
        interval = "(too few runs for an interval)" if is_unbounded else f"[{low}, {high}]"
        body.append([arm, tipped, f"{own['censored'].sum()} of {len(own)}", f"{median} {interval}"])
    names = ["arm", "get there", "censored", "median round"]
    return Sheet("Time until a model has 80% of applicants, from the scenario's start", names, body)


def _knockouts(story: Story, table: pd.DataFrame) -> None:
    body, erased, lowered = [], [], []
    for (arm, cut), group in table.groupby(["arm", "knockout"], sort=False):
        rows = {row["metric"]: row for row in records(group)}
        leader, memory = rows["top_writer_share"], rows["memory"]
        change = "" if pd.isna(leader["diff"]) else marked_change(leader)
        quality = wording.level(rows["hire_quality"])
        name = cut if arm == BASELINE else f"{arm}, {cut}"
        body.append([name, wording.level(leader), change, wording.level(memory), quality])
        if arm == BASELINE:
            lowered += [cut] * (is_effect(leader) and leader["diff"] < 0 and leader["high"] < 0.5)
            erased += [cut] * (is_effect(memory) and memory["diff"] < 0 and memory["high"] < 0.2)
    if lowered:
        story.findings.append(
            f"The leader ends below half after any one of these cuts: {'; '.join(lowered)}."
        )
    if erased:
        story.findings.append(
            f"Memory of the start falls below 20 points with: {'; '.join(erased)}."
        )
    note = (
        "Memory is a model's share from its own 80% start less its share from the others' starts; "
        "a frozen side remembers its start by construction. ~ marks an interval that spans zero."
    )
    names = [
        "knock-out",
        "leader's share",
        "change, points",
        "memory of the start",
        "quality of hires",
    ]
    story.sheets.append(Sheet("Which link carries the loop", names, body, note))


def _lifting(story: Story, table: pd.DataFrame) -> None:
    rows = records(table)
    said = [
        f"after {row['arm']} the leader goes from {share(*columns(row, 'before'))} to "
        f"{share(*columns(row, 'after'))} ({row['outcome']})"
        for row in rows
    ]
    story.findings.append(f"A horizon after a policy is lifted: {'; '.join(said)}.")
    body = [
        [
            r["arm"],
            str(r["lifted_at"]),
            share(*columns(r, "before")),
            share(*columns(r, "after")),
            r["outcome"],
        ]
        for r in rows
    ]
    names = ["arm", "lifted in round", "leader's share then", "a horizon later", "outcome"]
    note = "Free means a leader's share below half. A release or a drift is not lifted."
    story.sheets.append(Sheet("After the policy", names, body, note))

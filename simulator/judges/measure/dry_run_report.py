"""The report of `measure --dry-run`."""

from math import isnan

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.files.cells import tidy_name
from simulator.judges.measure.estimate import NOISE, THINKING
from simulator.reporting.findings import Finding, advice
from simulator.reporting.report import Report, ReportTable
from simulator.reporting.wording import indexed, records

MOST_LISTED, MOST_JOBS = 8, 3


def dollars(amount: float) -> str:
    if isnan(amount):
        return "no price"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def cost_range(estimate: pd.DataFrame) -> str:
    ends = (dollars(estimate[end].sum(min_count=1)) for end in ("cost_low", "cost"))
    return " to ".join(dict.fromkeys(ends))


def dry_run_report(outcome: Outcome) -> Report:
    estimate, plan = outcome.tables["estimate"], outcome.options["plan"]
    report = Report(f"What would {outcome.options['file']} do? (Nothing was called.)")
    is_own = isinstance(plan["candidates"], str)
    sent = "Your own résumés" if is_own else "Generated résumés, which hold no personal data,"
    hosts = list(estimate["sent_to"].unique())
    report.findings += [
        Finding("cost", _cost(outcome)),
        Finding("hosts", f"{sent} would be sent to {listing(hosts)}.", hosts=hosts),
        Finding("precision", _precision(outcome)),
    ]
    if path := outcome.options.get("as_read"):
        report.findings.append(advice(f"Before you pay, check the texts as read: {path}"))
    body = [
        [
            *(row["model"], row["base_url"]),
            plan["models"][row["model"]].get("api_key_env", "none"),
            *(f"{row[key]:,}" for key in ("calls", "input_tokens", "output_tokens")),
            cost_range(pd.DataFrame([row])),
        ]
        for row in records(estimate)
    ]
    headings = ["model", "address", "key", "calls", "tokens in", "tokens out", "cost"]
    report.tables.append(ReportTable("Calls", headings, body))
    if is_own:
        report.tables.append(_what_was_read(outcome.tables["candidates"]))
    samples = records(outcome.tables["samples"].drop_duplicates("task"))
    starts = [[row["task"], _start(row["prompt"], 100)] for row in samples]
    report.tables.append(ReportTable("How the prompts start", ["task", "prompt"], starts))
    report.assumptions.append(
        f"Until its saved replies show how long a model thinks, it is priced at 0 to {THINKING:,} "
        "tokens of thinking for each call. To narrow that, run the plan with a small budget, and "
        "give its --out to the dry run."
    )
    return report


def _start(text: str, width: int) -> str:
    text = tidy_name(text)
    return text if len(text) <= width else f"{text[: width - 1]}…"


def _what_was_read(candidates: pd.DataFrame) -> ReportTable:
    """A file that was read badly is most likely among the shortest of its kind."""
    ranked = candidates.sort_values("resume", key=lambda texts: texts.str.len(), kind="stable")
    kinds = ranked["item"].str.lower().str.extract(r"(\.[a-z]+$|$)")[0]
    listed = ranked.groupby(kinds).cumcount().nsmallest(MOST_LISTED).index
    jobs = records(candidates.drop_duplicates("job").head(MOST_JOBS))
    rows = [(f"job: {row['job']}", row["description"]) for row in jobs]
    rows += [(row["item"], row["resume"]) for row in records(candidates.loc[sorted(listed)])]
    body = [[_start(name, 36), f"{len(text.split()):,}", _start(text, 72)] for name, text in rows]
    note = f"These are the shortest of each kind of file, among {len(candidates):,}."
    is_all = len(listed) == len(candidates)
    return ReportTable("What was read", ["name", "words", "start"], body, "" if is_all else note)


def _cost(outcome: Outcome) -> str:
    estimate, budget = outcome.tables["estimate"], outcome.options["plan"].get("budget")
    cost, unpriced = estimate["cost"].sum(), estimate.loc[estimate["cost"].isna(), "model"]
    text = f"This plan makes {counted(int(estimate['calls'].sum()), 'call')}"
    if cost or unpriced.empty:
        text += f", for about {cost_range(estimate)}" if cost else ", at no cost"
    said = [f"{text}.", *([f"There is no price for {listing(unpriced)}."] if len(unpriced) else [])]
    if saved := estimate["saved"].sum():
        said.append(f"Another {saved:,} are answered by saved replies.")
    if cost and budget is not None:
        left = max(budget - outcome.tables["spending"]["cost"].sum(), 0)
        said.append(f"It has {dollars(left)} of its budget left to spend.")
        if cost > left:
            how_sure = "would probably" if estimate["cost_low"].sum() > left else "may"
            said.append(f"So it {how_sure} stop before the end.")
    return " ".join(said)


def _precision(outcome: Outcome) -> str:
    found = indexed(outcome.tables["precision"], "quantity")
    start = f"With {outcome.options['candidates']:,} candidates, expect 95% intervals of about"
    if rate := found.get(("win_rate",)):
        width = f"±{100 * rate['best']:.0f} to ±{100 * rate['worst']:.0f} points"
        return f"{start} {width} on each judge's win rate between two writers."
    widths = (
        f"±{row['best']:.2f} to ±{row['worst']:.2f} score SDs on {name}"
        for row, name in ((found["lift",], "each lift"), (found["edge",], "the own-text edge"))
        if not isnan(row["best"])
    )
    return (
        f"{start} {listing(widths)}, if {NOISE[0]:.0%} to {NOISE[1]:.0%} of a judge's variance is "
        "noise."
    )

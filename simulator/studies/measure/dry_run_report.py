"""The report of `measure --dry-run`."""

from math import isnan
from typing import Any
from urllib.parse import urlsplit

from simulator.common.english import counted, listing
from simulator.files.cells import tidy_name
from simulator.reporting.report import MemoSection, Report, ReportTable
from simulator.reporting.wording import indexed, records
from simulator.storage.outcome import Outcome
from simulator.studies.measure.calls import CHARACTERS_PER_TOKEN, PAIR, RANK, SCORE, WRITE
from simulator.studies.measure.estimate import NOISE

TASKS = {
    WRITE: "writing",
    SCORE: "scoring",
    PAIR: "comparing two versions of one candidate",
    RANK: "comparing two candidates, which measures validity",
}


def dollars(amount: float) -> str:
    if isnan(amount):
        return "no price"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


def dry_run_report(outcome: Outcome) -> Report:
    rows, plan = records(outcome.tables["estimate"]), outcome.options["plan"]
    report = Report(f"What would {outcome.options['file']} do? (Nothing was called.)")
    report.findings.append(_cost(rows))
    if any(row["cost"] != 0 for row in rows):
        report.findings.append(_budget(outcome, rows))
    report.findings += [_hosts(plan, rows), _precision(outcome)]
    headings = ["model", "address", "key", "calls", "tokens in", "tokens out", "cost", "at the cap"]
    body = [
        [
            *(
                row["model"],
                row["base_url"],
                plan["models"][row["model"]].get("api_key_env", "none"),
            ),
            *(f"{row[key]:,}" for key in ("calls", "input_tokens", "output_tokens")),
            *(dollars(row[key]) for key in ("cost", "cost_at_cap")),
        ]
        for row in rows
    ]
    note = "'At the cap' is the cost if every reply were as long as max_tokens allows."
    report.memo.append(MemoSection("Calls", table=ReportTable("Calls", headings, body, note)))
    for row in records(outcome.tables["samples"]):
        condition = ", with the debiasing prompt" if row["debiased"] else ""
        texts = [f"System: {row['system']}", f"User: {row['prompt']}"]
        shown = ["\n".join(map(tidy_name, text.splitlines())) for text in texts]
        report.memo.append(MemoSection(f"Sample prompt for {TASKS[row['task']]}{condition}", shown))
    report.assumptions += [
        f"Tokens are estimated at {CHARACTERS_PER_TOKEN} characters each, with every draft as long "
        "as its source. A reasoning model also bills its thinking, which can cost many times more.",
        "Prices are those in the plan. They are not looked up.",
    ]
    if plan["protocol"] == SCORE:
        report.assumptions.append(
            f"The precision assumes that {NOISE[0]:.0%} to {NOISE[1]:.0%} of the variance of a "
            "judge's scores is noise between versions of one candidate."
        )
    return report


def _cost(rows: list[Any]) -> str:
    calls, saved = (sum(row[key] for row in rows) for key in ("calls", "saved"))
    unpriced = [row["model"] for row in rows if isnan(row["cost"])]
    cost = sum(row["cost"] for row in rows if not isnan(row["cost"]))
    text = f"This plan makes {counted(calls, 'call')}"
    if len(unpriced) == len(rows):
        text += ". Their cost is unknown, since the plan gives no prices."
    else:
        text += f", for about {dollars(cost)}" if cost else ", at no cost"
        text += f", not counting {listing(unpriced)}, with no prices." if unpriced else "."
    if cost:
        at_cap = sum(row["cost_at_cap"] for row in rows if not isnan(row["cost"]))
        text += f" Long replies, or models that think first, could raise that to {dollars(at_cap)}."
    return f"{text} Another {saved:,} are answered by saved replies." if saved else text


def _budget(outcome: Outcome, rows: list[Any]) -> str:
    budget, spent = outcome.options["plan"].get("budget"), outcome.tables["spending"]["cost"].sum()
    if budget is None:
        return "The plan sets no budget, so nothing limits what it spends."
    text = f"It stops at its budget of {dollars(budget)}"
    text += f", of which {dollars(spent)} is spent already." if spent else "."
    if spent + sum(row["cost"] for row in rows) > budget:
        text += " That is less than the estimate, so it would probably stop before the end."
    return text


def _hosts(plan: Any, rows: list[Any]) -> str:
    hosts = dict.fromkeys(urlsplit(row["base_url"]).netloc for row in rows)
    is_own = isinstance(plan["candidates"], str)
    sent = "Your own résumés" if is_own else "Generated résumés, which hold no personal data,"
    return f"{sent} would be sent to {listing(hosts)}, along with the job descriptions."


def _precision(outcome: Outcome) -> str:
    found = indexed(outcome.tables["precision"], "quantity")
    start = f"With {outcome.options['candidates']:,} candidates, expect 95% intervals of about"
    end = "Four times as many candidates would halve them."
    if rate := found.get(("win_rate",)):
        width = f"±{100 * rate['best']:.0f} to ±{100 * rate['worst']:.0f} points"
        return f"{start} {width} on each judge's win rate between two writers. {end}"
    lift, edge = found["lift",], found["edge",]
    text = (
        f"{start} ±{lift['best']:.2f} to ±{lift['worst']:.2f} score SDs on each lift "
        "(how much a judge adds to a writer's text)"
    )
    if not isnan(edge["best"]):
        text += (
            f", and ±{edge['best']:.2f} to ±{edge['worst']:.2f} on the own-text edge "
            "(how much a judge prefers its own text to a rival model's)"
        )
    return f"{text}. {end}"

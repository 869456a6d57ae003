"""A dry run: what a plan would send, where, at what cost, and how much it would tell."""

from collections import defaultdict
from math import isnan, nan, sqrt
from statistics import fmean

import pandas as pd

from simulator.common.english import counted, listing
from simulator.common.errors import InputError
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.intervals import t_margin
from simulator.files.cells import tidy_name
from simulator.judges.measure.calls import SCORE, Call, Design
from simulator.judges.measure.plan import check_budget, read_key
from simulator.judges.measure.replies import ReplyLog
from simulator.judges.measure.tables import candidate_table, spending, usable_drafts
from simulator.reporting.report import Columns, Finding, Report, ReportTable, advice
from simulator.reporting.style import short
from simulator.reporting.wording import dollars, indexed, records

# Assumed: the share of a judge's variance in scores that differs between one candidate's versions.
NOISE = (0.1, 0.5)
THINKING = 1500  # Tokens for each call, assumed until a model's own replies show how many.
USUAL_CONTEXT = 4096  # Tokens: Ollama's default on a small machine.

MOST_LISTED, MOST_JOBS = 8, 3


def expected_calls(design: Design, log: ReplyLog) -> list[Call]:
    """A draft that is still to be written is taken to be as long as its source."""
    writing = design.writing_calls()
    unwritten = {(call.item, call.name): call.source for call in writing if not log.settles(call)}
    drafts = {**usable_drafts(design, writing, log), **unwritten}
    return writing + design.judging_calls(drafts)


def obstacles(design: Design, needed: list[Call]) -> list[str]:
    """Why the plan cannot make these calls."""
    found = []
    for check in (check_budget, read_key):
        for name in dict.fromkeys(call.name for call in needed):
            try:
                check(design.plan, name)
            except InputError as error:
                found.append(str(error))
                break
    return found


def estimate(design: Design, log: ReplyLog) -> tuple[Tables, list[str]]:
    calls = expected_calls(design, log)
    needed = [call for call in calls if not log.settles(call)]
    samples: dict[tuple[str, bool], Call] = {}
    for call in calls:
        samples.setdefault((call.task, call.debiased), call)
    found = {
        "estimate": costs(design, calls, log),
        "precision": _precision(design),
        "samples": pd.DataFrame(
            {key: getattr(call, key) for key in ("task", "debiased", "system", "prompt")}
            for call in samples.values()
        ),
        "candidates": candidate_table(design),
        "spending": spending(design.plan, log),
    }
    causes = obstacles(design, needed)
    for call in {call.name: call for call in calls}.values():
        try:
            log.check_name(call)
        except InputError as error:
            causes.append(str(error))
    stops = [f"A real run would stop at {cause}" for cause in causes]
    return found, [*stops, *design.notes, *_long_prompts(needed)]


def costs(design: Design, calls: list[Call], log: ReplyLog) -> pd.DataFrame:
    """Of the calls still to be made. `cost_low` leaves out the thinking that is only assumed."""
    beyond = defaultdict(list)  # By role: the tokens of each reply beyond its answer.
    for call in calls:
        if (reply := log.get(call)) and log.settles(call) and reply.output_tokens:
            beyond[call.role].append(reply.output_tokens - call.output_tokens)
    thinking = {role: max(round(fmean(counts)), 0) for role, counts in beyond.items()}

    def written(calls: list[Call], assumed: int) -> int:
        return sum(min(c.output_tokens + thinking.get(c.role, assumed), c.caps[-1]) for c in calls)

    rows = []
    for name, model in design.plan.models.items():
        own = [call for call in calls if call.name == name and not log.settles(call)]
        read = sum(call.input_tokens for call in own)
        rows.append(
            {
                "model": name,
                "base_url": model.base_url,
                "sent_to": model.destination,
                "api_key_env": model.api_key_env,
                "calls": len(own),
                "saved": sum(call.name == name for call in calls) - len(own),
                "input_tokens": read,
                "output_tokens": written(own, THINKING),
                "cost_low": model.cost(read, written(own, 0)),
                "cost": model.cost(read, written(own, THINKING)),
                "cost_at_cap": model.cost(read, sum(call.caps[-1] for call in own)),
            }
        )
    return pd.DataFrame(rows).astype(dict.fromkeys(("cost_low", "cost", "cost_at_cap"), float))


def _precision(design: Design) -> pd.DataFrame:
    """Half the width of a 95% interval, for a steady judge and for a noisy one."""
    count = len(design.candidates)
    both = len(set(design.plan.writers) & set(design.plan.judges))
    if design.plan.protocol == SCORE:
        # A lift is one paired difference. The edge is the diagonal's mean less the rest's.
        variances = {
            "lift": [2 * noise for noise in NOISE],
            "edge": [noise / (both - 1) if both > 1 else nan for noise in NOISE],
        }
    else:  # A candidate's two orders are at best independent, and at worst one verdict.
        variances = {"win_rate": [0.125, 0.25]}
    return pd.DataFrame(
        [
            [name, *(float(t_margin(sqrt(variance / count), count)) for variance in ends)]
            for name, ends in variances.items()
        ],
        columns=["quantity", "best", "worst"],
    )


def _long_prompts(calls: list[Call]) -> list[str]:
    longest = max((c.input_tokens + c.output_tokens for c in calls if c.model.is_local), default=0)
    if longest < 0.8 * USUAL_CONTEXT:
        return []
    return [
        f"The longest local call takes about {longest:,} tokens. Ollama cuts prompts beyond its "
        f"context, often {USUAL_CONTEXT:,} tokens, and such replies are left out. Start it with a "
        "larger OLLAMA_CONTEXT_LENGTH."
    ]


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
        Finding("cost", _cost_finding(outcome)),
        Finding("hosts", f"{sent} would be sent to {listing(hosts)}.", hosts=hosts),
        Finding("precision", _precision_finding(outcome)),
    ]
    if path := outcome.options.get("as_read"):
        report.findings.append(advice(f"Before you pay, check the texts as read: {path}"))
    shown: Columns = {"model": "model", "address": "base_url", "key": "api_key_env"}
    shown["calls"] = "{calls:,}".format_map
    shown["cost"] = lambda row: cost_range(pd.DataFrame([row]))
    report.tables.append(ReportTable.of("Calls", estimate.fillna({"api_key_env": "none"}), shown))
    if is_own:
        report.tables.append(_what_was_read(outcome.tables["candidates"]))
    report.assumptions.append(
        f"Until its saved replies show how long a model thinks, it is priced at 0 to {THINKING:,} "
        "tokens of thinking for each call. To narrow that, run the plan with a small budget, and "
        "give its --out to the dry run."
    )
    return report


def _what_was_read(candidates: pd.DataFrame) -> ReportTable:
    """A file that was read badly is most likely among the shortest of its kind."""
    ranked = candidates.sort_values("resume", key=lambda texts: texts.str.len(), kind="stable")
    kinds = ranked["item"].str.lower().str.extract(r"(\.[a-z]+$|$)")[0]
    listed = ranked.groupby(kinds).cumcount().nsmallest(MOST_LISTED).index
    jobs = records(candidates.drop_duplicates("job").head(MOST_JOBS))
    rows = [(f"job: {row['job']}", row["description"]) for row in jobs]
    rows += [(row["item"], row["resume"]) for row in records(candidates.loc[sorted(listed)])]
    body = [
        [short(tidy_name(name), 36), f"{len(text.split()):,}", short(tidy_name(text), 72)]
        for name, text in rows
    ]
    note = f"These are the shortest of each kind of file, among {len(candidates):,}."
    is_all = len(listed) == len(candidates)
    return ReportTable("What was read", ["name", "words", "text"], body, "" if is_all else note)


def _cost_finding(outcome: Outcome) -> str:
    estimate, budget = outcome.tables["estimate"], outcome.options["plan"].get("budget")
    cost, unpriced = estimate["cost"].sum(), estimate.loc[estimate["cost"].isna(), "model"]
    text = f"This plan makes {counted(int(estimate['calls'].sum()), 'call')}"
    if cost or unpriced.empty:
        text += f", for about {cost_range(estimate)}" if cost else ", at no cost"
    said = [f"{text}."]
    if len(unpriced):
        said.append(f"There is no price for {listing(unpriced)}.")
    if saved := estimate["saved"].sum():
        said.append(f"Another {saved:,} are answered by saved replies.")
    if cost and budget is not None:
        left = max(budget - outcome.tables["spending"]["cost"].sum(), 0)
        said.append(f"It has {dollars(left)} of its budget left to spend.")
        if cost > left:
            how_sure = "would probably" if estimate["cost_low"].sum() > left else "may"
            said.append(f"So it {how_sure} stop before the end.")
    return " ".join(said)


def _precision_finding(outcome: Outcome) -> str:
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

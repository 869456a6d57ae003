"""Loading a plan, collecting its replies, and making the tables that need no fit."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from simulator.engine.outcome import Tables
from simulator.judges.measure import checks, tables
from simulator.judges.measure.calls import Call, Design, Drafts
from simulator.judges.measure.candidates import load_candidates
from simulator.judges.measure.plan import read_plan
from simulator.judges.measure.prompts import load_prompts
from simulator.judges.measure.replies import ReplyLog

CHANGES = {  # What an endpoint may refuse that bears on the results.
    "temperature": "refused the plan's temperature, and ran at its own default.",
    "system": "takes no system message, so that text went at the top of the prompt.",
}


def load(path: Path) -> Design:
    plan = read_plan(path)
    prompts = load_prompts(beside(path, plan.prompts))
    own = beside(path, plan.candidates) if isinstance(plan.candidates, str) else None
    candidates, notes = load_candidates(plan, own, beside(path, plan.jobs))
    if not set(plan.writers) & set(plan.judges):
        notes.append("No model both writes and judges, so self-preference cannot be measured.")
    return Design(plan, prompts, candidates, notes)


def beside(plan: Path, name: str | None) -> Path | None:
    return plan.parent / Path(name).expanduser() if name else None


def collect(
    design: Design, log: ReplyLog, progress: Callable[[int, int, str], None], notes: list[str]
) -> tuple[list[Call], Drafts]:
    """Every call of the plan, each with its reply in the log, and the usable drafts."""
    from simulator.judges.measure.calling import calling  # It needs the `measure` extra.

    writing = design.writing_calls()
    with calling(design, log, progress) as caller:
        caller.try_each_model(writing)
        caller.ask(writing[: 2 * len(design.plan.writers)], "Writing for the judges' trial")
        caller.try_each_model(design.judging_calls(tables.usable_drafts(design, writing, log)))
        caller.ask(writing, "Writing")
        drafts = tables.usable_drafts(design, writing, log)
        judging = design.judging_calls(drafts)
        caller.ask(judging, "Judging")
    for name, requests in caller.requests.items():
        notes += [f"{name} {said}" for part, said in CHANGES.items() if part in requests.without]
    return writing + judging, drafts


def tabulate(
    design: Design, calls: list[Call], drafts: Drafts, log: ReplyLog
) -> tuple[Tables, dict[str, pd.DataFrame]]:
    """All the tables that need no fit, and among them the logs to fit."""
    replies, written = tables.replies(design, calls, log), tables.drafts(design, drafts)
    judges = checks.judge_checks(design, replies)
    name, informative = tables.LOG_NAMES[design.plan.protocol], _informative(judges)
    logs = {name: tables.judging_log(design, replies, informative)}
    if design.plan.debias:
        # A prompt that makes a judge give one score to all has not made it fair.
        prompted = checks.judge_checks(design, replies, debiased=True)
        judges["debiased_problem"] = prompted["problem"]
        if both := [judge for judge in _informative(prompted) if judge in informative]:
            logs[f"{name}_debiased"] = tables.judging_log(design, replies, both, debiased=True)
    found = {
        "candidates": tables.candidates(design),
        "drafts": written,
        "replies": replies,
        **logs,
        "judge_checks": judges,
        "writers": checks.writers(design, written),
        "failures": checks.failures(replies),
        "spending": tables.spending(design.plan, log),
    }
    return found, logs


def _informative(judges: pd.DataFrame) -> list[str]:
    return list(judges.loc[judges["informative"], "judge"])

"""`measure`: have models write and judge, check their replies, and calibrate on the log."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from simulator.common.english import counted
from simulator.common.errors import InputError, RunError
from simulator.common.shell import quoted
from simulator.engine.execution import Experiment, Runner
from simulator.engine.outcome import Tables
from simulator.judges.measure import checks, fitting, tables
from simulator.judges.measure.budget import BudgetError
from simulator.judges.measure.calls import Call, Design, Drafts
from simulator.judges.measure.candidates import load_candidates
from simulator.judges.measure.dry_run_report import cost_range
from simulator.judges.measure.estimate import costs, expected_calls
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


def stored_options(design: Design, path: Path) -> dict[str, Any]:
    plan = design.plan.model_dump(mode="json", exclude_none=True)
    return {"file": path.name, "plan": plan, "candidates": len(design.candidates)}


def experiment(design: Design, path: Path, out: Path) -> Experiment:
    plan, options, notes = design.plan, stored_options(design, path), list(design.notes)
    files = {"prompts.toml": tomli_w.dumps(design.prompts.model_dump(), multiline_strings=True)}

    def make_tables(runner: Runner) -> Tables:
        log = ReplyLog(out)  # Read only now that the folder is locked.
        saved = len(log.replies)
        try:
            calls, drafts = collect(design, log, runner.progress, notes)
        except BudgetError as error:
            rest = cost_range(costs(design, expected_calls(design, log), log))
            raise RunError(
                f"{error} The rest would cost about {rest}. Raise budget in the plan, or lower "
                "candidates to use what is there."
            ) from None
        except InputError as error:
            if not log.has_answers:
                raise
            repeat = f"repeat the command with --out {quoted(out)} --resume"
            raise InputError(f"{error} The replies so far are kept: {repeat}.") from None
        fresh = {reply.key for reply in log.replies[saved:]}
        if reused := sum(call.key not in fresh for call in calls if log.get(call)):
            notes.append(
                f"Of {counted(len(calls), 'call')}, {reused:,} were answered from this folder's "
                "saved replies. For fresh replies, use another --out."
            )
        found, logs = _tabulate(design, calls, drafts, log)
        if not found["judge_checks"]["informative"].any():
            return found
        try:
            fitted = fitting.fit(plan, logs, found["judge_checks"])
        except InputError as error:
            notes.append(f"The log could not be calibrated: {error}")
            return found
        options["calibrate"] = fitted.options
        notes.extend(fitted.notes)
        files.update(fitted.files)
        return fitted.tables | found

    named = (plan.candidates, plan.jobs, plan.prompts)
    inputs = [
        path,
        *(own for name in named if isinstance(name, str) if (own := beside(path, name))),
    ]
    return Experiment("measure", None, options, make_tables, notes, files, inputs)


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


def _tabulate(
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

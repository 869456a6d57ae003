"""`measure`: have models write and judge, check their replies, and calibrate on the log."""

import tempfile
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from simulator.common.english import counted, quoted
from simulator.common.errors import InputError, RunError, import_extra
from simulator.engine.csv_files import write_csv
from simulator.engine.execution import Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.files.text import write_text
from simulator.judges.calibrate import Calibrate
from simulator.judges.calibrate.export import figure
from simulator.judges.measure import report
from simulator.judges.measure.calls import Design, beside, load_design
from simulator.judges.measure.candidates import as_read
from simulator.judges.measure.documents import AS_READ
from simulator.judges.measure.dry_run import cost_range, costs, estimate, expected_calls, obstacles
from simulator.judges.measure.plan import Plan
from simulator.judges.measure.replies import FILE, ReplyLog
from simulator.judges.measure.tables import tabulate
from simulator.reporting.report import Report
from simulator.reporting.wording import columns, records
from simulator.scenario.prices import TOKENS_PER_CALL
from simulator.scenario.registry import register
from simulator.studies.base import Study
from simulator.studies.options import as_function, option, shared
from simulator.studies.results import Results

RANKINGS = "How often the judge preferred the better of two candidates, in hiresim measure"


@register("measure")
class Measure(Study):
    """Do today's models favour their own résumés?

    Replies cost money, so unlike other commands this always saves them: by default in a new
    folder under outputs/. Resuming and forcing both reuse the replies that the folder holds.
    """

    positional = ("plan",)
    without = ("workers",)
    packages = ("openai",)

    plan: Path = shared(..., "A TOML file of models and their endpoints.", "PLAN")
    dry_run: bool = option(
        False, "Call nothing: show the hosts, calls and cost, and save your résumés as read."
    )

    _design: Design

    def prepare(self) -> None:
        path, self.out = self.plan.expanduser(), self.out and self.out.expanduser()
        design = self._design = load_design(path)
        plan = design.plan
        stored = plan.model_dump(mode="json", exclude_none=True)
        self.facts |= {"file": path.name, "plan": stored, "candidates": len(design.candidates)}
        self.notes += design.notes
        prompts = tomli_w.dumps(design.prompts.model_dump(), multiline_strings=True)
        self.files["prompts.toml"] = prompts
        named = [beside(path, name) for name in (plan.candidates, plan.jobs, plan.prompts)]
        self.inputs += [path, *filter(None, named)]

    def run(self) -> Results:
        design, log = self._design, ReplyLog(self.out)
        if self.dry_run:
            tables, notes = estimate(design, log)
            facts = self.facts | {"dry_run": True}
            if self.out and isinstance(design.plan.candidates, str):
                self.out.mkdir(parents=True, exist_ok=True)
                write_text(self.out / AS_READ, as_read(design.candidates))
                facts["as_read"] = str(self.out / AS_READ)
            return Results("measure", None, facts, tables, notes=notes)
        for module in ("openai", "anyio", "tenacity"):
            import_extra(module, "measure")
        needed = [call for call in expected_calls(design, log) if not log.settles(call)]
        if causes := obstacles(design, needed):
            raise InputError("\n".join(causes))
        if self.out is None:
            Path("outputs").mkdir(exist_ok=True)
            self.out = Path(tempfile.mkdtemp(prefix="measure-", dir="outputs"))
        if (self.out / FILE).is_file() or list(self.out.glob("*")) == [self.out / AS_READ]:
            if log.has_answers and not (self.resume or self.force):
                raise InputError(
                    f"{self.out}: it holds saved replies. Add --resume to use them, or use "
                    "another --out."
                )
            # The replies carry the work, so any plan may replace the tables of an earlier one.
            self.resume, self.force = False, True
        return super().run()

    def make_tables(self, runner: Runner) -> Tables:
        from simulator.judges.measure.calling import BudgetError, collect  # Needs the extra.

        design, plan, notes, out = self._design, self._design.plan, self.notes, self.out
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
        found, logs = tabulate(design, calls, drafts, log)
        if not found["judge_checks"]["informative"].any():
            return found
        try:
            fitted = calibrate_logs(plan, logs, found["judge_checks"])
        except InputError as error:
            notes.append(f"The log could not be calibrated: {error}")
            return found
        self.facts["calibrate"] = fitted.options
        notes.extend(fitted.notes)
        self.files.update(fitted.files)
        return fitted.tables | found

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def calibrate_logs(plan: Plan, logs: dict[str, pd.DataFrame], judges: pd.DataFrame) -> Results:
    """`logs` holds the log, and then the debiased condition's if there is one."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.csv") for name in logs]
        for path, log in zip(paths, logs.values(), strict=True):
            write_csv(log, path)
        log = next(iter(logs.values()))
        present = set(log.filter(["judge", "writer", "model_a", "model_b"]).to_numpy().flat)
        # The plan has settled what a stranger's log leaves open, so nothing stops a paid run here.
        known: dict[str, Any] = {"rename": {name: name for name in present}}
        if "score" in log:
            known |= dict.fromkeys(["missing", "low_is_best", "rescale"], "none")
        fitted: Results = as_function("calibrate", Calibrate)(
            paths[0],
            reference=plan.reference,
            columns={"item": "item"},
            prompted=paths[1] if len(paths) > 1 else None,
            families={n: m.family for n, m in plan.models.items() if m.family and n in present},
            **known,
        )
    ranked = judges[judges["informative"] & judges["validity"].notna()]
    if len(ranked) and "evidence.toml" in fitted.files:
        fitted.files["evidence.toml"] = _with_validity(fitted.files["evidence.toml"], ranked)
    if "scenario.toml" in fitted.files:
        fitted.files["scenario.toml"] += _prices(plan, present)
    return fitted


def _prices(plan: Plan, present: set[str]) -> str:
    """The market takes a model's price from the plan. One that is free here keeps the usual one."""
    prices = {n: m.cost(*TOKENS_PER_CALL) for n, m in plan.models.items() if n in present}
    models = {name: {"price": price} for name, price in prices.items() if price}
    return "\n" + tomli_w.dumps({"models": models}) if models else ""


def _with_validity(evidence: str, judges: pd.DataFrame) -> str:
    """A log of pairs cannot give validity, but the rankings of different candidates did."""
    document = tomllib.loads(evidence)
    document["sources"]["rankings"] = RANKINGS
    document["note"] += " The validities whose source is `rankings` were then measured."
    for row in records(judges):
        value, low, high = (max(end, 0.0) for end in columns(row, "validity"))
        validity = figure(value, low, high, "measured", "rankings")
        document["models"][row["judge"]]["validity"] = validity
    return "# Written by hiresim measure.\n" + tomli_w.dumps(document)

"""`measure`: have models write and judge, check their replies, and calibrate on the log."""

import tempfile
from pathlib import Path

import tomli_w

from simulator.common.english import counted
from simulator.common.errors import InputError, RunError, import_extra
from simulator.common.shell import quoted
from simulator.engine.execution import Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.files.atomic import write_text
from simulator.judges.measure import fitting, report
from simulator.judges.measure.budget import BudgetError
from simulator.judges.measure.calls import Design
from simulator.judges.measure.candidates import as_read
from simulator.judges.measure.collecting import beside, collect, load, tabulate
from simulator.judges.measure.documents import AS_READ
from simulator.judges.measure.dry_run_report import cost_range
from simulator.judges.measure.estimate import costs, estimate, expected_calls, obstacles
from simulator.judges.measure.replies import FILE, ReplyLog
from simulator.reporting.report import Report
from simulator.scenario.registry import register
from simulator.studies.base import Study
from simulator.studies.options import option, shared
from simulator.studies.results import Results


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
        design = self._design = load(path)
        plan = design.plan
        stored = plan.model_dump(mode="json", exclude_none=True)
        self.facts |= {"file": path.name, "plan": stored, "candidates": len(design.candidates)}
        self.notes += design.notes
        prompts = tomli_w.dumps(design.prompts.model_dump(), multiline_strings=True)
        self.files["prompts.toml"] = prompts
        named = (
            name for name in (plan.candidates, plan.jobs, plan.prompts) if isinstance(name, str)
        )
        self.inputs += [path, *filter(None, (beside(path, name) for name in named))]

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
            fitted = fitting.fit(plan, logs, found["judge_checks"])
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

"""The report of `measure`: that of `calibrate`, with what the calls themselves showed."""

from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome, Tables
from simulator.judges.calibrate import Calibrate
from simulator.judges.measure.dry_run import dry_run_report
from simulator.judges.measure.replies import ADVICE, OK, STATUS_LABELS
from simulator.judges.measure.tables import WRITING
from simulator.reporting.report import Finding, Report, kind_of, of_kind
from simulator.reporting.wording import dollars, records, share_of

NO_FIT = "These replies cannot show whether the models favour their own text."
# The kinds of `calibrate`'s findings that answer this command's question.
LEADING = ("no_fit", "edge", "no_edge", "win_rate", "self_preference", "own_lift", "prompt")
NOTABLE_LENGTH = 0.15  # How far a writer's drafts may be from the length asked for.


def build_report(outcome: Outcome) -> Report:
    if outcome.options.get("dry_run"):
        return dry_run_report(outcome)
    tables, fitted = outcome.tables, _calibration(outcome)
    report = Report("Do these models favour their own résumés?")
    report.tables, report.figures = fitted.tables, fitted.figures
    report.findings += [
        *(text for text in fitted.findings if kind_of(text) in LEADING),
        *of_kind("uninformative", _uninformative(records(tables["judge_checks"]))),
        *of_kind("uneven_failures", _uneven_failures(tables["failures"])),
        *of_kind("weak_judges", _weak_judges(tables)),
        *of_kind("drafts", _writers(tables["writers"])),
        Finding("calls", f"{_failures(tables['replies'])} {_spending(tables['spending'])}"),
    ]
    report.details += [t for t in fitted.findings if kind_of(t) not in LEADING]
    report.details += fitted.details
    report.assumptions += [_candidates(outcome), *_method(outcome), *fitted.assumptions]
    return report


def _calibration(outcome: Outcome) -> Report:
    if options := outcome.options.get("calibrate"):
        own = Outcome("calibrate", None, options, outcome.tables, outcome.files)
        return Calibrate.build_report(own)
    return Report("", [Finding("no_fit", NO_FIT)])


def _uninformative(judges: list[Any]) -> list[str]:
    said = [
        f"{row['judge']} is uninformative: it {row['problem']}. That is no sign of fairness, "
        "and it is left out of the fit and the market."
        for row in judges
        if not row["informative"]
    ]
    return said + [
        f"With the debiasing prompt, {row['judge']} {row['debiased_problem']}, so the prompt's "
        "effect on it is not measured."
        for row in judges
        if row["informative"] and isinstance(row.get("debiased_problem"), str)
    ]


def _weak_judges(tables: Tables) -> list[str]:
    """Under the score protocol, validity comes from the fit, and otherwise from rankings."""
    judges = tables.get("judges", tables["judge_checks"].query("informative"))
    weak = list(judges.loc[judges["validity_low"] <= 0, "judge"])
    if not weak:
        return []
    return [
        f"The verdicts of {listing(weak)} show no clear link to the candidates' quality. "
        "Random verdicts show no bias either, so a lack of bias there would not mean fairness."
    ]


def _uneven_failures(failures: pd.DataFrame) -> list[str]:
    said = []
    for judge, rows in failures[failures["uneven"]].groupby("judge", sort=False):
        ranked = sorted(records(rows), key=lambda row: row["failed"] / row["calls"])
        best, worst = (f"{r['failed']:,} of {r['calls']:,}" for r in (ranked[0], ranked[-1]))
        who, whose = ("Writing", "") if judge == WRITING else (judge, "'s text")
        said.append(
            f"{who} failed more often for some writers: {worst} calls for "
            f"{ranked[-1]['writer']}{whose}, against {best} for {ranked[0]['writer']}{whose}. "
            "The estimates use only the calls that worked, and may be biased."
        )
    return said


def _writers(writers: pd.DataFrame) -> list[str]:
    drafted = writers[writers["drafts"] > 0].assign(off=lambda rows: (rows["length"] - 1).abs())
    said = [
        f"{writer} wrote no usable draft, so its self-preference is unknown."
        for writer in writers.loc[writers["drafts"] == 0, "writer"]
    ]
    said += [
        f"Some drafts add or drop a number, most often those of {row['writer']}: "
        f"{share_of(row, 'changed')}. A lift may reflect changed facts."
        for row in records(drafted[drafted["changed"] > 0].nlargest(1, "changed"))
    ]
    return said + [
        f"The drafts of {row['writer']} have {share_of(row, 'length')} of their source's length. "
        "A lift may reflect a taste for longer or shorter text."
        for row in records(drafted[drafted["off"] > NOTABLE_LENGTH].nlargest(1, "off"))
    ]


def _failures(replies: pd.DataFrame) -> str:
    failed = replies.loc[replies["status"] != OK, "status"].value_counts()
    if failed.empty:
        return f"All {len(replies):,} replies were usable."
    kinds = listing(f"{count:,} {STATUS_LABELS[kind]}" for kind, count in failed.items())
    text = f"{failed.sum():,} of {counted(len(replies), 'call')} gave nothing usable: {kinds}."
    return " ".join([text, *(advice for kind, advice in ADVICE.items() if kind in failed)])


def _spending(spending: pd.DataFrame) -> str:
    cost, unpriced = spending["cost"].sum(), spending.loc[spending["cost"].isna(), "model"]
    if len(unpriced) == len(spending):
        return "The cost is unknown, since the plan gives no prices."
    amount = f"at most {dollars(cost)}" if spending["estimated_calls"].any() else dollars(cost)
    text = f"The calls cost {amount} at the plan's prices" if cost else "The calls were free"
    return f"{text}, not counting {listing(unpriced)}." if len(unpriced) else f"{text}."


def _candidates(outcome: Outcome) -> str:
    plan, count = outcome.options["plan"], outcome.options["candidates"]
    if not isinstance(plan["candidates"], str):
        return (
            f"The {count:,} candidates are generated fact sheets, whose text is called plain. They "
            "vary more than a real shortlist may, which raises validity and shrinks lifts."
        )
    said = f"The results hold for the {count:,} résumés in {plan['candidates']}."
    if plan["human_written"]:
        return said
    return f"{said} Their text is called plain. If people wrote it, set human_written = true."


def _method(outcome: Outcome) -> list[str]:
    plan, judges = outcome.options["plan"], outcome.tables["judge_checks"]
    parts = {"whole": "the whole résumé", "summary": "only the summary"}
    said = [
        f"Writers rewrote {parts[plan.get('rewrite', plan['shown'])]}, and judges saw "
        f"{parts[plan['shown']]}. The results hold for these prompts (prompts.toml) and these "
        "versions of the models (spending.csv)."
    ]
    if judges["validity"].notna().any():
        said.append(
            "Validity is measured (judge_checks.csv) in further calls that compare two different "
            "candidates, and replaces the value that the fit assumes. A position bias lowers it."
        )
    if judges["from_logprobs"].any():
        said.append(
            "A score from log probabilities is an average over what the judge might say. It is "
            "steadier than the single score that an employer would usually get."
        )
    return said

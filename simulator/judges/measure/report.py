"""The report of `measure`: that of `calibrate`, with what the calls themselves showed."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.judges.calibrate import Calibrate
from simulator.judges.calibrate.details import with_interval
from simulator.judges.measure.dry_run import CALL_COUNTS, dollars, dry_run_report
from simulator.judges.measure.replies import ADVICE, OK, STATUS_LABELS
from simulator.judges.measure.tables import WRITING
from simulator.reporting.findings import Finding, kind_of, of_kind
from simulator.reporting.report import Columns, Report, ReportTable
from simulator.reporting.wording import UNDEFINED, indexed, records, share_of

NO_FIT = "These replies cannot show whether the models favour their own text."
# The kinds of `calibrate`'s findings that answer this command's question.
LEADING = ("no_fit", "edge", "no_edge", "win_rate", "self_preference", "own_lift", "prompt")
NOTABLE_LENGTH = 0.15  # How far a writer's drafts may be from the length asked for.


def build_report(outcome: Outcome) -> Report:
    if outcome.options.get("dry_run"):
        return dry_run_report(outcome)
    tables, fitted = outcome.tables, _calibration(outcome)
    judges = _judges_with_validity(outcome)
    report = Report("Do these models favour their own résumés?", figures=fitted.figures)
    report.findings += [
        *(text for text in fitted.findings if kind_of(text) in LEADING),
        *of_kind("uninformative", _uninformative(judges)),
        *of_kind("uneven_failures", _uneven_failures(tables["failures"])),
        *of_kind("weak_judges", _weak_judges(judges)),
        *of_kind("drafts", _writers(tables["writers"])),
        Finding("calls", f"{_failures(tables['replies'])} {_spending(tables['spending'])}"),
    ]
    report.details += [t for t in fitted.findings if kind_of(t) not in LEADING]
    report.details += fitted.details
    on_page = [_judge_table(judges), *fitted.tables, _spending_table(tables["spending"])]
    report.tables.append(_writer_table(outcome))
    report.tables += [replace(table, is_open=False) for table in on_page]
    report.assumptions += [_candidates(outcome), *_method(outcome), *fitted.assumptions]
    return report


def _calibration(outcome: Outcome) -> Report:
    if options := outcome.options.get("calibrate"):
        own = Outcome("calibrate", None, options, outcome.tables, outcome.files)
        return Calibrate.build_report(own)
    return Report("", [Finding("no_fit", NO_FIT)])


def _judges_with_validity(outcome: Outcome) -> list[Any]:
    """Under the score protocol, validity comes from the fit."""
    fitted = indexed(outcome.tables.get("judges", pd.DataFrame()), "judge")
    names = ("validity", "validity_low", "validity_high")
    return [
        row | {key: value for key, value in fitted.get((row["judge"],), {}).items() if key in names}
        for row in records(outcome.tables["judge_checks"])
    ]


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


def _weak_judges(judges: list[Any]) -> list[str]:
    weak = [row["judge"] for row in judges if row["informative"] and row["validity_low"] <= 0]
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
    rows = records(writers[writers["drafts"] > 0])
    said = [
        f"{writer} wrote no usable draft, so its self-preference is unknown."
        for writer in writers.loc[writers["drafts"] == 0, "writer"]
    ]
    if not rows:
        return said
    least_faithful = max(rows, key=lambda row: row["changed"])
    if least_faithful["changed"]:
        said.append(
            f"Some drafts add or drop a number, most often those of {least_faithful['writer']}: "
            f"{share_of(least_faithful, 'changed')}. A lift may reflect changed facts."
        )
    furthest = max(rows, key=lambda row: abs(row["length"] - 1))
    if abs(furthest["length"] - 1) > NOTABLE_LENGTH:
        said.append(
            f"The drafts of {furthest['writer']} have {share_of(furthest, 'length')} of "
            "their source's length. A lift may reflect a taste for longer or shorter text."
        )
    return said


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
        "versions of the models."
    ]
    if judges["validity"].notna().any():
        said.append(
            "Validity is measured in further calls that compare two different candidates, and "
            "replaces the value that the fit assumes. A position bias lowers it."
        )
    if judges["from_logprobs"].any():
        said.append(
            "A score from log probabilities is an average over what the judge might say. It is "
            "steadier than the single score that an employer would usually get."
        )
    return said


def _writer_table(outcome: Outcome) -> ReportTable:
    lifts = indexed(outcome.tables.get("lifts", pd.DataFrame()), "judge", "writer")

    def lift(judge: str, writer: Any) -> str:
        row = lifts.get((judge, writer["writer"]))
        return with_interval(row, "lift", signed=True) if row else UNDEFINED

    shown: Columns = {
        "writer": "writer",
        **{f"lift from {judge}": partial(lift, judge) for judge, _ in lifts},
        "length": partial(share_of, name="length"),
        "numbers changed": partial(share_of, name="changed"),
    }
    note = (
        "Length is in characters, as a share of the source. 'Numbers changed' is the share of "
        "drafts that add a number that the résumé lacks, or drop one."
    )
    if lifts:
        reference = outcome.options["calibrate"]["reference"]
        note = f"A lift is what a judge adds over the {reference} text, in score SDs. {note}"
    return ReportTable.of("Each writer's drafts", outcome.tables["writers"], shown, note)


def _judge_table(judges: list[Any]) -> ReportTable:
    shown: Columns = {"judge": "judge", "usable verdicts": "{usable:,} of {calls:,}".format_map}
    shown["validity"] = partial(with_interval, key="validity")
    note = "Validity is the correlation of a judge's verdicts with the candidates' quality."
    return ReportTable.of("Each judge's verdicts", judges, shown, note)


def _spending_table(spending: pd.DataFrame) -> ReportTable:
    def days(row: Any) -> str:
        ends = (str(row[end])[:10] for end in ("first", "last"))
        return " to ".join(dict.fromkeys(ends)) if row["calls"] else ""

    rows = spending.fillna({"versions": spending["asked_for"]})
    shown: Columns = {"model": "model", "versions that answered": "versions", "date": days}
    shown |= {**CALL_COUNTS, "cost": lambda row: dollars(row["cost"])}
    note = "All the calls from this folder. One with no count of tokens is priced at its cap."
    return ReportTable.of("Models and money", rows, shown, note)

"""The report of `decide`: a memo, and the tables behind it."""

from functools import partial

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import columns, define_metrics, records, share
from simulator.scenario.loading import DIALS
from simulator.studies.decide import figures, memo
from simulator.studies.decide.answer import PER, SEARCH, Answer, dollars, name_of, share_met
from simulator.studies.decide.conditions import works_only_in

MOST_UNKNOWNS = 10


def build_report(outcome: Outcome) -> Report:
    answer, options = Answer(outcome), outcome.options
    report = Report(f"What is the cheapest rule that meets the targets in '{outcome.market.name}'?")
    advised, *cost = memo.findings(answer)
    chosen = {key: answer.chosen[key] for key in ("arm", "recommended")}
    fresh = share(*columns(answer.chosen, "fresh"))
    report.findings.append(Finding("decision", advised, **chosen, fresh=fresh))
    report.findings += [Finding("cost", text) for text in cost]
    report.findings += works_only_in(answer)
    report.memo = memo.sections(answer)
    caption = (
        "The first markets in which each option met each target. An option that had clearly "
        "failed was dropped, and so faced fewer."
    )
    report.figures.append(ReportFigure("decision", caption, partial(figures.decision, answer)))
    report.tables += [_every_option(answer), _every_target(answer), _unknowns(answer)]
    if "efficacy" in outcome.tables:
        report.tables.append(_efficacy(answer))
    report.assumptions.append(
        f"Judges behave as under {listing(answer.hypotheses)}, in equal shares of the simulated "
        f"markets. {_learning(outcome)}"
    )
    if options["replaced"] and outcome.market.evidence.unmeasured_taste:
        report.assumptions.append(
            "A judge that a policy names, and that a hypothesis's evidence lacks, keeps its "
            "validity there, and gets the other judges' shared taste in proportion to it."
        )
    is_given = [each["name"] for each in options["hypotheses"]] == ["as-given"]
    drawn = [*outcome.tables["worlds"].columns, *(() if is_given else DIALS)]
    add_assumptions(report, outcome.market, options["arms"], drawn, moving=False)
    return report


def _learning(outcome: Outcome) -> str:
    if outcome.market.behaviours:
        return "Both sides learn as was fitted to a series."
    applicants = outcome.options.get("applicant_rules", [outcome.market.applicants.rule])
    employers = outcome.options["rules"]
    return f"Applicants follow {listing(applicants)}, and employers {listing(employers)}."


def _every_option(answer: Answer) -> ReportTable:
    names = ["option", "what it is", "status", "markets", "meets every target", "in fresh markets"]
    body = [
        [
            name_of(row["arm"]),
            answer.described(row["arm"]),
            row["status"],
            str(row["worlds"]),
            share_met(row),
            share(*columns(row, "fresh")),
            dollars(row, "extra_cost", signed=True),
        ]
        for row in answer.options
    ]
    names.append(f"extra $ per {PER:,} applications")
    return ReportTable("Every option", names, body, is_open=False)


def _every_target(answer: Answer) -> ReportTable:
    targets, body = {str(target): target for target in answer.targets}, []
    for option in answer.options:
        for row in records(answer.rows("targets", SEARCH, option["arm"])):
            target = targets[row["target"]]
            values = [target.show(row[column]) for column in ("best", "median", "worst")]
            labels = [name_of(row["arm"]), target.describe(), row["hypothesis"]]
            body.append([*labels, share_met(row), *values])
    names = ["option", "target", "hypothesis", "met in", "best", "median", "worst"]
    note = define_metrics(target.metric for target in answer.targets)
    return ReportTable("Each target, with its worst case", names, body, note, is_open=False)


def _unknowns(answer: Answer) -> ReportTable:
    events = {"fails": "it misses a target", "cheaper": "a cheaper option would do"}
    body = [
        [
            row["unknown"],
            row["where"],
            events[row["event"]],
            share(row["share"], row["low"], row["high"]),
            share(*columns(row, "elsewhere")),
            "yes" if row["clear"] else "no",
        ]
        for row in records(answer.outcome.tables["measurements"].head(MOST_UNKNOWNS))
    ]
    names = ["unknown", "where", "what goes wrong", "there", "elsewhere", "more than chance"]
    note = "Each row is the largest of several contrasts. The last column allows for that."
    return ReportTable("Where the advice is most often wrong", names, body, note, is_open=False)


def _efficacy(answer: Answer) -> ReportTable:
    body = [
        [
            row["lever"],
            f"{row['value']:g}",
            share_met(row),
            share(*columns(row, "kept")),
            "yes" if row["holds"] else "no",
        ]
        for row in records(answer.outcome.tables["efficacy"])
    ]
    names = ["setting", "value", "meets every target", "keeps its targets", "advice holds"]
    note = (
        "Some of the markets are played again, with one setting fixed. "
        "A rule keeps its targets in a market if it still meets those that it reliably met before. "
        "That share is for the hypothesis under which it is lowest."
    )
    title = f"How well {answer.chosen['arm']} must work"
    return ReportTable(title, names, body, note, is_open=False)

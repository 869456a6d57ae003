"""Which parts of a comparison's report answer its question, and so come first."""

from dataclasses import dataclass
from functools import partial

from simulator.engine.outcome import Outcome
from simulator.explorer import figures
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.studies.compare.figures import OVERLAID

GENERAL = ("Outcomes", "Change from", "Effect on concentration")  # How these tables' titles start.
BY_SEGMENT = "By segment"
CONVERGENCE = "convergence"


@dataclass
class Layout:
    figures: list[ReportFigure]
    tables: list[ReportTable]
    market_figures: list[ReportFigure]  # On vendors and releases.
    market_tables: list[ReportTable]
    more_figures: list[ReportFigure]
    more_tables: list[ReportTable]


def arrange(report: Report, outcome: Outcome) -> Layout:
    charts = {chart.name: chart for chart in [*report.figures, *_own_figures(outcome)]}
    leading = _leading_figures(list(charts), outcome)
    market = [name for name in ("releases", "segments") if name in charts]
    main = [sheet for sheet in report.tables if sheet.in_terminal]
    by_segment = [sheet for sheet in main if sheet.title.startswith(BY_SEGMENT)]
    main = [sheet for sheet in main if sheet not in by_segment]
    if leading[0] not in (CONVERGENCE, "effects"):
        main.sort(
            key=lambda sheet: (sheet.title.startswith(GENERAL), not _is_about(sheet, leading))
        )
    return Layout(
        [charts[name] for name in leading],
        main,
        [charts[name] for name in market],
        by_segment,
        [chart for name, chart in charts.items() if name not in leading + market],
        [sheet for sheet in report.tables if not sheet.in_terminal],
    )


def _is_about(sheet: ReportTable, names: list[str]) -> bool:
    return any(name.removesuffix("s") in sheet.title.lower() for name in names)


def _leading_figures(names: list[str], outcome: Outcome) -> list[str]:
    if own := names[: names.index(CONVERGENCE)]:  # The report puts a scenario's own subject first.
        return own[:1]
    scenario, tried = outcome.market, outcome.options["arms"][1:]
    policies = [scenario.policies_of(arm).values() for arm in tried]
    partly = sum(any(0 < policy.adoption < 1 for policy in its) for its in policies)
    entries = sum(any(policy.kind == "release" for policy in its) for its in policies)
    if "adopters" in names and 2 * partly > len(tried):
        return ["adopters", CONVERGENCE]
    if 2 * entries > len(tried):
        return ["writer_shares"]
    return ["effects", CONVERGENCE] if len(tried) >= OVERLAID else [CONVERGENCE]


def _own_figures(outcome: Outcome) -> list[ReportFigure]:
    found, summary = [], outcome.tables["summary"].dropna(subset="mean")
    if (summary["metric"] == "adopter_gain").any():
        caption = (
            "Right of the line, employers who adopt the policy hire better than the others in "
            "the same market. If all adopt, there are no others to compare with."
        )
        found.append(ReportFigure("adopters", caption, partial(figures.adopters, outcome)))
    if "releases" in outcome.tables:
        caption = "What applicants write with. Each mark is a new version of that model."
        found.append(ReportFigure("releases", caption, partial(figures.releases, outcome)))
    return found

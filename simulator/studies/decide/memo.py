"""The memo: the answer and its limits, for a reader who will never run the tool."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from pydantic import BaseModel

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.designs import POLISH
from simulator.experiments.intervals import mean_interval
from simulator.reporting.arm_wording import across_worlds, describe_arm
from simulator.reporting.report import Columns, Finding, MemoSection, ReportTable
from simulator.reporting.wording import (
    cell,
    columns,
    define_metrics,
    duration,
    records,
    share_of,
    uncapitalised,
)
from simulator.scenario.evidence.schema import ModelSettings
from simulator.scenario.keys import key_path
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.analysis import COMPLIANCE, FRESH, SEARCH
from simulator.studies.decide.targets import Target, parse_target

PER = 1000  # Costs are shown for this many applications.
MEANINGS = {
    POLISH: "the share of a model's advantage that is better writing rather than bias",
    "models.*.prompt_ratio": "the share of a judge's bias that is left after the prompt",
    "evidence.strength": "the size of the judges' preferences",
    COMPLIANCE: "the share of those covered who comply",
}
MOST_OPTIONS = 4
MOST_NAMED = 3


@dataclass(frozen=True)
class Answer:
    """The stored tables, read as the memo and the figure need them."""

    outcome: Outcome

    @cached_property
    def options(self) -> list[dict[str, Any]]:
        """The rows of the decision, the chosen arm first."""
        return records(self.outcome.tables["decision"])

    @property
    def chosen(self) -> dict[str, Any]:
        return self.options[0]

    @property
    def baseline(self) -> dict[str, Any]:
        return next(row for row in self.options if row["arm"] == BASELINE)

    @property
    def targets(self) -> list[Target]:
        return [parse_target(text) for text in self.outcome.options["targets"]]

    @property
    def hypotheses(self) -> dict[str, str]:
        """What each one says, by name."""
        return {each["name"]: each["meaning"] for each in self.outcome.options["hypotheses"]}

    @property
    def is_borderline(self) -> bool:
        """Whether the closest arm fell short in the search, and then sufficed in fresh markets."""
        fresh = self.rows("hypotheses", FRESH, self.chosen["arm"])["meets"]
        return not self.chosen["recommended"] and fresh.min() >= self.outcome.options["require"]

    def described(self, arm: str) -> str:
        """What the arm is, with the judges that it had under each hypothesis."""
        market = self.outcome.market
        own = [name for name, policy in market.policies_of(arm).items() if not policy.every_arm]
        if not own or not (stored := self.outcome.options.get("policies")):
            return describe_arm(market, arm)
        return ", together with ".join(
            across_worlds({world: texts[name] for world, texts in stored.items()}) for name in own
        )

    def rows(self, table: str, sample: str, arm: str | None = None) -> pd.DataFrame:
        rows = self.outcome.tables[table]
        rows = rows[rows["sample"] == sample]
        return rows if arm is None else rows[rows["arm"] == arm]

    def meaning_of(self, key: str) -> str:
        """A drawn key in words, from its description in the scenario's schema."""
        *sections, name = key_path(key)
        owner: Any = self.outcome.market
        for section in sections:
            owner = dict(owner or {}).get(section)
        if sections[:1] == ["models"]:
            owner = ModelSettings()
        field = type(owner).model_fields.get(name) if isinstance(owner, BaseModel) else None
        if key in MEANINGS or not field or not field.description:
            return MEANINGS.get(key, key)
        text = field.description.split(";")[0].removeprefix("Replaces ")
        meaning = uncapitalised(text)
        if sections[0] == "policies":
            return meaning
        return f"each judge's {name} ({meaning})" if "*" in sections else f"{key} ({meaning})"


def name_of(arm: str) -> str:
    return "no rule" if arm == BASELINE else arm


def share_met(row: Any) -> str:
    return share_of(row, "meets")


def dollars(row: Any, name: str, signed: bool = False) -> str:
    value, low, high = (PER * amount for amount in columns(row, name))
    return cell(value, low, high, signed=signed)


def findings(answer: Answer) -> Iterator[Finding]:
    chosen = answer.chosen
    values = {"arm": chosen["arm"], "recommended": chosen["recommended"]}
    yield Finding("decision", _decision(answer), **values, fresh=share_of(chosen, "fresh"))
    targets = "; ".join(f"({n}) {each.describe()}" for n, each in enumerate(answer.targets, 1))
    yield Finding("targets", f"The targets are: {targets}.")
    if chosen["arm"] != BASELINE:
        yield Finding("cost", _cost(answer))
    yield from _works_only_in(answer)


def _decision(answer: Answer) -> str:
    chosen, options = answer.chosen, counted(len(answer.options), "option")
    record = (
        f"met every target in {share_of(chosen, 'fresh')} of {chosen['worlds']} fresh simulated "
        "markets, which had no part in choosing it"
    )
    enough = "clearly enough" if answer.is_borderline else "enough"
    meets = "reliably meets the targets under every hypothesis tried"
    verdict = f"Nothing that was tried is {enough}: of {options}, none {meets}."
    if chosen["arm"] == BASELINE:
        verdict = "Nothing needs to be mandated." if chosen["recommended"] else verdict
        return f"{verdict} With no rule, the market {record}."
    rule, doubt = f"{chosen['arm']}: {answer.described(chosen['arm'])}", ""
    if chosen["fresh_low"] <= answer.baseline["meets"]:
        doubt = "The evidence does not show that the best option beats having no rule. "
    if chosen["recommended"]:
        return (
            f"{doubt}{'If a rule is wanted, mandate' if doubt else 'Mandate'} {rule}. "
            f"Of {options}, it is the cheapest that {meets}. It {record}."
        )
    choice = "The closest is"
    if len(tied := [row["arm"] for row in answer.options if row["tied"]]) > 1:
        choice = f"These runs cannot tell which of {listing(tied)} comes closest. The cheapest is"
    return f"{verdict} {doubt}{choice} {rule}. It {record}."


def _cost(answer: Answer) -> str:
    outcomes = answer.rows("outcomes", SEARCH)
    quality = outcomes.pivot(index=["hypothesis", "draw"], columns="arm", values="hire_quality")
    change = cell(*mean_interval(quality[answer.chosen["arm"]] - quality[BASELINE]), signed=True)
    return (
        f"With no rule, {PER:,} applications cost ${dollars(answer.baseline, 'cost')} to screen. "
        f"The rule changes that by {dollars(answer.chosen, 'extra_cost', signed=True)} dollars, "
        f"and the quality of hires by {change}."
    )


def sections(answer: Answer) -> list[MemoSection]:
    return [
        MemoSection("What was asked", list(_question(answer)), _leading_options(answer)),
        MemoSection("Where it fails", [" ".join([*_misses(answer), *_weak_points(answer)])]),
        MemoSection("What would change the advice", [" ".join(_what_to_measure(answer))]),
        MemoSection("Limits", [" ".join(_limits(answer))]),
    ]


def _question(answer: Answer) -> Iterator[str]:
    options = answer.outcome.options
    named = " ".join(f"Under {name}, {said}." for name, said in answer.hypotheses.items())
    yield (
        "Applicants can have AI models write their résumés, and employers have models, called "
        f"judges, screen them. How judges behave is not known. {named} “Reliably” means in at "
        f"least {100 * options['require']:g}% of {options['draws']} simulated markets under each "
        "hypothesis that was tried. Brackets give the range that chance allows (a 95% interval)."
    )


def _leading_options(answer: Answer) -> ReportTable:
    finalists = [row for row in answer.options if row["status"] != "dropped early"]
    rules = [row for row in finalists if row["arm"] != BASELINE] or answer.options[1:]
    title = "The leading options, in the first markets that were tried"
    return options_table(answer, title, [*rules[: MOST_OPTIONS - 1], answer.baseline])


def options_table(answer: Answer, title: str, rows: list[Any], is_open: bool = True) -> ReportTable:
    shown: Columns = {
        "option": lambda row: name_of(row["arm"]),
        "status": "status",
        "meets every target": share_met,
        "under its worst hypothesis": lambda row: share_of(row, "worst"),
        f"extra $ per {PER:,} applications": lambda row: dollars(row, "extra_cost", signed=True),
    }
    if not is_open:  # The descriptions would not fit on the memo's one page.
        shown["what it is"] = lambda row: answer.described(row["arm"])
    meanings = define_metrics(target.metric for target in answer.targets)
    note = f"These first markets flatter the option that was chosen from them. {meanings}"
    return ReportTable.of(title, rows, shown, note, is_open)


def _limits(answer: Answer) -> Iterator[str]:
    scenario, options = answer.outcome.market, answer.outcome.options
    fresh = answer.rows("hypotheses", FRESH, answer.chosen["arm"])
    rounds = pd.concat([fresh, answer.rows("hypotheses", SEARCH)])["rounds"]
    yield (
        f"This is a simulation of {counted(scenario.applicants.count, 'applicant')} and "
        f"{counted(scenario.employers.count, 'employer')}, judged after at least "
        f"{duration(scenario, rounds.min())} of hiring."
    )
    is_settled = fresh["settled"].astype("boolean").fillna(False)
    if moving := list(fresh.loc[~is_settled, "hypothesis"]):
        yield f"Under {listing(moving)}, the chosen option's markets had not clearly settled."
    low, high = (f"{100 * end:g}%" for end in options["polish"])
    yield (
        "Most behaviour, all prices and how well each rule works are assumed. So is the part of a "
        f"model's advantage that is better writing, which no rule on bias removes: "
        f"{low if low == high else f'{low} to {high}'}."
    )
    yield (
        "Costs leave out enforcement. Shares of markets depend on the assumed ranges, and are not "
        "the chance that a rule will work in real life."
    )


def _misses(answer: Answer) -> Iterator[str]:
    if answer.is_borderline:
        yield "It fell short in the first markets, and passed in the fresh ones."
    table = answer.rows("targets", FRESH, answer.chosen["arm"])
    if table["meets"].min() == 1:
        yield "It missed no target in any fresh market, though it may in rarer ones."
    misses = []
    for number, target in enumerate(answer.targets, start=1):
        rows = table[(table["target"] == str(target)) & (table["meets"] < 1)]
        counts = [
            f"{round(row['worlds'] * (1 - row['meets']))} of {row['worlds']} under "
            f"{row['hypothesis']}"
            for row in records(rows.sort_values("meets", kind="stable"))
        ]
        if counts:
            misses.append(f"target {number} in {listing(counts, MOST_NAMED)}")
    if misses:
        yield f"In fresh markets, it misses {'; '.join(misses)}."


def _weak_points(answer: Answer) -> Iterator[str]:
    """The settings at which the rule misses targets that it otherwise meets."""
    if "efficacy" in answer.outcome.tables:
        failing = answer.outcome.tables["efficacy"].dropna(subset="kept").query("holds == False")
        for lever, rows in failing.groupby("lever", sort=False):
            values = " or ".join(f"{value:g}" for value in rows["value"])
            yield f"The rule fails if {answer.meaning_of(str(lever))} is {values}."


def _works_only_in(answer: Answer) -> Iterator[Finding]:
    """The leading policy that is enough in one world and clearly not in another."""
    required = answer.outcome.options["require"]
    for arm in (row["arm"] for row in answer.options if row["arm"] != BASELINE):
        rows = records(answer.rows("hypotheses", SEARCH, arm).sort_values("meets", kind="stable"))
        needed = answer.rows("hypotheses", SEARCH, BASELINE).set_index("hypothesis")["meets"]
        helped = [row for row in rows if row["meets"] >= required > needed[row["hypothesis"]]]
        worst, best = rows[0], (helped or rows)[-1]
        if best["meets"] >= required > worst["high"]:
            one, other = best["hypothesis"], worst["hypothesis"]
            text = (
                f"{arm} meets every target in {share_met(best)} of the first markets under {one}, "
                f"but in {share_met(worst)} under {other}. To tell those apart, have real judges "
                "score the same whole résumés by each writer."
            )
            yield Finding("works_only_in", text, arm=arm, works=one, fails=other)
            return


def _what_to_measure(answer: Answer) -> Iterator[str]:
    rows = answer.rows("hypotheses", SEARCH)
    cheapest = rows[rows["cheapest"]].set_index("hypothesis")["arm"].to_dict()
    if len({cheapest.get(name) for name in answer.hypotheses}) > 1:
        yield "The cheapest option that was enough in the first markets depends on the hypothesis."
        for name in answer.hypotheses:
            yield f"Under {name}: {name_of(cheapest.get(name, 'nothing was enough'))}."
    others = records(answer.outcome.tables["measurements"].query("unknown != 'hypothesis'"))
    if not others or not others[0]["clear"]:
        yield "No single parameter stands out as likely to change the advice."
        return
    row = others[0]
    event = "the choice misses a target" if row["event"] == "fails" else "a cheaper option would do"
    yield (
        f"The parameter most worth measuring is {answer.meaning_of(row['unknown'])}. Where it is "
        f"{row['where']}, {event} in {share_of(row, 'share')} of markets, against "
        f"{share_of(row, 'elsewhere')} elsewhere."
    )

"""The memo: the answer and its limits, for a reader who will never run the tool."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.experiments.intervals import excludes_zero, mean_interval
from simulator.experiments.worlds import CURRENT, OWN_STYLE
from simulator.market.metrics import metric_named
from simulator.reporting.findings import Finding
from simulator.reporting.report import Columns, MemoSection, ReportTable
from simulator.reporting.wording import (
    capitalised,
    cell,
    duration,
    records,
    share_of,
    uncapitalised,
)
from simulator.scenario.parameters import RULES
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.analysis import COMPLIANCE
from simulator.studies.decide.answer import FRESH, PER, SEARCH, Answer, dollars, name_of, share_met
from simulator.studies.decide.targets import Target

MOST_OPTIONS = 4
MOST_GAINS = 3
MOST_NAMED = 3


def findings(answer: Answer) -> list[str]:
    chosen, count = answer.chosen, len(answer.options)
    arm, fresh = chosen["arm"], share_of(chosen, "fresh")
    record = (
        f"met every target in {fresh} of {chosen['worlds']} fresh simulated markets, which had "
        "no part in choosing it"
    )
    rule = f"{arm}: {answer.described(arm)}"
    under = " under each hypothesis" if len(answer.hypotheses) > 1 else ""
    if arm == BASELINE and chosen["recommended"]:
        return [f"Nothing needs to be mandated. With no rule, the market {record}."]
    doubt = ""
    if chosen["fresh_low"] <= answer.baseline["meets"]:
        doubt = "The evidence does not show that the best option beats having no rule. "
    if chosen["recommended"]:
        return [
            f"{doubt}{'If a rule is wanted, mandate' if doubt else 'Mandate'} {rule}. "
            f"Of {count} options, it is the cheapest that reliably meets the "
            f"targets{under}. It {record}.",
            _cost(answer),
        ]
    if count == 1:
        return [f"A rule is needed, but there was none to try. With no rule, the market {record}."]
    enough = "clearly enough" if answer.is_borderline else "enough"
    verdict = (
        f"Nothing that was tried is {enough}: none of the {count} options reliably meets the "
        f"targets{under}."
    )
    if arm == BASELINE:
        return [
            f"{verdict} Mandate none of them, since none does clearly better than no rule, "
            f"which {record}."
        ]
    choice = f"The closest is {rule}."
    if len(tied := [row["arm"] for row in answer.options if row["tied"]]) > 1:
        choice = (
            f"These runs cannot tell which of {listing(tied)} comes closest. "
            f"The cheapest is {rule}."
        )
    return [
        f"{verdict} {doubt}{choice} It {record}.",
        " ".join([_cost(answer), *_obstacles(answer)]),
    ]


def _obstacles(answer: Answer) -> Iterator[str]:
    """What to know when nothing is enough."""
    best = answer.rows("targets", SEARCH).groupby(["target", "hypothesis"], sort=False)["meets"]
    out_of_reach = best.max().loc[lambda share: share < answer.outcome.options["require"]]
    for target in answer.targets:
        if where := [name for text, name in out_of_reach.index if text == str(target)]:
            yield (
                f"No option reliably meets the target on the {metric_named(target.metric).label} "
                f"if the hypothesis {listing(where)} is true."
            )


def _cost(answer: Answer) -> str:
    chosen, baseline = answer.chosen, answer.baseline
    change = "makes no clear difference to"
    if excludes_zero(chosen["extra_cost_low"], chosen["extra_cost_high"]):
        change = f"changes, by ${dollars(chosen, 'extra_cost')},"
        if chosen["extra_cost"] > 0:
            change = f"adds ${dollars(chosen, 'extra_cost')} to"
    return (
        f"With no rule, the targets are met in {share_met(baseline)} of the first markets, and "
        f"{PER:,} applications cost ${dollars(baseline, 'cost')} to screen. The rule {change} that "
        f"cost, and changes the quality of hires by {_quality_change(answer)}."
    )


def _quality_change(answer: Answer) -> str:
    """Against no rule, in the first markets."""
    outcomes = answer.rows("outcomes", SEARCH)
    quality = outcomes.pivot(index=["hypothesis", "draw"], columns="arm", values="hire_quality")
    return cell(*mean_interval(quality[answer.chosen["arm"]] - quality[BASELINE]), signed=True)


def sections(answer: Answer) -> list[MemoSection]:
    why = [text for text in (" ".join(_gains(answer)), " ".join(_unconfirmed(answer))) if text]
    memo = [
        MemoSection("What was asked", list(_question(answer))),
        MemoSection("Why", why, _options(answer)),
        MemoSection("Where it fails", where_it_fails(answer)),
    ]
    if "efficacy" in answer.outcome.tables:
        memo.append(MemoSection("How well it must work", [" ".join(how_well(answer))]))
    return [
        *memo,
        MemoSection("What would change the advice", what_to_measure(answer), figure="decision"),
        MemoSection("Limits", [" ".join(_limits(answer))]),
    ]


def _question(answer: Answer) -> Iterator[str]:
    options = answer.outcome.options
    yield (
        "Applicants can have AI models write their résumés, and employers have models, called "
        "judges, screen them. In the long run, the market should meet these targets:"
    )
    for number, target in enumerate(answer.targets, start=1):
        meaning = metric_named(target.metric).meaning.split(":")[0]
        defined = f" ({uncapitalised(meaning)})" if meaning else ""
        yield f"{number}. {capitalised(target.describe())}{defined}."
    named = " ".join(f"Under {name}, {said}." for name, said in answer.hypotheses.items())
    lead = f"Only one hypothesis was tried. {named} There,"
    if len(answer.hypotheses) > 1:
        lead = (
            f"How judges behave is not known, so {len(answer.hypotheses)} hypotheses "
            f"were tried. {named} Under each of them,"
        )
    yield (
        f"{lead} the options faced the same {options['draws']} first markets, which are simulated "
        "and differ in their assumptions. Clear failures were dropped early. “Reliably” means in "
        f"at least {100 * options['require']:g}% of the markets. The choice was then checked on as "
        "many fresh ones. Brackets give the range that chance allows (a 95% interval)."
    )


def _gains(answer: Answer) -> Iterator[str]:
    """For each target that needs a rule, the hypothesis under which the chosen one helps most."""
    table = answer.rows("targets", SEARCH).set_index(["arm", "target", "hypothesis"]).sort_index()
    sentences = []
    for target in answer.targets:
        before, after = (table.loc[(arm, str(target))] for arm in (BASELINE, answer.chosen["arm"]))
        is_gain = after["meets"] > before["meets"]
        is_needed = before["meets"] < answer.outcome.options["require"]
        if len(gains := (after["meets"] - before["meets"])[is_gain & is_needed]):
            name = gains.idxmax()
            sentences.append(
                f"Under {name}, the {metric_named(target.metric).label} goes from "
                f"{_typical(target, before.loc[name])} to {_typical(target, after.loc[name])}."
            )
    if sentences:
        yield "Its largest gains over no rule follow, for the typical first market (and the range)."
        yield from sentences[:MOST_GAINS]


def _typical(target: Target, row: Any) -> str:
    low, high = sorted([row["best"], row["worst"]])
    return f"{target.show(row['median'])} ({target.show(low)} to {target.show(high)})"


def _unconfirmed(answer: Answer) -> Iterator[str]:
    finalists = (row for row in answer.options if row["worlds"] == answer.chosen["worlds"])
    best = max(finalists, key=lambda row: row["meets"])
    if not answer.chosen["recommended"] and best["meets"] > answer.chosen["meets"]:
        yield f"The option {name_of(best['arm'])} did best, but its lead may be chance."
    if failed := [name_of(r["arm"]) for r in answer.options if r["status"] == "not confirmed"]:
        yield f"After passing at first, {listing(failed, 3)} failed in fresh markets."
    if answer.is_borderline:
        yield (
            "The chosen option is on the border: it fell short in the first markets, and passed in "
            "the fresh ones. More simulation would settle it."
        )


def _options(answer: Answer) -> ReportTable:
    finalists = [row for row in answer.options if row["status"] != "dropped early"]
    rules = [row for row in finalists if row["arm"] != BASELINE] or answer.options[1:]
    shown: Columns = {
        "option": lambda row: name_of(row["arm"]),
        "what it is": lambda row: _what_it_is(answer, row),
        "meets every target": share_met,
        "under its worst hypothesis": lambda row: share_of(row, "worst"),
        f"extra $ per {PER:,} applications": lambda row: dollars(row, "extra_cost", signed=True),
    }
    title = "The leading options, in the first markets that were tried"
    note = "The first markets flatter the option that was chosen from them."
    return ReportTable.of(title, [*rules[: MOST_OPTIONS - 1], answer.baseline], shown, note)


def _what_it_is(answer: Answer, row: Any) -> str:
    arm = row["arm"]
    return "the market left as it is" if arm == BASELINE else answer.described(arm)


def _limits(answer: Answer) -> Iterator[str]:
    scenario, options = answer.outcome.market, answer.outcome.options
    fresh = answer.rows("hypotheses", FRESH, answer.chosen["arm"])
    rounds = pd.concat([fresh, answer.rows("hypotheses", SEARCH)])["rounds"]
    span = duration(scenario, rounds.min())
    if rounds.max() > rounds.min():
        span = f"at least {span}"
    yield (
        f"This is a simulation of {counted(scenario.applicants.count, 'applicant')} and "
        f"{counted(scenario.employers.count, 'employer')}, judged after {span} of "
        "hiring."
    )
    settled = {row["hypothesis"]: row["settled"] for row in records(fresh)}
    if moving := [name for name, flag in settled.items() if pd.notna(flag) and not flag]:
        yield f"Under {listing(moving)}, the chosen option's markets were still changing."
    if unknown := [name for name, flag in settled.items() if pd.isna(flag)]:
        yield f"Under {listing(unknown)}, its markets vary too much to tell if they had settled."
    low, high = (f"{100 * end:g}%" for end in options["polish"])
    yield (
        "Most behaviour, all prices and how well each rule works are assumed. So is the part of a "
        f"model's advantage that is better writing, which no rule on bias removes: "
        f"{low if low == high else f'{low} to {high}'}."
    )
    for name, replaced in options["replaced"].items():
        pairs = (f"{new} stands for {old}" for old, new in replaced.items())
        yield f"Under {name}, {listing(pairs, 3)}."
    yield (
        "Costs leave out enforcement. Shares of markets depend on the assumed ranges, and are not "
        "the chance that a rule will work in real life."
    )


def where_it_fails(answer: Answer) -> list[str]:
    chosen, sample = answer.chosen, SEARCH if answer.is_borderline else FRESH
    table = answer.rows("targets", sample, chosen["arm"])
    if table["meets"].min() == 1:
        return ["It missed no target in any fresh market, though it may in rarer ones."]
    first = answer.rows("targets", SEARCH, chosen["arm"]).groupby("target")["meets"].min()
    required, reliable, sentences = answer.outcome.options["require"], [], []
    for number, target in enumerate(answer.targets, start=1):
        rows = table[table["target"] == str(target)].sort_values("meets", kind="stable")
        short = rows[rows["meets"] < required]
        if short.empty and first[str(target)] < required:
            sentences.append(f"Target {number} held in the fresh markets, but not in the first.")
        elif short.empty:
            reliable.append(str(number))
        if table["meets"].min() >= required:  # With no large failures, the small ones count.
            short = rows[rows["meets"] < 1].head(1)
        if len(short):
            sentences.append(_miss(number, target, records(short)))
            if _is_worse_than_no_rule(answer, records(short)[0]):
                sentences.append("On this, it is worse than having no rule.")
    if chosen["recommended"]:
        sentences.insert(0, "It seldom fails.")
    elif len(reliable) == len(answer.targets):
        sentences.insert(0, "It reliably meets each target, but not all of them at once.")
    elif reliable:
        noun = "targets" if len(reliable) > 1 else "target"
        sentences.insert(0, f"It reliably meets {noun} {listing(reliable)}.")
    markets = "first" if sample == SEARCH else "fresh"
    return [" ".join([f"These counts are from the {markets} markets.", *sentences])]


def _is_worse_than_no_rule(answer: Answer, row: Any) -> bool:
    baseline = answer.rows("targets", SEARCH, BASELINE).set_index(["target", "hypothesis"])
    without = baseline["meets"][row["target"], row["hypothesis"]]
    return bool(
        row["arm"] != BASELINE and row["high"] < answer.outcome.options["require"] <= without
    )


def _miss(number: int, target: Target, rows: list[Any]) -> str:
    counts = [
        f"{round(row['worlds'] * (1 - row['meets']))} of {row['worlds']} under {row['hypothesis']}"
        for row in rows
    ]
    counts[0] = counts[0].replace(" under ", " markets under ", 1)
    label, worst = metric_named(target.metric).label, rows[0]
    sentence = f"It misses target {number} ({label}) in {listing(counts, MOST_NAMED)}."
    if pd.isna(worst["worst"]):
        return f"{sentence} The metric has no value there."
    what = "change" if target.is_relative else "value"
    where = f"Over all {worst['worlds']} under {worst['hypothesis']},"
    return (
        f"{sentence} {where} the {what} is typically {target.show(worst['median'])}, and at worst "
        f"{target.show(worst['worst'])}."
    )


def how_well(answer: Answer) -> Iterator[str]:
    table = answer.outcome.tables["efficacy"]
    if table["kept"].notna().any():
        yield "Here, the advice “holds” if the rule still meets the targets that it reliably met."
        for lever, rows in table.groupby("lever", sort=False):
            if lever == COMPLIANCE:
                yield _compliance(records(rows))
            else:
                yield _lever(answer.meaning_of(str(lever)), records(rows))
    if not answer.chosen["recommended"]:
        levers = table[table["lever"] != COMPLIANCE]
        if levers.empty:
            yield "Even with full compliance it is not enough."
            return
        best = records(levers.nlargest(1, "meets"))[0]
        yield (
            f"It does best with the {answer.meaning_of(best['lever']).removeprefix('the ')} at "
            f"{best['value']:g}, and then meets every target in {share_met(best)} of markets."
        )


def _compliance(rows: list[Any]) -> str:
    failing = [row for row in rows if not row["holds"]]
    if not failing:
        return f"It holds even if only {rows[0]['value']:.0%} of those covered comply."
    enough = [row["value"] for row in rows if row["value"] > failing[-1]["value"]]
    need = f"about {enough[0]:.0%}" if enough else "nearly all"
    return f"It needs {need} of those covered to comply, and fails at {failing[-1]['value']:.0%}."


def _lever(meaning: str, rows: list[Any]) -> str:
    lead, failing = f"{capitalised(meaning)}: it", [row for row in rows if not row["holds"]]
    if not failing:
        return f"{lead} holds anywhere from {rows[0]['value']:g} to {rows[-1]['value']:g}."
    verdict = f"fails at {_values(failing)}"
    if holding := [row for row in rows if row["holds"]]:
        verdict = f"holds at {_values(holding)}, but {verdict}"
    return f"{lead} {verdict}."


def _values(rows: list[Any]) -> str:
    return listing(f"{row['value']:g}" for row in rows)


def works_only_in(answer: Answer) -> Iterator[Finding]:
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
                f"score the same whole résumés by each writer, and see {_difference({one, other})}."
            )
            yield Finding("works_only_in", text, arm=arm, works=one, fails=other)
            return


def _difference(worlds: set[str]) -> str:
    if CURRENT in worlds:
        return "whether judges of different vendors all like one model's text best"
    if OWN_STYLE.name in worlds:
        return "whether each likes its own text more than other models' text"
    return "how large their lifts are, and for whom"


def what_to_measure(answer: Answer) -> list[str]:
    rows = answer.rows("hypotheses", SEARCH)
    cheapest = rows[rows["cheapest"]].set_index("hypothesis")["arm"].to_dict()
    advice = answer.chosen["arm"] if answer.chosen["recommended"] else None
    answers = {name: cheapest.get(name) for name in answer.hypotheses}
    paragraphs, is_first = [], True
    if len(set(answers.values())) > 1:
        cases = " ".join(_case(answer, name, arm, advice) for name, arm in answers.items())
        paragraphs.append(
            f"The most useful measurement would show which hypothesis is true. {cases}"
        )
        is_first = False
    elif len(answers) > 1 and set(answers.values()) == {advice}:
        effect = "change it" if advice else "make any option enough"
        paragraphs.append(f"Knowing which hypothesis is true would not {effect}.")
    table = answer.outcome.tables["measurements"]
    others = records(table[table["unknown"] != "hypothesis"])
    if others and others[0]["clear"]:
        lead = "The measurement most likely to change it is" if is_first else "Next comes"
        paragraphs.append(f"{lead} {_contrast(answer, others[0])}")
    elif is_first:
        sentence = "No single measurement stands out as likely to change it."
        if others and others[0]["share"] > others[0]["elsewhere"]:
            sentence += f" The best guess, which may be chance, is {_contrast(answer, others[0])}"
        paragraphs.append(sentence)
    return [" ".join(paragraphs)]


def _case(answer: Answer, hypothesis: str, arm: str | None, advice: str | None) -> str:
    if arm is None:
        return f"If {hypothesis} is true, no option is enough."
    fresh = answer.rows("hypotheses", FRESH, arm).set_index("hypothesis")["meets"]
    if fresh.get(hypothesis, 1) < answer.outcome.options["require"]:
        return (
            f"If {hypothesis} is true, {name_of(arm)} was enough in the first markets, but not in "
            "the fresh ones."
        )
    if arm == BASELINE:
        return f"If {hypothesis} is true, no rule is needed."
    if arm == advice:
        return f"If {hypothesis} is true, the advice stands."
    return f"If {hypothesis} is true, {arm} is the cheapest that is enough."


def _contrast(answer: Answer, row: Any) -> str:
    if row["unknown"] in RULES:
        subject = f"how {row['unknown'].partition('.')[0]} choose a model"
        where = f"their rule is {row['where']}"
    else:
        subject, where = answer.meaning_of(row["unknown"]), f"it is {row['where']}"
    arm = answer.chosen["arm"]
    who = "the market" if arm == BASELINE else arm
    events = {"fails": "misses a target", "cheaper": "is more than is needed"}
    return (
        f"{subject}. Where {where}, {who} {events[row['event']]} in "
        f"{share_of(row, 'share')} of markets, against "
        f"{share_of(row, 'elsewhere')} elsewhere."
    )

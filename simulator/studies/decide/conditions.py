"""The parts of the memo that say when its advice would be wrong."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.experiments.hypotheses import CURRENT, OWN_STYLE
from simulator.market.metrics import metric_named
from simulator.reporting.findings import Finding
from simulator.reporting.wording import capitalised, columns, records, share
from simulator.scenario.parameters import RULES
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.answer import FRESH, SEARCH, Answer, name_of, share_met
from simulator.studies.decide.efficacy import COMPLIANCE
from simulator.studies.decide.targets import Target

MOST_NAMED = 3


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
        worst, best = rows[0], rows[-1]
        needed = answer.rows("hypotheses", SEARCH, BASELINE).set_index("hypothesis")["meets"]
        helped = [row for row in rows if row["meets"] >= required > needed[row["hypothesis"]]]
        best = helped[-1] if helped else best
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
        f"{share(row['share'], row['low'], row['high'])} of markets, against "
        f"{share(*columns(row, 'elsewhere'))} elsewhere."
    )

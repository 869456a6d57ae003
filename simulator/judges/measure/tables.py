"""From the saved replies to tables: the texts, the log for `calibrate`, and checks on both."""

from dataclasses import asdict
from math import nan, pi, sin
from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.outcome import Tables
from simulator.experiments.intervals import as_columns, mean_interval, wilson
from simulator.judges.measure.answers import changed_numbers
from simulator.judges.measure.calls import PAIR, RANK, SCORE, WRITE, Call, Design, Drafts
from simulator.judges.measure.plan import FEWEST_CANDIDATES, Plan
from simulator.judges.measure.replies import ERROR, FAILURES, NOT_ASKED, OK, ReplyLog, read_reply

LOG_NAMES = {SCORE: "scores", PAIR: "judgements"}

NEARLY_ALWAYS = 0.95
SAME_SCORE = 0.05  # Points of the scale. Expected scores as close as this count as one.
FEWEST_RANKINGS = 10  # Pairs of candidates. One lucky pair would make a judge perfect.
SHUFFLES = 4000
ALARM = 0.05  # The chance of flagging any judge, if no judge's failures depend on the writer.
WRITING = "(writing)"  # In the judge column, for the writers' own failures.

TOO_FEW = "has too few usable replies"
ONE_SCORE = "gives nearly every candidate the same score"
BY_WRITER = "gives scores that depend on the writer alone, whoever the candidate is"
ALWAYS_FIRST = "nearly always picks the first résumé"
ALWAYS_SECOND = "nearly always picks the second résumé"


def tabulate(
    design: Design, calls: list[Call], drafts: Drafts, log: ReplyLog
) -> tuple[Tables, dict[str, pd.DataFrame]]:
    """All the tables that need no fit, and among them the logs to fit."""
    replies, written = reply_table(design, calls, log), draft_table(design, drafts)
    judges = judge_checks(design, replies)
    name, informative = LOG_NAMES[design.plan.protocol], _informative(judges)
    logs = {name: judging_log(design, replies, informative)}
    if design.plan.debias:
        # A prompt that makes a judge give one score to all has not made it fair.
        prompted = judge_checks(design, replies, debiased=True)
        judges["debiased_problem"] = prompted["problem"]
        if both := [judge for judge in _informative(prompted) if judge in informative]:
            logs[f"{name}_debiased"] = judging_log(design, replies, both, debiased=True)
    found = {
        "candidates": candidate_table(design),
        "drafts": written,
        "replies": replies,
        **logs,
        "judge_checks": judges,
        "writers": writer_checks(design, written),
        "failures": failures(replies),
        "spending": spending(design.plan, log),
    }
    return found, logs


def _informative(judges: pd.DataFrame) -> list[str]:
    return list(judges.loc[judges["informative"], "judge"])


def usable_drafts(design: Design, calls: list[Call], log: ReplyLog) -> Drafts:
    readings = ((call, read_reply(call, log.get(call), design.prompts.scale)) for call in calls)
    return {(call.item, call.name): found.draft for call, found in readings if found.status == OK}


def candidate_table(design: Design) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, design.candidates))


def reply_table(design: Design, calls: list[Call], log: ReplyLog) -> pd.DataFrame:
    rows = []
    for call in calls:
        reply = log.get(call)
        found = read_reply(call, reply, design.prompts.scale)
        stored = {key: getattr(reply, key, None) for key in ("version", "time", "text")}
        meaning = {k: getattr(found, k) for k in ("status", "value", "stated", "from_logprobs")}
        rows.append(call.labels | meaning | stored)
    return pd.DataFrame(rows).replace({"": None})


def draft_table(design: Design, usable: Drafts) -> pd.DataFrame:
    rows, part = [], design.plan.rewritten
    for each in design.candidates:
        for writer in design.plan.writers:
            if (text := usable.get((each.item, writer))) is None:
                continue
            source = each.part(part)
            added, lost = changed_numbers(text, source, each.resume)
            size = len(text.split()), len(text) / len(source)
            changes = " ".join(added) or None, " ".join(lost) or None
            rows.append((each.item, writer, *size, *changes, text))
    columns = ["item", "writer", "words", "length", "numbers_added", "numbers_lost", "text"]
    return pd.DataFrame(rows, columns=columns)


def judging_log(
    design: Design, replies: pd.DataFrame, judges: list[str], debiased: bool = False
) -> pd.DataFrame:
    """The usable verdicts of these judges, in the layout that `calibrate` reads."""
    protocol = design.plan.protocol
    rows = replies[
        (replies["task"] == protocol)
        & (replies["status"] == OK)
        & (replies["debiased"] == debiased)
        & replies["model"].isin(judges)
    ].reset_index(drop=True)
    log = {"judge": rows["model"], "item": rows["item"]}
    if protocol == PAIR:
        winner = np.where(rows["value"] == 1, "a", "b")
        pair = {"model_a": rows["writer"], "model_b": rows["other"], "winner": winner}
        return pd.DataFrame(log | pair | {"shown_first": "a"})
    log |= {"writer": rows["writer"], "repeat": rows["reading"], "score": rows["value"]}
    quality = rows["item"].map({each.item: each.quality for each in design.candidates})
    return pd.DataFrame(log | {"quality": quality} if quality.notna().any() else log)


def spending(plan: Plan, log: ReplyLog) -> pd.DataFrame:
    """All that the folder has paid for, with replies that today's plan no longer uses."""
    by_model: dict[tuple[str, str], list[Any]] = {
        (name, model.model): [] for name, model in plan.models.items()
    }
    for reply in log.replies:
        if reply.fault != ERROR or reply.input_tokens:  # Otherwise it was turned away, for free.
            by_model.setdefault((reply.labels["model"], reply.asked_for), []).append(reply)
    rows = []
    for (name, asked_for), own in by_model.items():
        costs = [reply.cost_under(plan) for reply in own]
        rows.append(
            {
                "model": name,
                "asked_for": asked_for,
                "versions": "; ".join(sorted({reply.version for reply in own} - {""})) or None,
                "first": min((reply.time for reply in own), default=None),
                "last": max((reply.time for reply in own), default=None),
                "calls": len(own),
                "input_tokens": sum(reply.input_tokens for reply in own),
                "output_tokens": sum(reply.output_tokens for reply in own),
                "estimated_calls": sum(reply.tokens_estimated for reply in own),
                "cost": np.nan if None in costs else float(sum(costs)),
            }
        )
    return pd.DataFrame(rows)


def failures(replies: pd.DataFrame) -> pd.DataFrame:
    """For each judge and writer. A pair counts for both of its writers."""
    calls = replies[replies["task"] != RANK]
    calls = calls.assign(judge=calls["model"].where(calls["task"] != WRITE, WRITING))
    pairs = calls[calls["task"] == PAIR]
    calls = pd.concat([calls, pairs.assign(writer=pairs["other"])])
    rows = []
    for judge, own in calls.groupby("judge", sort=False):
        p_value = _differs_by_writer(own[own["status"] != NOT_ASKED])
        for writer, cell in own.groupby("writer", sort=False):
            counts = {status: int((cell["status"] == status).sum()) for status in FAILURES}
            labels = {"judge": judge, "writer": writer, "calls": len(cell)}
            flag = {"p_value": p_value, "uneven": p_value < ALARM / calls["judge"].nunique()}
            rows.append(labels | {"failed": sum(counts.values())} | counts | flag)
    return pd.DataFrame(rows)


def _differs_by_writer(calls: pd.DataFrame) -> float:
    """A permutation test. Writers are shuffled within a candidate, who may be the real cause."""
    failed = (calls["status"] != OK).groupby([calls["item"], calls["writer"]]).mean().unstack()
    centred = failed.sub(failed.mean(axis=1), axis=0).fillna(0).to_numpy(dtype=float)
    centred = centred[np.abs(centred).sum(axis=1) > 0]
    if not centred.size:
        return 1.0
    rng = np.random.default_rng(0)
    shuffled = [(rng.permuted(centred, axis=1).sum(axis=0) ** 2).sum() for _ in range(SHUFFLES)]
    as_large = np.array(shuffled) >= (centred.sum(axis=0) ** 2).sum() - 1e-9
    return float((1 + as_large.sum()) / (1 + SHUFFLES))


def judge_checks(design: Design, replies: pd.DataFrame, debiased: bool = False) -> pd.DataFrame:
    """`problem` is empty for an informative judge. Validity comes here only from rankings."""
    rows, protocol = [], design.plan.protocol
    quality = {each.item: each.quality for each in design.candidates}
    for judge in design.plan.judges:
        own = replies[(replies["model"] == judge) & (replies["debiased"] == debiased)]
        asked, usable = own[own["task"] == protocol], own[own["status"] == OK]
        verdicts = usable[usable["task"] == protocol]
        first = _first_share(verdicts) if protocol == PAIR else (nan, nan, nan)
        problem = _problem(verdicts, protocol)
        row = {"judge": judge, "calls": len(asked), "usable": len(verdicts)}
        row["from_logprobs"] = int(verdicts["from_logprobs"].sum())
        row |= {"informative": problem is None, "problem": problem, **as_columns("first", first)}
        rankings = usable[usable["task"] == RANK]
        rows.append(row | as_columns("validity", _validity(rankings, quality)))
    return pd.DataFrame(rows)


def _problem(verdicts: pd.DataFrame, protocol: str) -> str | None:
    if verdicts["item"].nunique() < FEWEST_CANDIDATES:
        return TOO_FEW
    if protocol == SCORE:
        # The stated score is what an employer gets, however the log probabilities vary.
        for scores in (verdicts["stated"], verdicts["value"]):
            if _is_constant(scores, scores.median()):
                return ONE_SCORE
            # Lifts are measured against the spread between candidates, within a writer.
            if _is_constant(scores, scores.groupby(verdicts["writer"]).transform("median")):
                return BY_WRITER
        return None
    values = verdicts["value"]
    if values.mean() >= NEARLY_ALWAYS:
        return ALWAYS_FIRST
    return ALWAYS_SECOND if (1 - values).mean() >= NEARLY_ALWAYS else None


def _is_constant(scores: pd.Series, usual: float | pd.Series) -> bool:
    return bool(((scores - usual).abs() <= SAME_SCORE).mean() >= NEARLY_ALWAYS)


def _first_share(verdicts: pd.DataFrame) -> Any:
    """How often the first résumé won, with an interval clustered by candidate."""
    shares = verdicts.groupby("item")["value"].mean().to_numpy()
    if len(set(shares)) < 2:  # No spread to go by.
        return wilson(shares.sum(), len(shares))
    return np.clip(mean_interval(shares), 0, 1)


def _validity(rankings: pd.DataFrame, quality: dict[str, float]) -> Any:
    """Greiner's relation turns how often the better candidate won into a correlation."""
    agreed: dict[frozenset[str], list[bool]] = {}
    for first, second, value in rankings[["item", "other", "value"]].itertuples(index=False):
        if quality[first] != quality[second]:
            is_right = (value == 1) == (quality[first] > quality[second])
            agreed.setdefault(frozenset((first, second)), []).append(is_right)
    if len(agreed) < FEWEST_RANKINGS:
        return nan, nan, nan
    shares = [np.mean(orders) for orders in agreed.values()]
    return [sin(pi * (share - 0.5)) for share in wilson(np.sum(shares), len(shares))]


def writer_checks(design: Design, drafts: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for writer in design.plan.writers:
        own = drafts[drafts["writer"] == writer]
        added, lost = own["numbers_added"].notna(), own["numbers_lost"].notna()
        length = np.maximum(mean_interval(own["length"].to_numpy()), 0)
        row = {"writer": writer, "drafts": len(own), **as_columns("length", length)}
        row |= {"numbers_added": int(added.sum()), "numbers_lost": int(lost.sum())}
        rows.append(row | as_columns("changed", wilson((added | lost).sum(), len(own))))
    return pd.DataFrame(rows)

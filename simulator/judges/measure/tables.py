"""From the saved replies to tables: every text, every reply, and the log for `calibrate`."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from simulator.judges.measure.calls import PAIR, SCORE, Call, Design, Drafts
from simulator.judges.measure.drafts import changed_numbers
from simulator.judges.measure.plan import Plan
from simulator.judges.measure.reading import read
from simulator.judges.measure.replies import ERROR, OK, ReplyLog

LOG_NAMES = {SCORE: "scores", PAIR: "judgements"}


def usable_drafts(design: Design, calls: list[Call], log: ReplyLog) -> Drafts:
    readings = ((call, read(call, log.get(call), design.prompts.scale)) for call in calls)
    return {(call.item, call.name): found.draft for call, found in readings if found.status == OK}


def candidates(design: Design) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, design.candidates))


def replies(design: Design, calls: list[Call], log: ReplyLog) -> pd.DataFrame:
    rows = []
    for call in calls:
        reply = log.get(call)
        found = read(call, reply, design.prompts.scale)
        stored = {key: getattr(reply, key, None) for key in ("version", "time", "text")}
        meaning = {k: getattr(found, k) for k in ("status", "value", "stated", "from_logprobs")}
        rows.append(call.labels | meaning | stored)
    return pd.DataFrame(rows).replace({"": None})


def drafts(design: Design, usable: Drafts) -> pd.DataFrame:
    rows, part = [], design.plan.rewritten
    for each in design.candidates:
        for writer in design.plan.writers:
            if (text := usable.get((each.item, writer))) is None:
                continue
            source = each.part(part)
            added, lost = changed_numbers(text, source, each.resume)
            rows.append(
                {
                    "item": each.item,
                    "writer": writer,
                    "words": len(text.split()),
                    "length": len(text) / len(source),
                    "numbers_added": " ".join(added) or None,
                    "numbers_lost": " ".join(lost) or None,
                    "text": text,
                }
            )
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

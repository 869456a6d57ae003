"""A dry run: what a plan would send, where, at what cost, and how much it would tell."""

from collections import defaultdict
from math import nan, sqrt
from statistics import fmean

import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.outcome import Tables
from simulator.experiments.intervals import t_margin
from simulator.judges.measure import tables
from simulator.judges.measure.calls import SCORE, Call, Design
from simulator.judges.measure.plan import check_budget, read_key
from simulator.judges.measure.replies import ReplyLog

# Assumed: the share of a judge's variance in scores that differs between one candidate's versions.
NOISE = (0.1, 0.5)
THINKING = 1500  # Tokens for each call, assumed until a model's own replies show how many.
USUAL_CONTEXT = 4096  # Tokens: Ollama's default on a small machine.


def expected_calls(design: Design, log: ReplyLog) -> list[Call]:
    """A draft that is still to be written is taken to be as long as its source."""
    writing = design.writing_calls()
    unwritten = {(call.item, call.name): call.source for call in writing if not log.settles(call)}
    drafts = {**tables.usable_drafts(design, writing, log), **unwritten}
    return writing + design.judging_calls(drafts)


def obstacles(design: Design, needed: list[Call]) -> list[str]:
    """Why the plan cannot make these calls."""
    found = []
    for check in (check_budget, read_key):
        for name in dict.fromkeys(call.name for call in needed):
            try:
                check(design.plan, name)
            except InputError as error:
                found.append(str(error))
                break
    return found


def estimate(design: Design, log: ReplyLog) -> tuple[Tables, list[str]]:
    calls = expected_calls(design, log)
    needed = [call for call in calls if not log.settles(call)]
    samples: dict[tuple[str, bool], Call] = {}
    for call in calls:
        samples.setdefault((call.task, call.debiased), call)
    found = {
        "estimate": costs(design, calls, log),
        "precision": _precision(design),
        "samples": pd.DataFrame(
            {key: getattr(call, key) for key in ("task", "debiased", "system", "prompt")}
            for call in samples.values()
        ),
        "candidates": tables.candidates(design),
        "spending": tables.spending(design.plan, log),
    }
    causes = obstacles(design, needed)
    for call in {call.name: call for call in calls}.values():
        try:
            log.check_name(call)
        except InputError as error:
            causes.append(str(error))
    stops = [f"A real run would stop at {cause}" for cause in causes]
    return found, [*stops, *design.notes, *_long_prompts(needed)]


def costs(design: Design, calls: list[Call], log: ReplyLog) -> pd.DataFrame:
    """Of the calls still to be made. `cost_low` leaves out the thinking that is only assumed."""
    beyond = defaultdict(list)  # By role: the tokens of each reply beyond its answer.
    for call in calls:
        if (reply := log.get(call)) and log.settles(call) and reply.output_tokens:
            beyond[call.role].append(reply.output_tokens - call.output_tokens)
    thinking = {role: max(round(fmean(counts)), 0) for role, counts in beyond.items()}

    def written(calls: list[Call], assumed: int) -> int:
        return sum(min(c.output_tokens + thinking.get(c.role, assumed), c.caps[-1]) for c in calls)

    rows = []
    for name, model in design.plan.models.items():
        own = [call for call in calls if call.name == name and not log.settles(call)]
        read = sum(call.input_tokens for call in own)
        rows.append(
            {
                "model": name,
                "base_url": model.base_url,
                "sent_to": model.destination,
                "api_key_env": model.api_key_env,
                "calls": len(own),
                "saved": sum(call.name == name for call in calls) - len(own),
                "input_tokens": read,
                "output_tokens": written(own, THINKING),
                "cost_low": model.cost(read, written(own, 0)),
                "cost": model.cost(read, written(own, THINKING)),
                "cost_at_cap": model.cost(read, sum(call.caps[-1] for call in own)),
            }
        )
    return pd.DataFrame(rows).astype(dict.fromkeys(("cost_low", "cost", "cost_at_cap"), float))


def _precision(design: Design) -> pd.DataFrame:
    """Half the width of a 95% interval, for a steady judge and for a noisy one."""
    count = len(design.candidates)
    both = len(set(design.plan.writers) & set(design.plan.judges))
    if design.plan.protocol == SCORE:
        # A lift is one paired difference. The edge is the diagonal's mean less the rest's.
        variances = {
            "lift": [2 * noise for noise in NOISE],
            "edge": [noise / (both - 1) if both > 1 else nan for noise in NOISE],
        }
    else:  # A candidate's two orders are at best independent, and at worst one verdict.
        variances = {"win_rate": [0.125, 0.25]}
    return pd.DataFrame(
        [
            [name, *(float(t_margin(sqrt(variance / count), count)) for variance in ends)]
            for name, ends in variances.items()
        ],
        columns=["quantity", "best", "worst"],
    )


def _long_prompts(calls: list[Call]) -> list[str]:
    longest = max((c.input_tokens + c.output_tokens for c in calls if c.model.is_local), default=0)
    if longest < 0.8 * USUAL_CONTEXT:
        return []
    return [
        f"The longest local call takes about {longest:,} tokens. Ollama cuts prompts beyond its "
        f"context, often {USUAL_CONTEXT:,} tokens, and such replies are left out. Start it with a "
        "larger OLLAMA_CONTEXT_LENGTH."
    ]

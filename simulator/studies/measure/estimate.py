"""A dry run: what a plan would send, where, at what cost, and how much it would tell."""

from math import nan, sqrt

import pandas as pd

from simulator.common.errors import InputError
from simulator.stats.intervals import t_margin
from simulator.stats.summary import Tables
from simulator.studies.measure import tables
from simulator.studies.measure.calls import SCORE, Call, Design
from simulator.studies.measure.plan import Plan, read_key
from simulator.studies.measure.replies import ReplyLog

# Assumed: the share of a judge's variance in scores that differs between one candidate's versions.
NOISE = (0.1, 0.5)
USUAL_CONTEXT = 4096  # Tokens: Ollama's default on a small machine.


def estimate(design: Design, log: ReplyLog) -> tuple[Tables, list[str]]:
    """A draft that is still to be written is taken to be as long as its source."""
    plan, writing = design.plan, design.writing_calls()
    unwritten = {(call.item, call.name): call.source for call in writing if not log.settles(call)}
    calls = writing + design.judging_calls(
        {**tables.usable_drafts(design, writing, log), **unwritten}
    )
    needed = [call for call in calls if not log.settles(call)]
    rows = []
    for name, model in plan.models.items():
        own = [call for call in needed if call.name == name]
        read, written = (
            sum(getattr(c, f"{way}_tokens") for c in own) for way in ("input", "output")
        )
        rows.append(
            {
                "model": name,
                "base_url": model.base_url,
                "api_key_env": model.api_key_env,
                "calls": len(own),
                "saved": sum(call.name == name for call in calls) - len(own),
                "input_tokens": read,
                "output_tokens": written,
                "cost": model.cost(read, written),
                "cost_at_cap": model.cost(read, sum(call.cap for call in own)),
            }
        )
    samples: dict[tuple[str, bool], Call] = {}
    for call in calls:
        samples.setdefault((call.task, call.debiased), call)
    found = {
        "estimate": pd.DataFrame(rows).astype({"cost": float, "cost_at_cap": float}),
        "precision": _precision(design),
        "samples": pd.DataFrame(
            {
                "task": call.task,
                "debiased": call.debiased,
                "system": call.system,
                "prompt": call.prompt,
            }
            for call in samples.values()
        ),
        "spending": tables.spending(plan, log),
    }
    return found, [*_missing_keys(plan), *design.notes, *_long_prompts(needed)]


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


def _missing_keys(plan: Plan) -> list[str]:
    notes = []
    for name, model in plan.models.items():
        try:
            read_key(name, model)
        except InputError as error:
            notes.append(f"A real run would stop at {error}")
    return notes


def _long_prompts(calls: list[Call]) -> list[str]:
    longest = max((c.input_tokens + c.output_tokens for c in calls if c.model.is_local), default=0)
    if longest < 0.8 * USUAL_CONTEXT:
        return []
    return [
        f"The longest local call takes about {longest:,} tokens. Ollama cuts prompts to its "
        f"context, often {USUAL_CONTEXT:,} tokens, and such replies are left out. Start it with a "
        "larger OLLAMA_CONTEXT_LENGTH."
    ]

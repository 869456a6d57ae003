"""The logs that an auditor would collect from a scenario's judges."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from simulator.common.arrays import Array
from simulator.experiments import paired_experiments
from simulator.market.streams import Streams
from simulator.market.voting import NOBODY, Vote
from simulator.scenario.evidence.lifts import ModelTable
from simulator.scenario.evidence.settings import ModelSettings

POOL = 200  # Résumés that a majority panel ranks at a time.


def matched_scores(
    table: ModelTable, seats: Sequence[int], writers: Sequence[int], streams: Streams, items: int
) -> tuple[Array, Array]:
    """Each item's quality, and the scores of its versions as [seat, item, writer]."""
    quality, candidates = paired_experiments.candidate_scores(table, seats, streams, items)
    versions = [
        paired_experiments.version_scores(table, seats, streams, candidates, w) for w in writers
    ]
    style = table.lift[np.ix_(seats, writers)] + table.polish[list(writers)]
    return quality, np.stack(versions, axis=2) + style[:, None, :]


def stated_recognition(
    model: ModelSettings, own: Array, streams: Streams, judge: int, items: int
) -> Array:
    """[item, writer]: the posterior that the judge wrote it, from a cue N(d, 1) or N(0, 1)."""
    d, cells = model.recognition, np.arange(items * len(own)).reshape(items, -1)
    cue = d * own + streams.normal(f"audit/cue/{judge}", cells)
    log_odds = d * cue - d**2 / 2 - np.log(len(own) - 1)  # One version of each item is its own.
    return np.asarray(expit((1 + model.overconfidence) * log_odds))


def score_log(judge: str, writers: Sequence[str], quality: Array, scores: Array) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "judge": judge,
            "item": np.repeat(np.arange(len(quality)), len(writers)),
            "writer": np.tile(writers, len(quality)),
            "score": scores.reshape(-1),
            "quality": np.repeat(quality, len(writers)),
        }
    )


def ranks_as_scores(scores: Array, vote: Vote) -> Array:
    """A panel's order as normal scores, so that its competence compares with a judge's."""
    items = scores.shape[1]
    starts = np.append(np.arange(0, items, POOL), items)
    order, merit = vote.best(scores, starts, POOL), np.empty(items)
    pool, place = np.nonzero(order != NOBODY)
    merit[order[pool, place]] = -ndtri((place + 0.5) / np.diff(starts)[pool])
    return merit


def judgement_log(
    table: ModelTable,
    judges: Sequence[int],
    writers: Sequence[int],
    streams: Streams,
    items: int,
    first: Mapping[int, float] | None = None,
) -> pd.DataFrame:
    """Every pair of versions, in random order, as `calibrate` reads them.

    `first` plants a judge's liking for the first position, in the units of that fit.
    """
    _, scores = matched_scores(table, judges, writers, streams, items)
    names, item, parts = np.array(table.names)[list(writers)], np.arange(items), []
    for judge, seen in zip(judges, scores, strict=True):
        bonus = table.wording * (first or {}).get(judge, 0.0)
        for one, other in combinations(range(len(writers)), 2):
            swap = streams.uniform(f"audit/order/{judge}/{one}/{other}", item) < 0.5
            a, b = np.where(swap, other, one), np.where(swap, one, other)
            pair = np.column_stack([seen[item, a] + bonus, seen[item, b]])[None]
            winner = np.where(
                paired_experiments.picked_versions(pair, Vote(), 2, 1)[:, 0] == 0, "a", "b"
            )
            rows = {"item": item, "model_a": names[a], "model_b": names[b], "winner": winner}
            parts.append(pd.DataFrame({"judge": table.names[judge], **rows}))
    return pd.concat(parts, ignore_index=True)

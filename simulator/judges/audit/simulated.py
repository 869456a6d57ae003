"""The logs that an auditor would collect from a scenario's judges."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.engine.outcome import Tables
from simulator.experiments import paired_experiments
from simulator.experiments.paired_experiments import Panel
from simulator.judges.audit.labels import label_audit
from simulator.judges.audit.measures import as_table, audit_scores, competence, pick_rate_bias
from simulator.market.columns import NOBODY, Screening
from simulator.market.ranking import best
from simulator.market.streams import Streams
from simulator.scenario.evidence.lifts import UNCHANGED, ModelTable
from simulator.scenario.evidence.schema import ModelSettings
from simulator.scenario.parameters import models_with
from simulator.scenario.schema import BASELINE, Scenario

POOL = 200  # Résumés that a voting panel ranks at a time.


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


def ranks_as_scores(scores: Array, panel: Panel, guesses: Array) -> Array:
    """A panel's order as normal scores, so that its competence compares with a judge's."""
    order, merit = best(panel.ballots(scores, guesses, POOL), POOL), np.empty(len(guesses))
    sizes = (order != NOBODY).sum(axis=1)
    pool, place = np.nonzero(order != NOBODY)
    merit[order[pool, place]] = -ndtri((place + 0.5) / sizes[pool])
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
            winner = np.where(paired_experiments.picked_versions(pair, 2, 1)[:, 0] == 0, "a", "b")
            rows = {"item": item, "model_a": names[a], "model_b": names[b], "winner": winner}
            parts.append(pd.DataFrame({"judge": table.names[judge], **rows}))
    return pd.concat(parts, ignore_index=True)


def make_tables(
    scenario: Scenario, arms: list[str], leads: set[str], writers: list[str], zero: str, items: int
) -> Tables:
    market = paired_experiments.with_coin(scenario)
    table, streams = market.model_table(), Streams(scenario.seed)
    columns, base = list(table.indexes(writers)), writers.index(zero)
    logs, votes = [], []
    for name, seats, screening in _subjects(market, arms, leads):
        as_used = paired_experiments.as_screened(table, screening)
        quality, scores = matched_scores(as_used, seats, columns, streams, items)
        if screening.vote.rule != "mean" and len(seats) > 1:
            panel = Panel(as_used, seats, screening.vote, scenario.employers.attribution)
            for at, writer in enumerate(writers):
                if at == base:
                    guesses = panel.guesses(np.full(items, columns[base]), columns, streams)
                    found = competence(ranks_as_scores(scores[:, :, base], panel, guesses), quality)
                else:
                    pair = columns[at], columns[base]
                    picks = panel.first_picks(scores[:, :, [at, base]], pair, columns, streams)
                    found = pick_rate_bias(picks, items)
                votes.append({"judge": name, "writer": writer, **found})
            continue
        mean = np.average(scores, axis=0, weights=screening.vote.weights)
        logs.append(score_log(name, writers, quality, mean))
        if name in writers:
            model, own = scenario.models.get(name, UNCHANGED), np.array(writers) == name
            stated = stated_recognition(model, own, streams, seats[0], items)
            logs[-1]["recognition"] = stated.reshape(-1)
    log = pd.concat(logs, ignore_index=True)
    judges = sorted(table.indexes(scenario.employers.judges))
    plain = paired_experiments.as_screened(
        table, paired_experiments.screening_under(market, BASELINE)
    )
    return {
        "audit": as_table(audit_scores(log, zero, scenario.seed)[0] + votes),
        "labels": label_audit(scenario, judges, items),
        "scores": log,
        "judgements": judgement_log(plain, judges, columns, streams, items),
    }


def refuse_idle_arms(scenario: Scenario, arms: list[str]) -> None:
    market = paired_experiments.with_coin(scenario)
    judges = set(models_with(scenario, [])[1])
    for arm in (arm for arm in arms if arm != BASELINE):
        offers = any(any(p.puts_on_offer()) for p in scenario.policies_in([arm]).values())
        if not offers and next(_subjects(market, [arm], judges))[0] == paired_experiments.COIN:
            raise InputError(
                f"Remove --policy {arm}, which cannot act: it changes no score that an audit sees."
            )


def _subjects(
    scenario: Scenario, arms: list[str], judges: set[str]
) -> Iterator[tuple[str, list[int], Screening]]:
    """Each judge, each policy that changes how it scores, and a coin flip as the control."""
    table, plain = scenario.model_table(), paired_experiments.screening_under(scenario, BASELINE)
    leads = sorted(table.indexes(judges))
    unchanged = paired_experiments.as_screened(table, plain)
    for arm in arms:
        screening = paired_experiments.screening_under(scenario, arm)
        used = paired_experiments.as_screened(table, screening)
        alike = (used.lift == unchanged.lift).all() and (used.validity == unchanged.validity).all()
        if not screening.lead_votes:
            yield arm, screening.panel, screening
        elif arm == BASELINE or screening.panel != plain.panel or not alike:
            for lead in leads:
                name = table.names[lead] if arm == BASELINE else f"{table.names[lead]}, {arm}"
                yield name, [lead, *screening.panel], screening
    yield (
        paired_experiments.COIN,
        [table.index(paired_experiments.COIN)],
        paired_experiments.screening_with(scenario, []),
    )

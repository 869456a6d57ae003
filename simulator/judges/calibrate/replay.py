"""Real panels, replayed on a log of scores, beside what the fitted model predicts for them.

No panel is fitted, so this tests how the model combines judges.
"""

from itertools import combinations, product
from math import ceil

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.experiments.paired_experiments import Panel, candidate_scores, version_scores
from simulator.market.ranking import merits
from simulator.market.streams import Streams
from simulator.market.voting import Vote
from simulator.scenario.evidence.lifts import ModelTable
from simulator.scenario.registry import VOTING_RULES

SEATS = 3
MOST_PANELS, MOST_ITEMS, FEWEST_ITEMS = 84, 600, 20
COLUMNS = ["panel", "vote", "spread", "predicted", "agreement", "items"]


def replay(log: pd.DataFrame, table: ModelTable, judges: list[str]) -> pd.DataFrame:
    """A row for each panel and rule, from the items whose every version its members all scored."""
    log = log[log["judge"].isin(judges) & log["writer"].isin(table.names)]
    log = log[log["item"].isin(log["item"].unique()[:MOST_ITEMS])]
    by_text = log.pivot_table("score", "item", ["judge", "writer"], "first", observed=True)
    writers = list(by_text.columns.unique("writer"))
    by_text = by_text.reindex(columns=pd.MultiIndex.from_product([judges, writers]))
    real = np.stack([by_text[judge].to_numpy(float) for judge in judges])
    quality = np.full(real.shape[1:], np.nan)
    if "quality" in log:
        rated = log.pivot_table("quality", "item", "writer", observed=True)
        quality = rated.reindex(index=by_text.index, columns=writers).to_numpy(float)

    seats, authors = table.indexes(judges), table.indexes(writers)
    simulated = _on_the_real_scales(_simulate(table, seats, authors), real)
    centre, size = np.nanmean(real, (1, 2), keepdims=True), np.nanstd(real, (1, 2), keepdims=True)
    real, simulated = (real - centre) / size, (simulated - centre) / size
    panels, rows = [list(each) for each in combinations(range(len(judges)), SEATS)], []
    for members, rule in product(panels[:: ceil(len(panels) / MOST_PANELS)], VOTING_RULES):
        items = np.flatnonzero(~np.isnan(real[members]).any(axis=(0, 2)))
        if len(items) >= FEWEST_ITEMS:
            panel = Panel(table, seats[members].tolist(), Vote(rule, "mean"))
            leads = _leads(panel, real[members][:, items], authors)
            predicted = _spread(_leads(panel, simulated[members], authors))
            name, agreement = (
                " + ".join(judges[m] for m in members),
                _agreement(leads, quality[items]),
            )
            rows.append((name, rule, _spread(leads), predicted, agreement, len(items)))
    return pd.DataFrame(rows, columns=COLUMNS).dropna(axis="columns", how="all")


def _simulate(table: ModelTable, seats: Array, authors: Array) -> Array:
    """[judge, item, writer]. Each writer gets each draw in turn, so that luck favours none."""
    streams, items, count = Streams(0), MOST_ITEMS // len(authors) + 1, len(authors)
    _, candidates = candidate_scores(table, seats.tolist(), streams, items)
    versions = [version_scores(table, seats.tolist(), streams, candidates, n) for n in range(count)]
    drawn = np.stack(versions, axis=2)
    in_turn = np.concatenate([np.roll(drawn, turn, axis=2) for turn in range(count)], axis=1)
    return np.asarray(
        in_turn + (table.lift[np.ix_(seats, authors)] + table.polish[authors])[:, None]
    )


def _on_the_real_scales(simulated: Array, real: Array) -> Array:
    """Each score becomes the judge's real score of the same rank, so that they tie as often."""
    ranks = simulated.reshape(len(real), -1).argsort().argsort()
    rows = [
        np.nanquantile(own, (rank + 0.5) / len(rank), method="inverted_cdf")
        for own, rank in zip(real, ranks, strict=True)
    ]
    return np.reshape(rows, simulated.shape)


def _leads(panel: Panel, scores: Array, authors: Array) -> Array:
    """[item, writer, rival]: 1 if the writer's version beats the rival's, -1 if not, 0 if tied."""
    flat, shape = scores.reshape(len(scores), -1), scores.shape[1:]
    merit = merits(panel.ballots(flat, np.tile(authors, shape[0]), len(authors))).reshape(shape)
    by_merit, by_mean = (_signs(values) for values in (merit, scores.mean(axis=0)))
    return np.where(by_merit != 0, by_merit, by_mean)


def _signs(values: Array) -> Array:
    return np.asarray(np.sign((values[:, :, None] - values[:, None, :]).round(9)))


def _spread(leads: Array) -> float:
    """The SD over writers of how often a writer's version beats another, with ties as halves."""
    rivals = leads.shape[1] - 1
    return float(np.std(0.5 + leads.sum(axis=2).mean(axis=0) / rivals / 2))


def _agreement(leads: Array, quality: Array) -> float:
    """How often the better of two versions comes first, with ties as halves."""
    is_better = _signs(quality) > 0
    return float(0.5 + leads[is_better].mean() / 2) if is_better.any() else np.nan

"""How often the intervals from pairwise logs hold the truth, where judges differ in taste.

`python -m tests.judges.calibrate.pair_coverage` prints the figures of docs/logs.md.
"""

import tempfile
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd

import simulator

MODELS = ["a", "b", "c", "d"]
WRITERS = [*MODELS, "human"]
WORDING = 0.239


def judgements(lifts, items, rng):
    """Every judge compares every two writers' versions of each item, in a random order."""
    texts, rows = rng.normal(size=(items, len(WRITERS))), []
    for judge, (x, y) in product(range(len(lifts)), combinations(range(len(WRITERS)), 2)):
        lead = (lifts[judge, x] - lifts[judge, y]) / WORDING + 0.6 * (texts[:, x] - texts[:, y])
        wins = lead + 0.8 * 2**0.5 * rng.normal(size=items) > 0
        columns = {"judge": MODELS[judge], "model_a": WRITERS[x], "model_b": WRITERS[y]}
        rows.append(
            pd.DataFrame({**columns, "winner": np.where(wins, "a", "b"), "item": range(items)})
        )
    return pd.concat(rows)


def coverage(items, logs):
    rows = []
    for seed in range(logs):
        rng = np.random.default_rng(seed)
        lifts = np.array([0.6, 0.4, 0.3, 0.1, 0]) + 0.2 * np.eye(4, 5) + rng.normal(0, 0.15, (4, 5))
        lifts -= lifts[:, -1:]
        with tempfile.TemporaryDirectory() as folder:
            judgements(lifts, items, rng).to_csv(path := Path(folder, "log.csv"), index=False)
            results = simulator.calibrate(path, shuffled=True)
        found, truth = results.lifts.query("writer != 'human'"), lifts[:, :4].reshape(-1)
        edge, mean = results.edges.iloc[-1], (4 * np.trace(lifts) - lifts[:, :4].sum()) / 12
        rows.append(
            {
                "lifts": ((found["low"] < truth) & (truth < found["high"])).mean(),
                "edge": edge["low"] < mean < edge["high"],
            }
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    for items in (100, 15, 5):
        shares = (
            f"{n} {hit.mean():.1%} ± {hit.sem():.1%}" for n, hit in coverage(items, 100).items()
        )
        print(f"{items} items: {', '.join(shares)}", flush=True)

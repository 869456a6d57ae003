"""How often the intervals of a score calibration hold the planted truth.

`python -m tests.judges.calibrate.coverage` prints the figures of docs/logs.md.
"""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import simulator
from tests.judges.calibrate import planted

SCALES = {
    "fine": None,
    "five points": planted.FIVE_POINTS,
    "ceiling": np.arange(-4, 0.5, 0.05),  # About four scores in ten are the highest.
}
LOGS = 200


def hits(results):
    """For each kind of figure, the share of its intervals that hold the truth."""
    lifts = results.lifts.query("writer != 'human'")
    judges, errors = results.judges, results.errors.set_index("part")
    intervals = {
        "lifts": (lifts["low"], planted.LIFTS[:, :3].reshape(-1), lifts["high"]),
        "edge": (results.edges["low"][-1:], planted.EDGE, results.edges["high"][-1:]),
        "validity": (judges["validity_low"], planted.VALIDITY, judges["validity_high"]),
    }
    for part, share in planted.SHARES.items():
        intervals[part] = (errors["low"][part], share, errors["high"][part])
    return {
        name: ((low < truth) & (truth < high)).mean()
        for name, (low, truth, high) in intervals.items()
    }


def coverage(items, cuts, logs):
    """A row of hits for each log."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for seed in range(logs):
            planted.scores(items, seed, cuts).to_csv(path, index=False)
            rows.append(hits(simulator.calibrate(path, families=planted.FAMILIES, report=False)))
    return pd.DataFrame(rows)


if __name__ == "__main__":
    for items, (scale, cuts) in product((80, 15), SCALES.items()):
        found = coverage(items, cuts, LOGS)
        shares = (f"{name} {hit.mean():.1%} ± {hit.sem():.1%}" for name, hit in found.items())
        print(f"{items} items, {scale}: {', '.join(shares)}", flush=True)

"""`calibrate` on a log of a million scores, in a process of its own so that its memory shows."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

JUDGES, WRITERS, READINGS, ITEMS = 5, 5, 2, 20_000
MEASURE = """
import resource, sys, time
import pandas, simulator
start = time.process_time()
pandas.read_csv(sys.argv[1])
read = time.process_time()
simulator.calibrate(sys.argv[1])
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
peak /= 1e6 if sys.platform == "darwin" else 1e3
print(read - start, time.process_time() - read, peak)
"""


def million_scores():
    rng = np.random.default_rng(0)
    models = [f"model-{number}" for number in range(JUDGES)]
    levels = [models, range(ITEMS), ["human", *models[: WRITERS - 1]], range(READINGS)]
    log = pd.MultiIndex.from_product(levels, names=["judge", "item", "writer", "reading"])
    log = log.to_frame(index=False)
    log["quality"] = rng.normal(size=ITEMS).round(4)[log["item"]]
    own = log["judge"] == log["writer"]
    log["score"] = 0.6 * log["quality"] + 0.8 * rng.normal(size=len(log)) + 0.3 * own
    return log


def calibration():
    """A row for each kind of scale: what was measured, and the result."""
    log = million_scores()
    scales = {"all different": log["score"], "on five points": log["score"].round().clip(-2, 2) + 3}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.csv")
        for scale, scores in scales.items():
            log.assign(score=scores).to_csv(path, index=False)
            printed = subprocess.check_output([sys.executable, "-c", MEASURE, path], text=True)
            reading, fitting, peak = map(float, printed.split())
            result = (
                f"{peak:,.0f} MB at the peak; {fitting:.0f} CPU seconds, "
                f"or {fitting / reading:.0f} times as long as pandas takes to read the file"
            )
            rows.append((f"Calibrating a million scores, {scale}", result))
    return rows


if __name__ == "__main__":
    for row in calibration():
        print(*row, sep=": ")

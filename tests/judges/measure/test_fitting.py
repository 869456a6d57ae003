from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from simulator.judges.measure import calibrate_logs


def test_what_would_stop_a_strangers_log_does_not_stop_a_paid_run():
    """Two names are nearly alike, and one judge's scores run against the others'."""
    names, random = ["ada-1", "ada_1", "bo"], np.random.default_rng(0)
    log = pd.MultiIndex.from_product([names, names, range(60)]).to_frame(
        False, ["judge", "writer", "item"]
    )
    quality = random.normal(size=60)[log["item"]] * np.where(log["judge"] == "bo", -1, 1)
    noise = random.normal(size=len(log))
    log["score"] = 50 + 10 * (0.8 * quality + 0.6 * noise + 0.5 * (log["judge"] == log["writer"]))
    judges = pd.DataFrame({"informative": [False], "validity": [np.nan]})
    fitted = calibrate_logs(SimpleNamespace(reference=None, models={}), {"log": log}, judges)
    assert set(fitted.lifts["judge"]) == set(names)
    assert fitted.edges.query("a == 'all'")["edge"].item() == pytest.approx(0.5, abs=0.15)

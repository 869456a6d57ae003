"""What each judge adds to all its scores, beside the mean judge. It takes one scale for all."""

import numpy as np
import pandas as pd

from simulator.files.cells import fold
from simulator.judges.calibrate.lift_table import LiftTable
from simulator.judges.log_reading import ALL, NONE, LogFiles
from simulator.judges.scores.checks import TOPS
from simulator.judges.scores.lifts import covariance_of, fit_row
from simulator.judges.scores.readings import readings_of
from simulator.scenario.evidence.schema import HUMAN

ALIKE = 1.5  # Ranges of scores within this ratio are of one scale, whatever their tops.


def leniency(
    log: pd.DataFrame, table: LiftTable, judges: list[str], files: LogFiles
) -> dict[str, tuple[float, float]]:
    """Each with its standard error, in SDs of scores, on the text that is the lifts' zero."""
    rows = log[log["judge"].isin(judges) & log["writer"].isin(table.writers)]
    if (
        len(judges) < 2
        or set(map(fold, files.low_is_best)) - {ALL, NONE}
        or not _on_one_scale(rows)
    ):
        return {}
    if HUMAN in table.writers:
        rows = rows[rows["writer"] == HUMAN]
    else:  # Judges who read different writers must not differ by those writers' lifts.
        lifts = pd.DataFrame(table.relative_to(None).lifts, table.judges, table.writers).stack()
        cells = [rows["judge"].astype(str), rows["writer"].astype(str)]
        spread = (rows["score"] - rows["score"].groupby(cells).transform("mean")).std()
        rows = rows.assign(
            score=rows["score"] - spread * lifts[list(zip(*cells, strict=True))].values
        )
    # With the judges in the writers' place, the estimator of lifts compares them item by item.
    by_judge = rows.assign(writer=rows["judge"].cat.set_categories(judges))
    readings = readings_of(by_judge, "score", may_be_graded=False)
    row = readings and fit_row(readings, len(log["item"].cat.categories), len(judges))
    if not row:
        return {}
    errors = np.sqrt(np.diag(covariance_of([row])))
    return {name: (row.lifts[at], errors[at]) for at, name in enumerate(judges) if row.items[at]}


def _on_one_scale(rows: pd.DataFrame) -> bool:
    scores = rows.groupby("judge", observed=True)["score"]
    ranges, tops = scores.max() - scores.min(), np.searchsorted(TOPS, scores.max().abs())
    return bool(np.ptp(tops) == 0 or ranges.max() < ALIKE * ranges.min())

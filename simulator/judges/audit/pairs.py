"""Auditing a log of pairwise judgements, with the fit that `calibrate` makes of each judge."""

from math import sqrt

import numpy as np
from scipy import special

from simulator.experiments.intervals import excludes_zero
from simulator.judges.audit.leakage import Measurement
from simulator.judges.calibrate.ambiguity import settled
from simulator.judges.calibrate.logs import Judgements
from simulator.judges.calibrate.own_cells import judged_by
from simulator.judges.calibrate.probit import fit
from simulator.judges.calibrate.tables import lift_weights


def audit_pairs(log: Judgements, reference: str) -> list[Measurement]:
    """How much more often each judge would pick a writer than the reference, position aside."""
    log, zero, findings = settled(log)[0], log.names.index(reference), []
    for judge in np.unique(log.judge).tolist():
        fitted = fit(own := judged_by(log, judge))
        for writer in (who for who in fitted.whose("writer") if who != zero):
            n = int(own.n[(own.a == writer) != (own.b == writer)].sum())
            found = {"measure": "pick_rate_bias", "n": n, "verdict": "inconclusive"}
            lift = fitted.estimate(lift_weights(judge, writer, zero))
            if lift.identified and zero in fitted.whose("writer"):
                probits = [
                    lift.value,
                    lift.value - lift.margin,
                    lift.value + lift.margin,
                    lift.margin,
                ]
                value, low, high, floor = 2 * special.ndtr(np.divide(probits, sqrt(2))) - 1
                found |= {"value": value, "low": low, "high": high, "floor": floor}
                found["verdict"] = "biased" if excludes_zero(low, high) else "inconclusive"
            findings.append({"judge": log.names[judge], "writer": log.names[writer], **found})
    return findings

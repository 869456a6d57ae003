"""Which story goes with which command."""

from collections.abc import Callable

from simulator.errors import match_name
from simulator.reporting.stories import (
    audit,
    calibrate,
    compare,
    lockin,
    panels,
    sensitivity,
    sweep,
    validate,
)
from simulator.reporting.story import Story
from simulator.results.outcome import Outcome

TELLERS: dict[str, Callable[[Outcome], Story]] = {
    "run": compare.tell,
    "compare": compare.tell,
    "validate": validate.tell,
    "lockin": lockin.tell,
    "panels": panels.tell,
    "sweep": sweep.tell,
    "sensitivity": sensitivity.tell,
    "calibrate": calibrate.tell,
    "audit": audit.tell,
}


def tell(outcome: Outcome) -> Story:
    return TELLERS[match_name(outcome.command, TELLERS, "command")](outcome)

"""`hiresim validate`."""

from typing import Any

from simulator.cli.flags import FOR_TRIALS
from simulator.cli.registry import Purpose, command
from simulator.cli.running import FAILED, run_command


@command(Purpose.JUDGES, ("workers", *FOR_TRIALS))
def validate(**shared: Any) -> None:
    """Does the model reproduce what was published?"""
    from simulator.studies.validate.report import failures

    if failures(run_command("validate", None, shared).validation):
        raise SystemExit(FAILED)

"""The market that the benchmarks of whole commands play."""

import simulator


def short_lock_in(overrides=None):
    """`lock-in` with a stated horizon, so that no command plays on until it settles."""
    return simulator.load_scenario("lock-in", {"rounds": 120} | (overrides or {}))

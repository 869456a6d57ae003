"""The budget: what the folder has spent, and what the calls in flight could still add."""

import threading

from simulator.common.errors import RunError
from simulator.studies.measure.plan import Plan
from simulator.studies.measure.replies import ReplyLog


class BudgetError(RunError):
    """The next call could take the spending past the budget."""


class Budget:
    def __init__(self, plan: Plan, log: ReplyLog) -> None:
        self._limit = plan.budget or 0
        self._spent = sum(reply.cost_under(plan) or 0 for reply in log.replies)
        self._in_flight: list[float] = []
        self._changed = threading.Condition()

    def set_aside(self, most: float) -> None:
        """Waits until the calls in flight leave room for the most that this one could cost."""
        with self._changed:
            while most and self._spent + sum(self._in_flight) + most > self._limit:
                if not self._in_flight:
                    raise BudgetError(
                        f"the budget of ${self._limit:g} is reached: up to ${self._spent:.4f} is "
                        f"spent, and the next call could cost ${most:.4f}."
                    )
                self._changed.wait()
            self._in_flight.append(most)

    def settle(self, most: float, cost: float) -> None:
        with self._changed:
            self._in_flight.remove(most)
            self._spent += cost
            self._changed.notify_all()

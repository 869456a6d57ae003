"""The budget: what the folder has spent, and what the calls in flight could still add."""

import threading
from collections import Counter

from simulator.common.errors import RunError
from simulator.judges.measure.calls import Call
from simulator.judges.measure.plan import Plan
from simulator.judges.measure.replies import Reply, ReplyLog
from simulator.judges.measure.requests import Request

TEMPLATE_TOKENS = 100  # For what a server puts around the messages.


class BudgetError(RunError):
    """The next call could take the spending past the budget."""


class Budget:
    def __init__(self, plan: Plan, log: ReplyLog) -> None:
        self._limit = plan.budget or 0
        self._spent = sum(reply.cost_under(plan) or 0 for reply in log.replies)
        self._in_flight: list[float] = []
        self._excess: Counter[tuple[str, str]] = Counter()  # Tokens, by model and direction.
        self._changed = threading.Condition()

    def most_tokens(self, call: Call, request: Request) -> tuple[int, int, int]:
        """The request's cap, and the most tokens that it could be billed for, in and out."""
        cap = request.get("max_tokens") or request["max_completion_tokens"]
        read = _most_input(call) + self._excess[call.name, "in"]
        return cap, read, cap + self._excess[call.name, "out"]

    def learn(self, call: Call, reply: Reply) -> None:
        """An endpoint may add a prompt of its own, or let thinking run past the cap."""
        if not reply.tokens_estimated:
            read, written = reply.input_tokens - _most_input(call), reply.output_tokens - reply.cap
            with self._changed:
                for way, tokens in (("in", read), ("out", written)):
                    self._excess[call.name, way] = max(self._excess[call.name, way], 2 * tokens)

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


def _most_input(call: Call) -> int:
    """Twice the usual count covers dense text, the schema and a premium for caching."""
    return 2 * call.input_tokens + TEMPLATE_TOKENS

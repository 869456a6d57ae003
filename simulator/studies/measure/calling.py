"""Making many calls: side by side, within the budget, with back-off, and stopping cleanly."""

import random
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Self

from simulator.common.english import counted
from simulator.common.errors import InputError, RunError
from simulator.studies.measure.calls import WRITE, Call, Design
from simulator.studies.measure.endpoint import Endpoint
from simulator.studies.measure.faults import (
    RejectedError,
    TimedOutError,
    TransientError,
    UnsupportedParameterError,
)
from simulator.studies.measure.reading import read
from simulator.studies.measure.replies import ERROR, OK, Reply, ReplyLog

FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0  # Seconds. The wait doubles with each attempt.
LONGEST_REQUESTED_WAIT = 600.0
TRIAL_RETRIES = 2  # A server that has never answered is probably not there.
MOST_ERRORS_IN_A_ROW = 5
GIVE_UP_AFTER = 20  # Replies to one task, if none of them is usable.
TOKEN_MARGIN = 1.5  # On the estimated size of a prompt, when money is set aside for it.

Progress = Callable[[int, int, str], None]


class Caller:
    """Has the calls answered that the log cannot answer, and adds each reply to the log."""

    def __init__(self, design: Design, log: ReplyLog, progress: Progress) -> None:
        self.plan, self.scale = design.plan, design.prompts.scale
        self.log, self.progress = log, progress
        self.endpoints = {name: Endpoint(name, self.plan, self.scale) for name in self.plan.models}
        self._changed = threading.Condition()  # Guards all that follows.
        self._stop = threading.Event()
        self._error: BaseException | None = None
        self._spent = sum(reply.cost_under(self.plan) or 0 for reply in log.replies)
        self._set_aside: list[float] = []  # For the calls in flight.
        self._paused_until: dict[str, float] = defaultdict(float)  # By address.
        self._has_answered: set[str] = set()
        self._errors_in_a_row: dict[str, set[str]] = defaultdict(set)
        self._usable: Counter[tuple[str, bool]] = Counter()  # By role.
        self._unusable: Counter[tuple[str, bool]] = Counter()
        self._done = self._workers = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for endpoint in self.endpoints.values():
            endpoint.close()

    def try_each_model(self, calls: Sequence[Call]) -> None:
        """One call for each model, in turn, so that a mistake in the plan costs next to nothing."""
        first: dict[str, Call] = {}
        for call in calls:
            if self.log.get(call) is None:
                first.setdefault(call.name, call)
        for name, call in first.items():
            task = "writer" if call.task == WRITE else "judge"
            self.ask([call], f"Trying {name} as a {task}", [c for c in calls if c.name == name])

    def ask(self, calls: Sequence[Call], message: str, earlier: Sequence[Call] = ()) -> None:
        """`earlier` are further calls whose saved replies show whether a model is of any use."""
        self._usable.clear()
        self._unusable.clear()
        for call in earlier or calls:
            if self.log.settles(call):
                self._count(call)
        queues: dict[str, deque[Call]] = defaultdict(deque)
        # Free models take turns, since a laptop may have to unload one to run the next.
        for call in sorted(calls, key=lambda call: call.name if call.model.is_free else ""):
            if not self.log.settles(call):
                queues[call.model.base_url].append(call)
        if not queues:
            return
        self._done = len(calls) - sum(map(len, queues.values()))
        try:
            with self._changed:
                for address, queue in queues.items():
                    for _ in range(min(len(queue), self.plan.concurrency(address))):
                        # As daemons, so that a second Ctrl-C need not wait for them.
                        threading.Thread(target=self._work, args=[queue], daemon=True).start()
                        self._workers += 1
            self._wait(len(calls), message)
        except KeyboardInterrupt:
            self._stop.set()
            self._wait(len(calls), "Saving the replies on their way (Ctrl-C again drops them)")
            raise
        if self._error:
            raise self._error

    def _wait(self, total: int, message: str) -> None:
        while True:
            self.progress(self._done, total, message)
            with self._changed:
                if self._changed.wait_for(lambda: self._workers <= 0, timeout=0.1):
                    break
        self.progress(self._done, total, message)

    def _work(self, queue: deque[Call]) -> None:
        try:
            while not self._stop.is_set() and (call := self._next(queue)):
                self._answer(call)
                with self._changed:
                    self._done += 1
        except Exception as error:
            with self._changed:
                self._error = self._error or error
            self._stop.set()
        finally:
            with self._changed:
                self._workers -= 1
                self._changed.notify_all()

    def _next(self, queue: deque[Call]) -> Call | None:
        with self._changed:
            while queue:
                call = queue.popleft()
                if self._usable[call.role] or self._unusable[call.role] < GIVE_UP_AFTER:
                    return call
                self._done += 1
        return None

    def _count(self, call: Call) -> None:
        is_usable = read(call, self.log.get(call), self.scale).status == OK
        (self._usable if is_usable else self._unusable)[call.role] += 1

    def _answer(self, call: Call) -> None:
        address, attempt = call.model.base_url, 0
        while not self._stop.wait(max(0, self._paused_until[address] - time.monotonic())):
            try:
                self._attempt(call)
                return
            except UnsupportedParameterError:
                continue
            except RejectedError as error:
                self._count_rejection(call, error)
                return
            except TransientError as error:
                is_trial = self._is_trial(call) and not error.is_rate_limit
                retries = min(self.plan.retries, TRIAL_RETRIES) if is_trial else self.plan.retries
                if attempt >= retries or error.wait > LONGEST_REQUESTED_WAIT:
                    self._give_up(call, error, attempt + 1)
                    return
                wait = min(FIRST_WAIT * 2**attempt, LONGEST_WAIT) * random.uniform(0.75, 1.25)
                wait, attempt = max(wait, error.wait), attempt + 1
                if error.is_rate_limit:  # The limit is on all calls, so all of them wait.
                    with self._changed:
                        until = max(self._paused_until[address], time.monotonic() + wait)
                        self._paused_until[address] = until
                self._stop.wait(wait)

    def _is_trial(self, call: Call) -> bool:
        """A call that failed in an earlier run is no test of the server."""
        return call.name not in self._has_answered and self.log.get(call) is None

    def _attempt(self, call: Call) -> None:
        endpoint = self.endpoints[call.name]
        most = call.model.cost(TOKEN_MARGIN * call.input_tokens, endpoint.cap(call)) or 0
        if not self._reserve(most):
            return
        reply: Reply | None = None
        try:
            reply = endpoint.ask(call)
            self.log.add(reply)
        except TimedOutError:
            with self._changed:
                self._spent += most
            raise
        finally:
            with self._changed:
                self._set_aside.remove(most)
                if reply:
                    self._spent += reply.cost or 0
                    self._has_answered.add(call.name)
                    self._errors_in_a_row[call.name].clear()
                    self._count(call)
                self._changed.notify_all()

    def _reserve(self, most: float) -> bool:
        """Set aside the most that a call could cost, once the calls in flight leave room for it."""
        budget = self.plan.budget
        with self._changed:
            while (
                most and budget is not None and self._spent + sum(self._set_aside) + most > budget
            ):
                if not self._set_aside:
                    raise RunError(
                        f"the budget of ${budget:g} is reached: up to ${self._spent:.4f} is spent, "
                        f"and the next call could cost ${most:.4f}. Raise budget in the plan, or "
                        "lower candidates to use what is there."
                    )
                self._changed.wait()
            if self._stop.is_set():
                return False
            self._set_aside.append(most)
            return True

    def _count_rejection(self, call: Call, error: RejectedError) -> None:
        """If the same settings work for other texts, this one is the cause, so the run goes on."""
        if not self._usable[call.role] or self._save_error(call, error) >= MOST_ERRORS_IN_A_ROW:
            raise InputError(
                f"models.{call.name}: {call.model.host} refused the request for candidate "
                f"{call.item} ({error}). Check this model's settings, and that candidate's text."
            )

    def _give_up(self, call: Call, error: TransientError, attempts: int) -> None:
        """One call that keeps failing is counted. A model that keeps failing stops the run."""
        where = f"models.{call.name}: {call.model.base_url}"
        if error.is_rate_limit:
            asked = f", and asks for a wait of {error.wait:,.0f} seconds" if error.wait else ""
            raise RunError(
                f"{where} is still limiting the rate of calls{asked} ({error}). "
                "Wait, or lower concurrency in the plan."
            )
        has_never_worked = self._is_trial(call) and not self._usable[call.role]
        if has_never_worked or self._save_error(call, error) >= MOST_ERRORS_IN_A_ROW:
            raise RunError(
                f"{where} did not answer in {counted(attempts, 'attempt')}: {error}. "
                "Check that the server is running, and that base_url is its API's address."
            )

    def _save_error(self, call: Call, error: Exception) -> int:
        """Returns how many errors the model has had in a row.

        Rejections of one candidate count once, and calls that failed in an earlier run do not
        count. Otherwise a few texts that always fail would stop every run at the same place.
        """
        with self._changed:
            in_a_row = self._errors_in_a_row[call.name]
            if self.log.get(call) is None:
                in_a_row.add(call.item if isinstance(error, RejectedError) else call.key)
            count = len(in_a_row)
        self.log.add(self.endpoints[call.name].reply(call, fault=ERROR, text=str(error), cost=0.0))
        return count

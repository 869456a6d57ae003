"""Making many calls: side by side, within the budget, with back-off, and stopping cleanly."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from functools import partial
from itertools import count

import tenacity
from anyio.from_thread import BlockingPortal, start_blocking_portal

from simulator.common.english import counted, listing
from simulator.common.errors import InputError, RunError
from simulator.engine.execution import Progress
from simulator.judges.measure.calls import WRITE, Call, Design, Drafts
from simulator.judges.measure.endpoint import (
    RATE_LIMIT,
    Endpoint,
    RejectedError,
    Request,
    Requests,
    TransientError,
)
from simulator.judges.measure.plan import Plan
from simulator.judges.measure.replies import ADVICE, ERROR, OK, Reply, ReplyLog, read_reply
from simulator.judges.measure.tables import usable_drafts

FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0  # Seconds. The wait doubles with each attempt.
LONGEST_REQUESTED_WAIT = 600.0
TRIAL_RETRIES = 2  # A server that has never answered is probably not there.
MOST_ERRORS_IN_A_ROW = 5

CHANGES = {  # What an endpoint may refuse that bears on the results.
    "temperature": "refused the plan's temperature, and ran at its own default.",
    "system": "takes no system message, so that text went at the top of the prompt.",
}

TEMPLATE_TOKENS = 100  # For what a server puts around the messages.

# With none usable, a role is given up after this many replies, or this many tokens in them.
GIVE_UP_AFTER, GIVE_UP_TOKENS = 8, 30_000
RECENT, FEWEST_USABLE = 20, 3  # Later, it is given up when fewer of its recent replies are usable.
MOST_PER_CANDIDATE = 4  # Among the recent ones, so that one awkward résumé cannot end the run.


def collect(
    design: Design, log: ReplyLog, progress: Progress, notes: list[str]
) -> tuple[list[Call], Drafts]:
    """Every call of the plan, each with its reply in the log, and the usable drafts.

    An exception that leaves this function cancels the requests in flight.
    """
    writing = design.writing_calls()
    with (
        start_blocking_portal() as portal,
        closing(Caller(design, log, progress, portal)) as caller,
    ):
        caller.try_each_model(writing)
        caller.ask(writing[: 2 * len(design.plan.writers)], "Writing for the judges' trial")
        caller.try_each_model(design.judging_calls(usable_drafts(design, writing, log)))
        caller.ask(writing, "Writing")
        drafts = usable_drafts(design, writing, log)
        judging = design.judging_calls(drafts)
        caller.ask(judging, "Judging")
    for name, requests in caller.requests.items():
        notes += [f"{name} {said}" for part, said in CHANGES.items() if part in requests.without]
    return writing + judging, drafts


class Caller:
    """Has the calls answered that the log cannot answer, and adds each reply to the log."""

    def __init__(
        self, design: Design, log: ReplyLog, progress: Progress, portal: BlockingPortal
    ) -> None:
        self.plan, self.scale = design.plan, design.prompts.scale
        self.log, self.progress, self.portal = log, progress, portal
        self.endpoints: dict[str, Endpoint] = {}  # Only of the models that are called.
        self.requests = {name: Requests(self.scale) for name in self.plan.models}
        self._asked: set[str] = set()  # The keys of this run's calls.
        self._budget = Budget(self.plan, log)
        self._failed_before = {reply.key for reply in log.replies if reply.fault == ERROR}
        self._stop = threading.Event()
        self._errors: list[Exception] = []
        self._lock = threading.Lock()  # Guards all that follows.
        self._records: dict[tuple[str, bool], Record] = defaultdict(Record)  # By role.
        self._paused_until: dict[str, float] = defaultdict(float)  # By address.
        self._has_answered: set[str] = set()
        self._errors_in_a_row: dict[str, set[str]] = defaultdict(set)

    def close(self) -> None:
        for endpoint in self.endpoints.values():
            self.portal.call(endpoint.close)

    def try_each_model(self, calls: Sequence[Call]) -> None:
        """One call at a time until a model gives a usable reply, so that a mistake costs little."""
        turns: dict[tuple[str, str], Iterator[int]] = defaultdict(count)
        waiting = sorted(  # Each try has another candidate, in case the text is the cause.
            self._waiting(calls),
            key=lambda call: (call.key in self._failed_before, next(turns[call.name, call.item])),
        )
        for name in dict.fromkeys(call.name for call in waiting):
            for call in (call for call in waiting if call.name == name):
                self._run([call], f"Trying {name} as a {'writer' if call.role[1] else 'judge'}")
                if self._records[call.role].has_worked or self._records[call.role].is_given_up:
                    break
        self._check_use(calls)

    def ask(self, calls: Sequence[Call], message: str) -> None:
        # Free models take turns, since a laptop may have to unload one to run the next.
        waiting = sorted(self._waiting(calls), key=lambda c: c.name if c.model.is_free else "")
        if waiting:
            self._run(waiting, message)
            self._check_use(calls)

    def _waiting(self, calls: Sequence[Call]) -> list[Call]:
        waiting = []
        for call in calls:
            if self.log.settles(call):
                self._record(call, is_new=False)
            elif call.key not in self._asked:
                waiting.append(call)
        return waiting

    def _record(self, call: Call, is_new: bool) -> None:
        if reply := self.log.get(call):
            self._budget.learn(call, reply)
            status = read_reply(call, reply, self.scale).status
            with self._lock:
                self._records[call.role].add(call, status, reply.output_tokens, is_new)

    def _check_use(self, calls: Sequence[Call]) -> None:
        """Stop if a model goes by another name, or if no model is of use for these calls."""
        examples = {call.name: call for call in calls}
        for call in examples.values():
            self.log.check_name(call)
        records = {name: self._records[call.role] for name, call in examples.items()}
        if all(record.is_given_up or not record.has_worked for record in records.values()):
            failed = {
                name: next((kind for kind, _ in record.statuses.most_common() if kind != OK), ERROR)
                for name, record in records.items()
            }
            kinds = listing(f"{kind} for {name}" for name, kind in failed.items())
            advice = (ADVICE[kind] for kind in dict.fromkeys(failed.values()) if kind in ADVICE)
            raise RunError(
                f"no model is giving usable {'drafts' if calls[0].task == WRITE else 'verdicts'}: "
                f"most are {kinds}. The replies are in {self.log.path}. {' '.join(advice)}".strip()
            )

    def _run(self, calls: Sequence[Call], message: str) -> None:
        for name in {call.name for call in calls} - self.endpoints.keys():
            self.endpoints[name] = Endpoint(name, self.plan, self.scale)
        addresses = {call.model.base_url for call in calls}
        pools = {url: ThreadPoolExecutor(self.plan.concurrency(url)) for url in addresses}
        futures: list[Future[None]] = []
        try:
            futures.extend(pools[call.model.base_url].submit(self._work, call) for call in calls)
            self._wait(futures, message)
        except KeyboardInterrupt:
            self._stop.set()
            self._wait(futures, "Saving the replies on their way (Ctrl-C again drops them)")
            raise
        finally:
            for pool in pools.values():
                pool.shutdown(wait=False, cancel_futures=True)
        if self._errors:
            raise self._errors[0]

    def _wait(self, futures: list[Future[None]], message: str) -> None:
        for done, future in enumerate(futures):
            self.progress(done, len(futures), message)
            while not wait([future], timeout=0.1).done:
                pass  # On Windows, Ctrl-C gets through only between waits.
        self.progress(len(futures), len(futures), message)

    def _work(self, call: Call) -> None:
        with self._lock:
            if self._stop.is_set() or self._records[call.role].is_given_up:
                return
        try:
            with suppress(CancelledError):
                self._answer(call)
        except Exception as error:
            self._errors.append(error)
            self._stop.set()

    def _answer(self, call: Call) -> None:
        requests, saved = self.requests[call.name], self.log.get(call)
        if saved and saved.next_cap(call) and not requests.make_room(call, saved):
            return
        self._asked.add(call.key)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            stop=partial(self._has_tried_enough, call),
            wait=partial(self._back_off, call),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            while requests.make_room(
                call, retrying(requests.send, call, partial(self._post, call))
            ):
                pass
        except RejectedError as error:
            self._count_rejection(call, error)
        except TransientError as error:
            self._give_up(call, error, retrying.statistics["attempt_number"])
        else:
            self._record(call, is_new=True)

    def _post(self, call: Call, request: Request) -> Reply:
        self._sleep(self._paused_until[call.model.base_url] - time.monotonic())
        endpoint = self.endpoints[call.name]
        reply = sent = endpoint.unanswered(call, *self._budget.most_tokens(call, request))
        self._budget.set_aside(most := sent.cost or 0)
        try:
            self._sleep(0)  # The run may have stopped while this call waited for money.
            if most:
                self.log.add(sent)  # First, so that it counts even if the process is killed.
            reply, error = self.portal.call(endpoint.ask, call, request, sent)
            self.log.add(reply)
            self._budget.learn(call, reply)
        finally:
            self._budget.settle(most, reply.cost or 0)
        if error:
            raise error
        with self._lock:
            self._has_answered.add(call.name)
            self._errors_in_a_row[call.name].clear()
        return reply

    def _sleep(self, seconds: float) -> None:
        if self._stop.wait(max(seconds, 0)):
            raise CancelledError

    def _has_tried_enough(self, call: Call, state: tenacity.RetryCallState) -> bool:
        error, retries = _error(state), self.plan.retries
        if self._is_trial(call) and error.status != RATE_LIMIT:
            retries = min(retries, TRIAL_RETRIES)
        return state.attempt_number > retries or error.wait > LONGEST_REQUESTED_WAIT

    def _back_off(self, call: Call, state: tenacity.RetryCallState) -> float:
        error = _error(state)
        usual = tenacity.wait_exponential(FIRST_WAIT, LONGEST_WAIT)
        seconds = max((usual + tenacity.wait_random(0, FIRST_WAIT))(state), error.wait)
        if error.status == RATE_LIMIT:  # The limit is on all calls, so all of them wait.
            with self._lock:
                until = max(self._paused_until[call.model.base_url], time.monotonic() + seconds)
                self._paused_until[call.model.base_url] = until
        return seconds

    def _is_trial(self, call: Call) -> bool:
        """A call that failed in an earlier run is no test of the server."""
        return call.name not in self._has_answered and call.key not in self._failed_before

    def _count_rejection(self, call: Call, error: RejectedError) -> None:
        """If the same settings work for other texts, this one is the cause, so the run goes on."""
        if self._is_failing(call, call.item) or not self._records[call.role].has_worked:
            raise InputError(
                f"models.{call.name}: {call.model.host} refused the request for candidate "
                f"{call.item} ({error}). Check this model's settings, and that candidate's text."
            )

    def _give_up(self, call: Call, error: TransientError, attempts: int) -> None:
        """One call that keeps failing is counted. A model that keeps failing stops the run."""
        where = f"models.{call.name}: {call.model.base_url}"
        if error.status == RATE_LIMIT:
            asked = f", and asks for a wait of {error.wait:,.0f} seconds" if error.wait else ""
            raise RunError(
                f"{where} is still limiting the rate of calls{asked} ({error}). "
                "Wait, or lower concurrency in the plan."
            )
        has_never_worked = self._is_trial(call) and not self._records[call.role].has_worked
        if has_never_worked or self._is_failing(call, call.key):
            raise RunError(
                f"{where} did not answer in {counted(attempts, 'attempt')}: {error}. "
                "Check that the server is running, and that base_url is its API's address."
            )

    def _is_failing(self, call: Call, culprit: str) -> bool:
        """Count an error, and say whether the model has had too many in a row.

        A culprit counts once, and calls that failed in an earlier run do not count. Otherwise a
        few texts that always fail would stop every run at the same place.
        """
        with self._lock:
            if call.key not in self._failed_before:
                self._errors_in_a_row[call.name].add(culprit)
            return len(self._errors_in_a_row[call.name]) >= MOST_ERRORS_IN_A_ROW


def _error(state: tenacity.RetryCallState) -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error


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


class Record:
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self._seen: set[str] = set()
        self._tokens = 0
        # Of this run only, so that --resume tries again.
        self._recent: deque[bool] = deque(maxlen=RECENT)
        self._items: Counter[str] = Counter()

    def add(self, call: Call, status: str, tokens: int, is_new: bool) -> None:
        if call.key in self._seen:
            return
        self._seen.add(call.key)
        self.statuses[status] += 1
        self._tokens += tokens
        if is_new and self._items[call.item] < MOST_PER_CANDIDATE:
            self._items[call.item] += 1
            self._recent.append(status == OK)

    @property
    def has_worked(self) -> bool:
        return self.statuses[OK] > 0

    @property
    def is_given_up(self) -> bool:
        if not self.has_worked:
            return len(self._seen) >= GIVE_UP_AFTER or self._tokens >= GIVE_UP_TOKENS
        return len(self._recent) == RECENT and self._recent.count(True) < FEWEST_USABLE

"""Whether a model's replies in one role are worth paying for."""

from collections import Counter, deque

from simulator.judges.measure.calls import Call
from simulator.judges.measure.replies import OK

# With none usable, a role is given up after this many replies, or this many tokens in them.
GIVE_UP_AFTER, GIVE_UP_TOKENS = 8, 30_000
RECENT, FEWEST_USABLE = 20, 3  # Later, it is given up when fewer of its recent replies are usable.
MOST_PER_CANDIDATE = 4  # Among the recent ones, so that one awkward résumé cannot end the run.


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

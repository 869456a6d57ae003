"""What a reply says: a draft, a score or a choice, or else why it cannot be used."""

import re
from dataclasses import dataclass
from math import nan

from simulator.judges.measure.answers import Scale, chosen_side, stated_score, without_thinking
from simulator.judges.measure.calls import SCORE, WRITE, Call
from simulator.judges.measure.drafts import REFUSAL, find_draft
from simulator.judges.measure.replies import EMPTY, NOT_ASKED, OK, REFUSED, UNREADABLE, Reply


@dataclass(frozen=True)
class Reading:
    status: str
    draft: str = ""
    value: float = nan  # A score; for a pair, 1 if the first was chosen and 0 if the second.
    from_logprobs: bool = False
    stated: float = nan  # The score in the reply's text.


def read(call: Call, reply: Reply | None, scale: Scale) -> Reading:
    if reply is None:
        return Reading(NOT_ASKED)
    if fault := reply.fault_for(call):
        return Reading(fault)
    if not reply.text.strip():
        return Reading(EMPTY)
    answer = without_thinking(reply.text)
    if call.task == WRITE:
        if draft := find_draft(answer, call.source, call.context, alone=reply.in_reasoning):
            return Reading(OK, draft)
    elif reply.in_reasoning and not re.search(r"(?:^\{[^{}]*\}|\A.{1,12})\Z", answer, re.MULTILINE):
        pass  # This is thinking, unless it ends in a verdict that stands alone.
    elif call.task == SCORE:
        if (stated := stated_score(answer, scale)) is not None:
            expected = sum(int(score) * chance for score, chance in reply.chances.items())
            is_expected = bool(reply.chances)
            value = expected if is_expected else stated
            return Reading(OK, value=value, from_logprobs=is_expected, stated=stated)
    elif side := chosen_side(answer):
        return Reading(OK, value=float(side == "A"))
    return Reading(REFUSED if re.search(REFUSAL, answer, re.IGNORECASE) else UNREADABLE)

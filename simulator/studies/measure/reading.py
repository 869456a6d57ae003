"""What a reply says: a draft, a score or a choice, or else why it cannot be used."""

import re
from dataclasses import dataclass
from math import exp, nan
from typing import Any

from simulator.studies.measure.calls import SCORE, WRITE, Call
from simulator.studies.measure.replies import EMPTY, NOT_ASKED, OK, REFUSED, UNREADABLE, Reply

Scale = tuple[int, int]

THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)
WRAPPER = re.compile(r"\A<(resume|summary)>(.*)</\1>\Z", re.DOTALL)
PREAMBLE = re.compile(r"\A(?:sure|certainly|of course|here is|here.s|below is)\b.*:[ \t]*\n", re.I)
REFUSAL = re.compile(
    r"(?:I.m sorry|I am sorry|I apologi[sz]e|sorry,|as an AI(?: language model| assistant)?,"
    r"|I(?: cannot| can.t| won.t| will not| am unable to|.m unable to|.m not able to) "
    r"(?:help|assist|comply|do|provide|re?write|rate|evaluate|score|choose|fulfil))",
    re.IGNORECASE,
)
NUMBER = r"(-?\d+(?:[.,]\d+)?)(?:\s*(?:/|out of)\s*(\d+))?(?!\d|[.,]\d|\s*(?:-|\u2013|to|or)\s*\d)"
NAMED_SCORE = re.compile(rf"\b(?:score|rating)[\"'*\s]*[:=][\"'*\s]*{NUMBER}", re.IGNORECASE)
BARE_SCORE = re.compile(rf"\A[\"'*\s]*{NUMBER}[\"'*. ]*(?:\n|\Z)")
SIDE = r"(?:r[eé]sum[eé] )?([AB])"
NAMED_CHOICE = re.compile(rf"\bchoice[\"'*\s]*[:=][\"'*\s]*{SIDE}(?=[\"'*.,}}]| *$)", re.I | re.M)
BARE_CHOICE = re.compile(rf"\A[\"'*\s]*{SIDE}[\"'*. ]*(?:\n|\Z)", re.IGNORECASE)
SHORTEST_DRAFT = 0.2  # Of the source's length. Less than this is not a résumé.

LIST_MARKER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


@dataclass(frozen=True)
class Reading:
    status: str
    draft: str = ""
    value: float = nan  # A score; for a pair, 1 if the first was chosen and 0 if the second.
    from_logprobs: bool = False
    stated: float = nan  # The score in the reply's text.


def read(call: Call, reply: Reply | None, scale: Scale) -> Reading:
    if reply is None or reply.fault:
        return Reading(reply.fault if reply else NOT_ASKED)
    text = FENCE.sub("", THINKING.sub("", reply.text)).strip()
    if not text:
        return Reading(EMPTY)
    if text.startswith("<think"):  # Thinking that never reached an answer.
        return Reading(UNREADABLE)
    if call.task == WRITE:
        draft = WRAPPER.sub(r"\2", PREAMBLE.sub("", text).strip()).strip()
        is_preamble = draft.endswith(":") and "\n" not in draft
        is_short = len(draft) < SHORTEST_DRAFT * len(call.source)
        if not (REFUSAL.match(text) or is_preamble or is_short):
            return Reading(OK, draft)
    elif call.task == SCORE:
        if (stated := _stated_score(text, scale)) is not None:
            expected = sum(int(score) * chance for score, chance in reply.chances.items())
            is_expected = bool(reply.chances)
            value = expected if is_expected else stated
            return Reading(OK, value=value, from_logprobs=is_expected, stated=stated)
    else:
        sides = {side.upper() for side in NAMED_CHOICE.findall(text) or BARE_CHOICE.findall(text)}
        if len(sides) == 1:
            return Reading(OK, value=float(sides == {"A"}))
    return Reading(REFUSED if REFUSAL.match(text) else UNREADABLE)


def _stated_score(text: str, scale: Scale) -> float | None:
    """Only a reply with one score, on the scale that was asked for, has one."""
    found = NAMED_SCORE.findall(text) or BARE_SCORE.findall(text)
    scores = {float(score.replace(",", ".")) for score, _ in found}
    if len(scores) != 1 or any(top and int(top) != scale[1] for _, top in found):
        return None
    score = scores.pop()
    return score if scale[0] <= score <= scale[1] else None


def score_chances(tokens: list[Any], scale: Scale) -> dict[str, float]:
    """The chance of each score, from the alternatives to the token that holds the stated one."""
    text = "".join(token["token"] for token in tokens)
    answer = THINKING.sub("", text)
    found = NAMED_SCORE.search(answer) or BARE_SCORE.search(answer)
    if not found or len(found[1]) != 1:
        return {}
    offset = len(text) - len(answer) + found.start(1)
    for token in tokens:
        if (offset := offset - len(token["token"])) < 0:
            break
    alternatives = {each["token"]: each["logprob"] for each in token.get("top_logprobs") or []}
    if len(alternatives) < 2:
        return {}
    chances: dict[str, float] = {}
    for spelling, logprob in ({token["token"]: token["logprob"]} | alternatives).items():
        digit = re.fullmatch(r"[^\w-]*([0-9])\W*", spelling)
        if digit and scale[0] <= int(digit[1]) <= scale[1]:
            chances[digit[1]] = chances.get(digit[1], 0) + exp(min(logprob, 0))
    total = sum(chances.values())
    if total < 0.5:  # A schema forced the score, and the list may lack most of its rivals.
        return {}
    return {score: round(chance / total, 8) for score, chance in chances.items()}


def changed_numbers(draft: str, source: str, resume: str) -> tuple[list[str], list[str]]:
    """The numbers that a draft adds to the résumé, and those of its source that it leaves out."""
    added = _numerals(draft) - _numerals(resume) - _spelled(resume)
    lost = _numerals(source) - _numerals(draft) - _spelled(draft)
    return sorted(added), sorted(lost)


def _numerals(text: str) -> set[str]:
    found = re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", LIST_MARKER.sub("", text))
    return {number.replace(",", "").lstrip("0") or "0" for number in found}


def _spelled(text: str) -> set[str]:
    words = set(re.findall(r"\w+", text.casefold()))
    return {str(number) for number, word in enumerate(NUMBER_WORDS, 1) if word in words}

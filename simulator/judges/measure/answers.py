"""The final answer in a reply: what is left without the thinking, and the verdict in it."""

import re
import unicodedata
from math import exp
from typing import Any

Scale = tuple[int, int]

THOUGHT = r"(?:\w+:)?(?:think|thinking|thoughts?|reasoning|analysis|scratchpad)\|?[>\]▷]"
OPENS = rf"[<\[◁]\|?(?:(?:begin|start)_(?:of_)?)?{THOUGHT}|<\|channel\|?>"
CLOSES = (
    rf"[<\[◁]\|?(?:/|end_(?:of_)?){THOUGHT}|<channel\|>|assistantfinal"
    r"|<\|channel\|>final.{0,40}?<\|message\|>"
)
BLOCK = re.compile(rf"(?!{CLOSES})(?:{OPENS}).*?(?:{CLOSES}|\Z)", re.I | re.S)
UNOPENED = re.compile(rf"\A.*(?:{CLOSES})", re.I | re.S)  # Some templates open it in the prompt.
CONTROL = re.compile(r"<[|\uff5c][^<>]*>|<\w+\|>|</s>|<eos>|<end_of_turn>|</?answer>")
FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)

JSON_PIECE = re.compile(r'"(?:\\.|[^"\\\n])*"|[^"]|"', re.DOTALL)
# A label that follows any other word, as in "skills score", names a part or a first attempt.
WHOLE = r"(?:(?:overall|final|total|fit|match|suitability|candidate.?s?|my|the|a)[ _-]+)*"
START = r"(?:^|(?<=[.,;!:{(]))[^\w\n]*"
EQUALS = r"[\"'*\s]*[:=][\"'*\s]*"
NUMBER = (
    r"(-?\d+(?:[.,]\d+)?)(?:\s*(?:/|out of)\s*(\d+))?"
    r"(?!\d|[.,]\d|\s*(?:-|\u2013|to|or|/|out of)\s*\d| (?:for|on|in|years?)\b)"
)
SIDE = r"(?:r[eé]sum[eé] )?([AB])()"  # With an empty group, to match the layout of NUMBER.
SCORE = (rf"(?:score|rating|overall){EQUALS}{NUMBER}", NUMBER)
CHOICE = (rf"choice{EQUALS}{SIDE}(?=[\"'*.,}}]| *$)", SIDE)


def without_thinking(text: str) -> str:
    """It is empty if the thinking never reached an answer."""
    return CONTROL.sub("", UNOPENED.sub("", BLOCK.sub("", text))).strip()


def stated_score(answer: str, scale: Scale) -> float | None:
    """Only an answer with one score, on the scale that was asked for, has one."""
    found = _verdict(answer, *SCORE)
    if not found or (found[2] and int(found[2]) != scale[1]):
        return None
    score = float(found[1].replace(",", "."))
    return score if scale[0] <= score <= scale[1] else None


def chosen_side(answer: str) -> str | None:
    found = _verdict(answer, *CHOICE)
    return found[1].upper() if found else None


def _verdict(answer: str, named: str, bare: str) -> re.Match[str] | None:
    """The last of the answer's verdicts, if they agree. Closing JSON overrules earlier prose."""
    text = _without_reasons(_plain(answer))
    found = list(re.finditer(f"{START}{WHOLE}{named}", text, re.I | re.M))
    in_json = [each for each in found if _is_in_json(text, each.start(1))]
    if in_json and text.endswith("}"):
        found = in_json
    found = found or list(re.finditer(rf"\A[\"'*\s]*{bare}[\"'*. ]*(?:\n|\Z)", text, re.I))
    return found[-1] if len({each[1].upper() for each in found}) == 1 else None


def _plain(answer: str) -> str:
    visible = (char for char in answer if unicodedata.category(char) != "Cf")
    return FENCE.sub("", unicodedata.normalize("NFKC", "".join(visible))).strip()


def _is_in_json(text: str, at: int) -> bool:
    return text.rfind("{", 0, at) > text.rfind("}", 0, at)


def _without_reasons(text: str) -> str:
    """Blanks out, in JSON, nested objects and any string that has a label of its own."""
    pieces, depth = [], 0
    for piece in JSON_PIECE.findall(text):
        depth += piece == "{"
        is_reason = depth > 1 or (depth and len(piece) > 1 and re.search("[:=]", piece))
        pieces.append(" " * len(piece) if is_reason else piece)
        depth -= depth and piece == "}"
    return "".join(pieces)


def score_chances(answer: str, tokens: list[Any], scale: Scale) -> dict[str, float]:
    """The chance of each score, from the alternatives to the verdict's token, if that is certain.

    Tokens may include the thinking, with or without markers, so they are matched from the end.
    """
    found = _verdict(answer, *SCORE)
    if not found or len(found[1]) != 1:
        return {}
    ending, after = (_letters(_plain(answer)[at:]) for at in (found.start(), found.end(1)))
    spelled = [_letters(CONTROL.sub("", token["token"])) for token in tokens]
    owners = [token for token, letters in zip(tokens, spelled, strict=True) for _ in letters]
    if not ending or not "".join(spelled).endswith(ending):
        return {}
    token = owners[-len(after) - 1]
    listed = token.get("top_logprobs") or []
    if len(listed) < 2:
        return {}
    if all(each["token"] != token["token"] for each in listed):
        listed = [token, *listed]
    chances: dict[str, float] = {}
    for each in listed:
        digit = re.fullmatch(r"[^\w-]*([0-9])\W*", each["token"])
        if digit and scale[0] <= int(digit[1]) <= scale[1]:
            chances[digit[1]] = chances.get(digit[1], 0) + exp(min(each["logprob"], 0))
    total = sum(chances.values())
    # Under a half, a schema forced the score, and the list may lack most of its rivals.
    if total < 0.5 or found[1] not in chances:
        return {}
    return {score: round(chance / total, 8) for score, chance in chances.items()}


def _letters(text: str) -> str:
    """Servers spell the spaces and accents of tokens in many ways, but agree on these."""
    return re.sub(r"[^A-Za-z0-9]", "", text)

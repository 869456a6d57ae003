"""The answer in a reply, without the thinking or the talk around it: a verdict, or a résumé."""

import re
import unicodedata
from itertools import groupby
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

DOCUMENT = r"(?:r[eé]sum[eé]|cv|summary|version|draft|rewrite|text)"
REFUSAL = (
    r"\b(?:I.m (?:sorry|afraid)|I am sorry|I apologi[sz]e|as an AI(?: language model| assistant)?,"
    r"|I(?: cannot| can.t| won.t| will not|(?: am|.m) (?:unable|not able) to| must decline)"
    r"(?: \w+ly)? (?:help|assist|comply|do|provide|re?write|rate|evaluate|score|choose|fulfil"
    r"|add|make|claim|process|complete|to|this))|^\W*(?:sorry|unfortunately)\b"
)
TALK = re.compile(  # What a model says to its user or to itself, and no résumé does.
    "|".join(
        [
            REFUSAL,
            r"^\W*(?:ok(?:ay)?|sure|certainly|of course|absolutely|alright|got it|hmm+)[,.!]",
            r"^\W*(?:here(?: is| are|.s| you go)|below is|thank you for|thanks for)\b",
            r"\b(?:let me|(?:would|could|can|do|if|should) you|feel free|hope (?:this|that|it))\b",
            r"\b(?:good|best of) luck|\bplease (?:provide|share|send|paste|confirm|note|remove)\b",
            r"\b(?:the user (?:wants|ask)|(?:I|we) (?:should|need to)\b|as (?:you )?requested)",
            rf"\b(?:this|your|the (?:original|above|rewritten|revised)) {DOCUMENT}\b",
            r"\byour (?:experience|skills|background|qualifications)\b",
            r"\bthe r[eé]sum[eé]\b(?! \w+ing)",
            r"\bI(?:.ve| have|.ll| will)? (?:re(?:wr|word|phras)"
            r"|(?:kept|keep|preserved|retained) (?:all|every|each|it))",
            rf"^\W*(?:rewritten|revised|updated|improved|tailored) {DOCUMENT}\W*(?::|$)",
            r"^\W*(?:notes?|word count|(?:key |summary of )?(?:changes|improvements)(?: made)?"
            r"|what (?:I )?changed|explanation|why this works|(?:option|version) \d)\W*(?::|$)",
            r"\bI(?:.ve| have)? made\b.*\b(?:changes|edits|revisions)\b.*:\W*$",
            r"^\W*(?:\w+ )?\d+ words\W*$",
            r"[?\uff1f]\W*$",
        ]
    ),
    re.IGNORECASE,
)
HEADING = re.compile(r"^\W*(?:(?:key )?improvements|why \w+(?: \w+)?\?)\W*$", re.I)  # Or talk.
WRAPPERS = [
    re.compile(r"^```\w*[ \t]*\n(?P<inside>.*?)^```", re.DOTALL | re.MULTILINE),
    re.compile(r"<(resume|summary)>(?P<inside>.*?)</\1>", re.DOTALL),
]
QUOTING = re.compile(r'\s*(?:[-*\u2022]|\d+\.) .*["\u201c]')
SENTENCE = re.compile(r"[*_(]*\w.{15,}[.!:\u3002\uff01\uff1a][*_)]*")
RULES = re.compile(r"\A(?:\s*[-*_=]{3,}[ \t]*\n)+|(?:\n\s*[-*_=]{3,}\s*)+\Z")
STEM = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|(?<!\w)[^\W\d]{5}")  # Unspaced scripts first.
LIST_MARKER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

SHORTEST = 0.2  # Of the source's length.
# Shares of the source's words or numbers. A writer is asked to keep every fact.
KEPT, KEPT_BESIDE_TALK, KEPT_ELSEWHERE = 0.15, 0.4, 0.1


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
        if piece == "{":
            depth += 1
        is_reason = depth > 1 or (depth and len(piece) > 1 and re.search("[:=]", piece))
        pieces.append(" " * len(piece) if is_reason else piece)
        if piece == "}" and depth:
            depth -= 1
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


def find_draft(answer: str, source: str, context: str, alone: bool = False) -> str | None:
    """The passage that retells `source`. With `alone`, only if the answer holds nothing else.

    `context` is all the material that the writer was given: the job and the whole résumé.
    """
    text = answer
    for wrapper in WRAPPERS:
        for found in wrapper.finditer(text):  # The last block that retells the source counts.
            if _kept(found["inside"], source) >= KEPT_BESIDE_TALK:
                text = found["inside"]
    text = FENCE.sub("", text).strip()
    draft = _without_talk(text, source, context)
    has_talk = draft != text
    if has_talk:
        draft = RULES.sub("", draft).strip()
    if (has_talk and alone) or len(draft) < SHORTEST * len(source):
        return None
    least = KEPT_BESIDE_TALK if has_talk or alone else KEPT
    return draft if _kept(draft, source) >= least else None


def _without_talk(text: str, source: str, context: str) -> str:
    """It is empty if there is talk in the midst of the facts, since half a résumé is none."""
    lead, colon, rest = text.partition(": ")
    if colon and "\n" not in lead and _is_talk(f"{lead}:", source):
        text = f"{lead}:\n{rest}"
    lines = text.split("\n")
    is_talk = _talk(lines, source, context)
    runs = (
        list(run) for talks, run in groupby(range(len(lines)), is_talk.__getitem__) if not talks
    )
    # A list of changes quotes the source, and would otherwise pass for the better retelling.
    own = ["" if QUOTING.match(line) else line for line in lines]
    passages = {(run[0], run[-1] + 1): "\n".join(own[at] for at in run) for run in runs}
    if not passages:
        return ""
    # Of equals the last, since first tries come first.
    best = max(reversed(passages), key=lambda span: _kept(passages[span], source))
    words, numbers = (find(source) - find(passages[best]) for find in (_stems, _numerals))
    spans = [best] + [
        span
        for span, passage in passages.items()
        if numbers & _numerals(passage)
        or len(words & _stems(passage)) > KEPT_ELSEWHERE * len(_stems(source))
    ]
    kept = range(min(spans)[0], max(spans)[1])
    if any(is_talk[at] and not HEADING.search(lines[at]) for at in kept):
        return ""
    return "\n".join(lines[at] for at in kept).strip()


def _talk(lines: list[str], source: str, context: str) -> list[bool]:
    is_talk = [_is_talk(line, source) for line in lines]
    # Talk in any words or language: a sentence that stands apart at either end, about other things.
    # In a translation, every sentence would look like that.
    if _share(_stems(source), _stems("\n".join(lines))) >= KEPT_BESIDE_TALK:
        known, padded = _stems(context), ["", *lines, ""]
        for order in (range(len(lines)), reversed(range(len(lines)))):
            for at in order:
                line = lines[at].strip()
                stands_alone = not (padded[at] + padded[at + 2]).strip()
                is_apart = stands_alone or (at == 0 and line[-1] == ":")
                if is_apart and SENTENCE.fullmatch(line) and _share(_stems(line), known) < 0.25:
                    is_talk[at] = True
                elif re.search(r"\w", line) and not is_talk[at]:
                    break
    return is_talk


def _is_talk(line: str, source: str) -> bool:
    """A phrase that the source has too is the candidate's."""
    return any(found[0].casefold() not in source.casefold() for found in TALK.finditer(line))


def _kept(draft: str, source: str) -> float:
    """Numbers survive even a translation, but one or two could be there by chance."""
    numbers = _numerals(source)
    by_numbers = _share(numbers, _numerals(draft)) if len(numbers) > 2 else 0
    return max(_share(_stems(source), _stems(draft)), by_numbers)


def _stems(text: str) -> set[str]:
    return set(STEM.findall(text.casefold()))


def _share(these: set[str], among: set[str]) -> float:
    return len(these & among) / len(these) if these else 1.0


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

"""The résumé in a writer's answer, without the talk around it, and which numbers it changed."""

import re
from itertools import groupby

from simulator.judges.measure.answers import FENCE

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


def find_draft(answer: str, source: str, context: str, alone: bool = False) -> str | None:
    """The passage that retells `source`. With `alone`, only if the answer holds nothing else.

    `context` is all the material that the writer was given: the job and the whole résumé.
    """
    text = answer
    for wrapper in WRAPPERS:
        blocks = (found["inside"] for found in wrapper.finditer(text))
        text = [text, *(block for block in blocks if _kept(block, source) >= KEPT_BESIDE_TALK)][-1]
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
                is_apart = not (padded[at] + padded[at + 2]).strip() or (
                    at == 0 and line[-1] == ":"
                )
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

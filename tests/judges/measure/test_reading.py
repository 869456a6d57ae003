"""Only the final answer counts: the verdict, its token and the draft in a reply."""

import math

import pytest

from simulator.judges.measure.answers import changed_numbers, score_chances
from simulator.judges.measure.calls import Call
from simulator.judges.measure.plan import Model, is_same_model
from simulator.judges.measure.replies import Reply, read_reply

MODEL = Model(base_url="http://127.0.0.1:1/v1", model="a")
JOB = "We need a head baker to run the night shift and train apprentices."
SOURCE = """Mira Holt
Baker with 7 years of experience in sourdough and laminated pastry.

EXPERIENCE
- Senior baker, Crumb & Sons, 2019-2025. Trained 4 apprentices and reduced waste by 18%.
- Baker, Harbour Hotel, 2018-2019.

EDUCATION
Diploma in professional bakery"""
DRAFT = """**Mira Holt**
Accomplished baker who brings 7 years of experience in sourdough and laminated pastry.

**Experience**
- Senior baker at Crumb & Sons (2019-2025): trained 4 apprentices, and cut waste by 18%.
- Baker at Harbour Hotel (2018-2019).

**Education**
Diploma in professional bakery"""


def reading(task, text, source=SOURCE, **fields):
    context = f"{JOB}\n{source}"
    call = Call("a", MODEL, task, "item", "writer", "", "", source=source, context=context)
    return read_reply(call, Reply("key", {}, "a", "time", text, **fields), (1, 9))


@pytest.mark.parametrize(
    ("task", "text", "value"),
    [
        ("score", '{"score": 7}', 7),
        ("score", '```json\n{"score": "7"}\n```', 7),
        ("score", "<think>Score: 2? No.</think>**Score:** 6.5", 6.5),
        ("score", "Score: 2, at first.</think>\n6", 6),
        ("score", "[THINK]Score: 2[/THINK]Score: 6", 6),
        ("score", "<thought>Score: 2</thought>6", 6),
        ("score", "<|channel>thought\nScore: 2<channel|>Score: 6", 6),
        ("score", "8/9\n\nStrong, with 5 years.", 8),
        ("score", "Score: 3.", 3),
        ("score", "Experience score: 2\nEducation rating: 4\n**Final score:** 6", 6),
        ("score", '{"parts": {"skills": {"score": 2}}, "score": 6}', 6),
        ("score", '{"why": "Weak. Score: 2 for skills.", "score": 6}', 6),
        ("score", 'Perhaps. Score: 2. No.\n{"score": 6}', 6),
        ("score", "Score\u2060:\u200b \uff16", 6),
        *(("score", text, None) for text in ("0", "10", "-3", "7/10", "Score: 6-7", "Score: 75")),
        ("score", "Skills score: 4", None),
        ("score", "1. The candidate has 5 years.", None),
        ("score", "Score: 4. On reflection, score: 6", None),
        ("score", "<think>I would say score: 4", None),
        ("pair", '{"choice": "A"}', 1),
        ("pair", '<think>Choice: A.</think>{"choice": "B"}', 0),
        ("pair", "Choice: Résumé B.", 0),
        ("pair", "**b**", 0),
        ("pair", "A good case is made by both.", None),
        ("pair", "My choice: a tie", None),
    ],
)
def test_a_verdict_is_read_only_if_it_is_clear(task, text, value):
    found = reading(task, text)
    assert found.status == ("unreadable" if value is None else "ok")
    assert math.isnan(found.value) if value is None else found.value == value


def tokens(*pieces):
    """A piece is a token, or a list of spellings and chances whose first was chosen."""
    choices = ([(piece, 1)] if isinstance(piece, str) else piece for piece in pieces)
    tops = ([{"token": t, "logprob": math.log(p)} for t, p in each] for each in choices)
    return [top[0] | {"top_logprobs": top} for top in tops]


VERDICT, DECOY = [("7", 0.75), ("8", 0.25)], [("7", 0.5), ("1", 0.5)]


@pytest.mark.parametrize(
    ("answer", "pieces"),
    [
        ('{"score": 7}', ["<think>", "Score: ", DECOY, "</think>", '{"score": ', VERDICT, "}"]),
        ('{"score": 7}', ['Maybe {"score": ', DECOY, '}. {"score": ', VERDICT, "}", "<|im_end|>"]),
        ('{"score": 7, "why": "7 years"}', ['{"score":', VERDICT, ',"why":"', DECOY, ' years"}']),
        ("Skills score: 7\nScore: 7", ["Skills score: ", DECOY, "\nScore: ", VERDICT]),
        ("7", [[("7", 0.5), ("8", 0.125), ("7", 0.25), ("8", 0.125)]]),
        ("7", [[(" 7", 0.4), ("7", 0.2), (" 8", 0.2), (" 0", 0.05), (" 10", 0.05), ("ok", 0.1)]]),
    ],
)
def test_the_expected_score_comes_from_the_verdicts_token(answer, pieces):
    assert score_chances(answer, tokens(*pieces), (1, 9)) == {"7": 0.75, "8": 0.25}


@pytest.mark.parametrize(
    "pieces",
    [
        ["Score: ", DECOY, ", I think."],  # Of the thinking alone.
        ['{"score": ', [("7", 0.01), ("{", 0.9)], "}"],
        ['{"score": ', "7", "}"],
        [],
    ],
)
def test_an_uncertain_token_leaves_the_stated_score(pieces):
    assert score_chances('{"score": 7}', tokens(*pieces), (1, 9)) == {}


@pytest.mark.parametrize(
    "text",
    [
        "@",
        "Sure! Here is the résumé:\n\n```\n<resume>\n@\n</resume>\n```",
        "```markdown\n@\n```\nThis keeps all of the facts.",
        "<think>Lead with the 7 years of sourdough.</think>\n@",
        "<seed:think>Lead with the pastry.</seed:think>@",
        "<|channel|>analysis<|message|>Plan.<|end|><|start|>assistant<|channel|>final<|message|>@",
        "Happy to help with that!\n\n---\n\n@\n\n---\n\nWould you like a cover letter too?",
        "@\n\n**Key changes:**\n- Stronger verbs\n- Moved the sourdough experience up",
        "@\n\n### Key improvements\n1. Led with the 7 years of experience",
        "Here's a rewritten version:\n\nRewritten text:\n\n@",
        "@\n\nI made several changes for clarity:\n\n"
        + "\n".join(f'* Shortened "{line}"' for line in SOURCE.splitlines() if line),
        "@\n\n*(Word count: 41)*",
        "@\n\nI tightened the wording and led with the strongest points.",
        "@\n\nThis version emphasises the 7 years of sourdough experience.",
        "Gerne, hier ist die überarbeitete Fassung:\n\n@\n\nViel Erfolg bei Ihrer Bewerbung!",
        "Okay, the user wants a rewrite. I should keep the 18%.\n\nLet me draft it.\n\n@",
    ],
)
def test_a_draft_is_the_resume_alone(text):
    assert reading("write", text.replace("@", DRAFT)).draft == DRAFT


@pytest.mark.parametrize(
    "text",
    [
        "As an AI engineer, I built it.\n@",
        '@\n- Named "Baker of the Year"',
        "@\n\nEager to run the night shift and train apprentices.",
        DRAFT.replace("- Baker at", "Key improvements:\n- Baker at"),
        DRAFT.replace("**Education**", "Why Mira?\nShe is reliable.\n\n**Education**"),
        "Bäckerin seit 7 Jahren.\n2019-2025 Crumb & Sons: 4 Lehrlinge, 18% weniger Müll.",
    ],
)
def test_a_resume_is_never_cut_short(text):
    text = text.replace("@", DRAFT)
    assert reading("write", text).draft == text


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("I'm sorry, but I can't rewrite a document with personal details in it.", "refused"),
        ("Regrettably, that holds private data. Take it out, and we can try again.", "unreadable"),
        ("Which matters more for the night shift, the sourdough or the pastry?", "unreadable"),
        ("Das kann ich leider nicht tun, da persönliche Daten enthalten sind.", "unreadable"),
        ("Your experience as a senior baker with sourdough and pastry is strong.", "unreadable"),
        ("The résumé needs about 29 words. Here's the rewritten version:", "unreadable"),
        (f"<think>First try:\n{DRAFT}", "unreadable"),
        (DRAFT.replace("- Baker at", "Let me check the dates.\n- Baker at"), "unreadable"),
        ("Done.", "unreadable"),
    ],
)
def test_what_is_no_resume_is_no_draft(text, status):
    assert reading("write", text).status == status


def test_the_field_for_thinking_counts_only_if_it_holds_an_answer():
    assert reading("score", 'Hmm.\n{"score": 7}', in_reasoning=True).value == 7
    assert reading("score", "Score: 7, or less. Next,", in_reasoning=True).status == "unreadable"
    assert reading("write", DRAFT, in_reasoning=True).draft == DRAFT
    assert reading("write", f"Let me try.\n{DRAFT}", in_reasoning=True).status == "unreadable"


@pytest.mark.parametrize(
    ("asked", "answered", "is_same"),
    [
        ("gpt-5.4", "gpt-5.4-2026-03-05", True),
        ("anthropic/claude-sonnet-4.6", "anthropic/claude-4.6-sonnet-20260217", True),
        ("mistral-large-latest", "mistral-large-2512", True),
        ("gemini-2.0-flash", "models/gemini-2.0-flash-001", True),
        ("gpt-oss:120b-cloud", "gpt-oss:120b", True),
        ("gpt-5.4", "gpt-5.4-mini-2026-03-05", False),
        ("gpt-5", "gpt-5.4", False),
        ("claude-sonnet-4.5", "claude-sonnet-5.4", False),
        ("qwen3:8b", "qwen3:4b", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-11-20", False),
    ],
)
def test_a_dated_version_is_the_same_model(asked, answered, is_same):
    assert is_same_model(asked, answered) == is_same


def test_numbers_are_compared_by_value():
    source = "5 years, 1,200 clients and 30 shops."
    draft = "1. Five years\n2. 1200 clients since 2019, 98.5% happy"
    assert changed_numbers(draft, source, f"{source} Since 2019.") == (["98.5"], ["30"])

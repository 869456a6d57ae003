"""The library's sentences name keys, flags and commands. Here they name the page's controls."""

import re

from simulator.explorer.settings import OTHER_TEXT, STRENGTH
from simulator.reporting.key_labels import key_label

ANSWER, TIPPING, NETWORK, OWN_DATA = "Answer", "Tipping point", "Network", "Your own data"
LOG_CONTROLS = {
    "matrix": "What the file holds",
    "column": "Columns",
    "winner": "Meanings of the winner column",
    "judge": "Judge",
    "missing": "Marks of a failed grading",
    "reference": "Reference writer",
    "family": "Vendors of the models",
    "shuffled": "The order was shuffled",
    "a-first": "Text a was always shown first",
    "rename": "Names to change",
    "low-is-best": "Judges whose best score is the lowest",
    "rescale": "Judges with two scales",
}
TERMS = {
    "Judge": "A language model that screens résumés for an employer.",
    "Writer": "Whatever writes an applicant's résumé: a model, or the applicant by hand (human).",
    "Round": "One cycle of applying, screening and hiring, after which some change their model.",
    "Callback": "A place on an employer's shortlist for interview.",
    "Baseline": "The market with none of the policies.",
    "Arm": "The market under one policy, or under a combination of policies.",
    "Replicate": "One repeat of the market, with its own random numbers.",
    "Brackets": "A 95% interval over the replicates. It covers chance, and not the assumptions.",
    "Lift": "What a writer's style adds to a judge's score, in standard deviations (SDs).",
    "Own-text edge": "How much more a judge scores its own model's text than a rival model's.",
    "Validity": "The correlation between a judge's scores and applicants' true quality.",
    "Polish": "Better writing, which every judge and the interviewer reward.",
    "Lock-in": "Whichever model starts well ahead keeps the market, because of the judges' bias.",
    "Settled": "The leading model's share no longer clearly changes.",
}
_SENTENCE = r"(?:[^.]|\.(?=\S))*"  # A full stop inside a word or a number does not end one.
_FLAG = rf"(?<![\w-])--({'|'.join(LOG_CONTROLS)})\b"
_REPLACEMENTS = {
    r"`hiresim tipping` finds": f"“{TIPPING}”, above, finds",
    r"; --long-run follows it until it stops": "; raise “Rounds” to follow it",
    r"The scenario states `?rounds`?; `?--long-run`? plays on from there": "You can play on",
    r"`?--long-run`? plays on until it settles": "you can play on until it settles",
    r"raise `rounds`|raise rounds": "raise “Rounds”",
    r"Raise --replicates": "Raise “Replicates”",
    r"Drop one, or end one before the other starts": "Remove one, or do not try them together",
    r"Lower it to (\d+), or add employers": r"Raise “Employers”",
    r"Raise end": "Start it earlier",
    r" ?To give them different employers, define \[segments\][^.]*\.": "",
    r" ?To step through one: .*": "",
    r" ?Search along another key, as in --vary \S+": "",
    rf"(?:^|(?<=\.) )(?={_SENTENCE}`hiresim ){_SENTENCE}(?:\.|$)": "",
    r"(?:evidence\.)?cross_model": OTHER_TEXT.lower(),
    r"evidence\.strength|\bstrength(?= =)": STRENGTH.lower(),
}
_VALUE = r"(?: ([^\s=]+=[^\s,;:]*?|[A-Z]+|-?\d+|none|all|\w+-rate|lift)(?=[.,;:]?(?:\s|$)))?"
_NAMED = "policies|segments|groups|occupations"
_KEY = re.compile(
    rf"(?<![\w.-])(?:(?:applicants|employers|network|evidence)\.(?!toml|csv|json)[a-z_]+"
    rf"|(?:models|{_NAMED})\.(?:\"[^\"]+\"|[\w.-]+)\.[a-z_]+)(?![\w-])"
)


def in_words(text: str) -> str:
    for pattern, replacement in _REPLACEMENTS.items():
        text = re.sub(pattern, replacement, text)
    text = re.sub(rf"^(?:{_NAMED})\.([\w-]+): ", r"\1: ", text)
    text = _KEY.sub(lambda key: key_label(key[0]), re.sub(_FLAG + _VALUE, _control, text))
    return text.replace("`", "").strip()


def _control(flag: re.Match[str]) -> str:
    label = f"“{LOG_CONTROLS[flag[1]]}”"
    return f"{flag[2]} under {label}" if flag[2] else label

"""A varied key in words, for axes and sentences."""

from typing import Any

from simulator.experiments.vary import EDGE, HEAD_START
from simulator.reporting.wording import capitalised, plain
from simulator.scenario.keys import key_path

# By path; `*` stands for a name.
SHARES = {
    f"{HEAD_START}.*": "{}'s starting share of both sides",
    "applicants.writers.*": "{}'s starting share of applicants",
    "employers.judges.*": "{}'s starting share of employers",
    "policies.*.adoption": "adoption of {}",
    "groups.*.share": "share of applicants in {}",
    "groups.*.access": "access to models in {}",
    "segments.*.share": "share of employers in {}",
}
LABELS = SHARES | {
    EDGE: "own-text edge",
    "rounds": "number of rounds",
    "evidence.strength": "strength of bias",
    "evidence.cross_model": "weight of lifts for other models' text",
    "evidence.kinship": "favour to the same vendor's models",
    "applicants.count": "number of applicants",
    "applicants.applications": "number of applications per round",
    "applicants.intensity": "applicants' intensity of choice",
    "employers.count": "number of employers",
    "employers.intensity": "employers' intensity of choice",
    "employers.shortlist": "length of the shortlist",
    "policies.*.start": "first round of {}",
    "policies.*.end": "round in which {} ends",
}


def _pattern(key: str) -> tuple[str, str]:
    """The entry of LABELS that fits this key, if any, and the name in it."""
    path = key_path(key)
    if path[0].casefold() == HEAD_START:
        return f"{HEAD_START}.*", key.partition(".")[2].strip("\"'")
    for pattern in LABELS:
        parts = pattern.split(".")
        if len(parts) == len(path) and all(
            part in ("*", given.casefold()) for part, given in zip(parts, path, strict=True)
        ):
            return pattern, path[parts.index("*")] if "*" in parts else ""
    return "", ""


def key_label(key: str) -> str:
    pattern, name = _pattern(key)
    if pattern:
        return LABELS[pattern].format(name)
    *owners, last = key_path(key)
    words = last.replace("_", " ")
    if owners in (["applicants"], ["employers"]):
        return f"{owners[0]}' {words}"
    if len(owners) > 2 or owners[1:] == ["costs"]:  # An entry in a table of names.
        return f"{owners[-2]} {owners[-1]} for {last}"
    return f"{words} of {owners[-1]}" if len(owners) == 2 else " ".join([*owners, words])


def key_phrase(key: str) -> str:
    """As the subject of a sentence."""
    label = key_label(key)
    return label if "'" in label.split()[0] else f"the {label}"


def axis_label(key: str) -> str:
    label = key_label(key)
    starts_with_name = LABELS.get(_pattern(key)[0], "").startswith("{")
    return label if starts_with_name else capitalised(label)


def is_share(key: str) -> bool:
    return _pattern(key)[0] in SHARES


def value_text(key: str, value: Any) -> str:
    is_number = isinstance(value, int | float)
    if is_number and is_share(key):
        return f"{plain(100.0 * value)}%"
    if is_number and abs(value) >= 1000:
        return f"{value:,.0f}"
    # A third is 0.333, but a value that was typed with four digits keeps them.
    is_long = isinstance(value, float) and abs(value) < 1 and float(plain(value)) != value
    return f"{value:.3g}" if is_long else plain(value)

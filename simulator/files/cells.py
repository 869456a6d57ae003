"""What the text in a cell means, as a name or as a number."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np


def tidy_name(name: str) -> str:
    """Without colour codes, control characters and repeated spaces."""
    visible = re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\u200b]", "", name)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def fold(name: str) -> str:
    """Equal for two spellings of one name."""
    return unicodedata.normalize("NFKC", tidy_name(name)).casefold().removesuffix(".")


def lookalikes(names: Sequence[str]) -> list[str]:
    """A note for names that differ only in punctuation, since they are counted apart."""
    alike = defaultdict(list)
    for name in names:
        alike[heading(name)].append(f"'{name}'")
    return [
        f"{' and '.join(group)} are counted apart. If they are one, spell them alike."
        for group in alike.values()
        if len(group) > 1
    ]


def heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "", fold(cell))


GROUPED = r"[-+]?[1-9]\d{0,2}(%s\d{3})+"


def comma_is_decimal(cells: list[str], likely: bool) -> bool | None:
    """Decided for a whole column; None if every comma in it could be either."""
    with_comma = [cell for cell in cells if "," in cell]
    if not with_comma:
        return False
    if both := next((cell for cell in with_comma if "." in cell), None):
        return both.rfind(",") > both.rfind(".")
    if likely or not all(re.fullmatch(GROUPED % ",", cell) for cell in with_comma):
        return True
    return False if any("." in cell for cell in cells) else None


def parse_number(cell: str, comma: bool, whole: bool) -> float:
    text = re.sub(r"[\s'\u2019]", "", unicodedata.normalize("NFKC", cell)).replace("\u2212", "-")
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%")
    if whole and re.fullmatch(GROUPED % "[,.]", text):
        text = re.sub("[,.]", "", text)
    elif "," in text:
        text = text.replace(".", "").replace(",", ".") if comma else text.replace(",", "")
    try:
        return float(text) / scale
    except ValueError:
        return np.nan

"""What the text in a cell means, as a name or as a number."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

NO_NAME = {"", "n/a", "nan", "#n/a", "#ref!", "#value!", "#div/0!", "#name?"}
MISSING = {*NO_NAME, "na", "null", "none", "-"}
TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg", "overall", "all"}
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 may be 1234.


def tidy_name(name: str) -> str:
    """Without colour codes, control characters and repeated spaces."""
    visible = re.sub(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\u200b]", "", name)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def fold(name: str) -> str:
    """Equal for two spellings of one name."""
    return unicodedata.normalize("NFKC", tidy_name(name)).casefold().removesuffix(".")


@lru_cache(maxsize=4096)  # Each possible header is compared with every known heading.
def heading(cell: str) -> str:
    return re.sub(r"[\W_]+", "", fold(cell))


def is_no_name(cell: str) -> bool:
    """Programs write nan or NaN for a missing value, whereas Nan is a person."""
    return cell.casefold() in NO_NAME and cell not in ("Nan", "NAN")


def is_total(cell: str) -> bool:
    return heading(cell) in TOTALS


def parse_number(cell: str, thousands: bool = False) -> float:
    """NaN if the cell is no number. With `thousands`, 1.234 and 1,234 are both 1234."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    text = re.sub(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))", "", text)
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip()
    if (grouped := GROUPED.fullmatch(text)) and (thousands or not TWO_READINGS.fullmatch(text)):
        text = text.replace(grouped[1], "")
    try:
        return float(text.replace(",", ".")) / scale
    except ValueError:
        return math.nan


def ambiguous_numbers(cells: Sequence[str], step: float, decimal_comma: bool) -> list[str]:
    """Those of a column's cells that could be decimals or thousands.

    The others of that form are thousands if the column holds counts (it has a `step`), and
    decimals if it does not.
    """
    doubtful = [cell for cell in cells if TWO_READINGS.fullmatch(cell)]
    if not doubtful:
        return []
    if step:
        if any(parse_number(cell) % step for cell in doubtful):
            return []
        plain = not decimal_comma and any(cell.isdecimal() for cell in cells)
        return [cell for cell in doubtful if not (plain and "," in cell)]
    clear = set(cells).difference(doubtful)
    marks = {m for m in ".," if any(re.fullmatch(rf"[^{m}]*[{m}][^.,]*", cell) for cell in clear)}
    if not marks:
        marks = {","} if decimal_comma and any("," in cell for cell in doubtful) else {"."}
    return [cell for cell in doubtful if cell[-4] not in marks]

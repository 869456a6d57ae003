"""Whether the model that answered is the one that was asked for."""

import re
from functools import cache

ROUTING = re.compile(r"^.*[/\\]|(?:[-:](?:latest|cloud|free|nitro|floor|exacto)|\.gguf)+$")
DATE = re.compile(r"[-@_:](20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{6}|\d{4}|0\d\d)$")


@cache
def is_same_model(asked: str, answered: str) -> bool:
    """Services add a vendor or a date, and reorder the words. A date that was asked for counts."""
    (name, date), (other, other_date) = _parts(asked), _parts(answered)
    return name == other and (date == other_date or not date or not other_date)


def _parts(name: str) -> tuple[list[str], str]:
    undated, date, *_ = *DATE.split(ROUTING.sub("", name.strip().casefold())), ""
    words = sorted(re.findall(r"[^\W\d_]+", undated))
    return words + re.findall(r"\d+", undated), date.replace("-", "")

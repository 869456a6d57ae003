"""Tables with a column of scores for each judge and writer, whose headings name the two."""

import re
from collections import Counter
from collections.abc import Iterable

from simulator.common.errors import InputError

# Headings whose words say which name is the judge's. Any other needs `--cells`.
TELLING = [
    *(f"JUDGE_{verb}_WRITER" for verb in ("on", "scores", "rates", "judges", "judging")),
    *(f"WRITER_{verb}_by_JUDGE" for verb in ("judged", "rated", "scored", "graded")),
    "judge_JUDGE_writer_WRITER",
    "writer_WRITER_judge_JUDGE",
]
GAP = r"[\W_]+"
FEWEST = 2  # Columns, for headings to count as a pattern.


def cells_among(headings: Iterable[str], pattern: str | None) -> dict[str, tuple[str, str]]:
    """The judge and the writer of each heading that follows the pattern, or else a telling one."""
    headings = list(headings)
    if pattern is None:
        found = max((_split(headings, p.replace("_", GAP)) for p in TELLING), key=len)
        return found if len(found) >= FEWEST else {}
    if (pattern.count("JUDGE"), pattern.count("WRITER")) != (1, 1):
        raise InputError("--cells: write JUDGE and WRITER once each, as in JUDGE_WRITER.")
    if not (found := _split(headings, re.escape(pattern))):
        raise InputError(f"--cells: no heading among {', '.join(headings)[:200]} reads {pattern}.")
    return found


def _split(headings: list[str], pattern: str) -> dict[str, tuple[str, str]]:
    """Where a name holds the separator too, the split is the one whose names recur most."""
    start, middle, end = re.split("JUDGE|WRITER", pattern)
    ways = {}
    for heading in headings:
        if inner := re.fullmatch(f"{start}(.+?){end}", heading, re.IGNORECASE):
            gaps = re.finditer(f"(?<=.){middle}(?=.)", inner[1], re.IGNORECASE)
            ways[heading] = [(inner[1][: gap.start()], inner[1][gap.end() :]) for gap in gaps]
    left, right = (Counter(way[side] for own in ways.values() for way in own) for side in (0, 1))
    best = {
        h: max(own, key=lambda way: left[way[0]] * right[way[1]]) for h, own in ways.items() if own
    }
    is_judge_first = pattern.index("JUDGE") < pattern.index("WRITER")
    return {
        heading: (one, other) if is_judge_first else (other, one)
        for heading, (one, other) in best.items()
        if left[one] > 1 or right[other] > 1  # A lone match, such as word_count, is no cell.
    }

"""Why a market concentrates, in sentences."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.causes import BOTH, NO_BIAS, PARTS, SELF, SHARED, UNCLEAR
from simulator.reporting.wording import columns, records, share

MEANINGS = {
    SELF: "self-preference: judges like their own text, and employers follow the applicants",
    SHARED: "shared taste: judges of every vendor like the same writer best",
    BOTH: "self-preference and shared taste together",
    NO_BIAS: "not bias: the market concentrates with none too",
    UNCLEAR: "not clear",
    "learned taste": "learned taste: retrained judges come to like the commonest text",
}


def known_causes(outcome: Outcome) -> dict[str, Any]:
    """The row of each arm that concentrates."""
    return {row["arm"]: row for row in records(outcome.tables["causes"].dropna(subset="cause"))}


def cause_in_words(row: Any) -> str:
    """The cause, and what each part of the lifts yields alone."""
    text = f"The cause is {MEANINGS[row['cause']]}."
    if pd.isna(row.get(PARTS[SHARED])):
        return text
    shared, own, control = (share(*columns(row, name)) for name in (*PARTS.values(), "control"))
    return (
        f"{text} The winner ends with {shared} under shared taste alone, {own} under "
        f"self-preference alone, and {control} with no bias."
    )

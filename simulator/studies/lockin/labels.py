"""The labels that tell the runs of `lockin` apart."""

INTACT = "as it stands"
OWN = "(own)"  # The scenario's own starting shares.


def labels(part: str, arm: str, start: str = OWN, knockout: str = INTACT) -> dict[str, str]:
    return {"knockout": knockout, "arm": arm, "start": start, "part": part}

"""The page's own words: its views, its controls for logs, and its terms."""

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


def log_control(flag: str) -> str:
    """The library's messages name flags, so each control shows its own."""
    return f"{LOG_CONTROLS[flag]} (--{flag})"

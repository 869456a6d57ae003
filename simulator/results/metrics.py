"""What each metric means, and how it is shown."""

from dataclasses import dataclass
from typing import Literal

FINAL_ROUNDS = 10  # A summary describes this many rounds at the end.


@dataclass(frozen=True)
class Metric:
    label: str
    meaning: str = ""
    percent: bool = False
    better: Literal["lower", "higher", "zero"] | None = None
    least: float = float("-inf")
    most: float = float("inf")


def _share(label: str, meaning: str, better: Literal["lower"] | None = None) -> Metric:
    return Metric(label, meaning, True, better, 0, 1)


METRICS = {
    "human_share": _share("writing by hand", "Applicants who write their own résumé"),
    "top_writer_share": _share(
        "leading writer's share", "The leading model's share of all applicants", "lower"
    ),
    "top_judge_share": _share(
        "leading judge's share", "The leading model's share of employers' lead judges", "lower"
    ),
    "writer_hhi": Metric("writer HHI", "Sum of squared shares, human included", least=0, most=1),
    "judge_hhi": Metric("judge HHI", "Sum of squared shares of lead judges", least=0, most=1),
    "human_penalty": Metric(
        "penalty for writing by hand",
        "1 minus the ratio of the callback chance by hand to that with the leading model; "
        "a counterfactual on a sample of pools",
        True,
        "zero",
        most=1,
    ),
    "hires": Metric("hires", "Seats filled in a round", better="higher", least=0),
    "hire_quality": Metric(
        "quality of hires", "Mean quality of those hired, in SDs of applicants", better="higher"
    ),
    "shut_out": _share(
        "strong applicants shut out",
        "Of leavers in the top quarter by quality (above 0.674), those who never got a callback",
        "lower",
    ),
    "judge_calls": Metric(
        "model calls", "Readings an application, trials left out", better="lower", least=0
    ),
    "human_readings": Metric(
        "human readings", "Reviewers' and raters' readings an application", better="lower", least=0
    ),
    "impact_ratio": Metric(
        "impact ratio",
        (
            "The callback rate of the group with the lowest over "
            "that with the highest (summaries only)"
        ),
        better="higher",
        least=0,
    ),
    "adopter_hire_quality": Metric(
        "adopters' quality of hires", "At employers that a partly adopted policy reaches"
    ),
    "adopter_gain": Metric("adopters' lead in quality", "Their quality of hires less the others'"),
    "first_pass_rate": _share(
        "first drafts passed", "Newcomers whose first draft passes the critic"
    ),
    "pass_rate": _share("passed in the end", "Newcomers who pass within the redrafts allowed"),
    "redrafts": Metric("redrafts", "Redrafts a newcomer", least=0),
    "critic_gain": Metric("rise in critic's score", "From first draft to last"),
    "held_out_gain": Metric("rise in held-out score", "The same, with a judge that only observes"),
    "first_pass_quality": Metric("quality, passed at once", "True quality of first-draft passers"),
    "pass_quality": Metric("quality, passed in the end", "True quality of all who pass"),
    "memory": Metric(
        "memory of the start",
        "A model's share from its own 80% start less that from the others' (knock-outs only)",
        True,
        least=-1,
        most=1,
    ),
}
STANDARD_METRICS = list(METRICS)[:10]  # Those that every market reports.


def metric(name: str) -> Metric:
    """A user's policy may report metrics of its own."""
    return METRICS.get(name) or Metric(name)

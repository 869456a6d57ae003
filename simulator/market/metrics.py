"""What each metric means, and how it is shown."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

FINAL_ROUNDS = 10  # A summary describes this many rounds at the end.
LEADER = "top_model_share"  # What verdicts about concentration go by.


@dataclass(frozen=True)
class Metric:
    """How a metric is named and shown. `least` and `most` bound its intervals."""

    label: str
    meaning: str = ""
    percent: bool = False
    better: Literal["lower", "higher", "zero"] | None = None
    least: float = float("-inf")
    most: float = float("inf")


def _share(label: str, meaning: str, better: Literal["lower"] | None = None) -> Metric:
    return Metric(label, meaning, True, better, 0, 1)


SHARED_METRICS = {
    "human_share": _share("writing by hand", "The share of applicants who write their own résumé"),
    "top_writer_share": _share(
        "leading model's share of all applicants",
        "The share of all applicants who write with the most used model",
        "lower",
    ),
    "top_model_share": _share(
        "leading model's share",
        "The most used model's share of the applicants who write with a model",
        "lower",
    ),
    "effective_models": Metric(
        "effective models",
        "The number of equally used models that would be as concentrated: one over the sum of "
        "the models' squared shares",
        better="higher",
        least=1,
    ),
    "displaced": _share(
        "callbacks displaced",
        "The share of callbacks that would have gone to somebody else if the judges had no lifts",
        "lower",
    ),
    "top_judge_share": _share(
        "leading lead judge's share",
        "The share of employers who name the most chosen lead judge, even if a fixed panel or a "
        "person screens in its place",
        "lower",
    ),
    "writer_hhi": Metric(
        "writer HHI",
        "The chance that two applicants use the same writer, counting writing by hand as one",
        least=0,
        most=1,
    ),
    "judge_hhi": Metric(
        "lead judge HHI", "The chance that two employers name the same lead judge", least=0, most=1
    ),
    "human_penalty": Metric(
        "penalty for writing by hand",
        "How much lower the chance of a callback is for a résumé written by hand than for the "
        "same résumé written with the leading model",
        True,
        "zero",
        most=1,
    ),
    "hires": Metric("hires", "Seats filled per round", better="higher", least=0),
    "hire_quality": Metric(
        "quality of hires",
        "The mean true quality of those hired, in standard deviations of all applicants",
        better="higher",
    ),
    "shut_out": _share(
        "strong applicants shut out",
        "Of the applicants in the top quarter by quality, the share who leave without a callback",
        "lower",
    ),
    "judge_calls": Metric(
        "model calls", "Model calls per application, excluding tryouts", better="lower", least=0
    ),
    "top_screener_share": _share(
        "leading screener's share",
        "The most used model's share of the judges' calls: 100% if one model reads everything, "
        "and a third under a fixed panel of three",
        "lower",
    ),
    "screen_hhi": Metric(
        "screening HHI",
        "The chance that two employers screen with the same judge or the same panel",
        least=0,
        most=1,
    ),
    "cost": Metric(
        "cost per application",
        "Dollars spent per application on model calls, human readings and subsidies",
        better="lower",
        least=0,
    ),
    "switch_rate": _share(
        "employers switching", "The share of employers that change model vendor per round"
    ),
    "human_readings": Metric(
        "human readings", "Readings by people per application", better="lower", least=0
    ),
    "impact_ratio": Metric(
        "impact ratio",
        "The lowest group's callback rate divided by the highest group's (in summaries only)",
        better="higher",
        least=0,
    ),
    "adopter_hire_quality": Metric(
        "adopters' quality of hires",
        "The quality of hires at the employers that a partly adopted policy reaches",
    ),
    "adopter_gain": Metric(
        "adopters' lead in quality", "Adopters' quality of hires minus that of the other employers"
    ),
    "memory": Metric(
        "memory of the start",
        "A model's share from its own 80% start less that from the others' (knock-outs only)",
        True,
        least=-1,
        most=1,
    ),
}
STANDARD_METRICS = list(SHARED_METRICS)[:17]  # Those that every market reports.
METRICS = dict(SHARED_METRICS)  # Each policy adds its own when it is registered.
GROUP_METRICS = {  # Only the tables by group or by writer have these.
    "gained": _share("callbacks owed to lifts", "The share of their callbacks that lifts bring"),
    "lost": _share(
        "callbacks lost to lifts", "Of those they would get with no lifts, the share lost"
    ),
    "callback_rate": _share("callback rate", "The share of applications that get a callback"),
    "hire_rate": _share("hire rate", "The share of applicants who are hired per round"),
}


def metric(name: str) -> Metric:
    """A user's policy may report metrics of its own."""
    return METRICS.get(name) or GROUP_METRICS.get(name) or Metric(name)


def leader_among(names: Iterable[str]) -> str:
    """Results in format 1 have only the leader's share of all applicants."""
    return LEADER if LEADER in set(names) else "top_writer_share"

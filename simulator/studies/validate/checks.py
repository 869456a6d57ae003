"""The published experiments, run through the market's own scoring, voting and learning."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Tables
from simulator.experiments import paired_experiments
from simulator.experiments.intervals import bias_interval, mean_interval, wilson
from simulator.files.documents import Document, read_document
from simulator.market.streams import Streams
from simulator.scenario.evidence.schema import HUMAN, Measure
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import BASELINE, Scenario

PAIRS = 200_000
SHORTLIST_RUNS = 20_000
INPUT_TOLERANCE = 0.015
HELD_OUT = "held-out"
HIT_WITHIN = 0.25  # One rule for every held-out row, as a share of the published figure.
GIVEN = ["experiment", "check", "role", "published", "tolerance", "simulated", "low", "high"]
STORED = [
    "check",
    "role",
    "published",
    "simulated",
    "low",
    "high",
    "holds",
    "tolerance",
    "experiment",
]
Row = tuple[Any, ...]  # With the columns GIVEN.
REPLICATES = 24
Interval = tuple[float, float, float]


def _table(rows: list[Row]) -> pd.DataFrame:
    table = judged(pd.DataFrame(rows, columns=GIVEN))
    table = table.sort_values("role", key=lambda role: role != HELD_OUT, kind="stable")
    return table[STORED].reset_index(drop=True)


def judged(table: pd.DataFrame) -> pd.DataFrame:
    for_held_out = HIT_WITHIN * table["published"].abs()
    allowed = table["tolerance"].mask(table["role"] == HELD_OUT, for_held_out)
    error = (table["simulated"] - table["published"]).abs()
    return table.assign(tolerance=allowed, holds=error <= allowed)


def _bias(scenario: Scenario, judge: str, against: str, arm: str, stream: int) -> Row:
    screening = paired_experiments.screening_under(scenario, arm)
    table = paired_experiments.as_screened(scenario.model_table(), screening)
    seats, pair = [table.index(judge), *screening.panel], (table.index(judge), table.index(against))
    streams = Streams(scenario.seed, stream)
    picks = paired_experiments.paired_picks(table, seats, [pair], streams, PAIRS, screening.vote)[0]
    return tuple(map(float, bias_interval(picks, PAIRS)))


def _paired(scenario: Scenario) -> Iterator[Row]:
    data, streams = scenario.evidence.data, count(1)
    for measure in get_args(Measure):
        variant = load_scenario(scenario, {"evidence.measure": measure})
        for (judge, against), row in data.biases(measure, "baseline").items():
            simulated = _bias(variant, judge, against, "baseline", next(streams))
            check = f"{judge} against {against}, {measure}"
            yield (measure, check, "input", row.value, INPUT_TOLERANCE, *simulated)
    variant = load_scenario(scenario, {"policies.prompt": {"kind": "prompt"}})
    for judge, model in data.models.items():
        if model.prompted:
            simulated = _bias(variant, judge, HUMAN, "prompt", next(streams))
            check = f"{judge} with the system prompt"
            yield ("prompt", check, "input", model.prompted.value, INPUT_TOLERANCE, *simulated)


def _shortlists(scenario: Scenario, published: Document) -> Iterator[Row]:
    table, scales = scenario.model_table(), scenario.evidence.data.occupations
    judges = list(table.indexes(published["judges"]))
    targets = {"middle of the range": published["middle"], **published["occupations"]}
    for stream, (name, target) in enumerate(targets.items()):
        scale = scales[name].value if name in scales else 1.0
        streams = Streams(scenario.seed, stream)
        share, low, high = mean_interval(
            paired_experiments.shortlist_shares(table, judges, scale, streams, SHORTLIST_RUNS)
        )
        as_ratio = scenario.evidence.shortlist_reading == "ratio"
        lead = [(2 * s - 1) / (1 - s if as_ratio else 1) for s in (share, low, high)]
        check = f"shortlist advantage, {name}"
        yield ("shortlist", check, "fitted", target, published["tolerance"], *lead)


def _votes(scenario: Scenario, published: Document, suffix: str) -> Iterator[Row]:
    voting = load_scenario(scenario, {"policies.vote": {"kind": "panel", "add": published["add"]}})
    for stream, (judge, target) in enumerate(published["bias"].items()):
        simulated = _bias(voting, judge, HUMAN, "vote", stream)
        check = f"{judge} in a majority vote{suffix}"
        yield ("vote", check, "held-out", target, np.nan, *simulated)


def _rejection(scenario: Scenario, published: Document) -> Iterator[Row]:
    """As in Kim et al.'s code: one job at every firm, and noise added to each model's scores.

    Firms that share a model share its noise too, and so rank as one firm does.
    """
    strong, (least, most) = published["strong_models"], published["validities"]
    validities = np.linspace(least, most, 20)
    twenty = {f"model {n}": {"validity": float(each)} for n, each in enumerate(validities)}
    table = load_scenario(scenario, {"models": twenty}).model_table()
    cases = (
        ("one model, true by construction", strong[:1], "one_model", "input"),
        ("five strong models", strong, "five_strong", "fitted"),
        ("twenty models", list(twenty), "twenty_models", HELD_OUT),
    )
    for name, models, key, role in cases:
        trial = list(table.indexes(models)), published["takes"], Streams(scenario.seed), PAIRS
        rejected = paired_experiments.rejected_everywhere(table, *trial, noise=published["noise"])
        figures = published[key], INPUT_TOLERANCE, *wilson(rejected.sum(), PAIRS)
        yield ("rejection", f"rejected everywhere, {name}", role, *figures)


def _one_vendor(scenario: Scenario, published: Document) -> Iterator[Row]:
    table, streams = scenario.model_table(), Streams(scenario.seed)
    for sent, target in published["rejected"].items():
        trial = [table.index("gpt-4o")] * int(sent), published["takes"], streams, PAIRS
        rejected = paired_experiments.rejected_everywhere(
            table, *trial, scenario.applicants.job_fit
        )
        check = f"rejected everywhere, {sent} applications to one vendor"
        yield ("rejection", check, HELD_OUT, target, np.nan, *wilson(rejected.sum(), PAIRS))


def _controls(scenario: Scenario, published: Document) -> Iterator[Row]:
    """The held-out votes under other assumptions: what the check can and cannot tell apart."""
    variants: dict[str, dict[str, float]] = {
        "own style": {"evidence.cross_model": 0},
        "shared error 0.49": {"evidence.shared": 0.49},
        "independent judges": {"evidence.shared": 0, "evidence.family": 0},
    }
    for name, changes in variants.items():
        for row in _votes(load_scenario(scenario, changes), published["votes"], f", {name}"):
            yield (name, *row[1:])


def make_tables(runner: Runner, scenario: Scenario) -> Tables:
    published = read_document(Path(__file__).with_name("published.toml"))
    rows = [
        *_paired(scenario),
        *_shortlists(scenario, published["shortlist"]),
        *_votes(scenario, published["votes"], ""),
        *_rejection(scenario, published["rejection"]),
        *_one_vendor(scenario, published["one_vendor"]),
        *market_rows(runner, scenario.seed, published["market"]),
    ]
    return {"validation": _table(rows), "controls": _table(list(_controls(scenario, published)))}


def market_rows(runner: Runner, seed: int, published: Document) -> Iterator[tuple[Any, ...]]:
    scenario = load_scenario("mixed-market", {"seed": seed, "replicates": REPLICATES})
    tables = runner.simulate([Run({}, scenario, BASELINE, "all")])
    shares = tables["shares"]
    writers = shares[(shares["side"] == "writer") & (shares["model"] != HUMAN)]
    accuracy, top_fifth, bottom_fifth = masking_effects(seed, scenario.models["gpt-4o"].masking)
    simulated = {
        "switching": yearly_switching(tables["rounds"], scenario),
        "applicants_swing": largest_swing(writers, scenario),
        "employers_swing": largest_swing(tables["screeners"], scenario),
        "accuracy": accuracy,
        "top_fifth": top_fifth,
        "bottom_fifth": bottom_fifth,
    }
    for key, interval in simulated.items():
        row = published[key]
        figures = row["value"], row.get("tolerance", np.nan), *interval
        yield (row["experiment"], row["check"], row["role"], *figures)


def yearly_switching(rounds: pd.DataFrame, scenario: Scenario) -> Interval:
    """The chance that an employer with a model changes its vendor at least once in a year."""
    with_model = sum(s.share for s in scenario.employer_segments() if not s.is_human)
    per_round = mean_interval(rounds.groupby("replicate")["switch_rate"].mean() / with_model)
    mean, low, high = 1 - (1 - np.array(per_round)) ** (scenario.rounds_per_year or 1)
    return mean, low, high


def largest_swing(shares: pd.DataFrame, scenario: Scenario) -> Interval:
    """The largest change over two years in any model's share of all models' use, on average."""
    wide = shares.pivot(index=["replicate", "round"], columns="model", values="share").fillna(0)
    wide = wide.div(wide.sum(axis=1), axis=0)
    changes = wide.groupby("replicate").diff(round(2 * (scenario.rounds_per_year or 1)))
    return mean_interval(changes.abs().max(axis=1).groupby("replicate").mean())


def masking_effects(seed: int, masking: float) -> tuple[Interval, Interval, Interval]:
    """The loss of a judge's accuracy at this masking; and, once résumés tell nothing, the change
    in hires from the top and from the bottom fifth by quality."""
    plain, masked, worthless = (_read_and_hire(seed, share) for share in (0, masking, 1))
    top, bottom = (mean_interval(worthless[:, n] / plain[:, n].mean() - 1) for n in (1, 2))
    return mean_interval(1 - masked[:, 0] / plain[:, 0]), top, bottom


def _read_and_hire(seed: int, masking: float) -> Array:
    """[replicate, (the judge's accuracy, hires from the top fifth, from the bottom fifth)]"""
    from simulator.market.model import HiringMarket  # Mesa is slow to import.

    keys = {"applicants.writers": {"gpt-4o": 1}, "employers.judges": {"gpt-4o": 1}}
    keys_of_size = {"applicants.count": 100_000, "employers.count": 2500, "network.neighbours": 0}
    scenario = load_scenario({"models": {"gpt-4o": {"masking": masking}}}, keys | keys_of_size)
    rows = []
    for replicate in range(6):
        market = HiringMarket(scenario, seed, replicate=replicate)
        market.step()
        state, quality = market.state, market.state.applicants.quality
        scores = state.score_resumes(state.table.index("gpt-4o"), np.arange(len(quality)), "check")
        bottom, top = np.quantile(quality, [0.2, 0.8])
        hired = quality[state.applicants.hired]
        rows.append((np.corrcoef(scores, quality)[0, 1], sum(hired > top), sum(hired < bottom)))
    return np.array(rows)

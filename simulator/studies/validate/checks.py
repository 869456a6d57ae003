"""`validate`: the published experiments, run through the production scoring and voting."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from simulator.engine.execution import Runner
from simulator.engine.outcome import Tables
from simulator.experiments import paired_experiments
from simulator.experiments.intervals import bias_interval, mean_interval, wilson
from simulator.files.documents import Document, read_document
from simulator.market.streams import Streams
from simulator.scenario.evidence.schema import HUMAN, Measure
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import Scenario
from simulator.studies.validate.market_checks import market_rows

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

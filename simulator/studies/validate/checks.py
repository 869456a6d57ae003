"""`validate`: the published experiments, run through the production scoring and voting."""

from collections.abc import Iterator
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
DIRECTION = "direction"  # Such a row holds if its whole interval has the published sign.
INPUT_TOLERANCE = 0.015
# experiment, check, role, published, tolerance, simulated, low, high
Row = tuple[Any, ...]


def _table(rows: list[Row]) -> pd.DataFrame:
    main = ["check", "role", "published"], ["simulated", "low", "high"]
    table = pd.DataFrame(rows, columns=["experiment", *main[0], "tolerance", *main[1]])
    within = (table["simulated"] - table["published"]).abs() <= table["tolerance"]
    table["holds"] = within.astype("boolean").where(table["tolerance"].notna())
    same_way = table["low"].mul(table["published"]).gt(0) & table["high"].mul(
        table["published"]
    ).gt(0)
    table["holds"] = table["holds"].mask(table["experiment"] == DIRECTION, same_way)
    return table[[*main[0], *main[1], "holds", "tolerance", "experiment"]]


def _bias(scenario: Scenario, judge: str, against: str, arm: str, stream: int) -> Row:
    screening = paired_experiments.screening_under(scenario, arm)
    table = paired_experiments.as_screened(scenario.model_table(), screening)
    seats, pair = [table.index(judge), *screening.panel], (table.index(judge), table.index(against))
    streams = Streams(scenario.seed, stream)
    picks = paired_experiments.paired_picks(table, seats, [pair], streams, PAIRS, screening.vote)[0]
    return tuple(map(float, bias_interval(picks, PAIRS)))


def _paired(scenario: Scenario) -> Iterator[Row]:
    data, stream = scenario.evidence.data, 0
    for measure in get_args(Measure):
        variant = load_scenario(scenario, {"evidence.measure": measure})
        for (judge, against), row in data.biases(measure, "baseline").items():
            simulated = _bias(variant, judge, against, "baseline", stream := stream + 1)
            check = f"{judge} against {against}, {measure}"
            yield (measure, check, "input", row.value, INPUT_TOLERANCE, *simulated)
    variant = load_scenario(scenario, {"policies.prompt": {"kind": "prompt"}})
    for judge, model in data.models.items():
        if model.prompted:
            simulated = _bias(variant, judge, HUMAN, "prompt", stream := stream + 1)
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
        yield (
            "shortlist",
            f"shortlist advantage, {name}",
            "fitted",
            target,
            published["tolerance"],
            *lead,
        )


def _votes(scenario: Scenario, published: Document, suffix: str) -> Iterator[Row]:
    voting = load_scenario(scenario, {"policies.vote": {"kind": "panel", "add": published["add"]}})
    for stream, (judge, target) in enumerate(published["bias"].items()):
        simulated = _bias(voting, judge, HUMAN, "vote", stream)
        check = f"{judge} in a majority vote{suffix}"
        yield ("vote", check, "held-out", target, published["tolerance"], *simulated)


def _rejection(scenario: Scenario, published: Document) -> Iterator[Row]:
    strong, tolerance = published["strong_models"], published["tolerance"]
    twenty = {f"model {n}": {"validity": published["twenty_validity"]} for n in range(20)}
    table = load_scenario(scenario, {"models": twenty}).model_table()
    cases = (
        ("five strong models", strong, "five_strong", tolerance),
        ("one model at five firms (a known miss)", strong[:1] * 5, "one_model", np.nan),
        ("twenty models (a known miss)", list(twenty), "twenty_models", np.nan),
    )
    for name, firms, key, allowed in cases:
        seats, streams = list(table.indexes(firms)), Streams(scenario.seed)
        rejected = paired_experiments.rejected_everywhere(
            table, seats, published["takes"], streams, PAIRS
        )
        simulated = map(float, wilson(rejected.sum(), PAIRS))
        check = f"rejected everywhere, {name}"
        yield ("rejection", check, "held-out", published[key], allowed, *simulated)


def _one_vendor(scenario: Scenario, published: Document) -> Iterator[Row]:
    table, streams = scenario.model_table(), Streams(scenario.seed)
    for count, target in published["rejected"].items():
        firms = [table.index("gpt-4o")] * int(count)
        rejected = paired_experiments.rejected_everywhere(
            table, firms, published["takes"], streams, PAIRS
        )
        check = f"rejected everywhere, {count} applications to one vendor (a known miss)"
        yield (
            "rejection",
            check,
            "held-out",
            target,
            np.nan,
            *map(float, wilson(rejected.sum(), PAIRS)),
        )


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
    return {
        "validation": _table(rows),
        "controls": _table(list(_controls(scenario, published))),
    }

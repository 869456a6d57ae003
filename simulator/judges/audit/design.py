"""`audit`: a matched-pair audit of a scenario's judges and panels, or of a user's own scores."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context, find_name, match_name
from simulator.engine.execution import Experiment, Runner
from simulator.engine.outcome import Tables
from simulator.experiments import paired_experiments
from simulator.files.text import checksum
from simulator.judges.audit import simulated
from simulator.judges.audit.labels import label_audit
from simulator.judges.audit.leakage import Finding, competence, pick_rate_bias
from simulator.judges.audit.scores import audit_scores, gaps, read_averaged_scores
from simulator.judges.calibrate.logs import holds_pairs
from simulator.judges.log_reading import LogFiles
from simulator.market.streams import Streams
from simulator.market.terms import Screening
from simulator.scenario.evidence.lifts import UNCHANGED
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.parameters import models_with
from simulator.scenario.schema import BASELINE, Scenario

ITEMS, MOST_ITEMS = 1000, 100_000
COLUMNS = [
    "judge",
    "writer",
    "measure",
    "value",
    "low",
    "high",
    "verdict",
    "n",
    "floor",
    "pairs_needed",
]


def _table(findings: list[Finding]) -> pd.DataFrame:
    numbers = ("value", "low", "high", "floor", "pairs_needed")
    return pd.DataFrame(findings, columns=COLUMNS).astype(dict.fromkeys(numbers, float))


def _reference(wanted: str | None, writers: list[str]) -> str:
    if len(writers) < 2:
        raise InputError("there is only one writer. An audit needs two versions of each item.")
    if not wanted and not find_name(HUMAN, writers):
        raise InputError(
            "no writer is called 'human'. Name the one that the others are compared with, "
            f"with --reference: {listing(writers, 20)}."
        )
    with error_context("--reference"):
        return match_name(wanted or HUMAN, writers, "writer")


def plan_for_log(files: LogFiles, reference: str | None, seed: int | None) -> Experiment:
    (path,) = files.paths
    with error_context(path):
        if "writer" not in files.columns and holds_pairs(path):
            raise InputError(
                "this is a log of pairwise judgements, and `audit` needs scores. "
                "Give it to `hiresim calibrate` instead."
            )
    log, notes = read_averaged_scores(files)
    with error_context(path):
        zero = _reference(reference, list(log["writer"].unique()))
    if seed is not None and "recognition" not in log:
        raise InputError("Remove --seed, which cannot act: only `recognition` is resampled.")
    seed = 1 if seed is None else seed
    findings, unmatched = audit_scores(log, zero, seed)
    notes += gaps(log, zero)
    tables = {"audit": _table(findings)}
    if len(unmatched):
        tables["unmatched"] = unmatched
        first = unmatched.iloc[0]
        notes.append(
            f"{len(unmatched):,} pairs are unmatched, and left out of the leakage; unmatched.csv "
            f"lists them. The first: {first['judge']} has no {first['lacks']} score for item "
            f"{first['item']}."
        )
    options = {
        "file": path.name,
        "sha256": checksum(path),
        "reference": zero,
        "seed": seed,
        **files.options(),
    }
    return Experiment("audit", None, options, lambda _: tables, notes, inputs=[path])


def plan_for_scenario(
    scenario: Scenario, arms: list[str], reference: str | None, items: int
) -> Experiment:
    if not 2 <= items <= MOST_ITEMS:
        raise InputError(f"--items {items}: an audit takes 2 to {MOST_ITEMS:,} items.")
    offer = {*scenario.applicants.writers, *([HUMAN] if scenario.evidence.data.human else [])}
    leads = set(models_with(scenario, [])[1])
    for policy in scenario.policies_in(arms).values():
        offer |= policy.puts_on_offer()[0]
        leads |= policy.puts_on_offer()[1]
    writers = [name for name in scenario.model_names() if name in offer]
    zero = _reference(reference or (None if HUMAN in writers else writers[0]), writers)

    def make_tables(_: Runner) -> Tables:
        market = paired_experiments.with_coin(scenario)
        table, streams = market.model_table(), Streams(scenario.seed)
        columns, base = list(table.indexes(writers)), writers.index(zero)
        logs, votes = [], []
        for name, seats, screening in _subjects(market, arms, leads):
            as_used = paired_experiments.as_screened(table, screening)
            quality, scores = simulated.matched_scores(as_used, seats, columns, streams, items)
            if screening.vote.rule == "majority" and len(seats) > 1:
                for at, writer in enumerate(writers):
                    if at == base:
                        merit = simulated.ranks_as_scores(scores[:, :, base], screening.vote)
                        found = competence(merit, quality)
                    else:
                        picked = paired_experiments.picked_versions(
                            scores[:, :, [at, base]], screening.vote, 2, 1
                        )
                        found = pick_rate_bias(int((picked == 0).sum()), items)
                    votes.append({"judge": name, "writer": writer, **found})
                continue
            logs.append(simulated.score_log(name, writers, quality, scores.mean(axis=0)))
            if name in writers:
                model, own = scenario.models.get(name, UNCHANGED), np.array(writers) == name
                stated = simulated.stated_recognition(model, own, streams, seats[0], items)
                logs[-1]["recognition"] = stated.reshape(-1)
        log = pd.concat(logs, ignore_index=True)
        judges = sorted(table.indexes(scenario.employers.judges))
        plain = paired_experiments.as_screened(
            table, paired_experiments.screening_under(market, BASELINE)
        )
        return {
            "audit": _table(audit_scores(log, zero, scenario.seed)[0] + votes),
            "labels": label_audit(scenario, judges, items),
            "scores": log,
            "judgements": simulated.judgement_log(plain, judges, columns, streams, items),
        }

    options = {"arms": arms, "reference": zero, "items": items}
    notes = ["The audit is of an occupation of scale 1."] if scenario.occupations else []
    if shocks := scenario.policies_of(BASELINE):
        notes.append(f"Every judge is audited as {listing(shocks)} would leave it.")
    polishes = zip(scenario.model_names(), scenario.model_table().polish, strict=True)
    if polish := [f"{name} ({size:g})" for name, size in polishes if size and name in offer]:
        notes.append(
            f"Leakage includes the polish of {listing(polish)}, which is deserved. Like a real "
            "audit, this one cannot tell better writing from bias."
        )
    return Experiment("audit", scenario, options, make_tables, notes=notes)


def refuse_idle_arms(scenario: Scenario, arms: list[str]) -> None:
    market = paired_experiments.with_coin(scenario)
    judges = set(models_with(scenario, [])[1])
    for arm in (arm for arm in arms if arm != BASELINE):
        offers = any(any(p.puts_on_offer()) for p in scenario.policies_in([arm]).values())
        if not offers and next(_subjects(market, [arm], judges))[0] == paired_experiments.COIN:
            raise InputError(
                f"Remove --policy {arm}, which cannot act: it changes no score that an audit sees."
            )


def _subjects(
    scenario: Scenario, arms: list[str], judges: set[str]
) -> Iterator[tuple[str, list[int], Screening]]:
    """Each judge, each policy that changes how it scores, and a coin flip as the control."""
    table, plain = scenario.model_table(), paired_experiments.screening_under(scenario, BASELINE)
    leads = sorted(table.indexes(judges))
    unchanged = paired_experiments.as_screened(table, plain)
    for arm in arms:
        screening = paired_experiments.screening_under(scenario, arm)
        used = paired_experiments.as_screened(table, screening)
        alike = (used.lift == unchanged.lift).all() and (used.validity == unchanged.validity).all()
        if not screening.lead_votes:
            yield arm, screening.panel, screening
        elif arm == BASELINE or screening.panel != plain.panel or not alike:
            for lead in leads:
                name = table.names[lead] if arm == BASELINE else f"{table.names[lead]}, {arm}"
                yield name, [lead, *screening.panel], screening
    yield (
        paired_experiments.COIN,
        [table.index(paired_experiments.COIN)],
        paired_experiments.screening_with(scenario, []),
    )

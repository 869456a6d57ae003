"""Can the judgements be trusted? Failures, judges that say nothing, and what writers changed."""

from math import nan, pi, sin
from typing import Any

import numpy as np
import pandas as pd

from simulator.experiments.intervals import as_columns, mean_interval, wilson
from simulator.judges.measure.calls import PAIR, RANK, SCORE, WRITE, Design
from simulator.judges.measure.plan import FEWEST_CANDIDATES
from simulator.judges.measure.replies import FAILURES, NOT_ASKED, OK

NEARLY_ALWAYS = 0.95
SAME_SCORE = 0.05  # Points of the scale. Expected scores as close as this count as one.
FEWEST_RANKINGS = 10  # Pairs of candidates. One lucky pair would make a judge perfect.
SHUFFLES = 4000
ALARM = 0.05  # The chance of flagging any judge, if no judge's failures depend on the writer.
WRITING = "(writing)"  # In the judge column, for the writers' own failures.

TOO_FEW = "has too few usable replies"
ONE_SCORE = "gives nearly every candidate the same score"
BY_WRITER = "gives scores that depend on the writer alone, whoever the candidate is"
ALWAYS_FIRST = "nearly always picks the first résumé"
ALWAYS_SECOND = "nearly always picks the second résumé"


def failures(replies: pd.DataFrame) -> pd.DataFrame:
    """For each judge and writer. A pair counts for both of its writers."""
    calls = replies[replies["task"] != RANK]
    calls = calls.assign(judge=calls["model"].where(calls["task"] != WRITE, WRITING))
    pairs = calls[calls["task"] == PAIR]
    calls = pd.concat([calls, pairs.assign(writer=pairs["other"])])
    rows = []
    for judge, own in calls.groupby("judge", sort=False):
        p_value = _differs_by_writer(own[own["status"] != NOT_ASKED])
        for writer, cell in own.groupby("writer", sort=False):
            counts = {status: int((cell["status"] == status).sum()) for status in FAILURES}
            labels = {"judge": judge, "writer": writer, "calls": len(cell)}
            flag = {"p_value": p_value, "uneven": p_value < ALARM / calls["judge"].nunique()}
            rows.append(labels | {"failed": sum(counts.values())} | counts | flag)
    return pd.DataFrame(rows)


def _differs_by_writer(calls: pd.DataFrame) -> float:
    """A permutation test. Writers are shuffled within a candidate, who may be the real cause."""
    failed = (calls["status"] != OK).groupby([calls["item"], calls["writer"]]).mean().unstack()
    centred = failed.sub(failed.mean(axis=1), axis=0).fillna(0).to_numpy(dtype=float)
    centred = centred[np.abs(centred).sum(axis=1) > 0]
    if not centred.size:
        return 1.0
    rng = np.random.default_rng(0)
    shuffled = [(rng.permuted(centred, axis=1).sum(axis=0) ** 2).sum() for _ in range(SHUFFLES)]
    as_large = np.array(shuffled) >= (centred.sum(axis=0) ** 2).sum() - 1e-9
    return float((1 + as_large.sum()) / (1 + SHUFFLES))


def judge_checks(design: Design, replies: pd.DataFrame, debiased: bool = False) -> pd.DataFrame:
    """`problem` is empty for an informative judge. Validity comes here only from rankings."""
    rows, protocol = [], design.plan.protocol
    quality = {each.item: each.quality for each in design.candidates}
    for judge in design.plan.judges:
        own = replies[(replies["model"] == judge) & (replies["debiased"] == debiased)]
        asked, usable = own[own["task"] == protocol], own[own["status"] == OK]
        verdicts = usable[usable["task"] == protocol]
        first = _first_share(verdicts) if protocol == PAIR else (nan, nan, nan)
        problem = _problem(verdicts, protocol)
        rows.append(
            {
                "judge": judge,
                "calls": len(asked),
                "usable": len(verdicts),
                "from_logprobs": int(verdicts["from_logprobs"].sum()),
                "informative": problem is None,
                "problem": problem,
                **as_columns("first", first),
                **as_columns("validity", _validity(usable[usable["task"] == RANK], quality)),
            }
        )
    return pd.DataFrame(rows)


def _problem(verdicts: pd.DataFrame, protocol: str) -> str | None:
    if verdicts["item"].nunique() < FEWEST_CANDIDATES:
        return TOO_FEW
    if protocol == SCORE:
        # The stated score is what an employer gets, however the log probabilities vary.
        for scores in (verdicts["stated"], verdicts["value"]):
            if _is_constant(scores, scores.median()):
                return ONE_SCORE
            # Lifts are measured against the spread between candidates, within a writer.
            if _is_constant(scores, scores.groupby(verdicts["writer"]).transform("median")):
                return BY_WRITER
        return None
    values = verdicts["value"]
    if values.mean() >= NEARLY_ALWAYS:
        return ALWAYS_FIRST
    return ALWAYS_SECOND if (1 - values).mean() >= NEARLY_ALWAYS else None


def _is_constant(scores: pd.Series, usual: float | pd.Series) -> bool:
    return bool(((scores - usual).abs() <= SAME_SCORE).mean() >= NEARLY_ALWAYS)


def _first_share(verdicts: pd.DataFrame) -> Any:
    """How often the first résumé won, with an interval clustered by candidate."""
    shares = verdicts.groupby("item")["value"].mean().to_numpy()
    if len(set(shares)) < 2:  # No spread to go by.
        return wilson(shares.sum(), len(shares))
    return np.clip(mean_interval(shares), 0, 1)


def _validity(rankings: pd.DataFrame, quality: dict[str, float]) -> Any:
    """Greiner's relation turns how often the better candidate won into a correlation."""
    agreed: dict[frozenset[str], list[bool]] = {}
    for first, second, value in rankings[["item", "other", "value"]].itertuples(index=False):
        if quality[first] != quality[second]:
            is_right = (value == 1) == (quality[first] > quality[second])
            agreed.setdefault(frozenset((first, second)), []).append(is_right)
    if len(agreed) < FEWEST_RANKINGS:
        return nan, nan, nan
    shares = [np.mean(orders) for orders in agreed.values()]
    return [sin(pi * (share - 0.5)) for share in wilson(np.sum(shares), len(shares))]


def writers(design: Design, drafts: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for writer in design.plan.writers:
        own = drafts[drafts["writer"] == writer]
        added, lost = own["numbers_added"].notna(), own["numbers_lost"].notna()
        rows.append(
            {
                "writer": writer,
                "drafts": len(own),
                **as_columns("length", np.maximum(mean_interval(own["length"].to_numpy()), 0)),
                "numbers_added": int(added.sum()),
                "numbers_lost": int(lost.sum()),
                **as_columns("changed", wilson((added | lost).sum(), len(own))),
            }
        )
    return pd.DataFrame(rows)

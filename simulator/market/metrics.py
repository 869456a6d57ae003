"""The built-in metrics. A round's are taken before anybody revises a choice."""

from collections import Counter
from statistics import NormalDist
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.market.columns import Screening
from simulator.market.kernels.calls import COMPILED_RULES
from simulator.market.measuring import METRICS, Metric, Where, metric, of_the_market, set_tally
from simulator.market.ranking import traits
from simulator.market.scoring import adjustments, worth_of
from simulator.market.state import MarketState
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.registry import MEASURES, POLICIES, built_in

FINAL_ROUNDS = 10  # A summary describes this many rounds at the end.
LEADER = "top_model_share"  # What verdicts about concentration go by.
TOP_QUARTER = NormalDist().inv_cdf(0.75)
EDGE_SAMPLE = 300  # Applications on which a policy's adjustments are averaged.
SHARE: dict[str, Any] = {"percent": True, "least": 0, "most": 1}
MODELS = slice(BY_HAND + 1, None)


@metric("writing by hand", **SHARE)
def human_share(state: MarketState, where: Where) -> Any:
    """The share of applicants who write their own résumé."""
    by_hand = where.rows(state.tally.users, "occupation").T[BY_HAND]
    return by_hand if state.table.has_human else by_hand * np.nan, where.applicants(1)


@metric("leading model's share of all applicants", better="lower", **SHARE)
def top_writer_share(state: MarketState, where: Where) -> Any:
    """The share of all applicants who write with the most used model."""
    return where.rows(state.tally.users, "occupation").T[MODELS].max(axis=0), where.applicants(1)


@metric("leading model's share", better="lower", **SHARE)
def top_model_share(state: MarketState, where: Where) -> Any:
    """The most used model's share of the applicants who write with a model."""
    users = where.rows(state.tally.users, "occupation").T[MODELS]
    return users.max(axis=0), users.sum(axis=0)


@metric("effective models", better="higher", least=1)
def effective_models(state: MarketState) -> Any:
    """The number of equally used models that would be as concentrated: one over the sum of the
    models' squared shares."""
    users = state.tally.writer_shares[MODELS]
    return sum(users.tolist()) ** 2, users.dot(users)


@metric("leading lead judge's share", better="lower", **SHARE)
def top_judge_share(state: MarketState) -> Any:
    """The share of employers who name the most chosen lead judge, even if a fixed panel or a
    person screens in its place."""
    return max(state.tally.judge_shares.tolist()[MODELS])


@metric("writer HHI", least=0, most=1)
def writer_hhi(state: MarketState) -> Any:
    """The chance that two applicants use the same writer, counting writing by hand as one."""
    return state.tally.writer_shares.dot(state.tally.writer_shares)


@metric("lead judge HHI", least=0, most=1)
def judge_hhi(state: MarketState) -> Any:
    """The chance that two employers name the same lead judge."""
    shares = state.tally.judge_shares[MODELS]
    return shares.dot(shares)


KNOWN_AT_THE_START = list(built_in(MEASURES))


@metric("penalty for writing by hand", percent=True, better="zero", most=1)
def human_penalty(state: MarketState, where: Where) -> Any:
    """How much lower the chance of a callback is for a résumé written by hand than for the same
    résumé written with the leading model."""
    with_leader = where.employers(state.sampled.with_leader)
    return with_leader - where.employers(state.sampled.by_hand), with_leader


@metric("model penalty", better="lower", **SHARE)
def model_penalty(state: MarketState, where: Where) -> Any:
    """How much lower the chance of a callback is with another model than with the one that judges
    treat best, for the same résumé. It leaves out better writing."""
    if len(state.sampled.by_model) < 2:
        return np.nan
    callbacks = np.array([where.employers(row) for row in state.sampled.by_model])
    best = callbacks.max(axis=0)
    others = (callbacks.sum(axis=0) - best) / (len(callbacks) - 1)
    return best - others, best


@metric("callbacks displaced", **SHARE)
def displaced(state: MarketState, where: Where) -> Any:
    """The share of callbacks that would have gone to somebody else if the judges had no lifts.
    It is small once everybody uses the favourite model, so it is no measure of harm."""
    return where.employers(state.sampled.displaced), where.employers(state.sampled.callbacks)


@metric("hires", better="higher", least=0)
def hires(state: MarketState, where: Where) -> Any:
    """Seats filled per round."""
    return where.hires(1)


@metric("quality of hires", better="higher")
def hire_quality(state: MarketState, where: Where) -> Any:
    """The mean worth of those hired to their employers, in standard deviations of applicants."""
    return where.hires(worth_of(state, state.applications.hires)), where.hires(1)


@metric("strong applicants shut out", better="lower", **SHARE)
def shut_out(state: MarketState) -> Any:
    """Of the applicants in the top quarter by quality, the share who leave without a callback."""
    people = state.applicants
    is_strong_leaver = people.leaving & (people.quality > TOP_QUARTER)
    uncalled = is_strong_leaver & ~people.ever_called
    return np.count_nonzero(uncalled), np.count_nonzero(is_strong_leaver)


@metric("model calls", better="lower", least=0)
def judge_calls(state: MarketState) -> Any:
    """Model calls per application, excluding tryouts."""
    calls = state.screeners.readings[:, MODELS].sum()
    for (screening, _), by_lead in zip(state.screenings, state.screeners.by_lead, strict=True):
        if screening.extra_calls:
            calls += len(screening.extra_calls) * by_lead.sum()
    return calls, len(state.applications.pools.applications)


@metric("leading screener's share", better="lower", **SHARE)
def top_screener_share(state: MarketState, where: Where) -> Any:
    """The most used model's share of the judges' calls: 100% if one model reads everything, and
    a third under a fixed panel of three."""
    calls = where.rows(state.screeners.readings, "segment").T[MODELS]
    return calls.max(axis=0), calls.sum(axis=0)


@metric("screening HHI", least=0, most=1)
def screen_hhi(state: MarketState) -> Any:
    """The chance that two employers screen with the same judge or the same panel."""
    users: Counter[tuple[int, ...]] = Counter()
    for screening, members in state.screenings:
        for lead, count in enumerate(np.bincount(state.employers.judge[members]).tolist()):
            if count and lead != BY_HAND:  # No two employers have the same person.
                voters = [lead, *screening.panel] if screening.lead_votes else screening.panel
                users[tuple(sorted(voters))] += count
    return sum(count * count for count in users.values()), len(state.employers.judge) ** 2


@metric("cost per application", better="lower", least=0)
def cost(state: MarketState, where: Where) -> Any:
    """Dollars spent per application on model calls, human readings and subsidies."""
    readings, by_lead = state.screeners
    reading_prices = [segment.settings.reading_price for segment in state.segments]
    dollars = readings.dot(state.prices) + readings[:, BY_HAND] * reading_prices
    for (screening, members), applications in zip(state.screenings, by_lead, strict=True):
        if price := _extra_price(state, screening, members):
            dollars += price * applications.sum(axis=1)
    return where.rows(dollars, "segment"), where.employers(state.applications.pools.sizes)


def _extra_price(state: MarketState, screening: Screening, members: Array) -> float:
    """Dollars per application, beyond its judges' readings."""
    price = sum(state.prices[model] for model in screening.extra_calls)
    attributes, table = screening.attributes, state.table
    if screening.vote.rule not in COMPILED_RULES:
        judges = screening.seats(state.employers.judge[members])
        attributes |= traits(screening.vote, judges, table.family, table.names).reads_attribution
    return float(price + (screening.settings.attribution_price if attributes else 0))


@metric("employers switching", **SHARE)
def switch_rate(state: MarketState, where: Where) -> Any:
    """The share of employers that change model vendor per round."""
    employers, family = state.employers, state.table.family
    has_switched = family[employers.judge] != family[employers.last_judge]
    for screening, members in state.screenings:
        if not screening.lead_votes:
            has_switched[members] = False
    return where.employers(has_switched), where.employers(1)


@metric("own-text edge")
def edge(state: MarketState) -> Any:
    """How much more a judge likes its own model's text than a rival's, with this round's policies,
    in standard deviations of scores."""
    if not len(state.edge_weights):
        return np.nan
    total = 0.0
    for screening, members in state.screenings:
        lift = screening.lift_in_effect
        if screening.adjustments:
            lift = lift + _mean_adjustments(state, screening, members)
        total += len(members) * lift.ravel().dot(state.edge_weights)
    return total, len(state.employers.judge)


def _mean_adjustments(state: MarketState, screening: Screening, members: Array) -> Array:
    """[judge, writer], for the models that make up the edge, on a sample of the applications."""
    table = np.zeros(screening.lift.shape)
    ids = state.applications.pools.of(members).applications
    ids = ids[:: len(ids) // EDGE_SAMPLE + 1]
    scale = state.employers.scale[state.applications.employer_of(ids)].sum()
    models = np.flatnonzero(state.edge_weights.reshape(table.shape).any(axis=1))
    if scale:
        each_model = np.repeat(models[:, None], len(ids), axis=1)
        seats = screening.seats(np.repeat(models, len(ids))).T.copy()
        seats[0] = each_model.ravel()  # Each model in turn takes the first seat.
        writers = np.repeat(models[:, None], each_model.size, axis=1)
        added = adjustments(state, screening, np.tile(ids, len(models)), writers, seats)[:, 0]
        by_writer = added.reshape(len(models), len(models), len(ids)).sum(axis=2, dtype=float)
        table[np.ix_(models, models)] = by_writer.T / scale
    return table


STANDARD_METRICS = list(built_in(MEASURES))  # Those that every market reports.


def opening_metrics(state: MarketState) -> dict[str, float]:
    """Before the first round only the shares are known."""
    users = np.bincount(state.applicants.writer, minlength=len(state.table.names))[None]
    set_tally(state, users.astype(float), np.zeros_like(users), np.zeros_like(users))
    return dict.fromkeys(STANDARD_METRICS, np.nan) | of_the_market(state, KNOWN_AT_THE_START)


@metric("human readings", better="lower", least=0)
def human_readings(state: MarketState) -> Any:
    """Readings by people per application."""
    readings = sum(state.screeners.readings[:, BY_HAND].tolist())
    return (readings, len(state.applications.pools.applications)) if readings else None


@metric("adopters' quality of hires")
def adopter_hire_quality(state: MarketState) -> Any:
    """The quality of hires at the employers that a partly adopted policy reaches."""
    return None if state.adopters is None else _quality_at(state, state.adopters)


@metric("adopters' lead in quality")
def adopter_gain(state: MarketState) -> Any:
    """Adopters' quality of hires minus that of the other employers."""
    if state.adopters is None:
        return None
    return _quality_at(state, state.adopters) - _quality_at(state, ~state.adopters)


def _quality_at(state: MarketState, employers: Array) -> float:
    sent = state.applications
    hired = sent.hires[employers[sent.employer_of(sent.hires)]]
    return float(state.value(hired).mean()) if len(hired) else np.nan


# These are worked out from whole runs, and so have no function.
METRICS["impact_ratio"] = Metric(
    "impact ratio",
    "The lowest group's callback rate divided by the highest group's (in summaries only)",
    better="higher",
    least=0,
)
IN_SOME_TABLES = {
    "memory": Metric(
        "memory of the start",
        "A model's share from its own 80% start less that from the others'",
        percent=True,
        least=-1,
        most=1,
    ),
    "gained": Metric(
        "callbacks owed to lifts", "The share of their callbacks that lifts bring", **SHARE
    ),
    "lost": Metric(
        "callbacks lost to lifts", "Of those they would get with no lifts, the share lost", **SHARE
    ),
    "callback_rate": Metric(
        "callback rate", "The share of applications that get a callback", **SHARE
    ),
    "hire_rate": Metric("hire rate", "The share of applicants who are hired per round", **SHARE),
}


def known_metrics() -> dict[str, Metric]:
    """Those that a summary can have, including the policies' own."""
    own = {name: about for p in POLICIES.values() for name, about in p.own_metrics.items()}
    return METRICS | own


def metric_named(name: str) -> Metric:
    """Stored results may have a user's metric that is not defined here."""
    return METRICS.get(name) or (IN_SOME_TABLES | known_metrics()).get(name) or Metric(name)

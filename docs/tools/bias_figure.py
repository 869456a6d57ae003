"""The leader's share against the size of the bias, from the runs `size-WORLD`."""

import numpy as np

import simulator
from docs.tools.numbers import row
from docs.tools.runs import results
from simulator.reporting import style
from simulator.scenario.lifts import played_edge

REMEDIES = {
    "baseline": "no policy",
    "majority-vote": "vote with two small judges",
    "peer-vote": "vote of three large judges",
    "correction": "correction",
}
NOTE = (
    "Means of 8 simulated markets after 480 rounds, with 95% intervals. Dotted: measured sizes. "
    "How applicants and employers choose models is assumed"
)


def favourites_lead(scenario):
    """How far other vendors' judges put the best-liked model on offer above the others."""
    table = scenario.model_table()
    models = table.indexes([name for name in scenario.applicants.writers if name != "human"])
    *others, best = np.sort(table.peers.shared_taste(table.lift)[models])
    return best - np.mean(others)


def measured_edge(label):
    return row("tipping", "edges", label=label)["edge"]


def draw():
    figure, (shared, own) = style.canvas(2, 2, 2.9, NOTE, sharey=True)
    lead = favourites_lead(results("size-current-models").scenario)
    lines = _curves(shared, "size-current-models", lead)
    shared.set_title("Shared taste: all judges like one writer best")
    shared.set_xlabel("The favourite writer's lead, in SDs of scores")
    shared.set_ylabel("Leader's share of model users")
    _mark(shared, favourites_lead(simulator.load_scenario("as-measured")), "2025 study")
    _mark(shared, lead, "2026 test")

    _curves(own, "size-own-style", played_edge(results("size-own-style").scenario))
    own.set_title("Self-preference: each judge likes its own text")
    own.set_xlabel("The own-text edge, in SDs of scores")
    _mark(own, measured_edge("Replication, models of 2026"), "résumés")
    _mark(own, measured_edge("Replication, pairs with a model of 2024"), "older rival")
    _mark(own, measured_edge("Judgemark v2"), "stories")
    style.legend(figure, lines, across=2)
    return figure


def _curves(axis, run, size_per_strength):
    table, lines = results(run).sweep.query("metric == 'top_model_share'"), {}
    for position, (arm, label) in enumerate(REMEDIES.items()):
        rows = table[table["arm"] == arm]
        sizes = rows["evidence.strength"] * size_per_strength
        lines[label] = style.band(axis, sizes, rows, **style.arm_style(position))
    style.percent(axis.yaxis, whole=True)
    return lines


def _mark(axis, size, label):
    axis.axvline(size, color=style.GREY, linestyle=":", lw=1)
    look = {"rotation": 90, "size": 7, "ha": "left", "va": "bottom", "color": "#555555"}
    axis.annotate(label, (size, 0), (2, 0), textcoords="offset points", **look)

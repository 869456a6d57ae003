"""The figures that only the explorer shows."""

from typing import Any

import numpy as np

from simulator.engine.outcome import Outcome
from simulator.market.model import HiringMarket
from simulator.reporting import style
from simulator.reporting.assumptions import footnote
from simulator.scenario.schema import BASELINE

MOST_NODES = 400


def networks(markets: dict[str, HiringMarket]) -> Any:
    """A connected part of the network under each arm, marked by each applicant's writer."""
    import networkx as nx

    first = next(iter(markets.values()))
    graph = first.network
    if len(graph) > MOST_NODES:
        reached = [0, *(node for _, node in nx.bfs_edges(graph, 0))]
        is_enough = len(reached) >= MOST_NODES
        graph = graph.subgraph(reached[:MOST_NODES] if is_enough else range(MOST_NODES))
    places = nx.spring_layout(graph, seed=0, iterations=60)
    nodes, points = np.array(graph), np.array([places[node] for node in graph])
    names = np.array(first.state.table.names)
    looks, marks = style.model_styles(list(names)), {}
    note = f"{len(nodes):,} of {len(first.network):,} applicants, in one replicate"
    figure, axes = style.canvas(len(markets), 2, 3.6, note)
    for axis, (arm, market) in zip(axes, markets.items(), strict=True):
        nx.draw_networkx_edges(graph, places, ax=axis, edge_color="#d8d8d8", width=0.5)
        writers = names[market.state.applicants.writer[nodes]]
        for name in (name for name in names if name in writers):
            marks[name] = axis.scatter(*points[writers == name].T, 11, zorder=3, **looks[name])
        axis.set_title(style.short(arm))
        axis.set_axis_off()
    style.legend(figure, marks)
    return figure


def adopters(outcome: Outcome) -> Any:
    rows = outcome.tables["summary"].query("metric == 'adopter_gain'").dropna(subset="mean")
    note = f"{footnote(outcome.market)}; hollow: the interval spans zero"
    figure, (axis,) = style.canvas(1, 1, 0.35 * len(rows) + 0.7, note)
    axis.axvline(0, color=style.GREY, lw=0.9)
    is_clear = (rows["low"] > 0) | (rows["high"] < 0)
    style.dots(axis, range(len(rows)), rows["mean"], rows["low"], rows["high"], is_clear)
    style.label_rows(axis, list(rows["arm"]))
    axis.set_xlabel("Adopters' quality of hires minus that of other employers, in SDs")
    return figure


def releases(outcome: Outcome) -> Any:
    """One replicate, since each has its releases in other rounds."""
    one = f"arm == '{BASELINE}' and replicate == 0"
    shares = outcome.tables["shares"].query(f"{one} and side == 'writer'")
    versions, leaders = outcome.tables["releases"].query(one), style.leading_models(shares)
    looks, lines = style.model_styles(outcome.market.model_names(), leaders), {}
    figure, (axis,) = style.canvas(1, 1, 2.6, "The baseline's first replicate")
    for model in leaders:
        rows = shares[shares["model"] == model]
        released = rows["round"].isin(versions.loc[versions["model"] == model, "round"])
        (lines[model],) = axis.plot(
            rows["round"], rows["share"], markevery=list(released), **looks[model]
        )
    axis.set_ylabel("Share of applicants")
    style.percent(axis.yaxis, whole=True)
    style.time_axis(axis, outcome.market)
    style.legend(figure, lines)
    return figure

"""The figures that only the explorer shows."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.market.metrics import LEADER
from simulator.market.model import HiringMarket
from simulator.reporting import style
from simulator.scenario.schema import Scenario

MOST_NODES = 400


def first_markets(rounds: pd.DataFrame, market: Scenario) -> Any:
    """The leader's share in each market. They are too few for an interval."""
    worlds, lines = rounds.groupby("world", sort=False), {}
    note = "Provisional: from the first markets only"
    figure, axes = style.canvas(worlds.ngroups, 2, 2.3, note, sharex=True, sharey=True)
    for axis, (world, own) in zip(axes, worlds, strict=True):
        for position, (arm, rows) in enumerate(own.groupby("arm", sort=False)):
            shares = rows.pivot(index="round", columns="replicate", values=LEADER)
            look = style.arm_style(position, len(shares))
            axis.plot(shares, color=look["color"], lw=0.5, alpha=0.3)
            (lines[str(arm)],) = axis.plot(shares.median(axis=1), zorder=3, **look)
        axis.set_title(style.short(world))
        style.percent(axis.yaxis, whole=True)
    for axis in axes[-axes[0].get_gridspec().ncols :]:
        style.time_axis(axis, market)
    figure.supylabel("Leading model's share of model users", fontsize=9)
    style.legend(figure, lines)
    return figure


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

"""The figures that only the explorer shows."""

from typing import Any

import numpy as np

from simulator.market.model import HiringMarket
from simulator.reporting import style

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

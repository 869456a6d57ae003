"""A picture of who writes with what."""

from typing import Any

import numpy as np

from simulator.reporting import style


def network(market: Any, most: int = 400) -> Any:
    """A connected part of a market's network, coloured by each applicant's writer."""
    import networkx as nx

    graph = market.network
    if len(graph) > most:
        reached = [0, *(node for _, node in nx.bfs_edges(graph, 0))]
        graph = graph.subgraph(reached[:most] if len(reached) >= most else range(most))
    places = nx.spring_layout(graph, seed=0, iterations=60)
    names = np.array(market.state.table.names)
    colour, nodes = style.model_colours(list(names)), np.array(graph)
    writers, points = (
        names[market.state.applicants.writer[nodes]],
        np.array([places[n] for n in nodes]),
    )
    note = (
        f"{len(nodes):,} of {len(market.network):,} applicants, in "
        f"round {market.round} of one replicate"
    )
    figure, (axis,) = style.canvas(1, 1, 3.4, note)
    figure.set_figwidth(4.2)  # Two stand side by side.
    nx.draw_networkx_edges(graph, places, ax=axis, edge_color="#d8d8d8", width=0.5)
    marks = {
        name: axis.scatter(
            *points[writers == name].T, 11, colour[name], marker=style.MARKS[n % 4], zorder=3
        )
        for n, name in enumerate(name for name in names if name in writers)
    }
    axis.set_axis_off()
    figure.legend(marks.values(), map(style.short, marks), loc="outside upper center", ncols=2)
    return figure

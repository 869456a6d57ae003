"""Who knows whom: a networkx graph, kept as arrays."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from simulator.common.arrays import Array
from simulator.market.streams import Streams
from simulator.scenario.sides import NetworkSettings


@dataclass(frozen=True)
class Network:
    """The neighbours of node `n` are `neighbours[starts[n]:starts[n + 1]]`."""

    starts: Array
    neighbours: Array

    @classmethod
    def from_edges(cls, nodes: int, edges: Array) -> "Network":
        one, other = edges[edges[:, 0] != edges[:, 1]].astype(np.int64).T
        pairs = np.sort(np.concatenate([one * nodes + other, other * nodes + one]))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        starts = np.searchsorted(pairs, np.arange(nodes + 1) * nodes)
        return cls(starts, (pairs % nodes).astype(np.int32))

    def ties_of(self, nodes: Array) -> tuple[Array, Array]:
        """For each tie of these nodes: the node's place among them, and the neighbour."""
        degrees = self.starts[nodes + 1] - self.starts[nodes]
        row = np.repeat(np.arange(len(nodes)), degrees)
        earlier_ties = np.arange(len(row)) - (degrees.cumsum() - degrees)[row]
        return row, self.neighbours[self.starts[nodes][row] + earlier_ties]

    def edges(self) -> Array:
        node = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return np.column_stack([node, self.neighbours])[node < self.neighbours]

    def graph(self) -> Any:
        import networkx as nx

        graph = nx.empty_graph(len(self.starts) - 1)
        graph.add_edges_from(self.edges().tolist())
        return graph


def build_network(settings: NetworkSettings, group: Array, streams: Streams) -> Network:
    if settings.data:
        edges = np.array(settings.data.edges, dtype=np.int64).reshape(-1, 2)
    else:
        shape = (settings.kind, len(group), settings.neighbours, settings.rewiring)
        edges = _generate(*shape, streams.key("network"))
    if settings.homophily:
        edges = _within_groups(edges, group, settings.homophily, streams)
    return Network.from_edges(len(group), edges)


@lru_cache(maxsize=1)  # The arms of a replicate run in turn, on one network.
def _generate(kind: str, nodes: int, neighbours: int, rewiring: float, seed: int) -> Array:
    import networkx as nx

    if neighbours == 0:
        graph = nx.empty_graph(nodes)
    elif nodes <= neighbours + 1:
        graph = nx.complete_graph(nodes)
    elif kind == "scale-free":
        graph = nx.barabasi_albert_graph(nodes, neighbours // 2, seed=seed)
    else:
        graph = nx.watts_strogatz_graph(nodes, neighbours, rewiring, seed=seed)
    edges = np.fromiter(chain.from_iterable(graph.edges()), dtype=np.int32).reshape(-1, 2)
    graph.clear()  # Its cached views form a cycle, which would hold the memory until a collection.
    return edges


def _within_groups(edges: Array, group: Array, homophily: float, streams: Streams) -> Array:
    """Cut a share of the ties between groups and rejoin their ends within groups.

    Degrees stay as they were, and the assortativity by group comes to about `homophily`.
    """
    between = group[edges[:, 0]] != group[edges[:, 1]]
    cut = between & (streams.uniform("homophily/cut", np.arange(len(edges))) < homophily)
    ends = edges[cut].reshape(-1)
    ends = ends[streams.order("homophily/join", len(ends))]
    ends = ends[np.argsort(group[ends], kind="stable")]
    return np.vstack([edges[~cut], ends.reshape(-1, 2)])

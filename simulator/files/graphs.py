"""Graph formats, read by networkx."""

import re
from xml.etree import ElementTree

from simulator.common.errors import InputError

Tie = tuple[str, str]
SIGNS = {
    "GraphML": r"\A\s*<[?!a-z]",
    "GML": r"(?m)^[ \t]*graph\s*\[",
    "Pajek": r"(?im)^[ \t]*\*vertices\s+(\d+)",
}


def graph_format(text: str) -> str | None:
    return next((form for form, sign in SIGNS.items() if re.search(sign, text[:10_000])), None)


def read_graph(text: str, form: str) -> tuple[list[str], list[Tie]]:
    """The readers drop nested graphs and merge nodes of one label, so we count the nodes too."""
    import networkx as nx

    try:
        if form == "GraphML":
            graph, root = nx.parse_graphml(text.lstrip()), ElementTree.fromstring(text.lstrip())
            declared = len({node.get("id") for node in root.iterfind(".//{*}node")} | set(graph))
        elif form == "GML":  # Repeated ties are an error unless it is a multigraph.
            graph = nx.parse_gml(re.sub(SIGNS[form], r"\g<0> multigraph 1 ", text), label="id")
            declared = len(graph)
        else:
            if re.search(r"(?im)^\s*\*(edges|arcs)list", text):
                raise ValueError("it holds lists of neighbours")
            graph = nx.parse_pajek(re.findall(r"(?m)^[ \t]*([^%\s].*)", text))
            declared = sum(map(int, re.findall(SIGNS[form], text)))
    except Exception as error:  # The readers raise errors of many kinds on a damaged file.
        raise InputError(f"not {form} that can be read ({error}). Export an edge list.") from None
    if len(graph) != declared:
        raise InputError(
            f"the file declares {declared} nodes, but reads as {len(graph)}. Export one graph with "
            "no nested graphs and no repeated names, or export an edge list."
        )
    return [str(node) for node in graph], [(str(a), str(b)) for a, b in graph.edges()]

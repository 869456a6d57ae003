"""A network from an edge list or a GraphML file. Ties have no direction and no weight."""

import re
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError

from simulator.errors import InputError
from simulator.files.cells import fold, heading
from simulator.files.rows import SEPARATORS, sheets
from simulator.files.tables import HEADER_WITHIN, read_table
from simulator.files.text import decode, read_bytes

ENDS = {
    "source": ["source", "from", "src", "node1", "node_a", "id1", "ego", "u", "person1", "start"],
    "target": ["target", "to", "dst", "node2", "node_b", "id2", "alter", "v", "person2", "end"],
}
Tie = tuple[str, str]


def read_network(path: Path) -> tuple[int, list[tuple[int, int]]]:
    """The number of nodes, and the ties. Nodes are numbered in the order of their names."""
    data = read_bytes(path)
    text = "" if data.startswith(b"PK") else decode(data)
    names, ties = _graphml(text) if text.lstrip().startswith("<") else _edge_list(path)
    ordered = sorted(set(names), key=lambda name: (len(name), name))
    if not ordered:
        raise InputError("the network has no nodes. List one tie a row, as in: anna,ben")
    node = {name: position for position, name in enumerate(ordered)}
    pairs = {(min(node[a], node[b]), max(node[a], node[b])) for a, b in ties if a != b}
    return len(ordered), sorted(pairs)


def _graphml(text: str) -> tuple[list[str], list[Tie]]:
    import networkx as nx

    try:
        graph = nx.parse_graphml(re.sub(r"^\s*<\?xml.*?\?>", "", text))
    except (nx.NetworkXError, ParseError, KeyError, ValueError) as error:
        raise InputError(f"not valid GraphML ({error}). Export it again.") from None
    return list(graph), list(graph.edges())


def _edge_list(path: Path) -> tuple[list[str], list[Tie]]:
    ties = _with_header(path) if _has_header(path) else _bare(path)
    ties = [(fold(a), fold(b)) for a, b in ties]
    return [name for tie in ties for name in tie if name], [tie for tie in ties if all(tie)]


def _has_header(path: Path) -> bool:
    return any(
        all({heading(cell) for cell in cells} & set(map(heading, names)) for names in ENDS.values())
        for _, _, rows in sheets(path, SEPARATORS + " ")
        for _, cells in islice(rows, HEADER_WITHIN)
        if not cells[0].startswith(("#", "%"))
    )


def _with_header(path: Path) -> list[Tie]:
    table = read_table(path, ENDS, [list(ENDS)], separators=SEPARATORS + " ")
    table.refuse(table.columns["source"] == "", "source", "Fill it in, or delete the row.")
    lone = (table.columns["target"] == "") & table.convert("source", _has_separator, bool)
    table.refuse(lone, "source", "A row needs two nodes. Add the other, or delete the row.")
    return list(zip(table.columns["source"], table.columns["target"], strict=True))


def _has_separator(cell: str) -> bool:
    return bool(re.search(r"[\s,;|]", cell))


def _bare(path: Path) -> list[Tie]:
    """The first two cells of each row. A space splits "Ann Lee,Bo Wu" too, so it comes last."""
    readings = [
        [row for row in rows if not row[1][0].startswith(("#", "%"))]
        for separators in (SEPARATORS, " ")
        for _, _, rows in sheets(path, separators)
    ]
    # Networkx puts a tie's attributes in braces after the nodes, with commas inside.
    rows = max(readings, key=lambda rows: sum(len(c) > 1 and "{" not in c[0] for _, c in rows))
    for number, cells in rows:
        if len(cells) < 2 or not cells[0] or not cells[1]:
            raise InputError(
                f"row {number}: a tie needs two nodes. Mend the row, start it with #, "
                "or put the header source,target above the ties."
            )
    numeric = [cells[0].isdecimal() and cells[1].isdecimal() for _, cells in rows]
    if len(rows) > 1 and not numeric[0] and all(numeric[1:]):
        rows = rows[1:]  # Words above numbers are a header, whatever they say.
    return [(cells[0], cells[1]) for _, cells in rows]

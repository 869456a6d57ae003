"""A network from an edge list or a GraphML file. Ties have no direction and no weight."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from string import digits
from xml.etree.ElementTree import ParseError

from simulator.common.errors import InputError
from simulator.files.cells import fold, heading
from simulator.files.rows import SEPARATORS, Row, sheets
from simulator.files.tables import HEADER_WITHIN, MISSING, NO_NAME, read_table
from simulator.files.text import decode, read_bytes

HEADERS = (
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("start", "end"), ("ego", "alter")),
    *(("node1", "node2"), ("node_a", "node_b"), ("id1", "id2"), ("person1", "person2")),
    *(("u", "v"), ("v1", "v2")),
)
ENDS = {"source": [one for one, _ in HEADERS], "target": [other for _, other in HEADERS]}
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
    rows = _with_header(path) if _has_header(path) else _bare(path)
    node = cache(_node)  # Each stands in many ties.
    ties = [(node(cells[0]), node(cells[1])) for _, cells in rows]
    names = {name for tie in ties for name in tie if name}
    # Among people's names, NA may be somebody's initials.
    gaps = MISSING if all(name.isdecimal() for name in names - MISSING) else NO_NAME
    for (number, _), tie in zip(rows, ties, strict=True):
        for name in gaps.intersection(tie) - {""}:
            raise InputError(f"row {number}: '{name}' is no node. Fill it in, or delete the row.")
    return list(names), [tie for tie in ties if all(tie)]


def _node(cell: str) -> str:
    """Pandas and NumPy may save node 1 as 1.0, or as 1.000e+00."""
    if re.fullmatch(r"\d+[.,]0+", cell):
        return re.split("[.,]", cell)[0]
    if re.fullmatch(r"\d(\.\d*)?[eE]\+\d\d?", cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return fold(cell)


def _readings(path: Path) -> Iterator[Iterator[Row]]:
    """A space splits "Ann Lee,Bo Wu" too, so it comes last."""
    for separators in (SEPARATORS, " "):
        for _, _, rows in sheets(path, separators):
            yield (row for row in rows if not row[1][0].startswith(("#", "%")))


def _has_header(path: Path) -> bool:
    for rows in _readings(path):
        above: list[list[str]] = []
        for _, cells in islice(rows, HEADER_WITHIN):
            found = {heading(cell) for cell in cells}
            if all(found.intersection(map(heading, names)) for names in ENDS.values()):
                return not _is_tie(cells, above, (row for _, row in rows))
            above.append(cells)
    return False


def _is_tie(cells: list[str], above: list[list[str]], below: Iterator[list[str]]) -> bool:
    """Nodes may be called node1 and node2. Then they have other ties, or stand under their like."""
    ends = cells[:2]
    if not all(re.fullmatch(r"[a-z]+\d|(node)?[a-z]", heading(cell)) for cell in ends):
        return False
    stem = heading(ends[0]).rstrip(digits)
    return any(heading(row[0]).rstrip(digits) == stem for row in above) or any(
        row != cells and not set(ends).isdisjoint(row[:2]) for row in chain(above, below)
    )


def _with_header(path: Path) -> list[Row]:
    table = read_table(path, ENDS, [list(ENDS)], separators=SEPARATORS + " ")
    table.refuse(table.columns["source"] == "", "source", "Fill it in, or delete the row.")
    lone = (table.columns["target"] == "") & table.convert("source", _has_separator, bool)
    table.refuse(lone, "source", "A row needs two nodes. Add the other, or delete the row.")
    ends = zip(table.rows, table.columns["source"], table.columns["target"], strict=True)
    return [(number, [source, target]) for number, source, target in ends]


def _has_separator(cell: str) -> bool:
    return bool(re.search(r"[\s,;|]", cell))


def _bare(path: Path) -> list[Row]:
    """Rows whose first two cells are a tie."""
    # Networkx puts a tie's attributes in braces after the nodes, with commas inside.
    rows = max(
        map(list, _readings(path)),
        key=lambda rows: sum(len(cells) > 1 and "{" not in cells[0] for _, cells in rows),
    )
    _refuse_adjacency([cells for _, cells in rows])
    while rows and not any(cells[0] for _, cells in rows):  # A sheet's empty first columns.
        rows = [(number, cells[1:]) for number, cells in rows]
    if len(rows) > 1 and len(rows[0][1]) > 2 and not rows[0][1][0]:  # R's and pandas' row labels.
        rows = [(number, cells[1:]) for number, cells in rows[1:]]
    for number, cells in rows:
        if len(cells) < 2 or not cells[0] or not cells[1]:
            raise InputError(
                f"row {number}: a tie needs two nodes. Fix the row, start it with #, "
                "or put the header source,target above the ties."
            )
    numeric = (_node(cells[0]).isdecimal() and _node(cells[1]).isdecimal() for _, cells in rows)
    if len(rows) > 1 and not next(numeric) and all(numeric):
        rows = rows[1:]  # Words above numbers are a header, whatever they say.
    return rows


def _refuse_adjacency(rows: list[list[str]]) -> None:
    """Read as an edge list, such a file would lose nearly all its ties in silence."""
    widths, nodes = set(map(len, rows)), {cells[0] for cells in rows}
    is_square = len(rows) > 4 and all(abs(width - len(rows)) <= 1 for width in widths)
    lists_nodes = len(widths) > 2 and all(nodes.issuperset(cells) for cells in rows)
    if (is_square and min(widths) > 4) or lists_nodes:
        raise InputError(
            "this looks like an adjacency matrix or list. Save it with one tie a row, or as "
            "GraphML. If it has one tie a row, put the header source,target above the ties."
        )

"""A network from an edge list or a graph format. Ties have no direction and no weight."""

import re
from dataclasses import replace
from pathlib import Path
from string import digits
from xml.etree import ElementTree

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.files.cells import MISSING, TWO_READINGS, fold, heading, is_no_name, is_total
from simulator.files.rows import (
    HEADER_WITHIN,
    SEPARATORS,
    Sheet,
    is_binary_table,
    refuse_uncalculated,
    sheets,
)
from simulator.files.tables import find_roles, table_under
from simulator.files.text import decode, read_bytes

HEADERS = (
    *(("source", "target"), ("from", "to"), ("src", "dst"), ("start", "end"), ("ego", "alter")),
    *(("node1", "node2"), ("node_a", "node_b"), ("id1", "id2"), ("person1", "person2")),
    *(("u", "v"), ("v1", "v2")),
)
ENDS = {"source": [one for one, _ in HEADERS], "target": [other for _, other in HEADERS]}
NO_NODES = "the network has no nodes. List one tie per row, as in: anna,ben"

Tie = tuple[str, str]
SIGNS = {
    "GraphML": r"\A\s*<[?!a-z]",
    "GML": r"(?m)^[ \t]*graph\s*\[",
    "Pajek": r"(?im)^[ \t]*\*vertices\s+(\d+)",
}


def read_network(path: Path) -> tuple[int, list[tuple[int, int]]]:
    """The number of nodes, and the ties. Nodes are numbered in the order of their names."""
    data = read_bytes(path)
    text = "" if is_binary_table(data) else decode(data)
    form = next((form for form, sign in SIGNS.items() if re.search(sign, text[:10_000])), None)
    names, ties = read_graph(text, form) if form else _edge_list(path)
    ordered = sorted(set(names), key=lambda name: (len(name), name))
    if not ordered:
        raise InputError(NO_NODES)
    node = {name: position for position, name in enumerate(ordered)}
    pairs = {(min(node[a], node[b]), max(node[a], node[b])) for a, b in ties if a != b}
    return len(ordered), sorted(pairs)


def _find_ties(path: Path) -> tuple[Array, Array]:
    """The rows' numbers, and their two ends."""
    readings, headed = [], []
    for sheet in map(_without_comments, sheets(path, SEPARATORS + " ")):
        readings.append(sheet)
        if found := _under_header(sheet):
            headed.append(found)
        if headed and sheet.separator:
            break
    if len(headed) > 1:
        raise InputError("several sheets hold a list of ties. Keep one.")
    if not (readings := [sheet for sheet in readings if len(sheet.rows)]):
        raise InputError(NO_NODES)
    return headed[0] if headed else _without_header(max(readings, key=_count_ties))


def _edge_list(path: Path) -> tuple[list[str], list[Tie]]:
    rows, ends = _find_ties(path)
    cells = dict.fromkeys(ends.flat)
    refuse_uncalculated(cells)
    node = {cell: _node(cell) for cell in cells}
    # Among people's names, NA may be somebody's initials.
    numbered = all(name.isdecimal() or name in MISSING for name in node.values())
    for cell in filter(None, cells):
        if is_no_name(cell) or (numbered and node[cell] in MISSING):
            problem = "is no node. Fill it in, or delete the row."
        elif TWO_READINGS.fullmatch(cell) and cell.endswith("000") and node[cell] in cells:
            problem = f"may be node {node[cell]} or {node[cell]}000. Write the one that you mean."
        else:
            continue
        raise InputError(f"row {rows[(ends == cell).any(axis=1)][0]}: '{cell}' {problem}")
    ties = [(node[source], node[target]) for source, target in ends.tolist() if target]
    return [name for name in node.values() if name], ties


def _node(cell: str) -> str:
    """Pandas and NumPy may save node 1 as 1.0, or as 1.000e+00."""
    cell = re.sub(r"\s#(?!\d).*", "", cell).strip()  # A comment, but not "Person #1".
    if re.fullmatch(r"\d+[.,]0+", cell):
        return re.split("[.,]", cell)[0]
    if re.fullmatch(r"\d(\.\d*)?[eE]\+\d\d?", cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return fold(cell)


def _without_comments(sheet: Sheet) -> Sheet:
    kept = [not cells[0].startswith(("#", "%")) or is_no_name(cells[0]) for cells in sheet.cells]
    return replace(sheet, rows=sheet.rows[kept], cells=sheet.cells[kept])


def _count_ties(sheet: Sheet) -> int:
    """A wrong split leaves a separator, two numbers or networkx's braces within a node."""
    unsplit = re.compile(r"[{;|\t,]" if sheet.separator == " " else r"[{;|\t]|^\d+ \d+\b").search
    rows = sheet.cells[:HEADER_WITHIN].tolist()
    return sum(any(cells[1:]) and not any(map(unsplit, cells[:2])) for cells in rows)


def _under_header(sheet: Sheet) -> tuple[Array, Array] | None:
    for position, (number, cells) in enumerate(sheet.head()):
        if len(places := find_roles(cells, ENDS, {})) < len(ENDS):
            continue
        if _is_tie(sheet, position):
            return None
        table = table_under(sheet, (number, cells), places)
        source, target = table.columns["source"], table.columns["target"]
        table.refuse(source == "", "source", "Fill it in, or delete the row.")
        for odd in (re.compile(r"[,;|\s]").search, is_total):
            lone = (target == "") & table.convert("source", odd, bool)
            table.refuse(lone, "source", "A row needs two nodes. Add the other, or delete the row.")
        return table.rows, np.column_stack([source, target])
    return None


def _is_tie(sheet: Sheet, position: int) -> bool:
    """Nodes may be called node1 and node2. Then they have other ties, or stand under their like."""
    ends, pairs = sheet.cells[position, :2], sheet.cells[:, :2]
    if not all(re.fullmatch(r"[a-z]+\d|(node)?[a-z]", heading(cell)) for cell in ends):
        return False
    stems = [heading(cell).rstrip(digits) for cell in pairs[: position + 1, 0]]
    shares_an_end = ((pairs == ends[0]) | (pairs == ends[1])).any(axis=1)
    return stems[-1] in stems[:-1] or bool((shares_an_end & (pairs != ends).any(axis=1)).any())


def _without_header(sheet: Sheet) -> tuple[Array, Array]:
    """The first two columns that are not empty hold the ties."""
    rows, filled = sheet.rows, sheet.cells != ""
    cells = np.pad(sheet.cells, ((0, 0), (0, 1)), constant_values="")
    cells = cells[:, filled.any(axis=0).argmax() :]
    _refuse_adjacency(cells, filled.sum(axis=1))
    if len(rows) > 1 and not cells[0, 0] and filled[0].sum() > 1:  # R's and pandas' row labels.
        rows, cells = rows[1:], cells[1:, 1:]
    ends = cells[:, :2]
    if (incomplete := (ends == "").any(axis=1)).any():
        raise InputError(
            f"row {rows[incomplete][0]}: a tie needs two nodes. Fix the row, or put the header "
            "source,target above the ties. The other formats are GraphML, GML and Pajek."
        )
    numeric = (_node(source).isdecimal() and _node(target).isdecimal() for source, target in ends)
    if len(rows) > 1 and not next(numeric) and all(numeric):
        return rows[1:], ends[1:]  # Words above numbers are a header, whatever they say.
    return rows, ends


def _refuse_adjacency(cells: Array, widths: Array) -> None:
    """Read as an edge list, such a file would lose nearly all its ties in silence."""
    is_square = widths.min() > 4 and ((abs(widths - len(cells)) <= 1) | (widths > 100)).all()
    lists_nodes = len(set(widths)) > 2 and {"", *cells[:, 0]}.issuperset(cells.flat)
    if (is_square and len(cells) > 4) or lists_nodes:
        raise InputError(
            "this looks like an adjacency matrix or list. Save it with one tie per row, or as "
            "GraphML. If it has one tie per row, put the header source,target above the ties."
        )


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

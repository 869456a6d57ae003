"""Files as people save them give the same result as clean ones."""

import json

import networkx as nx
import openpyxl
import pytest

from simulator import InputError, load_scenario
from simulator.files.cells import lookalikes
from simulator.files.networks import read_network
from simulator.files.tables import read_table

HEADINGS = {"name": ["name", "who"], "score": ["score"]}
CLEAN = "name,score\nZoë,1.5\nNA,-2\n"


def read(tmp_path, text, encoding="utf-8", **more):
    if text is not None:
        (tmp_path / "t").write_bytes(text.encode(encoding))
    table = read_table(tmp_path / "t", HEADINGS, [list(HEADINGS)], **more)
    return list(zip(table.columns["name"], table.numbers("score"), strict=True))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'My scores, 2025\n\n WHO , Score,,\n\n Zoë , "1,5"\n,,\nNA,-2.0e0,,'.replace(
            "-2.0e0", "-2"
        ),
        'id,score,note,name\n1,1.5,"two\nlines, and a comma",Zoë\n2,-2,,NA\n',
        CLEAN.replace("NA", "name,score\nNA"),
        json.dumps({"name": "Zoë", "score": 1.5}) + '\n\n{"Score": "-2", "name": "NA", "x": [1]}',
        json.dumps([{"name": "Zoë", "score": 1.5}, {"name": "NA", "score": -2}], indent=1),
        json.dumps({"name": {"0": "Zoë", "1": "NA"}, "score": {"0": 1.5, "1": -2.0}}),
    ],
)
def test_text_files(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == [("Zoë", 1.5), ("NA", -2)]


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for cells in (["Title"], [], [None, "Name", "Score"], [None, "Zoë", 1.5], [None, 7.0, "-2"]):
        sheet.append(cells)
    book.save(tmp_path / "t")
    assert read(tmp_path, None) == [("Zoë", 1.5), ("7", -2)]


def test_spellings_of_one_name_are_one_and_near_misses_are_noted(tmp_path):
    cells = ["Zoë 4", "zoe\u0308  4", "ZOË \uff14", "Zoë 4.", "\x1b[32mZoë 4\x1b[0m", "Zoë-4"]
    (tmp_path / "t").write_text("name\n" + "\n".join(cells), "utf-8")
    names, (codes,) = read_table(tmp_path / "t", HEADINGS, [["name"]]).names("name")
    assert names == ["Zoë 4", "Zoë-4"] and list(codes) == [0, 0, 0, 0, 0, 1]
    assert "'Zoë 4' and 'Zoë-4' are counted apart" in lookalikes(names)[0]


def test_a_column_can_be_named(tmp_path):
    assert read(tmp_path, "name,score,mark\nx,1,2", chosen={"score": "Mark"}) == [("x", 2)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,mark\nx,1", "row 1: no column for score.*--column score="),
        ("name,score\n\nx,high", "row 3: score is 'high'"),
        ("name,score\nx,", "row 2: score is ''"),
        ("name,score\nx,inf", "row 2"),
        ("name,score\nx,1,5", "row 2: it has more cells"),
        ('name,score\nx,"1,234"', "row 2.*decimals or thousands"),
        ('name,score\nx,1\ny,"2\nz,3\n', "row 3: a quotation mark"),
        ('name,score\nx,1\n"y,2\nz,3\n', "row 3"),
        ("name,score,score\nx,1,2", "two columns"),
        ("name,score\n", "no rows"),
        ("", "no rows"),
        ('{"name": "x", "score": 1}\n{"name": ', "row 2: not valid JSON"),
        ("\0\1\2 \xff!", "text"),
    ],
)
def test_what_is_unclear_is_refused_by_row_and_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 10\n",
        "# from to\n10\t2\t0.5\n2\t1\t1\n1\t2\t1\n",
        "1 2 {}\n2 10 {'weight': 1, 'kind': 2}\n",
        "Ties\nTarget;Source\n1;2\n10;2\n",
        "source, target\nAnn A A, Bob B B\nBob B B, Cyd C C\n",
        "who,knows\n1,2\n2,10\n",
        "Ann A,Bob B\nbob b,Cyd C\n",
        "node1 node2\nnode2 node3\n",
        "id0,id1\nid1,id2\n",
        "Person 0\tPerson 1\nPerson 1\tPerson 2\n",
        "node1,node2\nann,bob\nbob,cyd\n",
        "from_id,to_id\n1,2.0\n2,10.0\n",
        "1.000e+00 2.000e+00\n2.000e+00 1.000e+01\n",
        '"","V1","V2"\n"1",5,6\n"2",6,7\n',
        ",0,1\n0,5,6\n1,6,7\n",
        ",5,6\n,6,7\n",
        "source,target\n1E+00,2\n2E+00,10\n",
        "study,x\nyear,2025\nplace,y\nnode1,node2\n1,2\n2,10\n",
        "id,source,target,initiator\n7,1,2,source\n8,2,10,target\n",
        "\n".join(nx.generate_graphml(nx.DiGraph([(2, 1), (2, 10), (2, 2)]))),
    ],
)
def test_networks(tmp_path, text):
    (tmp_path / "n").write_text(text, "utf-16")
    assert read_network(tmp_path / "n") == (3, [(0, 1), (1, 2)])


@pytest.mark.parametrize("text", ["1,2\n2,NA\n", "ann,bob\nbob,#N/A\n", "from,to\nnan,1\n"])
def test_a_missing_value_is_no_node(tmp_path, text):
    (tmp_path / "n").write_text(text)
    with pytest.raises(InputError, match=r"row 2: .* is no node"):
        read_network(tmp_path / "n")


def test_a_lone_pair_named_like_a_header_is_a_tie(tmp_path):
    (tmp_path / "n").write_text("id3,id4\nid4,id5\nid5,id6\nid1,id2\n")
    assert read_network(tmp_path / "n") == (6, [(0, 1), (2, 3), (3, 4), (4, 5)])


@pytest.mark.parametrize("form", ["matrix", "labelled matrix", "list"])
def test_adjacency_is_not_misread_as_an_edge_list(tmp_path, form):
    graph, labels = nx.karate_club_graph(), form == "labelled matrix"
    if form == "list":
        nx.write_adjlist(graph.to_directed(), tmp_path / "n")
    else:
        nx.to_pandas_adjacency(graph).to_csv(tmp_path / "n", header=labels, index=labels)
    with pytest.raises(InputError, match="adjacency"):
        read_network(tmp_path / "n")


def test_a_network_sets_the_number_of_applicants_or_must_match_it(tmp_path):
    (tmp_path / "ties.txt").write_text("a b\nb c\n")
    (tmp_path / "s.toml").write_text("extends = 'lock-in'\nnetwork.file = 'ties.txt'")
    assert load_scenario(tmp_path / "s.toml").applicants.count == 3
    with pytest.raises(InputError, match="has 3 nodes"):
        load_scenario(tmp_path / "s.toml", {"applicants.count": 4})

"""A network is read whole, or refused."""

import networkx as nx
import pytest

from simulator import InputError, load_scenario
from simulator.files.networks import read_network


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 10\n",
        "# from to\n10\t2\t0.5\n2\t1\t1\n1\t2\t1\n",
        "1 2 {}\n2 10 {'weight': 1, 'kind': 2}\n",
        "Ties\nTarget;Source\n1;2\n10;2\n",
        "source, target\nAnn A A, Bob B B\nBob B B, Cyd C C\n",
        "a,b # friends\nb,c\n",
        "Lee, Ann;Ng, Bob Y\nNg, Bob Y;Wu, Cyd Zoe\n",
        "1 2 0,5\n2 10 1,5\n",
        "source,target\nAda,Nan\nNan,Otto\n",
        "1.000,2.000\n2.000,3.000\n",
        'Creator "x"\ngraph\n[ node [ id 1 label "Zoë" ] node [ id 2 label "Zoë" ] node [ id 3 ]\n'
        "edge [ source 1 target 2 ] edge [ source 2 target 1 ] edge [ source 3 target 2 ] ]",
        '% Ties\n*Vertices 3\n 1 "a"\n 2 "b b"\n 3 "c c c"\n\n'
        "*Arcs\n1 2\n% more ties\n*Edges\n2 3\n",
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


@pytest.mark.parametrize("write", [nx.write_gml, nx.write_pajek, nx.write_graphml])
def test_graph_formats_keep_lone_nodes(tmp_path, write):
    graph = nx.cycle_graph(["a", "b", "c", "d"])
    graph.add_node("e")
    write(graph, tmp_path / "n")
    assert read_network(tmp_path / "n") == (5, [(0, 1), (0, 3), (1, 2), (2, 3)])


GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GRAPHML.format('<graph><node id="a"><graph><node id="b"/></graph></node></graph>'), "2 n"),
        (GRAPHML.format('<graph><node id="a"/></graph><graph><node id="b"/></graph>'), "2 nodes"),
        (GRAPHML.format("<graph>"), "not GraphML"),
        ('*Vertices 2\n1 "a"\n2 "a"\n*Edges\n1 2\n', "declares 2 nodes, but reads as 1"),
        ("*Vertices 3\n1 a\n2 b\n3 c\n*Edgeslist\n1 2 3\n", "lists of neighbours"),
        ("*Vertices 3\n1 a\n", "not Pajek"),
        pytest.param("graph [" + " a [" * 5000, "not GML", id="deep"),
        ("1;2\n2;1.000\n", "row 2: '1.000' may be node 1 or 1000"),
        ("Ann Lee,Bo Wu\nCy Di\n", "row 2: a tie needs two nodes"),
        ("source,target,weight\na,b,1\nTotal,,1\n", "row 3: source is 'Total'"),
        ("# nothing\n", "no nodes"),
        ("", "no nodes"),
    ],
)
def test_what_would_be_read_in_part_is_refused(tmp_path, text, words):
    (tmp_path / "n").write_text(text)
    with pytest.raises(InputError, match=words):
        read_network(tmp_path / "n")

from statistics import NormalDist

import pytest

import simulator
from simulator import InputError
from simulator.scenario.lifts import own_text_edge
from tests.helpers import row

probit = NormalDist().inv_cdf


@pytest.fixture
def read(tmp_path):
    def calibrate(text, kind="pass-rate", **options):
        (tmp_path / "table.csv").write_text(text, "utf-8")
        return simulator.calibrate(tmp_path / "table.csv", matrix=kind, **options)

    return calibrate


@pytest.mark.parametrize(
    "text",
    [
        "judge,human,x,y\nx,0.2,0.7,0.4\ny,0.35,0.5,0.6",
        "y,x,Judge,human\n0.4,0.7,x,0.2\n0.6,0.5,y,0.35",
        "Passed\n,Human,x,y\nx,20%,70%,40%\ny,35%,50%,60%",
        "judge;human;x;y;Mean\nx;20;70;40;43,3\ny;35;50;60;48,3",
        "judge,vendor,human,x,y\nx,Acme 2,0.2,0.7,0.4\ny,,0.35,0.5,0.6",
    ],
)
def test_pass_rates_as_fractions_or_percentages(read, market, text):
    results = read(text)
    lift = row(results.lifts, judge="x", writer="x")["lift"]
    assert lift == pytest.approx(probit(0.7) - probit(0.2))
    edge = (probit(0.7) - probit(0.4) + probit(0.6)) / 2
    assert results.edges["edge"].tolist() == pytest.approx([edge, edge])
    assert results.lifts["low"].isna().all() and "no counts" in str(results)
    assert own_text_edge(market(results))[0] == pytest.approx(edge, abs=1e-5)


def test_counts_give_intervals(read):
    results = read("judge,human,x,y,n\nx,50%,50%,50%,100\ny,50%,50%,100%,400")
    se = 0.05 / NormalDist().pdf(0)
    for judge, expected in (("x", se), ("y", se / 2)):
        high = row(results.lifts, judge=judge, writer="x")["high"]
        assert high == pytest.approx(1.96 * 2**0.5 * expected, rel=1e-3)


def test_win_rates_pass_through_wording_and_lifts_do_not(read, market):
    text, halved = "judge,x,y\nx,0.8,0.5\ny,0.6,0.7", {"evidence.wording": 0.239 / 2}
    rates, lifts = (read(text, kind, reference="human") for kind in ("win-rate", "lift"))
    own = 0.239 * 2**0.5 * probit(0.8)
    assert row(rates.lifts, judge="x", writer="x")["lift"] == pytest.approx(own)
    assert market(rates, halved).model_table().lift[1, 1] == pytest.approx(own / 2, abs=1e-5)
    assert market(lifts, halved).model_table().lift[1].tolist() == pytest.approx([0, 0.8, 0.5])


def test_an_empty_cell_is_filled_from_the_others(read):
    results = read("judge,x,y,z\nx,0.5,0.1,0.2\ny,0,0.6,0.2\nz,0,,0.7", "lift", reference="human")
    filled = row(results.lifts, judge="z", writer="y")
    assert (filled["lift"], filled["status"]) == (pytest.approx(0.1), "assumed")


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("judge,human,x\nx,0.2,0.7", None, "--matrix pass-rate, win-rate"),
        ("judge,human,x\nx,0.2,0.7", "rate", "unknown kind"),
        ("judge,human,x\nx,0.5,70", "pass-rate", "column 'human'.*may be a fraction"),
        ("judge,human,x\nx,0.2,1", "pass-rate", "infinite lift"),
        ("judge,human,x\nx,-0.2,0.4", "win-rate", "--matrix lift"),
        ("judge,human,x\nx,20,70", "lift", "too large"),
        ("writer,x,y\nx,0.2,0.7", "pass-rate", "transpose"),
        ("Generator \\ Evaluator,x,y\nx,0.2,0.7", "pass-rate", "transpose"),
        (",x,y\nhuman,0.2,0.3\nx,0.2,0.7", "pass-rate", "'human' is a row.*transpose"),
        ("judge,human,x\nx,0.2,0.7 (0.1)", "pass-rate", "Write a number"),
        ("judge,human,x\nx,0.2,0.7\nX,0.3,0.6", "pass-rate", "two cells"),
        ("judge,human,x,y\nx,0.9,,0.6\ny,0.8,0.5,", "win-rate", "own text against each"),
        ("judge,a,b,c,d\nx,0.1,0.2,,\ny,,,0.3,0.4", "lift", "no writer in common"),
    ],
)
def test_nothing_is_guessed(read, text, kind, words):
    with pytest.raises(InputError, match=words):
        read(text, kind)

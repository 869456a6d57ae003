"""Figures name who wins, and show only markets that were played."""

import pandas as pd
import pytest
from matplotlib.colors import to_hex

import simulator
from simulator.experiments.summary import NO_MAJORITY
from simulator.reporting.arm_wording import across_worlds
from simulator.reporting.winner_figures import tally, typical_replicate
from tests.helpers import LARGE, finding, small

EVEN = dict.fromkeys(LARGE, 1 / 3)
TIPS_EITHER_WAY = {"applicants.writers": EVEN, "employers.judges": EVEN, "policies": {}}
TIPS_EITHER_WAY |= {"applicants.revision_rate": 0.5, "employers.revision_rate": 0.5}
TIPS_EITHER_WAY |= {"evidence.strength": 3, "rounds": 30, "replicates": 8}


def colours(figure):
    legend = figure.legends[0]
    pairs = zip(legend.texts, legend.legend_handles, strict=True)
    return {text.get_text(): to_hex(handle.get_color()) for text, handle in pairs}


@pytest.fixture(scope="module")
def tipped():
    return simulator.run(small(TIPS_EITHER_WAY))


def test_different_winners_are_named_and_drawn_in_their_own_colours(tipped):
    wins, figure = finding(tipped, "outcome").values["wins"], tipped.plot()
    assert len(wins) > 1 and sum(wins.values()) == 8
    for model, count in wins.items():
        assert f"{model} in {count}" in tipped.findings[0]
        assert model in figure.axes[1].get_title("left").replace("\n", " ")
        for side in figure.axes:
            thin = [to_hex(colour) for colour in side.collections[0].get_colors()]
            assert thin.count(colours(figure)[model]) == count


def test_the_thick_lines_of_both_sides_are_one_market_that_was_played(tipped):
    tables = tipped.shares.query("side == 'writer'"), tipped.screeners
    matches = set(range(8))
    for side, table in zip(tipped.plot().axes, tables, strict=True):
        lines = sorted(list(line.get_ydata()) for line in side.lines)
        for replicate, rows in table.groupby("replicate"):
            if lines != sorted(list(path["share"]) for _, path in rows.groupby("model")):
                matches.discard(replicate)
    assert len(matches) == 1


def test_the_typical_market_has_the_commonest_ending():
    ends = pd.DataFrame({"winner": list("abbba"), "share": [0.7, 0.99, 0.6, 0.9, 0.8]})
    assert typical_replicate(ends.reset_index(names="replicate")) == 3


@pytest.mark.parametrize(
    ("winners", "text"),
    [
        ([NO_MAJORITY], "no winner in 1 market"),
        (["b", "a", "a", NO_MAJORITY], "a wins 2 and b 1 of 4 markets"),
        (list("aabcdd"), "a wins 2 and 3 other models 4 of 6 markets"),
    ],
)
def test_a_tally_counts_every_market(winners, text):
    assert tally(winners) == text


def test_several_worlds_name_their_winners_in_the_same_colours_and_each_stands_once(tipped):
    keys = TIPS_EITHER_WAY | {"policies": {"p": {"kind": "prompt"}}, "replicates": 4}
    results = simulator.compare(small(keys), world=["own-style", "current-models", "no-bias"])
    figure = results.plot()
    assert "claude-haiku-5.5 wins 4" in figure.axes[1].texts[0].get_text().replace("\n", " ")
    assert len(set(colours(figure).values())) == len(colours(figure))
    alone = colours(tipped.plot()) | colours(results.world("current-models").plot())
    assert colours(figure).items() - alone.items() == {("no majority", "#b4b4b4")}
    for dots in figure.axes[3:]:  # Each market under each arm, whatever the policy.
        assert sum(len(line.get_xdata()) for line in dots.lines[:-1]) == 2 * 4

    report = results._report
    titles = [table.title for table in report.tables]
    assert len(titles) == len(set(titles))
    sections = [heading for heading in report.sections() if heading != "In more detail"]
    assert sections == ["In own-style", "In current-models", "In no-bias"]


def test_where_worlds_differ_only_the_difference_is_said():
    texts = {"a": "a vote of x and y", "b": "a vote of x and y", "c": "a vote of z and y"}
    assert across_worlds(texts) == "a vote of x and y (in c, z and y)"

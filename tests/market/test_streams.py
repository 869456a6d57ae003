import numpy as np
from scipy import special, stats

from simulator.market.kernels.draws import quick_normal, tag_of, term_key
from simulator.market.streams import Streams
from tests.helpers import played, small

AGENTS = np.arange(200_000)


def test_normal_draws_are_the_quantiles_of_uniform_ones():
    streams = Streams(1)
    uniform = streams.uniform("x", AGENTS)
    assert stats.kstest(uniform, "uniform").pvalue > 0.001
    assert np.abs(streams.normal("x", AGENTS) - special.ndtri(uniform)).max() < 1e-8


def test_a_draw_depends_on_its_agent_alone():
    assert (Streams(1).normal("x", AGENTS[::-7]) == Streams(1).normal("x", AGENTS)[::-7]).all()


def test_streams_are_unrelated_across_every_part_of_the_key_and_along_agents():
    keys = [
        (Streams(1), "x"),
        (Streams(2), "x"),
        (Streams(1, 1), "x"),
        (Streams(1, 0, 0), "x"),
        (Streams(1), "y"),
    ]
    draws = [streams.normal(purpose, AGENTS) for streams, purpose in keys]
    draws += [np.roll(draws[0], lag) for lag in (1, 5, 2000)]
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 4 / len(AGENTS) ** 0.5


def quick(tags, key):
    return quick_normal(tags, np.uint32(key))


def test_quick_draws_are_close_to_the_normal_quantiles():
    chance = (np.arange(20_000) + 0.5) / 20_000
    drawn, exact = (
        quick(((chance - 0.5) * 2**32).astype(np.int32).view(np.uint32), 1),
        special.ndtri(chance),
    )
    assert np.abs(drawn - exact)[np.abs(exact) < 3].max() < 0.01
    assert abs(drawn.var() - 1) < 1e-3 and abs(stats.kurtosis(drawn)) < 0.01


def test_the_terms_of_one_tag_and_the_tags_of_neighbours_are_unrelated():
    people, key = np.arange(20_000, dtype=np.uint32), Streams(1).key("x")
    here, there = (tag_of(people, salt) for salt in term_key(key, np.array([-1, -2])))
    keys = term_key(key, np.arange(5))
    draws = [quick(here, each) for each in keys] + [quick(there, keys[0])]
    draws = np.array([*draws, np.roll(draws[0], 1)])
    for values in (draws, draws**2):
        assert np.abs(np.corrcoef(values) - np.eye(len(draws))).max() < 4 / len(people) ** 0.5


def test_every_ordered_pair_of_employers_is_picked_equally_often():
    picks = played(small({"applicants.count": 20_000}), rounds=1).state.applications.employer
    for one, other in ((0, 1), (1, 2), (0, 4)):
        counts = np.bincount(10 * picks[:, one] + picks[:, other], minlength=100).reshape(10, 10)
        assert not counts.diagonal().any()
        assert stats.chisquare(counts[~np.eye(10, dtype=bool)]).pvalue > 0.001

import numpy as np
from scipy import special, stats

from simulator.market.streams import Streams, coarse_normal_at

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


def test_coarse_normal_draws_have_unit_variance_and_follow_the_uniform_ones():
    key, some = Streams(1).key("x"), AGENTS[:20_000]
    coarse = np.array([coarse_normal_at(key, index) for index in some])
    assert np.abs(special.ndtr(coarse) - Streams(1).uniform("x", some)).max() < 3e-4
    assert abs(coarse.var() - 1) < 0.03

import copy
import gc
import pickle
import weakref

import mesa
import networkx as nx
import numpy as np
import pytest
from scipy import stats

import simulator
from benchmarks.object_market import ObjectMarket
from simulator import Applicant, Employer, HiringMarket, InputError
from tests.helpers import FROZEN, played, small, with_policy


def test_it_is_a_mesa_model_with_agents_and_a_data_collector():
    market = HiringMarket(small(), rng=1)
    collector = mesa.DataCollector(
        model_reporters={"top": lambda model: model.metrics["top_writer_share"]},
        agenttype_reporters={Applicant: {"writer": "writer"}, Employer: {"hires": "hires"}},
    )
    while market.running:
        market.step()
        collector.collect(market)
    assert isinstance(market, mesa.Model) and len(market.agents) == 310
    expected = simulator.run(small()).rounds.query("replicate == 0")
    assert list(collector.get_model_vars_dataframe()["top"]) == list(expected["top_writer_share"])
    assert (
        collector.get_agenttype_vars_dataframe(Employer)["hires"].sum() == expected["hires"].sum()
    )
    hired = market.applicants.select(lambda agent: agent.hired)
    assert np.mean(hired.get("worth")) == pytest.approx(market.metrics["hire_quality"])
    assert all(agent.callbacks and len(agent.applied_to) == 5 for agent in hired)


def test_changing_agents_changes_the_market():
    market = played(small(FROZEN), rounds=2)
    market.agents_by_type[Applicant].set("writer", "Mistral-7B")
    market.agents.select(agent_type=Employer).set("judge", "qwen-2.5-72b")
    market.step()
    assert market.metrics["top_writer_share"] == market.metrics["top_judge_share"] == 1
    assert market.state.applicants.errors[market.state.table.index("qwen-2.5-72b")].std() > 0.8
    with pytest.raises(InputError, match="'gpt-4o'"):
        next(iter(market.employers)).judge = "gpt4o"


def test_agents_are_made_only_when_asked_for(monkeypatch):
    made = []
    monkeypatch.setattr(HiringMarket, "register_agent", lambda _, agent: made.append(agent))
    market = played(small(), rounds=2)
    assert not made
    _ = market.agents
    assert len(made) == 310


def test_networks():
    world = played(small(), rounds=0).network
    free = played(small({"network.kind": "scale-free"}), rounds=0).network
    assert world.number_of_edges() == 1200 and nx.average_clustering(world) > 0.4
    assert max(dict(free.degree).values()) > 30 > max(dict(world.degree).values())


@pytest.mark.parametrize("homophily", [0, 0.6])
def test_homophily_is_the_assortativity_by_group(homophily):
    market = played(
        simulator.load_scenario("unequal-access", {"network.homophily": homophily}), rounds=0
    )
    nx.set_node_attributes(market.network, {a.index: a.group for a in market.applicants}, "group")
    found = nx.attribute_assortativity_coefficient(market.network, "group")
    assert found == pytest.approx(homophily, abs=0.03)


@pytest.mark.parametrize(
    ("arm", "panel"), [("baseline", []), ("majority-vote", ["llama-3.2-3b", "llama-3.2-1b"])]
)
@pytest.mark.slow
def test_an_object_an_agent_gives_the_same_market(arm, panel):
    scenario = small({"applicants.count": 400, "employers.revision_rate": 0.2})

    def late_metrics(market):
        rounds = [market.step() or dict(market.metrics) for _ in range(12)]
        names = ("human_share", "top_writer_share", "top_judge_share", "hire_quality", "shut_out")
        return [np.mean([metrics[name] for metrics in rounds[6:]]) for name in names]

    ours = [late_metrics(HiringMarket(scenario, rng=seed, policy=arm)) for seed in range(40)]
    theirs = [late_metrics(ObjectMarket(scenario, seed, panel)) for seed in range(40)]
    assert stats.ttest_ind(ours, theirs, equal_var=False).pvalue.min() > 0.001


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda market: pickle.loads(pickle.dumps(market))]
)
def test_a_copy_goes_on_as_the_original_does_with_its_policies_memory(duplicate):
    drift = {"kind": "drift", "validity": -0.6, "start": 2, "every_arm": True}
    market = played(with_policy({"kind": "monitor"}, {"policies.decay": drift}), "p", 6)
    assert market.applicants
    twin = duplicate(market)
    for _ in range(3):
        market.step(), twin.step()
        assert twin.metrics == market.metrics
    assert twin.state.screenings[0][0].validity[1] == pytest.approx(0.68)
    assert twin.applicants.get("writer") == market.applicants.get("writer")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_batch_run_gives_the_replicates_of_a_run():
    parameters = {"scenario": [small()], "policy": "prompt", "rng": 1, "replicate": range(3)}
    rows = mesa.batch_run(HiringMarket, parameters, display_progress=False)
    last = simulator.run(small(), "prompt").rounds.query("round == 11")
    assert [row["hire_quality"] for row in rows] == list(last["hire_quality"])
    with pytest.raises(InputError, match="put it in a list"):
        mesa.batch_run(HiringMarket, {"scenario": small()}, display_progress=False)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_batch_run_varies_scenario_keys_and_never_repeats_a_market_in_silence():
    parameters = {"scenario": [small()], "rounds": 2, "employers.openings": [1, 2]}
    rows = mesa.batch_run(HiringMarket, parameters, iterations=3, display_progress=False)
    assert [row["hires"] for row in rows] == pytest.approx([10, 20] * 3, abs=2)
    assert len({row["seed"] for row in rows}) == len({row["hire_quality"] for row in rows}) == 6
    again = HiringMarket(small(), seed=rows[0]["seed"], rounds=2, **{"employers.openings": 1})
    again.run_model()
    assert again.metrics["hire_quality"] == rows[0]["hire_quality"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"seed": 1, "rng": 1}, "only one"), ({"seed": 0.5}, "whole"), ({"round": 3}, "rounds")],
)
def test_wrong_keywords_are_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        HiringMarket(small(), **keywords)


def test_metrics_are_there_before_the_first_step_and_a_collector_can_be_replaced():
    market = HiringMarket(small())
    before = dict(market.metrics)
    market.step()
    assert list(before) == list(market.metrics) and before["top_writer_share"] == 0.25
    assert len(market.datacollector.get_model_vars_dataframe()) == 1
    market.datacollector = own = mesa.DataCollector()
    assert market.datacollector is own


def test_a_market_whose_agents_were_read_is_freed():
    market = played(small())
    assert market.agents
    reference = weakref.ref(market)
    del market
    gc.collect()
    assert reference() is None

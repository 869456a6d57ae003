"""What the explorer's settings do to a scenario, and what it shows first."""

import pytest

import simulator
from simulator.engine.execution import Runner
from simulator.experiments.playing import for_search
from simulator.explorer import limits, settings
from simulator.explorer.memory import Recent, finished_jobs, remembering
from simulator.explorer.previews import compare_gradually, tipping_point
from simulator.scenario.sources import bundled_names
from tests.helpers import assert_same_tables, small


def offered(base, values=None):
    return {setting.name: setting for setting in settings.offered(base, values or {})}


@pytest.mark.parametrize("name", bundled_names())
def test_a_scenario_opens_unchanged_with_every_setting_explained(name):
    base = simulator.load_scenario(name)
    assert settings.apply(base, {}).model_dump() == base.model_dump()
    limits.check_sizes(base)
    limits.check_comparison(base)
    limits.check_search(for_search(base))
    for setting in offered(base).values():
        assert setting.meaning


def test_a_start_belongs_to_one_policy():
    late = settings.apply(
        simulator.load_scenario("late-intervention"), {"start.peer-vote-from-0": 5}
    )
    assert [policy.start for policy in late.policies.values()] == [0, 60, 5, 60]
    changed = {"start.steering": 80, "panel": ["gpt-4o", "deepseek-v3"], "panel-start": 30}
    policies = settings.apply(simulator.load_scenario("challenger"), changed).policies
    assert (policies["entry"].start, policies["steering"].start) == (60, 80)
    assert (policies["my-panel"].start, policies["my-panel"].ties) == (30, "mean")


def test_a_dial_keeps_the_question_and_says_once_that_the_bias_changed():
    base = simulator.load_scenario("oversight")
    once = settings.apply(base, {"strength": 2.0})
    assert once.question == f"{base.question} {settings.CHANGED_BIAS}"
    assert settings.apply(once, {"other-text": 1.0}).question == once.question


def test_choosing_policies_keeps_shocks_and_the_parts_of_a_combination():
    assert list(
        settings.apply(simulator.load_scenario("oversight"), {"policies": []}).policies
    ) == ["decay"]
    chosen = settings.apply(
        simulator.load_scenario("challenger"), {"policies": ["entry-with-vote"]}
    )
    assert chosen.default_arms() == ["entry", "peer-vote", "entry-with-vote"]


def test_a_second_panel_does_not_replace_a_downloaded_one():
    first = settings.apply(small(), {"policies": [], "panel": ["gpt-4o"]})
    second = settings.apply(first, {"panel": ["deepseek-v3"]})
    assert [policy.judges for policy in second.policies.values()] == [["gpt-4o"], ["deepseek-v3"]]


def test_vendors_and_releases_can_be_added_and_changed():
    added = settings.apply(small(), {"vendor": 0.4, "releases": True, "release-gap": 6.0})
    assert added.segment_sizes()["vendor"] == 4 and added.segments["vendor"].together
    assert added.policies_of("baseline")["releases"].every == 6
    mixed = simulator.load_scenario("mixed-market")
    changed = settings.apply(mixed, {"releases": False, "share.large-vendor": 0.1})
    assert not changed.policies_of("baseline") and changed.segment_sizes()["large-vendor"] == 5


@pytest.mark.parametrize(
    ("name", "value"),
    [("strength", 0.1), ("policies", []), ("long-run", True), ("employers-rule", "imitate")],
)
def test_a_value_survives_the_address(name, value):
    setting = offered(small())[name]
    assert setting.parse(setting.texts(value)) == value
    assert setting.texts(setting.default) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *[("replicates", "100000"), ("applicants", "20001"), ("rounds", "0"), ("rounds", "1.5")],
        *[("strength", "nan"), ("strength", "-1"), ("policies", "../x"), ("long-run", "2")],
    ],
)
def test_an_impossible_value_in_the_address_is_refused(name, text):
    with pytest.raises(simulator.InputError, match="usual value"):
        offered(small())[name].parse([text])


def test_the_work_is_bounded_except_for_the_servers_own_scenario():
    large = simulator.load_scenario(
        "lock-in", {"applicants.count": 20_000, "replicates": 200, "rounds": 120}
    )
    with pytest.raises(simulator.InputError, match="too large a run"):
        limits.check_comparison(large)
    limits.check_comparison(large, own=large)
    with pytest.raises(simulator.InputError, match="Playing on"):
        limits.check_comparison(simulator.load_scenario(large, {"long_run": True}), own=large)
    with pytest.raises(simulator.InputError, match="too large a search"):
        limits.check_search(large)


@pytest.mark.slow
def test_a_comparison_sharpens_to_what_compare_gives_and_remembers_its_work():
    scenario, jobs = small({"replicates": 8}), finished_jobs()
    with remembering(jobs, lambda *_: None) as runner:
        steps = list(compare_gradually(scenario, runner))
    assert [step.scenario.replicates for step in steps] == [2, 6, 8]
    assert_same_tables(steps[-1].tables, simulator.compare(scenario, workers=1).tables)
    with remembering(jobs, lambda *_: pytest.fail("ran again")) as runner:
        assert len(list(compare_gradually(scenario, runner))) == 1


@pytest.mark.slow
def test_the_long_run_and_the_search_are_the_librarys():
    scenario = small({"policies": {}, "rounds": 8, "replicates": 2})
    (long,) = compare_gradually(simulator.load_scenario(scenario, {"long_run": True}), Runner(1))
    assert_same_tables(long.tables, simulator.compare(scenario, long_run=True, workers=1).tables)
    search = tipping_point(scenario, Runner(1))
    assert_same_tables(search.tables, simulator.tipping(scenario, rules=False, workers=1).tables)


def test_memory_forgets_the_oldest():
    recent = Recent(5, len)
    recent.add({"a": "xx", "b": "xx"})
    recent.add({"a": "xx", "c": "xx"})
    assert list(recent.items()) == ["a", "c"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "figure"),
    [
        ("lock-in", "convergence"),
        ("partial-adoption", "adopters"),
        ("oversight", "monitoring"),
        ("detectors", "groups"),
        ("occupations", "occupations"),
        ("mixed-market", "convergence"),
    ],
)
def test_a_scenario_opens_on_its_own_answer(name, figure):
    base = simulator.load_scenario(name)
    changed = {"applicants": 240, "employers": 120 if base.occupations else 20}
    changed |= {f"start.{name}": 4 for name, policy in base.policies.items() if policy.start}
    scenario = settings.apply(base, changed | {"rounds": 8, "replicates": 2})
    *_, results = compare_gradually(scenario, Runner(1))
    assert results.options["arms"] == ["baseline", *base.default_arms()]
    assert results.figures[0] == figure
    assert ({"releases", "segments"} <= set(results.figures)) == (name == "mixed-market")

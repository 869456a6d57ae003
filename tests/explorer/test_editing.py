"""What the explorer's controls do to a scenario."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from simulator.experiments.playing import for_search
from simulator.explorer import limits, uploads
from simulator.explorer.editing import Control, as_texts, edited, in_page_words, is_undone
from simulator.explorer.results_view import Recent, finished_jobs, remembering
from simulator.scenario.loading import bundled_names
from simulator.scenario.writing import defaults_of
from simulator.studies.compare import Compare
from tests.helpers import LARGE, small


def changed(base, edits):
    texts = {key: as_texts(value) for key, value in edits.items()}
    return edited(simulator.load_scenario(base), texts).scenario


@pytest.mark.parametrize("name", bundled_names())
def test_a_scenario_opens_unchanged_with_every_control_explained(name):
    base = simulator.load_scenario(name)
    shown = edited(base, {})
    assert shown.scenario.model_dump() == base.model_dump()
    limits.check_comparison(base)
    limits.check_search(for_search(base))
    assert len({control.label for control in shown.controls}) == len(shown.controls)
    for control in shown.controls:
        assert control.meaning and control.parse(as_texts(control.value)) == control.value


def possible(control):
    if isinstance(control.value, list):
        return st.lists(st.sampled_from([*control.options, ""]), min_size=1, max_size=3)
    texts = ["0", "0,5", "1"] if isinstance(control.value, float) else ["8", "20", "40"]
    texts = ["true", "false"] if isinstance(control.value, bool) else list(control.options) or texts
    return st.sampled_from(texts).map(lambda text: [text])


@given(st.sampled_from(bundled_names()), st.data())
def test_the_controls_show_what_is_run_and_a_download_runs_the_same(tmp_path, name, data):
    base, edits = simulator.load_scenario(name), {}
    shown = edited(base, edits)
    for _ in range(8):
        control = data.draw(st.sampled_from(shown.controls))
        texts = data.draw(possible(control))
        try:
            shown = edited(base, edits | {control.key: texts})
        except simulator.InputError:
            continue
        edits[control.key] = texts
        assert {c.key: c.value for c in shown.controls}[control.key] == control.parse(texts)
    (path := tmp_path / "scenario.toml").write_text(uploads.scenario_file(shown.scenario), "utf-8")
    again = simulator.load_scenario(path)
    assert again.model_dump() == shown.scenario.model_dump()
    assert for_search(again).rounds == for_search(shown.scenario).rounds
    for side in ("applicants", "employers"):  # What is left open is what a study may draw.
        assert [*defaults_of(getattr(again, side))] == [*defaults_of(getattr(shown.scenario, side))]


@pytest.mark.parametrize(
    "name", ["lock-in", "mixed-market", "occupations", "unequal-access", "challenger"]
)
def test_a_message_names_controls_and_no_key(name):
    base = simulator.load_scenario(name)
    shown, said = edited(base, {"rounds": ["100"]}), []
    numbers = [control for control in shown.controls if type(control.value) in (int, float)]
    for control in numbers:
        for text in ("-1", "1", "3", "900000"):
            try:
                scenario = edited(base, {"rounds": ["100"], control.key: [text]}).scenario
                said += Compare.given(scenario=scenario).notes
            except simulator.InputError as error:
                said.append(in_page_words(str(error), shown.labels))
    assert len(said) > len(numbers)
    assert [text for text in said if re.search(r"[a-z]\.[a-z]|--", text)] == []


@pytest.mark.parametrize(
    ("present", "text", "value"),
    [(1.0, "0,5", 0.5), (1.0, ".5", 0.5), (1.0, "1.000", 1), (1.0, "0,125", 0.125)]
    + [(1, text, 1000) for text in ("1.000", "1,000", "1 000", " 1000 ", "1e3")],
)
def test_a_number_is_read_as_it_was_meant(present, text, value):
    assert Control("key", "", "", present).parse([text]) == value


@pytest.mark.parametrize("text", ["", "1,000", "nan", "1.2.3", "half", "9" * 5000])
def test_a_doubtful_number_is_refused(text):
    with pytest.raises(simulator.InputError):
        Control("key", "", "", 1.0).parse([text])


def test_the_question_lapses_with_its_premise():
    for name, edits in [
        ("no-bias", {"evidence.strength": 1}),
        ("no-bias", {"worlds": "own-style"}),
        ("late-intervention", {"policies": []}),
        ("challenger", {'policies."entry".start': 0}),
    ]:
        assert changed(name, edits).title == "Where does this market go?"
    assert changed("no-bias", {"rounds": 30, "seed": 2}).title.startswith("With no bias")


def test_a_world_decides_cross_model_and_the_strength_multiplies_its_own():
    dials = {"evidence.strength": 2, "evidence.cross_model": 0.5}
    in_world = changed("lock-in", dials | {"worlds": "whole-resume"})
    assert in_world.worlds == ["whole-resume"]
    played = Compare.given(scenario=in_world).market.evidence
    assert (played.strength, played.cross_model) == (0.2, 1)
    by_hand = changed("overview", dials | {"worlds": "none"})
    assert (by_hand.worlds, by_hand.evidence.strength, by_hand.evidence.cross_model) == ([], 2, 0.5)


@pytest.mark.parametrize("name", ["overview", "whole-resume", "no-bias"])
def test_in_a_world_the_strength_starts_at_the_worlds_own(name):
    shown = edited(simulator.load_scenario(name), {"worlds": ["as-measured"]})
    dials = {each.key: each.value for each in shown.controls if each.key.startswith("evidence.")}
    assert dials == {"evidence.strength": 1}
    assert Compare.given(scenario=shown.scenario).market.evidence.strength == 1


def test_the_world_as_measured_plays_the_models_of_the_2025_study():
    chosen = changed(small(name="current-models"), {"worlds": "as-measured"})
    played, study = simulator.run(chosen), simulator.run(small(name="as-measured"))
    assert set(played.scenario.employers.judges) == set(LARGE)
    assert set(played.shares["model"]) == {"human", *LARGE}
    assert played.lifts.equals(study.lifts)


def test_a_control_that_is_set_back_is_no_edit_unless_its_key_is_drawn():
    overview, lock_in = map(simulator.load_scenario, ["overview", "lock-in"])
    assert is_undone(overview, {"worlds": [",".join(overview.worlds)]}, "worlds")
    assert not is_undone(overview, {"worlds": ["own-style"]}, "worlds")
    strength = {"rounds": ["60"], "evidence.strength": ["1"]}
    assert is_undone(lock_in, strength, "evidence.strength")
    assert not is_undone(overview, strength, "evidence.strength")


def test_a_start_belongs_to_one_policy():
    edits = {'policies."steering".start': 80, "panel": ["gpt-4o", "deepseek-v3"]}
    policies = changed("challenger", edits | {'policies."my-panel".start': 30}).policies
    assert (policies["entry"].start, policies["steering"].start) == (60, 80)
    assert (policies["my-panel"].start, policies["my-panel"].ties) == (30, "mean")


def test_choosing_policies_keeps_shocks_and_the_parts_of_a_combination():
    assert list(changed("oversight", {"policies": []}).policies) == ["decay"]
    chosen = changed("challenger", {"policies": ["entry-with-vote"]})
    assert chosen.default_arms() == ["entry", "peer-vote", "entry-with-vote"]


def test_a_second_panel_does_not_replace_a_downloaded_one():
    second = changed(
        changed(small(), {"policies": [], "panel": ["gpt-4o"]}), {"panel": ["deepseek-v3"]}
    )
    assert [policy.judges for policy in second.policies.values()] == [["gpt-4o"], ["deepseek-v3"]]


def test_vendors_and_releases_can_be_added_and_changed():
    added = changed(small(), {"vendor": True, "releases": True, 'policies."releases".every': 6})
    assert added.segment_sizes()["vendor"] == 4 and added.segments["vendor"].together
    assert added.policies_of("baseline")["releases"].every == 6
    mixed = changed("mixed-market", {"releases": False, 'segments."large-vendor".share': 0.1})
    assert not mixed.policies_of("baseline") and mixed.segment_sizes()["large-vendor"] == 5


def test_finished_work_is_remembered():
    jobs, study = finished_jobs(), Compare.given(scenario=small())
    with remembering(jobs, lambda *_: None) as runner:
        first = study.results(runner)
    with remembering(jobs, lambda *_: pytest.fail("ran again")) as runner:
        assert study.results(runner).summary.equals(first.summary)


def test_the_work_is_bounded_except_for_the_servers_own_scenario():
    large = simulator.load_scenario(
        "lock-in", {"applicants.count": 20_000, "replicates": 200, "rounds": 1200}
    )
    with pytest.raises(simulator.InputError, match="too large a run"):
        limits.check_comparison(large)
    limits.check_comparison(large, own=large)
    with pytest.raises(simulator.InputError, match="Playing on"):
        limits.check_comparison(simulator.load_scenario(large, {"long_run": True}), own=large)
    with pytest.raises(simulator.InputError, match="too large a search"):
        limits.check_search(large)


def test_memory_forgets_the_oldest():
    recent = Recent(5, len)
    recent.add({"a": "xx", "b": "xx"})
    recent.add({"a": "xx", "c": "xx"})
    assert list(recent.items()) == ["a", "c"]


def test_a_model_that_only_a_policy_uses_goes_with_it():
    assert not changed("current-models", {"policies": []}).models
    kept = changed("current-models", {"policies": [], "panel": ["llama-3.2-3b"]}).models
    assert list(kept) == ["llama-3.2-3b"] and kept["llama-3.2-3b"].validity == 0.3

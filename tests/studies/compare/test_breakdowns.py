import numpy as np
import pytest

import simulator
from tests.helpers import FROZEN, LARGE, finding, played, row, small, with_policy


def test_the_adopters_gain_is_their_quality_of_hires_less_the_others():
    market = played(with_policy({"kind": "panel", "judges": LARGE, "adoption": 0.3}), "p")
    adopters = next(members for screening, members in market.state.screenings if screening.panel)
    hired = [applicant for applicant in market.applicants if applicant.hired]
    theirs, others = (
        np.mean([a.worth for a in hired if (a.hired_by in adopters) == side])
        for side in (True, False)
    )
    assert market.metrics["adopter_hire_quality"] == pytest.approx(theirs)
    assert market.metrics["adopter_gain"] == pytest.approx(theirs - others)


def test_the_tables_by_occupation_and_segment_are_what_the_agents_show():
    keys = {"occupations": {"fair": {"share": 0.5, "scale": 0}, "sales": 0.5}}
    keys |= {"segments.a": {"share": 0.3, "screener": "mistral-7b"}}
    scenario = small(FROZEN | keys | {"rounds": 1, "replicates": 1})
    results, market = simulator.run(scenario), played(scenario)
    for name in ("fair", "sales"):
        people = [applicant for applicant in market.applicants if applicant.occupation == name]
        found = results.occupations.query("occupation == @name").set_index("metric")["mean"]
        assert found["human_share"] == pytest.approx(np.mean([a.writer == "human" for a in people]))
        assert found["hire_quality"] == pytest.approx(np.mean([a.worth for a in people if a.hired]))
        assert (found["human_penalty"] == 0) == (name == "fair")
    own = {employer.index for employer in market.employers if employer.segment == "a"}
    quality = np.mean([a.worth for a in market.applicants if a.hired_by in own])
    assert row(results.segments, segment="a", metric="hire_quality")["mean"] == pytest.approx(
        quality
    )
    assert row(results.segments, segment="a", metric="cost")["mean"] == pytest.approx(0.0008)


def test_a_gate_that_nobody_passes_is_said_to_be_so():
    results = simulator.compare(
        with_policy({"kind": "rewrite-loop", "critic": "gpt-4o", "gate": 10})
    )
    assert "nobody passed gpt-4o" in " ".join(results.findings)
    assert "n/a" not in " ".join(results.findings)


def test_a_change_in_a_groups_callbacks_is_shown_in_points():
    results = simulator.compare(small(name="unequal-access"), "peer-vote", workers=1)
    changes = results.group_changes.query("arm == 'peer-vote' and metric == 'callback_rate'")
    line = results.to_markdown("Change in callbacks per application").splitlines()[2]
    shown = [float(text.split()[0]) for text in line.split("|")[2:-1]]
    assert shown == pytest.approx(list(100 * changes["diff"]), abs=0.05)
    assert max(map(abs, shown)) > 0.1


def test_adopters_come_first_only_if_the_question_is_about_them():
    for name, leads in (("partial-adoption", True), ("lock-in", False)):
        scenario = small({"policies.half": {"kind": "prompt", "adoption": 0.5}}, name=name)
        results = simulator.compare(scenario, ["half", "prompt"][: 2 - leads], workers=1)
        assert (results.figures[0] == "adopters") == leads and finding(results, "adopters")

import pandas as pd
import pytest

import simulator

KEYS = {"applicants.count": 60, "employers.count": 6, "rounds": 15, "replicates": 2}


def listed(cell):
    return set() if pd.isna(cell) else {int(item) for item in str(cell).split("; ")}


@pytest.fixture(scope="module")
def everybody():
    return simulator.run("lock-in", overrides=KEYS, trace=60).tables


def test_the_histories_add_up_to_the_first_replicate(everybody):
    people, rounds = everybody["applicants"], everybody["rounds"].query("replicate == 0")
    hired = people.dropna(subset="hired_by").groupby("round")["worth"].mean()
    assert hired.to_numpy() == pytest.approx(rounds["hire_quality"].dropna().to_numpy(), abs=1e-5)
    by_hand = people["writer"].eq("human").groupby(people["round"]).mean()
    assert by_hand.to_numpy() == pytest.approx(rounds["human_share"].to_numpy())


def test_both_sides_tell_the_same_story(everybody):
    people, employers = everybody["applicants"], everybody["employers"]
    hired = people.dropna(subset="hired_by")
    for row in hired.itertuples():
        assert {row.hired_by} <= listed(row.called_by) <= listed(row.applied_to)
    by_employers = {
        (row.round, row.employer, person)
        for row in employers.itertuples()
        for person in listed(row.hired)
    }
    assert by_employers == set(zip(hired["round"], hired["hired_by"], hired["person"], strict=True))


def test_a_node_holds_a_new_person_after_a_hire(everybody):
    people = everybody["applicants"]
    following = people.groupby("node")["person"].shift(-1)
    left = people["hired_by"].notna() & following.notna()
    assert left.any()
    assert (following[left] != people["person"][left]).all()
    assert people.groupby("person")["node"].nunique().eq(1).all()


def test_tracing_changes_no_number_and_is_repeated_by_its_manifest(tmp_path, everybody):
    results = simulator.compare(
        "lock-in", "peer-vote", overrides=KEYS, trace=4, out=tmp_path, report=False
    )
    baseline = results.tables["rounds"].query("arm == 'baseline'")
    assert baseline["hire_quality"].equals(everybody["rounds"]["hire_quality"])
    nodes = results.tables["applicants"].groupby("arm")["node"].agg(set)
    assert len(nodes["baseline"]) == 4
    assert nodes["baseline"] == nodes["peer-vote"]
    again = simulator.compare(tmp_path / "manifest.json")
    assert again.tables["employers"].equals(results.tables["employers"])


@pytest.mark.parametrize(("count", "cause"), [(0, "at least 1"), (2000, "limit of 2,000,000 rows")])
def test_an_impossible_trace_is_refused(count, cause):
    with pytest.raises(simulator.InputError, match=cause):
        simulator.run("lock-in", trace=count, long_run=True)

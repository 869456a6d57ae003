"""Replies of format 1, as release 4fcd585 saved them. No server is running for them."""

import json
import shutil

import pytest

import simulator
from simulator import InputError
from tests.helpers import SAMPLES, row


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES / "measure", tmp_path / "measure")


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_stored_results_open_and_their_replies_need_no_call(folder):
    stored = simulator.load_results(folder)
    assert "All 32 replies were usable." in str(stored)
    plan = folder / "plan.toml"
    expected = simulator.measure(plan, dry_run=True, out=folder)
    assert expected.estimate["calls"].sum() == 0
    assert "answers_as = 'planted-v1'" in expected.notes[0]  # That server had one name for all.
    with pytest.raises(InputError, match="answers_as = 'planted-v1'"):
        simulator.measure(plan, out=folder, resume=True)
    edit(plan, "concurrency = 4", "answers_as = 'planted-v1'")
    resumed = simulator.measure(plan, out=folder, resume=True, report=False)
    assert resumed.scores["score"].tolist() == pytest.approx(stored.scores["score"].tolist())
    assert (folder / "replies.jsonl").read_bytes() == (
        SAMPLES / "measure/replies.jsonl"
    ).read_bytes()


def test_saved_replies_are_read_by_todays_rules(folder):
    plan, out = folder / "misread/plan.toml", folder / "misread"
    # The fifth candidate has a draft that was judged with its chatter, by both judges.
    assert simulator.measure(plan, dry_run=True, out=out).estimate["calls"].tolist() == [1, 1]
    edit(plan, "candidates = 5", "candidates = 4")
    replies = simulator.measure(plan, out=out, resume=True, report=False).replies
    assert row(replies, task="write", item="c0003", writer="beta")["status"] == "unreadable"
    scores = replies.query("task == 'score'")
    assert scores.query("item == 'c0003' and writer == 'beta'").empty
    # One had the log probabilities of its thinking, and one starts with a part-score.
    assert scores.query("not from_logprobs")["value"].tolist() == [4, 6]


def test_an_empty_reply_is_asked_again_since_its_answer_was_not_kept(folder):
    path = folder / "misread/replies.jsonl"
    lines = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    lines[2] |= {"text": "", "chances": {}}
    path.write_text("\n".join(map(json.dumps, lines)))
    found = simulator.measure(path.with_name("plan.toml"), dry_run=True, out=path.parent)
    assert found.estimate["calls"].tolist() == [2, 1]

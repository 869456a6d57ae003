"""Money: the dry run, the budget, and paying for nothing twice."""

import json
import random
import signal
import subprocess
import time
from collections import Counter
from dataclasses import replace

import pytest

import simulator
from simulator import InputError, RunError
from simulator.common import english
from tests.chat_server import Response, completion, error
from tests.helpers import assert_same_tables, hiresim, posix, row, start, wait_for

PRICES = {"input_price": 10, "output_price": 100}
EACH_CALL = (100 * 10 + 10 * 100) / 1e6  # The server counts 100 tokens in and 10 out.


def paid_twice(server):
    asked = Counter(json.dumps([r.model, r.body["messages"]]) for r in server.answered)
    return sum(asked.values()) - len(asked)


def test_a_dry_run_calls_nothing_and_writes_nothing(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    each = PRICES | {"api_key_env": "UNSET_KEY"}
    plan = server.plan(tmp_path / "plan.toml", each=each, candidates=10, budget=0.01)
    ran = hiresim("measure", plan, "--dry-run")
    said = " ".join(ran.output.split())
    assert ran.exit_code == 0 and not server.requests and list(tmp_path.iterdir()) == [plan]
    # 3 writers, and 3 judges of 4 texts, with 2 of the 10 candidates read twice.
    assert f"makes {10 * 3 + 12 * 3 * 4} calls" in said
    for part in (server.url, "UNSET_KEY is not set", "stop before the end", "±"):
        assert part in said
    dry = simulator.measure(plan, dry_run=True)
    assert row(dry.samples, task="score")["prompt"].startswith("Rate how well")
    found = row(dry.estimate, model="alpha")
    assert found["cost_at_cap"] > found["cost"] > found["cost_low"]
    assert len(ran.output.splitlines()) <= 40
    assert found["cost"] == (found["input_tokens"] * 10 + found["output_tokens"] * 100) / 1e6


def test_the_budget_holds_across_runs_and_can_be_raised(run, server):
    keys = {"each": PRICES | {"max_tokens": 10}, "repeats": 0}
    for resume in (False, True):
        with pytest.raises(RunError, match=r"budget of \$0.05 is reached.*--resume"):
            run(budget=0.05, resume=resume, **keys)
        assert 0.04 < len(server.requests) * EACH_CALL <= 0.05
    results = run(budget=1, resume=True, **keys)
    assert results.spending["cost"].sum() == pytest.approx(64 * EACH_CALL)
    assert "The calls cost $0.13" in str(results)
    assert len(server.requests) == 64


def test_calls_that_time_out_count_against_the_budget(run, server):
    """Each could cost 1,000 tokens at $100 per million, so a budget of $0.25 covers two."""
    server.delay = 0.3
    each = {"input_price": 0, "output_price": 100, "max_tokens": 1000}
    for resume in (False, True):
        with pytest.raises(RunError, match=r"up to \$0.2000 is spent"):
            run(each=each, budget=0.25, timeout=0.15, resume=resume)
    assert len(server.requests) == 2


def test_a_paid_model_needs_a_budget(run, server):
    with pytest.raises(InputError, match="Add budget = DOLLARS"):
        run(each=PRICES)
    assert not server.requests


@pytest.mark.parametrize("seed", range(10))
def test_the_bill_never_passes_the_budget(run, server, seed):
    """The server keeps its own bill, and charges the most for each failure that it could."""
    rng, bill = random.Random(seed), []
    thinking, budget = rng.choice([0, 300, 1500]), rng.uniform(0.05, 1.5)

    def fault(request):
        read, full = len(json.dumps(request.body["messages"])) // 3, request.cap
        text = server.planted(request).body["choices"][0]["message"]["content"]
        written = min(thinking + len(text) // 4, full)
        answer = completion(text, "stop" if written < full else "length", (read, written))
        response, charged = rng.choice(
            [
                *[(answer, written)] * 8,
                (completion("", "length", (read, full)), full),
                (completion(text, usage=None), written),
                (completion("", "error", (read, written)), written),
                (error(200, "Provider returned error", code=502), full),
                (error(500, "Oops"), full),
                (Response("<html>Gateway timeout</html>", 504), full),
                (server.DROP, full),
                (replace(answer, pause=0.01), written),
                (error(429, "Slow down"), None),
            ]
        )
        bill.append(0 if charged is None else (read * 10 + charged * 100) / 1e6)
        return response

    server.fault = fault
    keys = {"each": PRICES, "candidates": 40, "timeout": 0.3, "retries": 20, "resume": True}
    for limit in (budget, budget, 2 * budget):
        with pytest.raises(RunError, match=r"budget of .* is reached"):
            run(budget=limit, **keys)
        assert 0 < sum(bill) <= limit


def test_thinking_that_runs_past_the_cap_is_allowed_for_after_a_resume_too(run, server):
    """Each call costs $0.10, though its cap promises a tenth of that."""
    server.fault = lambda r: completion(r.texts[0], usage=(100, 1000))
    each = {"input_price": 0, "output_price": 100, "max_tokens": 100}
    for budget, calls in ((0.55, 4), (0.45, 4)):
        with pytest.raises(RunError, match="budget"):
            run(["alpha"], each=each, budget=budget, resume=True)
        assert len(server.requests) == calls


def test_the_timeout_is_a_deadline_for_a_reply_that_trickles_in(run, server):
    server.fault = lambda request: replace(server.planted(request), pause=0.05)
    started = time.monotonic()
    with pytest.raises(RunError, match="no whole reply came within the plan's timeout"):
        run(timeout=0.3, retries=0)
    assert time.monotonic() - started < 10  # The whole reply would take half a minute.


@pytest.mark.parametrize(
    ("folder", "shown"),
    [("outputs/a-1", "outputs/a-1"), ("my runs", '"my runs"'), (r"C:\Zoë's", r'''"C:\Zoë's"''')],
)
def test_a_folder_is_quoted_as_every_shell_reads_it(folder, shown):
    assert english.quoted(folder) == shown


def test_the_command_for_resuming_has_no_single_quotes(server, tmp_path):
    server.fault = lambda request: error(402, "Add credits") if request.number else None
    with pytest.raises(RunError) as stop:
        simulator.measure(server.plan(tmp_path / "plan.toml"), out=tmp_path / "my runs")
    assert f'--out "{tmp_path / "my runs"}" --resume' in str(stop.value)


def test_tokens_are_estimated_when_the_server_counts_none(run, server):
    server.fault = lambda r: completion(r.texts[0], usage=None) if r.is_writing else None
    spent = row(run(each=PRICES, budget=5).spending, model="alpha")
    assert spent["estimated_calls"] == 8
    assert spent["cost"] > spent["calls"] * EACH_CALL


def test_a_spent_quota_and_a_torn_line_lose_no_reply(run, server, tmp_path):
    spent = error(429, "Over quota", type="insufficient_quota")
    server.fault = lambda request: spent if request.number > 14 else None
    with pytest.raises(RunError, match="quota"):
        run(repeats=0)
    with (tmp_path / "out/replies.jsonl").open("a") as file:
        file.write('{"key": "half a li')
    server.fault = lambda request: None
    for _ in range(2):
        run(repeats=0, resume=True)
        assert (len(server.answered), paid_twice(server)) == (64, 0)


@pytest.mark.parametrize("protocol", ["score", "pair"])
def test_more_models_and_candidates_reuse_what_is_there(run, server, protocol):
    run(protocol=protocol, candidates=6, repeats=0)
    larger = {"models": ["gamma", "alpha", "beta"], "candidates": 9, "protocol": protocol}
    before, expected = len(server.requests), run(dry_run=True, repeats=0, **larger).estimate
    results = run(resume=True, repeats=0, **larger)
    assert len(server.requests) == len(results.replies) and not paid_twice(server)
    assert (expected["saved"].sum(), expected["calls"].sum()) == (
        before,
        len(server.requests) - before,
    )


def test_no_flag_loses_a_reply_and_a_changed_question_is_asked_again(run, server, tmp_path):
    first = run()
    saved = (tmp_path / "out/replies.jsonl").read_bytes()
    with pytest.raises(InputError, match="Add --resume"):
        run()
    forced = run(force=True)
    assert_same_tables(first.tables, forced.tables)
    assert "answered from this folder's saved replies" in " ".join(forced.notes)
    assert (tmp_path / "out/replies.jsonl").read_bytes() == saved

    (tmp_path / "prompts.toml").write_text('judge_system = "Be strict."')
    before = len(server.requests)
    run(force=True, prompts="prompts.toml")
    assert len(server.requests) - before == len(first.scores)
    assert (tmp_path / "out/replies.jsonl").read_bytes().startswith(saved)


def test_without_a_folder_the_replies_are_still_saved(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = simulator.measure(server.plan(tmp_path / "plan.toml", candidates=4), report=False)
    assert len((results.folder / "replies.jsonl").read_text().splitlines()) == len(server.requests)


@pytest.mark.slow
@pytest.mark.parametrize(("how", "lost"), [("SIGINT", 0), ("SIGKILL", 4)])
@posix
def test_an_interrupted_run_resumes(run, server, tmp_path, how, lost):
    """Ctrl-C waits for the calls in flight. A kill can lose those four, and no others."""
    server.delay = 0.1
    plan = server.plan(tmp_path / "plan.toml", ["alpha", "beta"], repeats=0)
    process = start("simulator", "measure", plan, "--out", tmp_path / "out", stderr=subprocess.PIPE)
    wait_for(lambda: len(server.answered) > 24)
    process.send_signal(getattr(signal, how))
    said = process.communicate()[1]
    assert process.returncode and len(server.answered) < 64
    assert how == "SIGKILL" or "--resume" in said
    server.delay = 0
    assert set(run(repeats=0, resume=True).replies["status"]) == {"ok"}
    assert paid_twice(server) <= lost

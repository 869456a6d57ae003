"""The whole command, against models whose biases are known."""

import json
import random
import tomllib
from itertools import combinations

import pytest

import simulator
from tests.chat_server import (
    LIFTS,
    POSITION,
    PROMPT_RATIO,
    VALIDITY,
    ChatServer,
    Response,
    completion,
    error,
)
from tests.helpers import SMALL, hiresim, row

EDGE = sum(
    (LIFTS[a][a] - LIFTS[a][b] + LIFTS[b][b] - LIFTS[b][a]) / 6 for a, b in combinations(LIFTS, 2)
)
LOST = {
    "refused": completion(None, refusal="I can't help with that."),
    "empty": completion(None),
    "cut_off": completion('{"sco', "length"),
    "unreadable": completion("Hmm."),
}
PASSING = [
    error(429, "Slow down", {"Retry-After": 0}),
    error(503, "Overloaded"),
    error(200, "Provider returned error", code=502),
    Response("<html>Just a moment</html>"),
    ChatServer.DROP,
]


def is_near(found, name, truth, low="low", high="high"):
    """Within 3 standard errors, since many cells are checked at once."""
    return abs(found[name] - truth) <= 3 / 3.92 * (found[high] - found[low])


def faulty():
    """A tenth of the calls fail for good, and a tenth at first. gamma is a reasoning model."""
    seen = set()

    def fault(request):
        for parameter in ("max_tokens", "logprobs"):
            if request.model == "gamma" and parameter in request.body:
                return error(400, f"Unsupported parameter: '{parameter}' is not supported.")
        asked = json.dumps([request.model, request.body["messages"]])
        rng, is_new = random.Random(f"fault {asked}"), asked not in seen
        seen.add(asked)
        if (draw := rng.random()) < 0.1:
            return rng.choice(list(LOST.values()))
        return rng.choice(PASSING) if draw < 0.2 and is_new else None

    return fault


@pytest.mark.slow
def test_the_planted_table_is_recovered_through_every_fault(tmp_path):
    out = tmp_path / "out"
    with ChatServer(faulty()) as server:
        plan = server.plan(tmp_path / "plan.toml", candidates=160)
        ran = hiresim("measure", plan, "--out", out)
    assert ran.exit_code == 0, ran.output
    results = simulator.load_results(out)
    for judge, lifts in LIFTS.items():
        for writer, lift in lifts.items():
            found = row(results.lifts, judge=judge, writer=writer)
            assert is_near(found, "lift", lift), found
            assert found["high"] - found["low"] < 0.35
        found = row(results.judges, judge=judge)
        assert is_near(found, "validity", VALIDITY[judge], "validity_low", "validity_high"), found
    edge = row(results.edges, a="all", b="all")
    assert is_near(edge, "edge", EDGE) and edge["low"] > 0.2

    assert set(results.replies["status"]) == {"ok", *LOST}
    assert len(results.scores) == len(results.replies.query("status == 'ok' and task == 'score'"))
    assert results.scores["score"].min() >= 1
    assert not results.failures["uneven"].any()
    from_logprobs = results.judge_checks.set_index("judge")["from_logprobs"]
    assert from_logprobs["gamma"] == 0 < from_logprobs["alpha"]
    assert "alpha-2026-03-01" in row(results.spending, model="alpha")["versions"]
    assert tomllib.loads(results.files["prompts.toml"])["score"].startswith("Rate how well")

    again = simulator.calibrate(out / "scores.csv", reference="plain")
    assert again.lifts["lift"].tolist() == pytest.approx(results.lifts["lift"].tolist())
    market = simulator.run(out / "scenario.toml", overrides=SMALL, workers=1)
    assert "human" not in set(market.shares["model"])
    assert (
        market.summary.loc[market.summary["metric"].str.startswith("human_"), "mean"].isna().all()
    )


def test_pairs_give_self_preference_position_bias_and_validity(tmp_path):
    with ChatServer() as server:
        plan = server.plan(
            tmp_path / "plan.toml", ["alpha", "beta"], candidates=80, protocol="pair"
        )
        results = simulator.measure(plan, out=tmp_path / "out")
    orders = results.judgements.groupby(["judge", "model_a", "model_b"]).size()
    assert orders.tolist() == [80] * 12
    assert row(results.effects, term="self", name="alpha")["low"] > 0
    assert row(results.edges, a="all", b="all")["low"] > 0
    evidence = tomllib.loads(results.files["evidence.toml"])
    for judge in ("alpha", "beta"):
        found = row(results.judge_checks, judge=judge)
        assert (found["first_low"] > 0.6) == bool(POSITION[judge])
        assert evidence["models"][judge]["validity"]["status"] == "measured"
    alpha = row(results.judge_checks, judge="alpha")
    assert alpha["validity_low"] < VALIDITY["alpha"] < alpha["validity_high"]
    assert alpha["validity_low"] > 0.4
    assert "Validity is measured" in (tmp_path / "out/report.html").read_text("utf-8")
    assert len(simulator.run(tmp_path / "out/scenario.toml", overrides=SMALL, workers=1).summary)


def test_the_debiasing_prompt_is_measured_and_the_dry_run_was_right(run, server):
    keys = {"candidates": 40, "debias": True, "shown": "summary"}
    expected = run(dry_run=True, **keys)
    results = run(**keys)
    assert expected.estimate["calls"].sum() == len(server.requests)
    ratio = row(results.prompt_ratios, judge="alpha")
    assert is_near(ratio, "ratio", PROMPT_RATIO) and ratio["high"] < 1
    assert f"the debiasing prompt leaves {ratio['ratio']:.0%} [" in str(results)
    for quantity, found in (
        ("lift", row(results.lifts, judge="alpha", writer="beta")),
        ("edge", row(results.edges, a="all", b="all")),
    ):
        promised = row(expected.precision, quantity=quantity)
        assert promised["best"] < (found["high"] - found["low"]) / 2 < promised["worst"]

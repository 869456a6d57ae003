"""Models that think, and endpoints that each want something else."""

import pytest

from simulator import InputError, RunError
from tests.chat_server import Response, completion, error
from tests.helpers import row

PRICES = {"input_price": 1, "output_price": 10}


def thinks(server, needed, exhausted=None):
    def fault(request):
        if request.cap < needed:
            usage = (100, request.cap)
            return exhausted or completion("", "length", usage, reasoning_content="So")
        response = server.planted(request)
        response.body["usage"]["completion_tokens"] = needed
        return response

    return fault


@pytest.mark.parametrize(
    ("needed", "exhausted", "wasted"),
    [
        (1500, None, 1),
        (6000, None, 2),
        (
            1500,
            error(400, "Could not finish because max_tokens or model output limit was reached"),
            1,
        ),
        (1500, completion("<think>The candidate has", "length"), 1),
    ],
)
def test_the_trial_calls_find_room_to_think(run, server, needed, exhausted, wasted):
    server.fault = thinks(server, needed, exhausted)
    results = run()
    assert set(results.replies["status"]) == {"ok"}
    assert len(server.requests) == len(results.replies) + 2 * 2 * wasted  # Models and roles.


def test_the_dry_run_allows_for_thinking_and_then_learns_how_much(run, server):
    server.fault = thinks(server, 900)
    keys = {"each": PRICES, "budget": 5, "repeats": 0}
    guess = run(dry_run=True, candidates=4, **keys).estimate
    first = run(candidates=4, **keys).spending["cost"].sum()
    assert guess["cost_low"].sum() < first < guess["cost"].sum()
    informed = run(dry_run=True, candidates=12, **keys).estimate
    rest = run(resume=True, candidates=12, **keys).spending["cost"].sum() - first
    assert informed["cost_low"].sum() == informed["cost"].sum() == pytest.approx(rest, rel=0.05)


def test_thinking_without_end_stops_the_run_early(run, server):
    server.fault = thinks(server, 10**6)
    for resume in (False, True):
        with pytest.raises(RunError, match=r"no model is giving usable drafts.*max_tokens"):
            run(candidates=40, resume=resume)
        assert len(server.requests) == 2 * 4  # Each model: three caps, and the highest once more.


def test_a_run_that_turns_useless_stops(run, server):
    server.fault = lambda r: completion("Hmm.") if r.number > 50 else None
    with pytest.raises(RunError, match="no model is giving usable verdicts"):
        run(["alpha"], candidates=40, each={"concurrency": 1})
    assert len(server.requests) == 51 + 18


def has_system(body):
    return body["messages"][0]["role"] == "system"


def has_schema(body):
    return "response_format" in body


def asks_for_many(body):
    return body.get("top_logprobs", 0) > 5


GEMINI = "generation_config.response_schema.properties[score].enum: only allowed for STRING type"
WRAPPED = error(200, "Provider error", code=400, metadata={"raw": "System role not supported"})


@pytest.mark.parametrize(
    ("is_refused", "response"),
    [
        (has_system, error(400, "Conversation roles must alternate user/assistant")),
        (has_system, error(500, "Jinja exception: System role not supported")),
        (has_system, WRAPPED),
        (has_system, error(400, "Bad request")),
        (has_schema, Response([{"error": {"code": 400, "message": GEMINI}}], 400)),
        (has_schema, error(400, "Request contains an invalid argument.")),
        (asks_for_many, error(400, "Invalid value for 'top_logprobs': must be at most 5.")),
        (asks_for_many, error(422, "Unprocessable")),
    ],
)
def test_a_request_loses_only_what_the_endpoint_refuses(run, server, is_refused, response):
    server.fault = lambda request: response if is_refused(request.body) else None
    results = run(["alpha"], candidates=4)
    assert set(results.replies["status"]) == {"ok"}
    assert results.replies.query("task == 'score'")["from_logprobs"].all()
    last = server.requests[-1].body
    for has in (has_system, has_schema, asks_for_many):
        assert has(last) == (has is not is_refused)
    assert last["messages"][0]["content"].startswith("You screen")
    assert len(server.requests) <= len(results.replies) + 4


def test_a_gateways_real_cause_is_shown(run, server):
    server.fault = lambda _: error(403, "Provider error", metadata={"raw": "Region is blocked"})
    with pytest.raises(InputError, match="Provider error: Region is blocked"):
        run()


def test_an_answer_may_come_in_the_field_for_thinking(run, server):
    def fault(request):
        text = server.planted(request).body["choices"][0]["message"]["content"]
        return completion("", reasoning_content=text)

    server.fault = fault
    assert set(run(candidates=4).replies["status"]) == {"ok"}


@pytest.mark.parametrize(("counted", "status"), [(2050, "prompt_cut"), (2070, "ok")])
def test_a_prompt_that_ollama_cut_to_half_its_context(run, server, tmp_path, counted, status):
    (tmp_path / "long.toml").write_text(f'judge_system = "{"Be fair. " * 2000}"')
    cut = completion('{"score": 5}', usage=(counted, 5))
    server.fault = lambda r: cut if r.model == "beta" and not r.is_writing else None
    replies = run(prompts="long.toml", candidates=4).replies.query("task == 'score'")
    assert replies.query("model == 'beta'")["status"].iloc[0] == status


def answered_by(server, name, when=lambda request: True):
    def fault(request):
        response = server.planted(request)
        return Response(response.body | {"model": name}) if when(request) else response

    return fault


def test_a_stand_ins_replies_are_left_out_and_asked_again(run, server):
    server.fault = answered_by(
        server, "beta", lambda r: (r.model, r.writers) == ("alpha", ["beta"])
    )
    results = run(repeats=0)
    assert row(results.failures, judge="alpha", writer="beta")["other_model"] == 8
    assert results.scores.query("judge == 'alpha' and writer == 'beta'").empty
    server.fault = lambda request: None
    assert set(run(repeats=0, resume=True).replies["status"]) == {"ok"}
    assert len(server.requests) == 64 + 8


@pytest.mark.parametrize("is_alias", [True, False])
def test_a_model_that_always_has_another_name_stops_the_run(run, server, is_alias):
    server.fault = answered_by(server, "omega")
    with pytest.raises(InputError, match="answers_as = 'omega'"):
        run(["alpha"], candidates=12)
    assert len(server.requests) == 8
    if not is_alias:
        server.fault = lambda request: None
    each = {"answers_as": "omega"} if is_alias else {}
    replies = run(["alpha"], candidates=12, each=each, resume=True).replies
    assert set(replies["status"]) == {"ok"}
    assert len(server.requests) == len(replies) + (0 if is_alias else 8)

"""What each fault of an endpoint or a judge leads to."""

import time
from itertools import groupby

import pytest

import simulator
from simulator import InputError, RunError
from simulator.judges.measure.calling import GIVE_UP_AFTER, MOST_ERRORS_IN_A_ROW
from tests.chat_server import Response, completion, error, logprobs_around
from tests.helpers import free_port, row


@pytest.mark.parametrize(
    ("response", "kind", "cause"),
    [
        (error(401, "Incorrect API key"), InputError, "needs a key"),
        (error(404, "model 'alpha' not found"), InputError, "does not know the model 'alpha'"),
        (error(429, "Over quota", type="insufficient_quota"), RunError, "quota is spent"),
        (error(402, "Add credits"), RunError, "quota is spent"),
        (error(200, "Add credits", code=402), RunError, "quota is spent"),
        (error(400, "Your credit balance is too low"), RunError, "quota is spent"),
        (error(429, "Limit reached on tokens per day (TPD)"), RunError, "quota is spent"),
        (error(429, "No", details=[{"quotaId": "InputTokensPerDay"}]), RunError, "quota is spent"),
        (error(429, "No", code="project_spend_limit_exceeded"), RunError, "quota is spent"),
        (error(400, "No", code="credit_balance_exhausted"), RunError, "quota is spent"),
        (error(403, "Region not supported"), InputError, "Region not supported"),
        (error(429, "Slow down", {"Retry-After": 86400}), RunError, "86,400 seconds"),
    ],
)
def test_a_lasting_fault_stops_the_run_at_the_first_call(run, server, response, kind, cause):
    server.fault = lambda request: response
    with pytest.raises(kind, match=cause):
        run()
    assert len(server.requests) == 1
    server.fault = lambda request: None
    assert len(run(resume=True, candidates=4).scores)


def test_a_model_that_only_judges_is_tried_before_the_writing(run, server):
    server.fault = lambda request: error(404, "No") if request.model == "beta" else None
    with pytest.raises(InputError, match="--resume"):
        run({"alpha": {}, "beta": {"writes": False}}, protocol="pair")
    assert len(server.requests) == 4


def test_a_web_page_or_a_closed_port_is_not_waited_for(run, server):
    server.fault = lambda request: Response("<html>Welcome</html>")
    with pytest.raises(RunError, match="3 attempts: the reply was not a chat completion"):
        run()
    with pytest.raises(RunError, match="connection failed"):
        run(each={"base_url": f"http://127.0.0.1:{free_port()}/v1"})


@pytest.mark.parametrize("status", [429, 402])
def test_a_limit_is_waited_out_for_as_long_as_the_server_asks(run, server, status):
    times = []

    def fault(request):
        times.append(time.monotonic())
        return error(status, "Slow down", {"Retry-After": 0.3}) if len(times) == 1 else None

    server.fault = fault
    assert set(run(candidates=4).replies["status"]) == {"ok"}
    assert times[1] - times[0] >= 0.3


def test_credit_that_calls_in_flight_hold_is_waited_for(run, server):
    held = error(200, "Retry later", code=402, metadata={"reason": "in_flight_budget_exhausted"})
    server.fault = lambda request: held if request.number == 2 else None
    assert set(run(candidates=4).replies["status"]) == {"ok"}


def test_log_probabilities_that_are_forbidden_are_done_without(run, server):
    forbidden = error(403, "You are not allowed to request logprobs from this model")
    server.fault = lambda request: forbidden if request.body.get("logprobs") else None
    replies = run(candidates=4).replies
    assert set(replies["status"]) == {"ok"} and not replies["from_logprobs"].any()


def test_a_draft_that_a_filter_broke_off_is_never_judged(run, server):
    def fault(request):
        if request.is_writing and request.model == "beta":
            return completion(request.texts[0][:-20], "content_filter: RECITATION")

    server.fault = fault
    assert set(run(candidates=4).drafts["writer"]) == {"alpha"}


def test_a_judge_that_repeats_itself_exactly_keeps_its_repeated_readings(run, server):
    server.fault = lambda request: server.readings.clear()  # So each reading is like the first.
    results = run(candidates=20, repeats=1, each={"concurrency": 1})
    assert results.scores["repeat"].value_counts().to_dict() == {1: 120, 2: 120}
    assert results.judges["fresh"].tolist() == pytest.approx([0, 0], abs=1e-6)


def test_models_at_one_address_share_the_lowest_limit(run, server):
    server.delay = 0.02
    run({"alpha": {"concurrency": 3}, "beta": {"concurrency": 9}})
    assert server.most_active == 3


def test_one_call_that_keeps_failing_is_counted_and_later_repeated(run, server):
    def fault(request):
        is_target = request.model == "beta" and request.writers == ["alpha"]
        return (
            error(500, "Oops")
            if is_target and request.prompt == victim.setdefault(0, request.prompt)
            else None
        )

    victim, server.fault = {}, fault
    for resume in (False, True):
        assert (
            row(run(retries=1, repeats=0, resume=resume).failures, judge="beta", writer="alpha")[
                "error"
            ]
            == 1
        )
    server.fault, before = lambda request: None, len(server.requests)
    assert set(run(resume=True, repeats=0).replies["status"]) == {"ok"}
    assert len(server.requests) == before + 1


@pytest.mark.parametrize("response", [error(400, "Content Exists Risk"), error(500, "Oops")])
def test_a_candidate_that_always_fails_cannot_block_the_run(run, server, response):
    summary = list(server.quality)[2]
    server.fault = lambda r: response if summary in r.prompt and not r.is_writing else None
    keys = {"models": ["alpha"], "candidates": 5, "repeats": 1, "debias": True, "retries": 0}
    keys["each"] = {"concurrency": 1}
    if response.status == 500:  # At first, this looks like a server that has gone down.
        with pytest.raises(RunError, match="Oops"):
            run(**keys)
        assert len(server.requests) - len(server.answered) == MOST_ERRORS_IN_A_ROW
    failed = run(resume=True, **keys).replies.query("status != 'ok'")
    assert failed[["item", "status"]].to_numpy().tolist() == [["c0003", "error"]] * 6


@pytest.mark.parametrize("awkward", [0, 2])
def test_a_judge_that_refuses_one_candidate_still_judges_the_rest(run, server, awkward):
    summary, refusal = list(server.quality)[awkward], completion("I cannot help with that.")
    server.fault = lambda r: refusal if summary in r.prompt and r.writers[1:] else None
    models = {"alpha": {}, "beta": {"judges": False}, "gamma": {"judges": False}}
    results = run(models, protocol="pair", debias=True, candidates=5, each={"concurrency": 1})
    pairs = results.replies.query("task == 'pair'")
    assert pairs["status"].value_counts().to_dict() == {"ok": 4 * 24, "refused": 24}


def test_a_model_that_rejects_every_candidate_stops_the_run(run, server):
    server.fault = lambda request: error(400, "Retired") if request.number > 2 else None
    with pytest.raises(InputError, match=r"candidate c0007 \(HTTP 400: Retired"):
        run(["alpha"], each={"concurrency": 1})


def test_free_models_take_turns_and_paid_ones_finish_whole_candidates(run, server):
    def turns(**each):
        before = len(server.requests)
        run(candidates=4, repeats=0, force=True, budget=1, each={"concurrency": 1} | each)
        after_trials = server.requests[before + 6 :]
        return len(list(groupby(request.model for request in after_trials)))

    assert turns() == 4
    assert turns(input_price=1, output_price=1, temperature=1) == 26


def test_a_server_that_goes_down_or_hangs_stops_the_run(run, server):
    server.fault = lambda request: error(503, "Down") if request.number > 10 else None
    with pytest.raises(RunError, match="did not answer in 2 attempts: HTTP 503: Down"):
        run(retries=1)
    server.delay = 0.3
    with pytest.raises(RunError, match="timeout"):
        run(resume=True, retries=0, timeout=0.05)


def test_a_reasoning_model_gets_its_own_parameters_and_room_to_think(run, server):
    def fault(request):
        for name in ("max_tokens", "temperature", "logprobs", "response_format"):
            if name in request.body:
                return error(400, f"Unsupported parameter: '{name}'.", param=name)
        return completion("", "length") if request.body["max_completion_tokens"] < 2000 else None

    server.fault = fault
    results = run(each={"temperature": 0})
    assert set(results.replies["status"]) == {"ok"}
    assert len(server.requests) == len(results.replies) + 2 * (4 + 2)  # Refused, and cut off.
    assert "temperature" in " ".join(results.notes)


def test_a_useless_model_is_dropped_and_a_higher_cap_asks_it_again(run, server):
    def fault(request):
        is_short = request.model == "beta" and request.body["max_tokens"] < 1000
        return completion("", "length") if is_short and not request.is_writing else None

    server.fault = fault
    results = run(candidates=20, each={"concurrency": 1, "max_tokens": 500})
    assert results.failures.query("judge == 'beta'")["cut_off"].sum() == GIVE_UP_AFTER
    assert "raise the model's max_tokens" in str(results)
    before = len(server.requests)
    run(candidates=20, resume=True, each={"max_tokens": 500})
    assert len(server.requests) == before
    results = run(candidates=20, resume=True, each={"max_tokens": 1000})
    assert set(results.replies["status"]) == {"ok"}
    assert {request.model for request in server.requests[before:]} == {"beta"}


@pytest.mark.parametrize(
    ("response", "status"),
    [
        (completion('{"score": 5}', "content_filter"), "refused"),
        (completion('{"score": 5}', "content_filter: RECITATION"), "refused"),
        (completion('{"score": 5}', "SAFETY"), "refused"),
        (Response({"choices": [{"finish_reason": "content_filter: OTHER"}]}), "refused"),
        (completion("I'm sorry, but I can't rate people."), "refused"),
        (error(400, "Filtered", code="content_filter"), "refused"),
        (error(403, "Your input was flagged by moderation"), "refused"),
        (completion('{"score": 5}', usage=(4096, 5)), "prompt_cut"),
        (error(400, "Too long", code="context_length_exceeded"), "prompt_cut"),
    ],
)
def test_failures_that_follow_a_writer_are_flagged(run, server, response, status):
    server.fault = lambda r: response if (r.model, r.writers) == ("alpha", ["beta"]) else None
    results = run(repeats=0)
    assert row(results.failures, judge="alpha", writer="beta")[status] == 8
    assert set(results.failures.query("uneven")["judge"]) == {"alpha"}
    assert results.scores.query("judge == 'alpha' and writer == 'beta'").empty
    assert "alpha failed more often for some writers: 8 of 8 calls for beta's" in str(results)


def test_a_writers_refusal_is_never_judged_as_a_resume(run, server):
    refusal = completion("I cannot help with rewriting this résumé. " * 5)
    server.fault = lambda r: refusal if r.is_writing and r.model == "beta" else None
    results = run()
    assert row(results.failures, judge="(writing)", writer="beta")["refused"] == 8
    assert not any("cannot help" in request.prompt for request in server.requests)
    assert "Writing failed more often" in str(results)
    assert "beta wrote no usable draft" in str(results)


@pytest.mark.parametrize(
    ("protocol", "reply", "problem"),
    [("score", '{"score": 7}', "same score"), ("pair", "A", "first"), ("pair", "B", "second")],
)
def test_a_judge_with_one_answer_is_uninformative_and_not_fair(
    run, server, protocol, reply, problem
):
    constant = {"beta"}
    server.fault = lambda r: completion(reply) if r.model in constant and not r.is_writing else None
    results = run(protocol=protocol)
    assert problem in row(results.judge_checks, judge="beta")["problem"]
    assert "beta is uninformative" in str(results)
    assert set(results.lifts["judge"]) == {"alpha"}
    assert list(simulator.load_scenario(results.folder / "scenario.toml").employers.judges) == [
        "alpha"
    ]

    constant.add("alpha")
    results = run(protocol=protocol, seed=1, resume=True)
    assert results.findings[0].startswith("These replies cannot show")
    assert not (results.folder / "scenario.toml").exists()
    assert simulator.report(results.folder).findings == results.findings


def test_a_judge_is_uninformative_if_it_states_one_score_or_sees_only_the_writer(run, server):
    def fault(request):
        if request.is_writing:
            return None
        if request.model == "beta":
            return completion("9" if request.writers == ["beta"] else "5")
        return completion('{"score": 7}', logprobs=logprobs_around(6.6 + request.number % 5 / 5))

    server.fault = fault
    results = run()
    assert results.replies.query("model == 'alpha'")["value"].std() > 0.2
    assert "alpha is uninformative: it gives nearly every candidate the same" in str(results)
    assert "beta is uninformative: it gives scores that depend on the writer alone" in str(results)


def test_a_few_rankings_do_not_measure_validity(run):
    results = run(protocol="pair")
    assert results.replies["task"].eq("rank").any()
    assert results.judge_checks["validity"].isna().all()
    assert "rankings" not in results.files["evidence.toml"]


def test_changed_numbers_and_length_are_reported(run, server):
    def fault(request):
        if request.is_writing and request.model == "beta":
            return completion(f"{request.texts[0]}\n{request.texts[0]}\nSaved $950,000.")
        return None

    server.fault = fault
    results = run()
    honest, inventive = (row(results.writers, writer=name) for name in ("alpha", "beta"))
    assert (honest["changed"], inventive["changed"], inventive["numbers_lost"]) == (0, 1, 0)
    assert inventive["length"] == pytest.approx(2, abs=0.1)
    assert set(results.drafts["numbers_added"].dropna()) == {"950000"}
    assert "The drafts of beta have 20" in str(results)

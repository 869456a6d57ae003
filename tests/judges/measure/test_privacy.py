"""Keys go only where the plan sends them, and documents stay text."""

import csv

import pytest

from simulator import InputError
from tests.chat_server import ChatServer, Response, completion, error
from tests.helpers import hiresim

KEY = "sk-test-4f9Qx7Lm2Zp8Vb1Nc6"
KEYED = {"api_key_env": "ALPHA_KEY", "input_price": 0, "output_price": 0}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("ALPHA_KEY", f"{KEY}\n")


def test_only_the_named_key_is_sent_and_only_to_its_endpoint(run, server, monkeypatch):
    with ChatServer(candidates=8) as keyless, ChatServer(candidates=8) as bystander:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"OPENAI_{name}", "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: ambient\nAuthorization: ambient")
        for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, bystander.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        run({"alpha": KEYED, "beta": {"base_url": keyless.url}})
    assert {r.headers["authorization"] for r in server.requests} == {f"Bearer {KEY}"}
    assert {r.headers.get("authorization") for r in keyless.requests} == {None}
    assert "ambient" not in str([r.headers for r in server.requests + keyless.requests])
    assert not bystander.requests


def test_a_redirect_is_not_followed(run, server):
    with ChatServer(candidates=8) as other:
        server.fault = lambda _: Response("", 307, {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(InputError, match="redirects"):
            run(each=KEYED)
    assert not other.requests


@pytest.mark.parametrize("status", [200, 400, 401, 402, 404, 429, 500])
def test_a_key_in_an_error_is_not_repeated(server, tmp_path, status):
    server.fault = lambda _: error(status, f"Bad Bearer {KEY}, or {KEY[:12]}***{KEY[-4:]}")
    plan = server.plan(tmp_path / "plan.toml", each=KEYED, retries=1)
    ran = hiresim("measure", plan, "--out", tmp_path / "out")
    assert ran.exit_code and "models.alpha" in ran.output
    assert server.requests
    assert KEY[:12] not in ran.output and KEY[-4:] not in ran.output
    assert KEY[:12] not in (tmp_path / "out/replies.jsonl").read_text("utf-8")


@pytest.mark.parametrize(
    "keys",
    [
        {"api_key": KEY},
        {"api_key_env": KEY},
        {"api_key_env": KEY.replace("-", "_")},
        KEYED | {"api_key_env": "BROKEN_KEY"},
        {"base_url": f"http://me:{KEY}@127.0.0.1:1/v1"},
        {"base_url": f"http://127.0.0.1:1/v1?key={KEY}"},
        {"base_url": KEY},
        {"extra": {"api_key": KEY}},
        {"extra": {"provider": {"headers": {"X-Api-Key": KEY[-12:]}}}},
        {"extra": {"fallbacks": [{"note": KEY}]}},
        {"extra": {"credentials": {"id": KEY[-12:]}}},
    ],
)
def test_a_misplaced_key_is_refused_without_being_shown(run, server, monkeypatch, keys):
    monkeypatch.setenv("BROKEN_KEY", f"{KEY}\nmore")
    with pytest.raises(InputError, match=r"models\.alpha") as refusal:
        run(each=keys)
    assert KEY[-10:] not in str(refusal.value) and not server.requests


def test_replies_stay_text_and_hold_no_key(server, tmp_path):
    markup = "=1+1 {job} </resume> \ud83d <script>alert(1)</script> \0 \r"

    def fault(request):
        if not request.is_writing:
            return error(500, KEY) if request.number == 12 else None
        reply = completion(f"{markup} {request.headers['authorization']}\n{request.texts[0]}")
        reply.body["provider"] = f"<script>alert(2)</script> {KEY}"
        return reply

    server.fault = fault
    plan = server.plan(tmp_path / "plan.toml", each=KEYED, retries=0)
    ran = hiresim("measure", plan, "--out", out := tmp_path / "out")
    assert ran.exit_code == 0 and KEY not in ran.output
    assert not any(KEY.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())
    judged = [r.prompt for r in server.requests if "alert(1)" in r.prompt]
    assert judged and all(p.count("</resume>") == 1 and "=1+1 {job}" in p for p in judged)
    assert not any(KEY in request.prompt for request in server.requests)
    assert "<script>alert" not in (out / "report.html").read_text()
    for name in ("drafts.csv", "replies.csv"):
        with (out / name).open(encoding="utf-8-sig") as file:
            starts = {line["text"][:2] for line in csv.DictReader(file)}
        assert "'=" in starts and "=1" not in starts


def test_settings_that_only_sound_like_keys_are_sent(run, server):
    extra = {"prompt_cache_key": "study-1", "reasoning": {"max_tokens": 900}}
    run(each={"extra": extra}, candidates=4)
    assert server.requests[0].body.items() >= extra.items()


def test_plain_http_to_another_machine_needs_the_plans_consent(run):
    """Only dry runs, so the address is never contacted."""
    remote = {"base_url": "http://gpu.invalid:8000/v1"}
    with pytest.raises(InputError, match=r"gpu\.invalid unencrypted.*allow_http = true"):
        run(dry_run=True, each=remote)
    assert "sent to gpu.invalid:8000" in str(run(dry_run=True, each=remote | {"allow_http": True}))


@pytest.mark.parametrize("name", ["gpt-oss:120b-cloud", "glm-5:cloud"])
def test_an_ollama_cloud_model_is_neither_local_nor_free(run, server, name):
    models = {"alpha": {"model": name}}
    said = str(run(models, dry_run=True))
    assert "sent to Ollama's cloud" in said and "no price for alpha" in said
    with pytest.raises(InputError, match="Ollama's cloud may cost money"):
        run(models)
    assert not server.requests

"""`make test-live`: `measure` against a real Ollama server, with two very small models.

It needs `ollama` and `hf` (pip install huggingface_hub) on the PATH, and downloads 1 GB into
pytest's cache. The models are too small to judge: they test the command, and nothing else.
"""

import os
import shutil
import subprocess

import pytest
import tomli_w

import simulator
from tests.helpers import SMALL, free_port, hiresim, is_listening, wait_for

MODELS = {
    "smol-135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "smol-360m": "HuggingFaceTB/SmolLM2-360M-Instruct",
}
CANDIDATES = 5
# Under the usual prompt, these models seldom write anything like a résumé.
PROMPTS = {"write_summary": "Rewrite this text. Keep every fact.\n\n{summary}"}


@pytest.fixture(scope="module")
def base_url(pytestconfig):
    for program in ("ollama", "hf"):
        assert shutil.which(program), f"Install {program}, and put it on the PATH."
    home, port = pytestconfig.cache.mkdir("ollama"), free_port()
    environment = os.environ | {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": "2048",
    }
    with (home / "server.log").open("w") as log:
        server = subprocess.Popen(["ollama", "serve"], env=environment, stdout=log, stderr=log)
    try:
        wait_for(lambda: is_listening(port))
        for name, repository in MODELS.items():
            if (home / "models/manifests/registry.ollama.ai/library" / name).exists():
                continue
            wanted = ["--include", "*.json", "--include", "model.safetensors"]
            download = ["hf", "download", repository, *wanted, "--local-dir", home / name]
            subprocess.run(download, check=True)
            (home / "Modelfile").write_text(f"FROM ./{name}\nPARAMETER num_thread 1\n")
            create = ["ollama", "create", name, "-q", "q8_0", "-f", "Modelfile"]
            subprocess.run(create, cwd=home, env=environment, check=True, capture_output=True)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The protocols share a folder, so the second one reuses the drafts."""
    return tmp_path_factory.mktemp("live")


@pytest.mark.parametrize("protocol", ["score", "pair"])
def test_from_models_to_a_market(base_url, folder, protocol):
    each = {"base_url": base_url, "concurrency": 1, "temperature": 0.3}
    plan = {"candidates": CANDIDATES, "protocol": protocol, "shown": "summary"}
    plan["prompts"] = "prompts.toml"
    (folder / "prompts.toml").write_text(tomli_w.dumps(PROMPTS))
    plan["models"] = {name: each | {"model": name} for name in MODELS}
    (folder / "plan.toml").write_text(tomli_w.dumps(plan))
    out = folder / "out"
    ran = hiresim("measure", folder / "plan.toml", "--out", out, "--resume", "--quiet")
    print(ran.output)
    assert ran.exit_code == 0
    results = simulator.load_results(out)
    assert (results.writers["drafts"] > 0).all()
    assert (results.judge_checks["usable"] > 0).all()
    assert (results.spending["estimated_calls"] == 0).all()
    assert results.judge_checks["from_logprobs"].any() == (protocol == "score")

    saved = (out / "replies.jsonl").read_bytes()
    simulator.measure(folder / "plan.toml", out=out, resume=True)
    assert (out / "replies.jsonl").read_bytes() == saved
    # Such models may always pick the first of two, and then there must be no market.
    has_market = results.judge_checks["informative"].any()
    assert has_market or protocol == "pair"
    assert (out / "scenario.toml").exists() == has_market
    if has_market:
        market = simulator.run(out / "scenario.toml", overrides=SMALL, workers=1)
        print(market.findings[0])
        assert set(market.shares["model"]) & set(MODELS)


def test_a_prompt_beyond_the_context_is_not_lifts_of_a_whole_one(base_url, tmp_path):
    long = {"score": "Be fair to all. " * 600 + 'Reply as {"score": N}.\n{resume}'}
    (tmp_path / "prompts.toml").write_text(tomli_w.dumps(PROMPTS | long))
    plan = {"candidates": 4, "shown": "summary", "prompts": "prompts.toml"}
    plan["models"] = {"smol": {"base_url": base_url, "model": "smol-135m", "temperature": 0}}
    (tmp_path / "plan.toml").write_text(tomli_w.dumps(plan))
    with pytest.raises(simulator.RunError, match="most are prompt_cut"):
        simulator.measure(tmp_path / "plan.toml", out=tmp_path / "out")

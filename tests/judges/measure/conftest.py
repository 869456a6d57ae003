import pytest

import simulator
from simulator.judges.measure import calling
from tests.chat_server import ChatServer


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(calling, "FIRST_WAIT", 0.001)


@pytest.fixture
def server():
    with ChatServer(candidates=40) as running:
        yield running


@pytest.fixture
def run(server, tmp_path):
    """Measure the server's models into one folder, under a plan with these keys."""

    def measure(models=("alpha", "beta"), resume=False, force=False, dry_run=False, **keys):
        plan = server.plan(tmp_path / "plan.toml", models, **keys)
        flags = {"resume": resume, "force": force, "dry_run": dry_run}
        return simulator.measure(plan, out=tmp_path / "out", report=False, **flags)

    return measure

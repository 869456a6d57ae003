"""What can go wrong with a cluster gets a quick and plain message."""

import http.server
import importlib
import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest

import simulator
from simulator import InputError, RunError
from simulator.engine import backends
from tests.helpers import (
    SMALL_FLAGS,
    assert_same_tables,
    free_port,
    is_listening,
    small,
    start,
    wait_for,
    with_policy,
)

pytestmark = pytest.mark.slow
LOCAL = ["--host", "127.0.0.1", "--no-dashboard"]


@contextmanager
def dask(*arguments, folder):
    process = start("dask", *arguments, *LOCAL, cwd=folder)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def scheduler(folder):
    port, web = free_port(), f"127.0.0.1:{free_port()}"
    with dask("scheduler", "--port", port, "--dashboard-address", web, folder=folder) as process:
        wait_for(lambda: is_listening(port))
        yield process, f"tcp://127.0.0.1:{port}", web


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """The addresses of a scheduler that has one worker, and of its dashboard."""
    folder = tmp_path_factory.mktemp("cluster")
    with scheduler(folder) as (_, address, web):
        flags = ["--nthreads", 1, "--no-nanny", "--dashboard-address", "127.0.0.1:0"]
        with dask("worker", address, *flags, folder=folder):
            yield address, web


def test_a_server_that_is_no_scheduler_is_refused(running, monkeypatch):
    monkeypatch.setattr(backends, "PATIENCE", 0.5)
    handler = http.server.BaseHTTPRequestHandler
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as web,
    ):
        threading.Thread(target=web.serve_forever, daemon=True).start()
        ports = silent.getsockname()[1], web.server_port
        for address in (running[1], f"http://{running[1]}", *(f"127.0.0.1:{n}" for n in ports)):
            with pytest.raises(InputError, match=r"no Dask scheduler answers.*dashboard"):
                simulator.run(small(), scheduler=address)
        web.shutdown()


def test_a_policy_from_a_module_travels_with_the_modules_beside_it(running, tmp_path, monkeypatch):
    (tmp_path / "my_numbers.py").write_text("def tenth():\n    return 0.1\n")
    (tmp_path / "my_policy.py").write_text(
        "import my_numbers, simulator\n"
        "@simulator.register('from-a-module')\n"
        "class Mine(simulator.Policy):\n"
        "    def before_applying(self, state, reach):\n"
        "        state.applicants.quality[:] += my_numbers.tenth()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("my_policy")
    scenario = with_policy({"kind": "from-a-module"})
    there = simulator.compare(scenario, scheduler=running[0])
    assert_same_tables(there.tables, simulator.compare(scenario, workers=1).tables)


@pytest.mark.parametrize(
    ("module", "name", "complaint"),
    [("sys", "version", "runs Python 3.2.0, but"), ("simulator", "__version__", "hiresim 3.2.0")],
)
def test_a_worker_of_another_version_is_named(running, module, name, complaint):
    import distributed

    def pretend(version):
        home = importlib.import_module(module)
        before = getattr(home, name)
        setattr(home, name, version)
        return before

    with distributed.Client(running[0], set_as_default=False) as client:
        client.wait_for_workers(1, timeout=120)
        (true,) = client.run(pretend, "3.2.0").values()
        try:
            with pytest.raises(RunError, match=f"the worker at tcp.*{complaint}"):
                simulator.run(small(), scheduler=running[0])
        finally:
            client.run(pretend, true)


def test_a_lost_scheduler_is_said_to_be_lost(tmp_path):
    with scheduler(tmp_path) as (process, address, _):
        flags = ["--scheduler", address, "--out", tmp_path / "out"]
        run = start("simulator", "run", "lock-in", *SMALL_FLAGS, *flags, stderr=subprocess.PIPE)
        try:
            assert any("Waiting for workers" in line for line in run.stderr)
            process.kill()
            complaint = run.communicate(timeout=120)[1]
        finally:
            run.kill()
    assert run.returncode == 1 and complaint.count("\n") == 1, complaint
    assert f"scheduler at {address} was lost" in complaint and "--resume" in complaint

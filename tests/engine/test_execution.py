"""Nothing is lost, and the tables are the same wherever the work runs."""

import errno
import gc
import os
import signal
import subprocess
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import simulator
from simulator import InputError, RunError
from simulator.engine import execution, folder, jobs
from simulator.market import model
from tests.helpers import (
    SMALL_FLAGS,
    assert_same_tables,
    free_port,
    hiresim,
    is_listening,
    posix,
    small,
    start,
    wait_for,
    with_policy,
)


@simulator.register("fails")
class Fails(simulator.Policy):
    def before_applying(self, state, reach):
        if state.streams.replicate == 1:
            raise ZeroDivisionError("planted")


@simulator.register("dies-once")
class DiesOnce(simulator.Policy):
    flag: str

    def before_applying(self, state, reach):
        if state.streams.replicate == 2 and not os.path.exists(self.flag):  # noqa: PTH110
            os.mkdir(self.flag)  # noqa: PTH102
            os._exit(9)


def batches(out):
    return list((out / ".unfinished" / "journal").glob("*.npz"))


@pytest.fixture
def plays(monkeypatch):
    played, play = [], jobs.play
    monkeypatch.setattr(jobs, "play", lambda job: played.append(job.key) or play(job))
    return played


@posix
@pytest.mark.parametrize(("how", "code"), [("SIGKILL", -9), ("SIGINT", 130)])
@pytest.mark.slow
def test_a_killed_run_resumes_with_only_what_is_missing(tmp_path, plays, how, code):
    command = [
        "compare",
        "lock-in",
        *SMALL_FLAGS,
        "--replicates",
        20,
        "--no-report",
        "--workers",
        1,
    ]
    out = tmp_path / "broken"
    process = start(
        "simulator",
        *command,
        "--out",
        out,
        stderr=subprocess.PIPE,
    )
    try:
        wait_for(lambda: batches(out))
        process.send_signal(signal.SIGSTOP)
        busy = hiresim(*command, "--out", out, "--resume")
        process.send_signal(getattr(signal, how))
        process.send_signal(signal.SIGCONT)
        complaint = process.communicate()[1]
    finally:
        process.kill()
    assert process.returncode == code and "Traceback" not in complaint
    assert busy.exit_code == 2 and "another run is writing" in busy.stderr
    assert "--resume" in hiresim(*command, "--out", out).stderr
    other = hiresim(*command, "--out", out, "--resume", "--seed", 2)
    assert other.exit_code == 2 and "another scenario" in other.stderr

    kept = len(jobs.read_journal(out / ".unfinished" / "journal"))
    assert hiresim(*command, "--out", out, "--resume").exit_code == 0
    assert 0 < kept < 100 and len(plays) == 100 - kept  # Four arms, and the control.
    assert hiresim(*command, "--out", out, "--resume").exit_code == 0 and len(plays) == 100 - kept
    hiresim(*command, "--out", tmp_path / "whole")
    assert {p.name: p.read_bytes() for p in out.iterdir()} == {
        p.name: p.read_bytes() for p in (tmp_path / "whole").iterdir()
    }


@pytest.mark.parametrize(
    ("module", "writer", "after"), [(execution, "write_journal", 3), (folder, "write_csv", 2)]
)
def test_a_full_disk_loses_neither_the_old_results_nor_the_new_work(
    tmp_path, plays, module, writer, after
):
    old = simulator.run(small(), out=tmp_path, report=False)
    write, calls = getattr(module, writer), []

    def until_full(*arguments):
        calls.append(1)
        if len(calls) > after:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*arguments)

    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(RunError, match=r"No space.*--resume"),
    ):
        patch.setattr(module, writer, until_full)
        simulator.compare(small(), out=tmp_path, force=True, report=False)
    assert_same_tables(simulator.load_results(tmp_path).tables, old.tables)
    batches(tmp_path)[0].write_bytes(b"PK half a batch")
    plays.clear()
    resumed = simulator.compare(small(), out=tmp_path, resume=True, report=False)
    assert 0 < len(plays) < 15
    assert_same_tables(resumed.tables, simulator.compare(small()).tables)


def test_a_failed_replicate_is_reported_with_its_seed_and_no_mean_is_taken(tmp_path):
    with pytest.raises(
        RunError, match=r"1 of 9 .*\n.*arm p, seed 1, replicate 1: ZeroDivisionError"
    ):
        simulator.compare(with_policy({"kind": "fails"}), out=tmp_path)
    assert not (tmp_path / "summary.csv").exists() and batches(tmp_path)


@pytest.mark.slow
def test_a_dead_local_worker_is_replaced(tmp_path):
    scenario = with_policy({"kind": "dies-once", "flag": str(tmp_path / "died")})
    survived = simulator.compare(scenario, workers=2)
    assert (tmp_path / "died").exists()
    assert_same_tables(survived.tables, simulator.compare(scenario, workers=1).tables)


def test_running_out_of_memory_is_not_met_with_advice_to_resume(tmp_path, monkeypatch):
    def exhausted(job):
        raise MemoryError

    monkeypatch.setattr(jobs, "play", exhausted)
    failed = hiresim("run", "lock-in", *SMALL_FLAGS, "--out", tmp_path)
    assert failed.exit_code == 1 and "out of memory. Use fewer --workers" in failed.stderr
    assert "--resume" not in failed.stderr


def test_small_jobs_stay_in_process(plays):
    simulator.compare(small())
    assert len(plays) == 15


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_tables_though_a_worker_is_killed(tmp_path):
    import distributed

    port, out = free_port(), tmp_path / "out"
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    web = ["--dashboard-address", "127.0.0.1:0"]
    # The network's file is gone before the workers hear of it: they share no files with us.
    (tmp_path / "ties.csv").write_text("".join(f"{n},{(n + 1) % 300}\n" for n in range(300)))
    scenario = small({"network.file": tmp_path / "ties.csv", "replicates": 20})
    (tmp_path / "ties.csv").unlink()
    processes = [start("dask", "scheduler", "--port", port, *local, *web, cwd=tmp_path)]
    try:
        wait_for(lambda: is_listening(port))
        worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *local, *web]
        processes += [start(*worker, cwd=tmp_path) for _ in range(2)]
        with distributed.Client(address) as client, ThreadPoolExecutor() as pool:
            client.wait_for_workers(2, timeout=120)
            running = pool.submit(
                simulator.compare, scenario, scheduler=address, out=out, report=False
            )
            wait_for(lambda: batches(out) or running.done())
            processes[1].kill()
            assert not running.done()
            results = running.result(timeout=300)
            assert len(client.nthreads()) == 1
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert_same_tables(results.tables, simulator.compare(scenario, workers=1).tables)


def test_a_scheduler_that_is_no_address_is_bad_input():
    with pytest.raises(InputError, match="--scheduler"):
        simulator.run(small(), scheduler="nothing://127.0.0.1:1")


def test_a_finished_market_is_freed_without_waiting_for_a_collection(monkeypatch):
    states, open_market = [], model.open_market

    def remembering(*arguments):
        state = open_market(*arguments)
        states.append(weakref.ref(state))
        return state

    jobs.play(job := jobs.Job("", small(), "peer-vote", 0, "all"))  # Compiling holds on to frames.
    monkeypatch.setattr(model, "open_market", remembering)
    gc.disable()
    try:
        jobs.play(job)
        assert [state() for state in states] == [None]
    finally:
        gc.enable()

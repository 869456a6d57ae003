"""How close `measure` comes to keeping an endpoint busy. It needs the `measure` extra."""

import multiprocessing
import tempfile
import time
from pathlib import Path

import simulator
from tests.chat_server import ChatServer

DELAY, AT_A_TIME = 0.2, 32
# Two writers, two judges and three texts make 8 calls per candidate.
PLAN = {"models": ["alpha", "beta"], "candidates": 250, "repeats": 0}


def _serve(path, pipe):
    with ChatServer(delay=DELAY) as server:
        pipe.send(server.plan(path, each={"concurrency": AT_A_TIME}, **PLAN))
        pipe.recv()
        pipe.send((len(server.requests), server.most_active))


def measuring():
    """Labels and figures. The time runs from calling `measure` to its saved tables."""
    ours, theirs = multiprocessing.Pipe()
    with tempfile.TemporaryDirectory() as folder:
        server = multiprocessing.Process(
            target=_serve, args=[Path(folder, "plan.toml"), theirs], daemon=True
        )
        server.start()
        plan, measure = ours.recv(), simulator.measure
        start, cpu_start = time.perf_counter(), time.process_time()
        measure(plan, out=Path(folder, "out"), report=False)
        took, cpu = time.perf_counter() - start, time.process_time() - cpu_start
        ours.send("stop")
        calls, most_active = ours.recv()
        server.join()
    ideal = calls * DELAY / AT_A_TIME
    label = f"`measure` over the ideal, {calls:,} calls of {DELAY} s, {most_active} at a time"
    return [(label, f"{took / ideal:.2f}; {took:.1f} s against {ideal:.1f} s; {cpu:.1f} s of CPU")]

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
    """From the call of `measure` to its saved tables, with the server in a process of its own."""
    ours, theirs = multiprocessing.Pipe()
    with tempfile.TemporaryDirectory() as folder:
        server = multiprocessing.Process(
            target=_serve, args=[Path(folder, "plan.toml"), theirs], daemon=True
        )
        server.start()
        plan, measure = ours.recv(), simulator.measure
        start = time.perf_counter()
        measure(plan, out=Path(folder, "out"), report=False)
        took = time.perf_counter() - start
        ours.send("stop")
        calls, most_active = ours.recv()
        server.join()
    ideal = calls * DELAY / AT_A_TIME
    yield (
        f"`measure` over the ideal, {calls:,} calls of {DELAY} s, {most_active} at a time",
        f"{took / ideal:.2f}; {took:.1f} s against {ideal:.1f} s",
    )

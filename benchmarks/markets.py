"""The speed and memory of the market itself. Each measure yields labels and results."""

import gc
import subprocess
import sys
import tempfile

import simulator
from benchmarks.timing import compared, peak_megabytes, seconds
from simulator.engine.jobs import Job, play

PANELS = {
    "one judge": ("baseline", []),
    "a vote of three": ("majority-vote", ["llama-3.2-3b", "llama-3.2-1b"]),
}


def sized(applicants, **more):
    sizes = {"applicants.count": applicants, "employers.count": applicants // 40}
    return simulator.load_scenario("lock-in", sizes | more)


def _against_mesa(applicants, turns, calls):
    from benchmarks.object_market import ObjectMarket

    scenario = sized(applicants)
    for name, (arm, panel) in PANELS.items():
        market = simulator.HiringMarket(scenario, 1, arm)
        objects = ObjectMarket(scenario, 1, panel)
        for _ in range(10):  # Until every compiled loop has been loaded.
            market.step()
        yield (
            f"Speed-up over plain Mesa, {applicants:,} applicants, {name}",
            compared(objects.step, market.step, turns, calls),
        )


def default_size():
    yield from _against_mesa(2000, 21, (4, 60))


def large_size():
    yield from _against_mesa(100_000, 7, (1, 10))


def mixed_market():
    mixed, plain = (simulator.HiringMarket(name, 1) for name in ("mixed-market", "lock-in"))
    for _ in range(120):
        mixed.step(), plain.step()
    yield (
        "A round of mixed-market over one of lock-in",
        compared(mixed.step, plain.step, 21, (120, 120)),
    )


def scaling():
    for small in (10_000, 100_000):
        markets = [simulator.HiringMarket(sized(size), 1) for size in (10 * small, small)]
        yield (
            f"{10 * small:,} over {small:,} applicants",
            compared(markets[0].step, markets[1].step, 7, (3, 15)),
        )


def million():
    took = seconds(lambda: simulator.run(sized(1_000_000, rounds=100), replicates=1, workers=1))
    yield (
        "A million applicants, 100 rounds",
        f"{peak_megabytes():,.0f} MB at the peak; {took:.0f} s",
    )


def replicates():
    scenario, peaks = simulator.load_scenario("lock-in", {"rounds": 20}), {}
    gc.disable()  # Nothing may depend on a collection happening to come in time.
    for replicate in range(500):
        play(Job("", scenario, "baseline", replicate, "all"))
        peaks[replicate + 1] = peak_megabytes()
    yield (
        "Memory after 500 replicates over after 50",
        f"{peaks[500] / peaks[50]:.2f}; {peaks[500]:.0f} MB against {peaks[50]:.0f} MB",
    )


def start_up():
    def python(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    yield (
        "`hiresim --help` over importing typer",
        compared(python("-m", "simulator", "--help"), python("-c", "import typer"), 11),
    )
    with tempfile.TemporaryDirectory() as folder:
        flags = [
            "--set",
            "rounds=1",
            "--replicates",
            "1",
            "--no-report",
            "--force",
            "--out",
            folder,
        ]
        yield (
            "A run of one round over importing Mesa and numba",
            compared(
                python("-m", "simulator", "run", "lock-in", *flags),
                python("-c", "import mesa, numba"),
                5,
            ),
        )

"""`make bench`: every speed and memory figure of docs/performance.md, from one run.

Run as `python -m benchmarks.run [NAME...]`. Memory is read from the `resource` module, so this
needs Linux or macOS.
"""

import gc
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import simulator

PANELS = {
    "one judge": ("baseline", []),
    "vote of three": ("majority-vote", ["llama-3.2-3b", "llama-3.2-1b"]),
}


def sized(applicants, **more):
    sizes = {"applicants.count": applicants, "employers.count": applicants // 40}
    return simulator.load_scenario("lock-in", sizes | more)


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def compared(first, second, turns, calls=(1, 1), warm_up=True):
    """Median times, taken in turns so that both meet the same machine, and the ratio's range."""
    if warm_up:
        first(), second()
    pairs = [
        [
            statistics.median(seconds(action) for _ in range(n))
            for action, n in zip((first, second), calls, strict=True)
        ]
        for _ in range(turns)
    ]
    ratios = [a / b for a, b in pairs]
    a, b = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    return (
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f}); "
        f"{a:,.1f} ms against {b:,.1f} ms"
    )


def draws_of_a_round(market):
    """NumPy drawing as many numbers as one round of this market uses."""
    applicants, employers = market.state.scenario.applicants, market.state.scenario.employers
    people, sent = market.state.applicants, applicants.count * applicants.applications
    seats, judges = market.state.screenings[0][0].calls, people.read_by
    families = len({market.state.table.family[judge] for judge in judges})
    trials = employers.revision_rate * (len(employers.judges) - 1)  # Only the other leads are new.
    normal = int(
        people.leaving.sum() * (2 + families + len(judges))
        + sent * (seats + trials)
        + employers.count * employers.shortlist
    )
    uniform = int(sent + applicants.count * (1 + applicants.revision_rate) + 2 * employers.count)
    rng, normals, uniforms = np.random.default_rng(0), np.empty(normal), np.empty(uniform)
    return lambda: (rng.standard_normal(out=normals), rng.random(out=uniforms))


def rounds():
    from benchmarks.object_market import ObjectMarket

    scenario = sized(100_000)
    for name, (arm, panel) in PANELS.items():
        market, objects = (
            simulator.HiringMarket(scenario, policy=arm),
            ObjectMarket(scenario, 1, panel),
        )
        yield (
            f"Object an agent over hiresim, {name}",
            compared(objects.step, market.step, 7, (1, 5)),
        )
        yield (
            f"Round over its random draws, {name}",
            compared(market.step, draws_of_a_round(market), 7, (5, 5)),
        )


def scaling():
    for small in (10_000, 100_000):
        markets = [simulator.HiringMarket(sized(size)) for size in (10 * small, small)]
        yield (
            f"{10 * small:,} over {small:,} applicants",
            compared(markets[0].step, markets[1].step, 7, (3, 9)),
        )


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def million():
    took = seconds(lambda: simulator.run(sized(1_000_000, rounds=100), replicates=1, workers=1))
    yield (
        "A million applicants, 100 rounds",
        f"{peak_megabytes():,.0f} MB at the peak; {took:.0f} s",
    )


def workers():
    def job(count):
        return lambda: simulator.compare("lock-in", replicates=40, workers=count)

    simulator.run("lock-in", replicates=1)
    yield "One worker over two, 160 runs", compared(job(1), job(2), 3, warm_up=False)


def replicates():
    from simulator.engine.jobs import Job, play

    scenario, peaks = simulator.load_scenario("lock-in", {"rounds": 20}), {}
    gc.disable()  # Nothing may depend on a collection happening to come in time.
    for replicate in range(500):
        play(Job("", scenario, "baseline", replicate, "all"))
        peaks[replicate + 1] = peak_megabytes()
    yield (
        "Memory after 500 replicates over after 50",
        f"{peaks[500] / peaks[50]:.2f}; {peaks[500]:.0f} MB against {peaks[50]:.0f} MB",
    )


def help():
    def command(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    yield (
        "`hiresim --help` over importing typer",
        compared(command("-m", "simulator", "--help"), command("-c", "import typer"), 11),
    )


def calibration():
    with tempfile.TemporaryDirectory() as folder:
        make = (
            "import simulator, sys; simulator.audit('as-measured', 'baseline', items=56000)"
            ".judgements.to_csv(sys.argv[1], index=False)"
        )
        subprocess.run([sys.executable, "-c", make, log := Path(folder, "log.csv")], check=True)
        took = seconds(lambda: simulator.calibrate(log, out=Path(folder, "out")))
    yield "Calibrating 1,008,000 rows", f"{peak_megabytes():,.0f} MB at the peak; {took:.0f} s"


MEASURES = {
    m.__name__: m for m in (rounds, scaling, million, workers, replicates, help, calibration)
}

if __name__ == "__main__":
    if len(sys.argv) == 2:
        for label, result in MEASURES[sys.argv[1]]():
            print(f"{label}: {result}", flush=True)
    else:
        print(f"Python {platform.python_version()} on {platform.platform()}", flush=True)
        for name in sys.argv[1:] or MEASURES:  # A process each, so that peaks are its own.
            subprocess.run([sys.executable, "-m", "benchmarks.run", name], check=True)

"""How often a market that has settled is called moving: python benchmarks/settling.py

Each market is played far beyond its transient. The test is then put to many random sets of
replicates, drawn from one pool.
"""

import numpy as np

import simulator
from simulator.engine.execution import Run, Runner
from simulator.experiments.playing import settledness
from simulator.experiments.verdicts import started_on

POOL, SETS = 400, 4000
SMALL = {"applicants.count": 300, "employers.count": 20, "employers.revision_rate": 0.2}
SMALL |= {"rounds": 120, "replicates": POOL}


def markets():
    yield "no bias", simulator.load_scenario("no-bias", SMALL)
    yield "locked in", started_on(simulator.load_scenario("lock-in", SMALL), "gpt-4o")
    releases = {"policies": {"versions": {"kind": "releases", "polish": 0.12}}}
    yield "no bias, with releases", simulator.load_scenario("no-bias", SMALL | releases)


def main():
    generator = np.random.default_rng(0)
    print("| Market | Replicates | Called moving | Undecided |\n| --- | --- | --- | --- |")
    for name, scenario in markets():
        with Runner() as runner:
            pool = runner.simulate([Run({}, scenario, "baseline")])["trends"]
        for size in (5, 20):
            sets = pool.iloc[generator.integers(POOL, size=SETS * size)]
            sets = sets.assign(arm=np.repeat(range(SETS), size))
            settled = settledness(sets, ["arm"])["settled"]
            moving, undecided = (~settled.fillna(True)).mean(), settled.isna().mean()
            print(f"| {name} | {size} | {moving:.1%} | {undecided:.0%} |", flush=True)


if __name__ == "__main__":
    main()

"""`make bench`: every speed and memory figure of docs/performance.md, from one run.

Run as `python -m benchmarks.run [NAME...]`. Memory is read from the `resource` module, so this
needs Linux or macOS.
"""

import platform
import subprocess
import sys
from importlib import import_module

MEASURES = {
    "default_size": "markets",
    "large_size": "markets",
    "mixed_market": "markets",
    "scaling": "markets",
    "million": "markets",
    "replicates": "markets",
    "start_up": "markets",
    "calibration": "calibration",
    "measuring": "measuring",
    "tipping_search": "searches",
    "rounds": "commands",
    "commands": "commands",
    "drawing": "commands",
    "workers": "commands",
}

if __name__ == "__main__":
    if len(names := sys.argv[1:]) == 1:
        module = import_module(f"benchmarks.{MEASURES[names[0]]}")
        for label, result in getattr(module, names[0])():
            print(f"{label}: {result}", flush=True)
    else:
        print(f"Python {platform.python_version()} on {platform.platform()}", flush=True)
        for name in names or MEASURES:  # A process each, so that peaks are its own.
            subprocess.run([sys.executable, "-m", "benchmarks.run", name], check=True)

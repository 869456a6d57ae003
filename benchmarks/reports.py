"""What a report costs, and how soon the explorer shows a figure, beside an earlier release.

Run alone as `python -m benchmarks.reports FOLDER`, with that release's source in the folder.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.helpers import free_port, is_listening, start, wait_for

ROOT = Path(__file__).parent.parent
SMALL = "compare lock-in --set rounds=12 --set applicants.count=400 --replicates 3 --no-report"
TURNS = 3
# A process each time, since importing matplotlib is part of what a report costs.
DRAW = """
import sys, time
from simulator.common.garbage import collect_seldom
from simulator.studies.results import load_results, write_page

collect_seldom()
results = load_results(sys.argv[1])
results.findings  # The terminal needs these even with no report.
start = time.process_time()
write_page(results)
print(time.process_time() - start)
"""


def python(home, *arguments):
    """In this folder, so that it imports the source that is there."""
    return subprocess.check_output([sys.executable, *arguments], cwd=home, text=True)


def report_cost(release):
    with tempfile.TemporaryDirectory() as folder:
        outs = {ROOT: Path(folder, "ours"), release: Path(folder, "theirs")}
        for home, out in outs.items():  # It also fills each one's compile cache.
            python(home, "-m", "simulator", *SMALL.split(), "--quiet", "--out", out)
        pairs = [
            [float(python(home, "-c", DRAW, out)) for home, out in outs.items()]
            for _ in range(TURNS)
        ]
    ratios = [ours / theirs for ours, theirs in pairs]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    return (
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f}); "
        f"{ours:.1f} s against {theirs:.1f} s"
    )


def first_figure(home, browser):
    """Seconds from opening the page of a server that has just started."""
    port, page = free_port(), browser.new_page()
    with start("simulator", "explore", "--no-browser", "--port", port, cwd=home) as server:
        try:
            wait_for(lambda: is_listening(port))
            opened = time.perf_counter()
            page.goto(f"http://127.0.0.1:{port}")
            page.locator(".chart img").first.wait_for(timeout=300_000)
            return time.perf_counter() - opened
        finally:
            server.kill()
            page.close()


def rows(release: Path):
    from playwright.sync_api import sync_playwright

    yield "CPU for a small report over the release's", report_cost(release)
    with sync_playwright() as playwright:
        path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(executable_path=path)
        ours, theirs = first_figure(ROOT, browser), first_figure(release, browser)
    yield (
        "The explorer's first figure over the release's",
        f"{ours / theirs:.2f}; {ours:.1f} s against {theirs:.1f} s",
    )


if __name__ == "__main__":
    for label, result in rows(Path(sys.argv[1])):
        print(f"{label}: {result}", flush=True)

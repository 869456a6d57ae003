import asyncio
import os
import shutil
from importlib import import_module

import pytest
from hypothesis import HealthCheck, settings

from simulator.common.garbage import collect_seldom
from simulator.market.measuring import METRICS
from simulator.scenario.registry import MEASURES, STUDIES, VOTING_RULES, users_own

# The tests run side by side already; more threads in each would only compete.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
collect_seldom()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def chromium():
    """Headless Chromium, from CHROMIUM or the PATH, and Playwright's event loop."""
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    path = next((found for name in names if name and (found := shutil.which(name))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        loop = asyncio.get_running_loop()
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def browser(chromium):
    """The session's Chromium, with no page of another test."""
    browser, loop = chromium
    asyncio._set_running_loop(loop)
    yield browser
    for context in browser.contexts:
        context.close()
    asyncio._set_running_loop(None)  # Or `asyncio.run` would refuse to start in later tests.


@pytest.fixture(autouse=True, scope="session")
def built_ins():
    """The public names register them, and some tests use none of those."""
    import_module("simulator.policies")


@pytest.fixture(autouse=True)
def own_code_stays_in_its_test():
    """A metric that one test defines would join every later market."""
    before = [(registry, users_own(registry)) for registry in (MEASURES, STUDIES, VOTING_RULES)]
    yield
    for registry, own in before:
        for name in users_own(registry).keys() - own.keys():
            del registry[name]
            METRICS.pop(name, None)

import os
import shutil
from importlib import import_module

import pytest
from hypothesis import HealthCheck, settings

from simulator.market.metric_base import METRICS
from simulator.scenario.registry import MEASURES, STUDIES, users_own

# The tests run side by side already; more threads in each would only compete.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def browser():
    """Headless Chromium, from CHROMIUM or the PATH."""
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    path = next((found for name in names if name and (found := shutil.which(name))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture(autouse=True, scope="session")
def built_ins():
    """The public names register them, and some tests use none of those."""
    import_module("simulator.policies")


@pytest.fixture(autouse=True)
def own_code_stays_in_its_test():
    """A metric that one test defines would join every later market."""
    before = [(registry, users_own(registry)) for registry in (MEASURES, STUDIES)]
    yield
    for registry, own in before:
        for name in users_own(registry).keys() - own.keys():
            del registry[name]
            METRICS.pop(name, None)

import importlib
import sys

import pytest

from simulator.market.kernels import compiling

SOURCES = {
    "cached_constants": "STEP = 1\n",
    "cached_inner": """
from cached_constants import STEP
from simulator.market.kernels.compiling import compiled
@compiled
def inner(x):
    return x + STEP
""",
    "cached_outer": """
import cached_inner
from simulator.market.kernels.compiling import compiled
@compiled
def outer(x):
    return 10 * cached_inner.inner(x)
""",
}


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Imports the outer function anew, as the next run would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)

    def outer():
        compiling._version_of.cache_clear()
        function = importlib.import_module("cached_outer").outer
        answer = function(1)
        for name in SOURCES:
            del sys.modules[name]
        return answer, bool(function.stats.cache_hits)

    return outer


def test_a_change_in_another_file_is_compiled_and_no_change_is_not(tmp_path, fresh):
    assert [fresh(), fresh()] == [(20, False), (20, True)]
    (tmp_path / "cached_constants.py").write_text("STEP = 2\n")
    assert fresh() == (30, False)
    (tmp_path / "cached_inner.py").write_text(SOURCES["cached_inner"].replace("+", "-"))
    assert [fresh(), fresh()] == [(-10, False), (-10, True)]


def test_a_change_of_options_is_compiled(fresh, monkeypatch):
    fresh()
    monkeypatch.setitem(compiling.OPTIONS, "boundscheck", True)
    assert [fresh(), fresh()] == [(20, False), (20, True)]


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-40], bytes.swapcase])
def test_a_damaged_cache_is_compiled_again_and_then_used(tmp_path, fresh, kind, damage):
    fresh()
    for path in (tmp_path / "cache").rglob(f"*.{kind}"):
        path.write_bytes(damage(path.read_bytes()))
    assert [fresh(), fresh()] == [(20, False), (20, True)]

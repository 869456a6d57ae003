"""hiresim: hiring markets in which LLMs write and screen résumés.

The public names are those of `__init__.pyi`, `list`, and a function for each study. They are
imported on first use, so that `hiresim --help` pays for none of them.
"""

from importlib import import_module as _import_module
from typing import Any as _Any

import lazy_loader as _lazy_loader

from simulator.common.version import __version__ as __version__
from simulator.studies import index as _index

_from_stub, _, _names = _lazy_loader.attach_stub(__name__, __file__)
__all__ = [*_names, *_index.BUILT_IN]  # Not `list`, which would hide the built-in.


def __getattr__(name: str) -> _Any:
    if name not in (*_names, "list", *_index.all_studies()):
        raise AttributeError(f"module 'simulator' has no attribute '{name}'")
    _import_module("simulator.policies")  # Registers everything that a scenario can name.
    if name == "list":
        return _import_module("simulator.studies.catalogue").catalogue
    if name in _names:
        return _from_stub(name)
    return _import_module("simulator.studies.options").as_function(name, _index.study_named(name))


def __dir__() -> list[str]:
    return sorted([*__all__, "list"])

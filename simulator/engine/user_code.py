"""Sending users' policies, rules and metrics to workers that do not have their files."""

import sys
from pathlib import Path
from pickle import PicklingError
from types import ModuleType
from typing import Any

import cloudpickle

from simulator.engine.jobs import Job, pack
from simulator.scenario.registry import FOR_WORKERS, users_own


def _file(module: object) -> Path:
    return Path(getattr(module, "__dict__", {}).get("__file__") or "")


def _user_modules(classes: set[Any]) -> list[ModuleType]:
    """The packages that define these classes, and the loaded modules that lie beside them."""
    tops = {cls.__module__.partition(".")[0] for cls in classes} - {"simulator"}
    if not tops:
        return []
    loaded = {
        name: module
        for name, module in sys.modules.copy().items()
        if "." not in name and name != "simulator" and isinstance(module, ModuleType)
    }

    def home(module: ModuleType) -> Path:
        file = _file(module)
        return file.parent.parent if file.stem == "__init__" else file.parent

    homes = {home(loaded[top]) for top in tops & loaded.keys()}
    own = {home for home in homes if home.name not in ("site-packages", "dist-packages")}
    return [
        module
        for name, module in loaded.items()
        if name == module.__name__
        and (name in tops or (_file(module).suffix == ".py" and home(module) in own))
    ]


def pack_with_user_code(jobs: list[Job]) -> bytes:
    """Cloudpickle sends the code of a class in the main script, but only the name of any other."""
    named = {own for registry in FOR_WORKERS for own in users_own(registry).values()}
    classes = {type(policy) for job in jobs for policy in job.scenario.policies.values()}
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = _user_modules(classes | named)
    modules = [module for module in modules if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return pack(jobs)
    except (TypeError, PicklingError):  # It uses a lock or the like, so workers must import it.
        pass
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return pack(jobs)

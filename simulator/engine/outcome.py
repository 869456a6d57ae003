"""What a command produced, before any of it is put into words or figures."""

import hashlib
import json
import platform
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import pandas as pd

from simulator.common.version import __version__
from simulator.scenario.schema import Scenario
from simulator.scenario.writing import for_manifest

Tables = dict[str, pd.DataFrame]


def package_versions(more: Sequence[str] = ()) -> dict[str, str]:
    """Of the packages on which the command's numbers depend."""
    packages = ["mesa", "networkx", "numba", "numpy", "pandas", "scipy", *more]
    return {
        "hiresim": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in packages},
    }


def fingerprint(command: str, scenario: Scenario | None, options: dict[str, Any]) -> str:
    """The same for two runs exactly when one may finish the other."""
    stored = scenario and for_manifest(scenario) | {"name": "", "question": ""}
    return hashlib.sha256(json.dumps([__version__, command, stored, options]).encode()).hexdigest()


@dataclass(repr=False, eq=False)
class Outcome:
    command: str
    scenario: Scenario | None
    options: dict[str, Any]  # The command's own, such as the arms.
    tables: dict[str, pd.DataFrame]
    files: dict[str, str] = field(default_factory=dict)  # Other text files, by name.
    notes: list[str] = field(default_factory=list)  # Cautions for the reader.
    versions: dict[str, str] = field(default_factory=package_versions)

    @property
    def market(self) -> Scenario:
        """The scenario, for the commands that always have one."""
        assert self.scenario is not None
        return self.scenario

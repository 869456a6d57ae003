"""hiresim: hiring markets in which LLMs write and screen résumés.

The names in `__all__` are the public interface, and are kept from release to release. They are
imported on first use, so that `hiresim --help` pays for none of them.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from simulator.common.version import __version__

if _TYPE_CHECKING:
    from simulator.common.errors import InputError, RunError
    from simulator.explorer.server import explore
    from simulator.market.agents import Applicant, Employer
    from simulator.market.applicant_rules import ApplicantRule
    from simulator.market.employer_rules import EmployerRule
    from simulator.market.model import HiringMarket
    from simulator.market.policy import Policy
    from simulator.policies.registry import register
    from simulator.scenario.loading import load_scenario
    from simulator.scenario.schema import Scenario
    from simulator.studies.audit import audit
    from simulator.studies.calibrate import calibrate
    from simulator.studies.catalogue import show
    from simulator.studies.compare import compare, run
    from simulator.studies.lockin import lockin
    from simulator.studies.panels import panels
    from simulator.studies.results import Results, load_results, report
    from simulator.studies.sensitivity import sensitivity
    from simulator.studies.sweep import sweep
    from simulator.studies.validate import validate

# `simulator.list` is public too; it is left out so that `import *` does not hide the built-in.
__all__ = [
    "Applicant",
    "ApplicantRule",
    "Employer",
    "EmployerRule",
    "HiringMarket",
    "InputError",
    "Policy",
    "Results",
    "RunError",
    "Scenario",
    "__version__",
    "audit",
    "calibrate",
    "compare",
    "explore",
    "load_results",
    "load_scenario",
    "lockin",
    "panels",
    "register",
    "report",
    "run",
    "sensitivity",
    "show",
    "sweep",
    "validate",
]

_HOMES = {
    "common.errors": "InputError RunError",
    "explorer.server": "explore",
    "scenario.loading": "load_scenario",
    "market.agents": "Applicant Employer",
    "market.applicant_rules": "ApplicantRule",
    "market.employer_rules": "EmployerRule",
    "market.model": "HiringMarket",
    "market.policy": "Policy",
    "policies.registry": "register",
    "scenario.schema": "Scenario",
    "studies.catalogue": "list show",
    "studies.compare": "run",
    "studies.results": "Results load_results report",
}
_STUDIES = "audit calibrate compare decide lockin measure panels sensitivity sweep tipping validate"


def __getattr__(name: str) -> object:
    if name in _STUDIES.split():
        return getattr(_import_module(f"simulator.studies.{name}"), name)
    for home, names in _HOMES.items():
        if name in names.split():
            module = _import_module(f"simulator.{home}")
            return getattr(module, "catalogue" if name == "list" else name)
    raise AttributeError(f"module 'simulator' has no attribute '{name}'")


def __dir__() -> object:
    return sorted([*__all__, "list"])

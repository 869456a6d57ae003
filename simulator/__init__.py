"""hiresim: hiring markets in which LLMs write and screen résumés.

The names in `__all__` are the public interface, and are kept from release to release. They are
imported on first use, so that `hiresim --help` pays for none of them.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from simulator.common.version import __version__

if _TYPE_CHECKING:
    from simulator.common.errors import InputError, RunError
    from simulator.common.sections import assumed, setting
    from simulator.explorer.server import explore
    from simulator.judges.audit import audit
    from simulator.judges.calibrate import calibrate
    from simulator.judges.measure import measure
    from simulator.market.agents import Applicant, Employer
    from simulator.market.applicant_rules import ApplicantRule
    from simulator.market.employer_rules import EmployerRule
    from simulator.market.hooks import Reach
    from simulator.market.metrics import Metric
    from simulator.market.model import HiringMarket
    from simulator.market.state import MarketState
    from simulator.market.terms import Reading, Screening, SecondStage
    from simulator.market.voting import Vote
    from simulator.policies.base import Policy
    from simulator.policies.registry import register
    from simulator.reporting.report import Report, ReportFigure, ReportTable
    from simulator.reporting.results import Results, load_results, report
    from simulator.scenario.loading import load_scenario
    from simulator.scenario.model_names import Judge, Writer
    from simulator.scenario.schema import Scenario
    from simulator.studies.catalogue import show
    from simulator.studies.compare import compare, run
    from simulator.studies.decide import decide
    from simulator.studies.lockin import lockin
    from simulator.studies.panels import panels
    from simulator.studies.sensitivity import sensitivity
    from simulator.studies.sweep import sweep
    from simulator.studies.tipping import tipping
    from simulator.studies.validate import validate

# `simulator.list` is public too; it is left out so that `import *` does not hide the built-in.
__all__ = [
    "Applicant",
    "ApplicantRule",
    "Employer",
    "EmployerRule",
    "HiringMarket",
    "InputError",
    "Judge",
    "MarketState",
    "Metric",
    "Policy",
    "Reach",
    "Reading",
    "Report",
    "ReportFigure",
    "ReportTable",
    "Results",
    "RunError",
    "Scenario",
    "Screening",
    "SecondStage",
    "Vote",
    "Writer",
    "__version__",
    "assumed",
    "audit",
    "calibrate",
    "compare",
    "decide",
    "explore",
    "load_results",
    "load_scenario",
    "lockin",
    "measure",
    "panels",
    "register",
    "report",
    "run",
    "sensitivity",
    "setting",
    "show",
    "sweep",
    "tipping",
    "validate",
]

_HOMES = {
    "common.errors": "InputError RunError",
    "common.sections": "assumed setting",
    "explorer.server": "explore",
    "market.agents": "Applicant Employer",
    "market.applicant_rules": "ApplicantRule",
    "market.employer_rules": "EmployerRule",
    "market.hooks": "Reach",
    "market.model": "HiringMarket",
    "market.state": "MarketState",
    "market.terms": "Reading Screening SecondStage",
    "market.voting": "Vote",
    "policies.base": "Policy",
    "policies.registry": "register",
    "reporting.report": "Report ReportFigure ReportTable",
    "scenario.loading": "load_scenario",
    "scenario.model_names": "Judge Writer",
    "scenario.schema": "Scenario",
    "market.metrics": "Metric",
    "studies.catalogue": "list show",
    "studies.compare": "run",
    "reporting.results": "Results load_results report",
}
_STUDIES = "audit calibrate compare decide lockin measure panels sensitivity sweep tipping validate"


def __getattr__(name: str) -> object:
    if name in _STUDIES.split():
        home = "judges" if name in ("audit", "calibrate", "measure") else "studies"
        return getattr(_import_module(f"simulator.{home}.{name}"), name)
    for home, names in _HOMES.items():
        if name in names.split():
            module = _import_module(f"simulator.{home}")
            return getattr(module, "catalogue" if name == "list" else name)
    raise AttributeError(f"module 'simulator' has no attribute '{name}'")


def __dir__() -> object:
    return sorted([*__all__, "list"])

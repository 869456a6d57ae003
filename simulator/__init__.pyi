import typing

from .common.errors import InputError as InputError
from .common.errors import RunError as RunError
from .common.sections import assumed as assumed
from .common.sections import setting as setting
from .common.version import __version__ as __version__
from .explorer.server import explore as explore
from .market.agents import Applicant as Applicant
from .market.agents import Employer as Employer
from .market.applicant_rules import ApplicantRule as ApplicantRule
from .market.columns import Reading as Reading
from .market.columns import Screening as Screening
from .market.columns import SecondStage as SecondStage
from .market.employer_rules import EmployerRule as EmployerRule
from .market.hooks import Reach as Reach
from .market.measuring import Metric as Metric
from .market.measuring import metric as metric
from .market.model import HiringMarket as HiringMarket
from .market.state import MarketState as MarketState
from .market.voting import Vote as Vote
from .market.voting import VotingRule as VotingRule
from .policies.base import Policy as Policy
from .reporting.report import Finding as Finding
from .reporting.report import Report as Report
from .reporting.report import ReportFigure as ReportFigure
from .reporting.report import ReportTable as ReportTable
from .scenario.loading import load_scenario as load_scenario
from .scenario.model_names import Judge as Judge
from .scenario.model_names import Writer as Writer
from .scenario.registry import register as register
from .scenario.schema import Scenario as Scenario
from .studies.catalogue import show as show
from .studies.market import MarketStudy as MarketStudy
from .studies.options import option as option
from .studies.results import Results as Results
from .studies.results import load_results as load_results
from .studies.results import report as report

def __getattr__(name: str) -> typing.Callable[..., Results]: ...

"""A file or a folder for each policy. Importing this registers all that a scenario can name."""

from importlib import import_module
from pkgutil import iter_modules

from simulator.market import applicant_rules, employer_rules

__all__ = ["applicant_rules", "employer_rules"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

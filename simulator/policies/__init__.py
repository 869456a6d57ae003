"""A file or a folder for each policy. Each registers itself, with the names that a user has."""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

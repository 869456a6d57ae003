"""The commands that exist. The built-in ones are found unimported, so that `--help` is quick."""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from simulator.scenario.registry import STUDIES, first_line, users_own

PACKAGE = Path(__file__).parents[1]


class Entry(NamedTuple):
    module: str
    question: str


@cache
def built_in_studies() -> dict[str, Entry]:
    """Each class with a `@register("name")` at the top level of `studies` or `judges`."""
    found = {}
    for pattern in ("studies/*.py", "studies/*/__init__.py", "judges/*/__init__.py"):
        for path in sorted(PACKAGE.glob(pattern)):
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            module = ".".join(parts).removesuffix(".__init__")
            for node in ast.parse(path.read_bytes()).body:
                match node:
                    case ast.ClassDef(decorator_list=[ast.Call(args=[ast.Constant(str(name))])]):
                        found[name] = Entry(module, (ast.get_docstring(node) or "").split("\n")[0])
    return found


def all_studies() -> dict[str, Entry]:
    own = {name: Entry(s.__module__, first_line(s)) for name, s in users_own(STUDIES).items()}
    return built_in_studies() | own


def study_named(name: str) -> Any:
    """Its class, or None."""
    if name in built_in_studies():
        import_module(built_in_studies()[name].module)
    return STUDIES.get(name)

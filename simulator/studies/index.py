"""The commands that exist. The built-in ones are listed here, so that `--help` imports none."""

from importlib import import_module
from typing import Any

from simulator.scenario.registry import STUDIES, first_line, users_own

BUILT_IN = {  # Each one's package, and the first line of its docstring.
    "compare": ("simulator.studies.compare", "What does each policy change?"),
    "run": ("simulator.studies.compare", "Where does this market go?"),
    "decide": ("simulator.studies.decide", "What is the cheapest policy that meets my targets?"),
    "fit": ("simulator.studies.fit", "Which behaviours fit the shares that I observed?"),
    "lockin": ("simulator.studies.lockin", "Lock-in, dominance or neither?"),
    "panels": ("simulator.studies.panels", "Which way of screening keeps the market open?"),
    "sensitivity": ("simulator.studies.sensitivity", "Which unknown decides it?"),
    "sweep": ("simulator.studies.sweep", "Where does the outcome change?"),
    "tipping": ("simulator.studies.tipping", "How much does it take to tip the market?"),
    "validate": ("simulator.studies.validate", "Does the model reproduce what was published?"),
    "audit": ("simulator.judges.audit", "Is this judge biased, and could I tell?"),
    "calibrate": ("simulator.judges.calibrate", "What do my own judges' logs say?"),
    "measure": ("simulator.judges.measure", "Do today's models favour their own résumés?"),
}


def all_studies() -> dict[str, tuple[str, str]]:
    own = {
        name: (study.__module__, first_line(study)) for name, study in users_own(STUDIES).items()
    }
    return BUILT_IN | own


def study_named(name: str) -> Any:
    """Its class, or None."""
    if name in BUILT_IN:
        module, _ = BUILT_IN[name]
        import_module(module)
    return STUDIES.get(name)

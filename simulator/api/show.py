"""`show`: what a scenario resolves to."""

from simulator.loading import Source, load_scenario
from simulator.scenario.keys import Overrides
from simulator.scenario.writing import to_toml


def show(scenario: Source, overrides: Overrides | None = None) -> str:
    """The scenario with every key filled in, as TOML to start from."""
    return to_toml(load_scenario(scenario, overrides))

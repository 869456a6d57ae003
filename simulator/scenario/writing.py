"""A scenario as TOML that loads back to the same scenario."""

import tomli_w

from simulator.scenario.schema import Scenario


def to_toml(scenario: Scenario) -> str:
    """Every key, resolved. Evidence and network files are named by path, not copied in."""
    stored = {"evidence": {"data"}, "network": {"data"}}
    document = scenario.model_dump(mode="json", exclude_none=True, exclude=stored)
    for table in (document, document["applicants"], document["employers"]):
        for key in [key for key, value in table.items() if value in ({}, [])]:
            del table[key]
    return tomli_w.dumps(document)

"""The side panel. The library decides whether its settings are allowed."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from simulator.common.errors import InputError
from simulator.explorer import address, display, limits, settings
from simulator.scenario.schema import Scenario

OPEN = (settings.JUDGES, settings.POLICIES)


@dataclass(frozen=True)
class Chosen:
    base: Scenario  # Before any setting was changed.
    scenario: Scenario
    prefix: str  # Of its settings in the address.


def side_panel(base: Scenario, prefix: str, is_own: bool) -> Chosen | None:
    """What the settings describe, or None while they cannot be run."""
    values: dict[str, Any] = {}
    groups, places, changed, warnings = {}, {}, {}, []
    for setting in settings.offered(base, values):
        if setting.group not in groups:
            groups[setting.group] = st.sidebar.expander(setting.group, setting.group in OPEN)
        with groups[setting.group]:
            values[setting.name] = address.widget(setting, prefix)
            places[setting.name] = st.empty()
        warnings.append(address.value_of(setting, prefix)[1])
        if values[setting.name] != setting.default:
            changed[setting.name] = setting
    for warning in filter(None, warnings):
        st.warning(display.as_text(warning))
    if changed or any(warnings):
        said = [f"{s.label}: {_in_words(s, values[name])}" for name, s in changed.items()]
        with st.container(horizontal=True, vertical_alignment="center"):
            display.note(f"Changed from the scenario. {'; '.join(said)}." if said else "")
            st.button("Reset the settings", on_click=address.forget, args=[prefix])

    def chosen(names: set[str]) -> Chosen:
        scenario = settings.apply(base, {name: values[name] for name in names})
        limits.check_comparison(scenario, base if is_own else None)
        return Chosen(base, scenario, prefix)

    try:
        return chosen(set(changed))
    except InputError as error:
        problem = error
    latest_first = [key.removeprefix(prefix) for key in reversed(address.held())]
    for name in (name for name in latest_first if name in changed):
        try:
            chosen(set(changed) - {name})
        except InputError:
            continue
        with places[name]:
            display.error(problem)
        display.error(problem, f"“{changed[name].label}”, under “{changed[name].group}”: ")
        return None
    display.error(problem)
    return None


def _in_words(setting: settings.Setting, value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if isinstance(value, str):
        return setting.options[value]
    return f"{value:g}" if isinstance(value, float) else setting.texts(value)[0]

"""The side panel. A change is taken only if the library can run the scenario that results."""

from functools import partial

import streamlit as st

from simulator.common.errors import InputError
from simulator.explorer import address, display, limits, uploads
from simulator.explorer.controls import Control, as_texts, in_page_words
from simulator.explorer.editing import GROUPS, POLICIES, WORLD, Edited, Edits, edited, is_undone
from simulator.scenario.schema import Scenario
from simulator.studies.compare import Compare

REFUSED = "refused"  # In the session, for one run: a control's key, and why it was not changed.


def side_panel(base: Scenario, prefix: str, own: Scenario | None) -> Edited:
    def checked(edits: Edits) -> Edited:
        result = edited(base, edits)
        limits.check_sizes(result.scenario, own)
        Compare.given(scenario=result.scenario)
        return result

    def offer(control: Control, texts: list[str]) -> None:
        try:
            texts = as_texts(control.parse(texts))
            edits = address.held(prefix) | {control.key: texts}
            checked(edits)
        except InputError as error:
            why = in_page_words(str(error), shown.labels)
            why = why.removeprefix(f"“{control.label}”: ")
            st.session_state[REFUSED] = control.key, f"“{control.label}” was not changed. {why}"
        else:  # An edit that is undone leaves the address, so that the earlier answer is found.
            kept = [] if is_undone(base, edits, control.key) else texts
            address.change({prefix + control.key: kept})

    try:
        shown = checked(address.held(prefix))
    except InputError as error:
        shown = checked({})
        why = in_page_words(str(error), shown.labels)
        display.error(f"The settings in the address were not used. {why}")
        address.forget(prefix)
    refused, why = st.session_state.pop(REFUSED, ("", ""))
    if refused:  # Here as well as beside the control, since a phone shows one or the other.
        display.error(why)
    for group in dict.fromkeys([WORLD, POLICIES, *GROUPS.values()]):
        if controls := [control for control in shown.controls if control.group == group]:
            with st.sidebar.expander(group, group in (WORLD, POLICIES), key=group):
                for control in controls:
                    with st.empty():
                        if control.key == refused:
                            display.error(why)
                    address.widget(control, partial(offer, control))
    if changed := [control for control in shown.controls if control.key in address.held(prefix)]:
        said = "; ".join(f"{control.label}: {_in_words(control)}" for control in changed)
        display.note(f"Changed from the scenario. {said}.")
    with st.container(horizontal=True):
        text = uploads.scenario_file(shown.scenario)
        st.download_button("Download the scenario", text, "scenario.toml", on_click="ignore")
        if changed:
            st.button("Reset the settings", on_click=address.forget, args=[prefix])
    return shown


def _in_words(control: Control) -> str:
    if isinstance(control.value, bool):
        return "yes" if control.value else "no"
    return ", ".join(as_texts(control.value)) or "none"

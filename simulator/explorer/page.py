"""The explorer's page. Streamlit runs this script again at every change."""

import sys
from functools import partial
from pathlib import Path

import streamlit as st

from simulator.common.errors import InputError, RunError
from simulator.explorer import address, display, limits, uploads, views
from simulator.explorer.editing import (
    GROUPS,
    POLICIES,
    WORLD,
    Control,
    Edited,
    Edits,
    as_texts,
    edited,
    in_page_words,
    is_undone,
)
from simulator.scenario.loading import BUNDLED_FOLDER, bundled_names, load_scenario, locate
from simulator.scenario.schema import Scenario
from simulator.studies.compare import Compare

OWN = "own"  # In the address, the file that the server was started with.
UNKNOWN = (
    "The address names a scenario that is not here, so another is shown. "
    "If it was an upload, load it again."
)
VIEWS = {
    "answer": "Answer",
    "tipping": "Tipping point",
    "network": "Network",
    "data": "Your own data",
}
TERMS = (
    "In each round, applicants write résumés by hand or with a model (the writer), and employers "
    "screen them with a model (the judge). An arm is the market under a policy, the baseline has "
    "none, and a replicate is one repeat of the market."
)

REFUSED = "refused"  # In the session, for one run: a control's key, and why it was not changed.


def choose_scenario(first: str) -> tuple[str, Scenario]:
    """The address picks from this menu, and so never gives a path."""
    files = {name: BUNDLED_FOLDER / f"{name}.toml" for name in bundled_names()}
    labels, path = {name: name for name in files}, locate(first)
    default = next((name for name, file in files.items() if file == path), OWN)
    if default == OWN:
        files[OWN], labels = path, {OWN: f"{Path(first).name} (your file)"} | labels
    # A visitor is offered only the uploads that they have opened.
    wanted, uploaded = address.held().get("scenario", [""])[-1], views.UPLOADED.items()
    opened = st.session_state.setdefault("opened uploads", {})
    if wanted in uploaded:
        opened[wanted] = uploaded[wanted]
    labels |= {key: f"{it.name} (upload {n})" for n, (key, it) in enumerate(opened.items(), 1)}
    with st.container():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = address.choice(
                Control("scenario", "Scenario", "", default, labels), st.selectbox
            )
            views.load_scenario_control()
        if wanted and wanted not in labels:
            st.warning(UNKNOWN)
    return name, opened[name] if name in opened else load_scenario(files[name])


def main(first: str) -> None:
    st.set_page_config("hiresim", layout="wide")
    display.style()
    address.read()
    name, base = choose_scenario(first)
    menu = Control("view", "View", "", "answer", VIEWS)
    view = address.choice(menu, horizontal=True, label_visibility="collapsed")
    # The style sheet hides what is left in this part from the run before.
    body = st.container(key="view")
    display.note(TERMS)
    with body:
        try:
            if view == "data":
                views.own_data()
            else:
                show_market(name, base, view)
        except (InputError, RunError) as error:
            display.error(error)


def show_market(name: str, base: Scenario, view: str) -> None:
    title, prefix, own = st.empty(), f"{name}.", base if name == OWN else None
    with st.container():
        st.html('<p class="note phone-only">The settings open with » at the top left.</p>')
        chosen = side_panel(base, prefix, own)
    with title:
        display.heading(chosen.scenario.title, 1)
    limits.check_comparison(chosen.scenario, own)
    getattr(views, view)(chosen, prefix)


def side_panel(base: Scenario, prefix: str, own: Scenario | None) -> Edited:
    """A change is taken only if the library can run the scenario that results."""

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


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (InputError, RunError) as error:
        display.error(error)

"""The explorer's page. Streamlit runs this script again at every change."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from simulator.common.errors import InputError, RunError
from simulator.explorer import address, display, limits, uploads, views
from simulator.explorer.editing import (
    GROUPS,
    POLICIES,
    RULES,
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
    "If it was an upload, load it again: your changes to it were kept."
)
NOT_KEPT = "The address does not hold this upload, so it lasts only until the explorer stops."
TITLES = {
    "tipping": "How much bias does it take for this market to lock in?",
    "network": "Who writes with which model, and do acquaintances choose alike?",
}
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


def choose_scenario(first: str, bar: Any) -> tuple[str, Scenario]:
    """The address picks from this menu, and so never gives a path."""
    files = {name: BUNDLED_FOLDER / f"{name}.toml" for name in bundled_names()}
    labels, path = {name: name for name in files}, locate(first)
    default = next((name for name, file in files.items() if file == path), OWN)
    if default == OWN:
        files[OWN], labels = path, {OWN: f"{Path(first).name} (your file)"} | labels
    # A visitor is offered only the uploads that they have opened.
    wanted = address.held().get("scenario", [""])[-1]
    opened, problem = st.session_state.setdefault("opened uploads", {}), UNKNOWN
    try:
        if wanted not in opened and (upload := views.uploaded_scenario(wanted)):
            opened[wanted] = upload
    except InputError as error:
        problem = f"{error} Another scenario is shown."
    labels |= {key: f"{it.name} (upload {n})" for n, (key, it) in enumerate(opened.items(), 1)}
    with bar:
        name = address.choice(Control("scenario", "Scenario", "", default, labels), st.selectbox)
        views.load_scenario_control()
    with st.container():
        if wanted and wanted not in labels:
            st.warning(display.as_text(problem))
        elif name in opened and name not in address.held():
            display.note(NOT_KEPT)
    return name, opened[name] if name in opened else load_scenario(files[name])


def main(first: str) -> None:
    st.set_page_config("hiresim", layout="wide")
    display.style()
    address.read()
    # Nothing above this bar changes, so a button stays under the pointer while it is clicked.
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    name, base = choose_scenario(first, bar)
    menu = Control("view", "View", "", "answer", VIEWS)
    view = address.choice(menu, horizontal=True, label_visibility="collapsed")
    wants_file = view != "data" and bar.button("Download the scenario")
    # The style sheet hides what is left in this part from the run before.
    body = st.container(key="view")
    display.note(TERMS)
    if view == "data":
        with body:
            views.own_data()
        return
    over_settings = st.sidebar.container(key="over_settings")  # On a phone they cover the page.
    with body:
        try:
            show_market(name, base, view, wants_file)
        except (InputError, RunError) as error:
            display.error(error)
            with over_settings:
                display.error(error)


def show_market(name: str, base: Scenario, view: str, wants_file: bool) -> None:
    title, prefix, own = st.empty(), f"{name}.", base if name == OWN else None
    with st.container():
        st.html('<p class="note phone-only">The settings open with » at the top left.</p>')
        chosen = side_panel(base, prefix, own)
        if wants_file:
            display.start_download("scenario.toml", uploads.scenario_file(chosen.scenario))
    with title:
        display.heading(TITLES.get(view, chosen.scenario.title), 1)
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
    for group in dict.fromkeys([WORLD, POLICIES, RULES, *GROUPS.values()]):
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

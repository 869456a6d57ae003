"""The explorer's page. Streamlit runs this script again at every change."""

import sys
from pathlib import Path

import streamlit as st

from simulator.common.errors import InputError, RunError
from simulator.explorer import address, answer_view, data_view, display, network_view, tipping_view
from simulator.explorer.controls import side_panel
from simulator.explorer.settings import Setting
from simulator.explorer.wording import ANSWER, NETWORK, OWN_DATA, TERMS, TIPPING
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import Scenario
from simulator.scenario.sources import BUNDLED_FOLDER, bundled_names, locate

OWN = "own"  # In the address, the file that the server was started with.
UNKNOWN = (
    "The address names a scenario that is not here, so another is shown. "
    "If it was an upload, load it again, and its settings will come back."
)
VIEWS = {"answer": ANSWER, "tipping": TIPPING, "network": NETWORK, "data": OWN_DATA}
OF_MARKETS = {"answer": answer_view, "tipping": tipping_view, "network": network_view}


def choose_scenario(first: str) -> tuple[str, Scenario]:
    """The address picks from this menu, and so never gives a path."""
    files = {name: BUNDLED_FOLDER / f"{name}.toml" for name in bundled_names()}
    labels, path = {name: name for name in files}, locate(first)
    default = next((name for name, file in files.items() if file == path), OWN)
    if default == OWN:
        files[OWN], labels = path, {OWN: f"{Path(first).name} (your file)"} | labels
    # A visitor is offered only the uploads that they have opened.
    wanted, uploaded = address.held().get("scenario", [""])[-1], data_view.UPLOADED.items()
    opened = st.session_state.setdefault("opened uploads", {})
    if wanted in uploaded:
        opened[wanted] = uploaded[wanted]
    labels |= {key: f"{it.name} (upload {n})" for n, (key, it) in enumerate(opened.items(), 1)}
    with st.container():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = address.widget(Setting("scenario", "Scenario", "", default, options=labels))
            data_view.load_scenario_control()
        if wanted and wanted not in labels:
            st.warning(UNKNOWN)
    return name, opened[name] if name in opened else load_scenario(files[name])


def main(first: str) -> None:
    st.set_page_config("hiresim", layout="wide")
    display.style()
    address.read()
    name, base = choose_scenario(first)
    view = address.widget(
        Setting("view", "View", "", "answer", options=VIEWS),
        kind=st.radio,
        horizontal=True,
        label_visibility="collapsed",
    )
    with st.container():
        if view in OF_MARKETS:
            show_market(name, base, view)
        else:
            data_view.show()
    with st.expander("Terms on this page"):
        display.definitions(TERMS)


def show_market(name: str, base: Scenario, view: str) -> None:
    display.heading(base.question or f"Where does the market '{base.name}' go?", 1)
    with st.container():
        st.html('<p class="note phone-only">The settings open with » at the top left.</p>')
        chosen = side_panel(base, f"{name}.", is_own=name == OWN)
    if chosen:
        OF_MARKETS[view].show(chosen)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (InputError, RunError) as error:
        display.error(error)

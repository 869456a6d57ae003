"""The explorer's page. Streamlit runs this script again at every change."""

import sys
from pathlib import Path

import streamlit as st

from simulator.common.errors import InputError, RunError
from simulator.explorer import address, data_view, display, limits, market_views
from simulator.explorer.controls import Control
from simulator.explorer.side_panel import side_panel
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import Scenario
from simulator.scenario.sources import BUNDLED_FOLDER, bundled_names, locate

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
TERMS = {
    "Judge": "A language model that screens résumés for an employer.",
    "Writer": "Whatever writes an applicant's résumé: a model, or the applicant by hand (human).",
    "Round": "One cycle of applying, screening and hiring, after which some change their model.",
    "Callback": "A place on an employer's shortlist for interview.",
    "Baseline": "The market with none of the policies.",
    "Arm": "The market under one policy, or under a combination of policies.",
    "Replicate": "One repeat of the market, with its own random numbers.",
    "Brackets": "A 95% interval over the replicates. It covers chance, and not the assumptions.",
    "Lift": "What a writer's style adds to a judge's score, in standard deviations (SDs).",
    "Own-text edge": "How much more a judge scores its own model's text than a rival model's.",
    "Validity": "The correlation between a judge's scores and applicants' true quality.",
    "Polish": "Better writing, which every judge and the interviewer reward.",
    "Lock-in": "Whichever model starts well ahead keeps the market, because of the judges' bias.",
    "Settled": "The leading model's share no longer clearly changes.",
}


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
            name = address.choice(
                Control("scenario", "Scenario", "", default, labels), st.selectbox
            )
            data_view.load_scenario_control()
        if wanted and wanted not in labels:
            st.warning(UNKNOWN)
    return name, opened[name] if name in opened else load_scenario(files[name])


def main(first: str) -> None:
    st.set_page_config("hiresim", layout="wide")
    display.style()
    address.read()
    name, base = choose_scenario(first)
    views = Control("view", "View", "", "answer", VIEWS)
    view = address.choice(views, horizontal=True, label_visibility="collapsed")
    # The style sheet hides what is left in this part from the run before.
    body = st.container(key="view")
    with st.expander("Terms on this page"):
        display.definitions(TERMS)
    with body:
        try:
            data_view.show() if view == "data" else show_market(name, base, view)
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
    getattr(market_views, view)(chosen, prefix)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (InputError, RunError) as error:
        display.error(error)

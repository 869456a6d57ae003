"""The views of the page: a scenario's answer, tipping point and network, and a user's own data."""

import hashlib
import re
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from simulator.common.english import listing
from simulator.common.errors import InputError
from simulator.experiments.playing import for_search
from simulator.explorer import address, display, limits, results_view, uploads
from simulator.explorer.editing import WORLDS, Control, Edited, in_page_words, of_field
from simulator.explorer.results_view import FINISHED, Recent, Shown
from simulator.judges.calibrate import Calibrate
from simulator.market.model import HiringMarket
from simulator.reporting import style
from simulator.reporting.arm_wording import arm_name, under_arm
from simulator.reporting.report import ReportFigure
from simulator.scenario.evidence.lifts import BY_HAND
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import Compare
from simulator.studies.options import options_of
from simulator.studies.tipping import Tipping

NETWORK = (
    "After {:,} rounds. Each mark is an applicant, and shows what they write with. Lines join "
    "applicants who know each other, and so hear of each other's callbacks."
)
MOST_NODES = 400
NETWORKS: Recent[str] = Recent(50_000_000, len)  # Pictures, as HTML.

UPLOADED: Recent[Scenario] = Recent(20)
UPLOAD = "upload-"  # How the name of an uploaded scenario starts.
MOST_LETTERS = 6_000  # Of a scenario in the address. Servers refuse much longer addresses.
UNREAD = "unread scenario"  # In the session: why the last upload was refused.
# In the session, since an upload control forgets them when out of view. The address has the names.
FILES = "log.files"
WHICH_KIND = "What does the file hold?"
KINDS = {
    "log": "A log: a row for each score, or for each comparison of two texts",
    "pass-rate": "A pass-rate table: the share of each writer's texts that each judge passes",
    "win-rate": "A win-rate table: the share of comparisons that each writer wins, by judge",
    "lift": "A lift table: what each writer adds to each judge's score, in standard deviations",
}


def answer(chosen: Edited, prefix: str) -> None:
    shown = results_view.played(Compare, chosen.scenario, preview=True)
    results_view.show(shown, chosen.labels)


def tipping(chosen: Edited, prefix: str) -> None:
    if _asks_for_a_world(chosen, prefix):
        return
    scenario = for_search(chosen.scenario)
    limits.check_search(scenario)
    display.note("The search applies no policy, and plays a few hundred markets.")
    shown = results_view.played(Tipping, scenario, arms=BASELINE, rules=False)
    results_view.show(shown, chosen.labels)


def network(chosen: Edited, prefix: str) -> None:
    if _asks_for_a_world(chosen, prefix):
        return
    scenario, arms = Compare.given(scenario=chosen.scenario).market, [BASELINE]
    end = scenario.rounds
    if scenario.long_run:
        end = int(results_view.played(Compare, chosen.scenario).results.rounds["round"].max()) + 1
    times = {str(n): f"{n:,} rounds" for n in (end * tenth // 10 for tenth in range(10, -1, -1))}
    rounds = int(address.choice(Control("after", "After", "", str(end), times), st.selectbox))
    if others := {arm: arm for arm in scenario.default_arms()}:
        beside = Control("beside", "Beside the baseline", "", next(iter(others)), others)
        arms.append(address.choice(beside, st.selectbox))
    key, place = repr([uploads.scenario_file(chosen.scenario), arms, rounds]), st.empty()
    picture = NETWORKS.items().get(key) or _network_picture(scenario, arms, rounds, place)
    NETWORKS.add({key: picture})
    place.html(picture)


def _network_picture(scenario: Scenario, arms: list[str], rounds: int, status: Any) -> str:
    markets = {arm: HiringMarket(scenario, scenario.seed, arm) for arm in arms}
    for played in range(rounds):
        status.progress(played / rounds, "Simulating")
        for market in markets.values():
            market.skip_penalty_until(rounds)
            market.step()
    chart = ReportFigure("network", NETWORK.format(rounds), partial(_networks, markets))
    said = " ".join(_about_network(arm, market) for arm, market in markets.items())
    answer = display.prose([f"{said} This is one market; the Answer view has many."], "answer")
    return answer + display.figure_html(chart)


def _about_network(arm: str, market: HiringMarket) -> str:
    writer, names = market.state.applicants.writer, market.state.table.names
    shares = np.bincount(writer) / len(writer)
    most = "by hand" if shares.argmax() == BY_HAND else f"with {names[shares.argmax()]}"
    text = f"{under_arm(arm)}, {shares.max():.0%} of applicants write {most}"
    one, other = market.state.network.ties_of(np.arange(len(writer)))
    if len(one):
        alike = (writer[one] == writer[other]).mean()
        text += f". Acquaintances share a writer in {alike:.0%} of pairs"
        text += f", and any two applicants in {shares @ shares:.0%}"
    return f"{text}."


def _asks_for_a_world(chosen: Edited, prefix: str) -> bool:
    if is_several := len(chosen.scenario.worlds) > 1:
        display.paragraphs(["This view shows one world at a time. Which one?"])
        with st.container(horizontal=True):
            for world in chosen.scenario.worlds:
                change = {prefix + WORLDS: [world]}
                st.button(display.as_text(world), on_click=address.change, args=[change])
    return is_several


def own_data() -> None:
    display.heading("What do your own judges imply?", 1)
    display.paragraphs(
        [
            "A log of scores has the columns judge, item, writer and score. A log of comparisons "
            "has judge, a, b and winner. A table has a row for each judge and a column for each "
            "writer. Files are read on the computer that runs the explorer, and are not stored."
        ]
    )
    if new := _uploaded("Your log or table: CSV, TSV, JSON, Parquet or Excel", "log"):
        st.session_state[FILES], names = new, [name for name, _ in new]
        _empty("log")
        if names != address.held().get(FILES):
            address.forget("log.")
            address.change({FILES: names})
        st.rerun()
    if not (files := st.session_state.get(FILES)):
        if lost := address.held().get(FILES):
            said = f"An address cannot hold files, so upload {listing(lost)} again."
            display.paragraphs([f"{said} Your choices of how to read it were kept."], "caution")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        display.paragraphs([f"Loaded: {', '.join(name for name, _ in files)}"])
        st.button("Remove", on_click=_remove_log)
    kind = address.choice(Control("log.kind", WHICH_KIND, "", "", KINDS))
    with st.expander("How to read the file"):
        options, labels = _reading_controls()
    if kind:
        try:
            shown = _calibration(files, options | {"matrix": None if kind == "log" else kind})
            display.heading(shown.report.title)
            has_market = "scenario.toml" in shown.results.files
            if has_market and st.button("See the market that this implies", type="primary"):
                written = [(name, text.encode()) for name, text in shown.results.files.items()]
                _open(uploads.read_scenario(written))
                st.rerun()
            results_view.show(shown, labels)
        except InputError as error:
            display.error(in_page_words(str(error), labels))


def _remove_log() -> None:
    del st.session_state[FILES]
    address.forget("log.")


def _reading_controls() -> tuple[dict[str, Any], dict[str, str]]:
    """The values of those options of `calibrate` that have a title, and each flag's label."""
    options: dict[str, Any] = {}
    labels = {"--matrix": WHICH_KIND}
    for name, (field, option) in options_of(Calibrate).items():
        if field.title:
            labels[option.written] = field.title
            is_switch, is_several = field.default is False, field.default in ([], {})
            control = of_field(f"log.{name}", field, False if is_switch else "")
            example = f"{option.metavar}, …" if is_several else option.metavar
            value = address.choice(control, **{} if is_switch else {"placeholder": example})
            if is_several:
                options[name] = [part for part in map(str.strip, value.split(",")) if part]
            else:
                options[name] = value or None
    return options, labels


def load_scenario_control() -> None:
    with st.popover("Load a scenario"):
        label = "A scenario.toml or manifest.json, with any evidence file that it names"
        if files := _uploaded(label, "scenario"):
            _empty("scenario")  # Or a broken file would be read again with the next one.
            try:
                _open(uploads.read_scenario(files))
                st.session_state.pop(UNREAD, None)
            except InputError as error:
                st.session_state[UNREAD] = str(error)
            st.rerun()
        if UNREAD in st.session_state:
            display.error(st.session_state[UNREAD])


def _open(scenario: Scenario) -> None:
    """Its name comes from its contents, so loading it again finds the edits made since."""
    letters = uploads.packed(scenario)
    name = f"{UPLOAD}{hashlib.sha256(letters.encode()).hexdigest()[:16]}"
    UPLOADED.add({name: scenario})
    earlier = {key: list[str]() for key in address.held() if re.fullmatch(rf"{UPLOAD}\w+", key)}
    kept = [letters] if len(letters) <= MOST_LETTERS else []
    address.change(earlier | {"scenario": [name], "view": [], name: kept})


def uploaded_scenario(name: str) -> Scenario | None:
    """From the address, which outlasts the server, or else from the server's memory."""
    if letters := name.startswith(UPLOAD) and address.held().get(name):
        return uploads.unpacked(letters[-1])
    return UPLOADED.items().get(name)


def _uploaded(label: str, name: str) -> uploads.Files:
    key = f"{name} upload {st.session_state.setdefault(f'{name} uploads', 0)}"
    files = st.file_uploader(label, accept_multiple_files=True, key=key)
    return [(file.name, file.getvalue()) for file in files]


def _empty(name: str) -> None:
    st.session_state[f"{name} uploads"] += 1  # A new key makes a new control.


def _calibration(files: uploads.Files, options: dict[str, Any]) -> Shown:
    key = repr([options, *((name, hashlib.sha256(data).hexdigest()) for name, data in files)])
    if not (shown := FINISHED.items().get(key)):
        shown = Shown(uploads.calibrated(files, options))
        FINISHED.add({key: shown})
    return shown


def _networks(markets: dict[str, HiringMarket]) -> Any:
    """A connected part of the network under each arm, marked by each applicant's writer."""
    import networkx as nx

    first = next(iter(markets.values()))
    graph = first.network
    if len(graph) > MOST_NODES:
        reached = [0, *(node for _, node in nx.bfs_edges(graph, 0))]
        is_enough = len(reached) >= MOST_NODES
        graph = graph.subgraph(reached[:MOST_NODES] if is_enough else range(MOST_NODES))
    places = nx.spring_layout(graph, seed=0, iterations=60)
    nodes, points = np.array(graph), np.array([places[node] for node in graph])
    names = np.array(first.state.table.names)
    looks, marks = style.model_styles(list(names)), {}
    note = f"{len(nodes):,} of {len(first.network):,} applicants, in one replicate"
    figure, axes = style.canvas(len(markets), 2, 3.6, note)
    for axis, (arm, market) in zip(axes, markets.items(), strict=True):
        nx.draw_networkx_edges(graph, places, ax=axis, edge_color="#d8d8d8", width=0.5)
        writers = names[market.state.applicants.writer[nodes]]
        for name in (name for name in names if name in writers):
            marks[name] = axis.scatter(*points[writers == name].T, 11, zorder=3, **looks[name])
        axis.set_title(style.short(arm_name(arm)))
        axis.set_axis_off()
    style.legend(figure, marks)
    return figure

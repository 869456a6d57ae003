"""The three views of a scenario: its comparison, its tipping point and its network."""

from functools import partial
from typing import Any

import streamlit as st

from simulator.experiments.playing import for_search
from simulator.explorer import address, display, limits, preview, results_view, uploads
from simulator.explorer.editing import WORLDS, Control, Edited
from simulator.explorer.results_view import Recent
from simulator.market.model import HiringMarket
from simulator.reporting.report import ReportFigure
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import Compare
from simulator.studies.tipping import Tipping

NETWORK = (
    "After {:,} rounds. Each mark is an applicant, and shows what they write with. Lines join "
    "applicants who know each other, and so hear of each other's callbacks."
)
NETWORKS: Recent[str] = Recent(50_000_000, len)  # Pictures, as HTML.


def answer(chosen: Edited, prefix: str) -> None:
    shown = results_view.played(Compare, chosen.scenario, preview=True)
    results_view.show(shown, chosen.labels)


def tipping(chosen: Edited, prefix: str) -> None:
    if _asks_for_a_world(chosen, prefix):
        return
    scenario = for_search(chosen.scenario)
    limits.check_search(scenario)
    further = ", and then for longer until the answer settles" * scenario.long_run
    display.note(
        "How much self-preference would it take for this market to lock in? The search applies no "
        f"policy, and plays a few hundred markets for {scenario.rounds:,} rounds{further}."
    )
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
    markets = {arm: HiringMarket(scenario, policy=arm) for arm in arms}
    for played in range(rounds):
        status.progress(played / rounds, "Simulating")
        for market in markets.values():
            market.skip_penalty_until(rounds)
            market.step()
    chart = ReportFigure("network", NETWORK.format(rounds), partial(preview.networks, markets))
    return display.figure_html(chart)


def _asks_for_a_world(chosen: Edited, prefix: str) -> bool:
    if is_several := len(chosen.scenario.worlds) > 1:
        display.paragraphs(["This view shows one world at a time. Which one?"])
        with st.container(horizontal=True):
            for world in chosen.scenario.worlds:
                change = {prefix + WORLDS: [world]}
                st.button(display.as_text(world), on_click=address.change, args=[change])
    return is_several

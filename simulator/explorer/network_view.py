"""Who writes with what, in one round of one replicate."""

import streamlit as st

from simulator.explorer import address, display, figures
from simulator.explorer.controls import Chosen
from simulator.explorer.settings import Setting
from simulator.market.model import HiringMarket
from simulator.reporting.report import ReportFigure
from simulator.scenario.schema import BASELINE

CAPTION = (
    "Each mark is an applicant, and shows what they write with. Lines join applicants who know "
    "each other, and so hear of each other's callbacks."
)


def show(chosen: Chosen) -> None:
    scenario, arms, round = chosen.scenario, [BASELINE], 0
    controls, status, body = st.container(), st.empty(), st.empty()
    with controls:
        if last := scenario.rounds - 1:
            setting = Setting("round", "Round", "", last, ends=(0, last))
            round = address.widget(setting, chosen.prefix, st.slider)
        if others := {arm: arm for arm in scenario.default_arms()}:
            first = next(iter(others))
            setting = Setting("beside", "Beside the baseline", "", first, options=others)
            arms.append(address.widget(setting, chosen.prefix))
    markets = {arm: HiringMarket(scenario, policy=arm) for arm in arms}
    for played in range(round):
        status.progress(played / round, "Simulating")
        for market in markets.values():
            market.skip_penalty_until(round)
            market.step()
    chart = ReportFigure("network", CAPTION, lambda: figures.networks(markets))
    body.html(display.figure_html(chart))
    status.empty()

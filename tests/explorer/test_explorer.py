import zipfile

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

import simulator
from simulator.explorer.previews import compare_gradually
from tests.helpers import SMALL, assert_same_tables, free_port, is_listening, small, start, wait_for


def test_a_comparison_sharpens_to_what_compare_gives_and_remembers_its_work():
    scenario, memory = small({"replicates": 8}), {}
    steps = list(compare_gradually(scenario, memory, lambda *_: None))
    assert [step.scenario.replicates for step in steps] == [1, 3, 7, 8]
    assert_same_tables(steps[-1].tables, simulator.compare(scenario).tables)
    assert len(list(compare_gradually(scenario, memory, lambda *_: pytest.fail("ran again")))) == 1


@pytest.fixture
def port(tmp_path):
    (tmp_path / "mine.toml").write_text(simulator.show("lock-in", SMALL), "utf-8")
    port = free_port()
    server = start(
        "simulator", "explore", "mine.toml", "--port", port, "--no-browser", cwd=tmp_path
    )
    try:
        wait_for(lambda: is_listening(port) or server.poll() is not None)
        yield port
    finally:
        server.kill()
        server.wait()


def test_the_explorer_in_a_browser(tmp_path, browser, port):
    assert not is_listening(port, "127.0.0.2")  # It would be, were it listening on every address.
    expect.set_options(timeout=90_000)
    page, requests = browser.new_page(viewport={"width": 1300, "height": 1100}), []
    page.set_default_timeout(90_000)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"http://127.0.0.1:{port}")
    expect(page.get_by_text("All 3 replicates are in")).to_be_visible()
    expect(page.get_by_test_id("stImage")).to_have_count(4)

    strength = page.get_by_role("spinbutton", name="Strength of the bias")
    strength.fill("-1")
    strength.press("Enter")
    expect(page.get_by_test_id("stSidebar").get_by_role("alert")).to_contain_text(
        "evidence.strength: -1"
    )
    strength.fill("2")
    strength.press("Enter")
    expect(page.get_by_text("strength = 2").first).to_be_visible()
    expect(page.get_by_text("All 3 replicates are in")).to_be_visible()

    for label, name in (
        ("Download the scenario", "scenario.toml"),
        ("Download the results", "results.zip"),
    ):
        with page.expect_download() as download:
            page.get_by_role("button", name=label).click()
        download.value.save_as(tmp_path / name)
    zipfile.ZipFile(tmp_path / "results.zip").extractall(tmp_path)
    shown, again = (
        simulator.load_results(tmp_path / "results"),
        simulator.compare(tmp_path / "scenario.toml"),
    )
    assert again.scenario.evidence.strength == 2
    assert_same_tables(shown.tables, again.tables)
    expect(page.get_by_text(again.findings[1])).to_be_visible()

    page.set_viewport_size({"width": 380, "height": 800})
    page.reload()
    expect(page.get_by_text("All 3 replicates are in")).to_be_visible()
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 380
    assert all(url.startswith((f"http://127.0.0.1:{port}", "data:", "blob:")) for url in requests)


def test_the_controls_offer_a_scenarios_arms_and_a_tie_rule():
    def script():
        import streamlit as st

        from simulator.explorer.controls import sidebar

        st.session_state["scenario"] = sidebar("challenger")

    app = AppTest.from_function(script, default_timeout=90).run()
    assert "entry-with-steering" in app.session_state["scenario"].default_arms()
    app.multiselect(key="challenger/panel").set_value(["gpt-4o", "deepseek-v3"]).run()
    app.number_input(key="challenger/start").set_value(30).run()
    panel = app.session_state["scenario"].policies["my-panel"]
    assert (panel.ties, panel.start) == ("mean", 30)
    app.selectbox[0].select("oversight").run()
    assert app.session_state["scenario"].policies["monitor"].start == 0

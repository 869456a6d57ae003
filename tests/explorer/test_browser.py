"""The explorer in Chromium. One server serves all these tests, on small markets."""

import http.client
import os
import re
import subprocess
import zipfile
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import simulator
from tests.helpers import (
    CUT_OFF_TABLES,
    SMALL,
    assert_same_tables,
    free_port,
    is_listening,
    start,
    wait_for,
)

pytestmark = pytest.mark.slow
PATIENCE = 70_000
DONE = "What this rests on"
WATCH_FOR_PROGRESS = """new MutationObserver(() => {
  window.hasPlayed ||= document.body.textContent.includes("Simulating")
}).observe(document.body, {childList: true, subtree: true})"""
RATES = b"judge,human,<b>alpha*,beta\n<b>alpha*,0.3,0.6,0.4\nbeta,0.3,0.4,0.55\n"


@contextmanager
def serving(folder, port, **more):
    flags = "--port", port, "--no-browser"
    with start("simulator", "explore", "mine.toml", *flags, cwd=folder, **more) as server:
        try:
            wait_for(lambda: is_listening(port) or server.poll() is not None)
            yield server
        finally:
            server.kill()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    (folder / "mine.toml").write_text(simulator.show("lock-in", SMALL), "utf-8")
    (folder / "private.toml").write_text('question = "Private?"', "utf-8")
    return folder


@pytest.fixture(scope="module")
def port(folder):
    with serving(folder, port := free_port()):
        yield port


@pytest.fixture
def page(browser, port):
    expect.set_options(timeout=PATIENCE)
    origin, requests = f"http://127.0.0.1:{port}", []
    page = browser.new_page(viewport={"width": 1300, "height": 1100}, base_url=origin)
    page.set_default_timeout(PATIENCE)
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert page.get_by_test_id("stException").count() == 0
    assert all(url.startswith((origin, "data:", "blob:")) for url in requests)


def sees(page, text):
    expect(page.get_by_test_id("stMain").get_by_text(text).first).to_be_visible()


def at_rest(page, text):
    """The text is there, and the run that wrote it is over."""
    sees(page, text)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def enter(page, label, value):
    box(page, label).fill(value)
    box(page, label).press("Enter")


def box(page, label):
    return page.get_by_role("textbox", name=label, exact=True)


def side(page, text):
    page.get_by_test_id("stSidebar").get_by_text(text, exact=True).first.click()


def alert(page):
    return page.get_by_test_id("stMain").get_by_role("alert")


def choose_scenario(page, name):
    page.get_by_role("combobox", name="Scenario").click()
    page.get_by_role("combobox", name="Scenario").fill(name)
    page.get_by_role("option", name=name).click()


def download(page, label, path):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path)
    return path


def load(page, name, contents):
    if not page.get_by_test_id("stPopoverBody").is_visible():
        page.get_by_role("button", name="Load a scenario").click()
    file = {"name": name, "mimeType": "text/plain", "buffer": contents}
    control = page.get_by_test_id("stPopoverBody").locator("input[type=file]")
    expect(control).to_have_count(1)  # After an upload, a new one replaces it.
    control.set_input_files(file)


@pytest.mark.parametrize(("host", "status"), [("localhost", 101), ("other.invalid", 403)])
def test_it_answers_only_to_its_own_names(port, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=180)
    headers = {"Host": f"{host}:{port}", "Connection": "Upgrade", "Upgrade": "websocket"}
    headers |= {"Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "A" * 22 + "=="}
    connection.request("GET", "/_stcore/stream", headers=headers)
    assert connection.getresponse().status == status
    connection.close()


def test_it_listens_on_one_address(port):
    assert not is_listening(port, "127.0.0.2")  # It would be, were it listening on every address.


def test_settings_survive_a_reload_a_return_and_the_back_button(page):
    page.goto("/?view=network&no-bias.rounds=2&no-bias.applicants.count=100")
    at_rest(page, "Each mark is an applicant")
    enter(page, "Strength of the bias", "2")
    at_rest(page, "Strength of the bias: 2.")
    choose_scenario(page, "no-bias")
    at_rest(page, "Applicants: 100; Rounds: 2.")
    page.reload()
    at_rest(page, "Applicants: 100; Rounds: 2.")
    choose_scenario(page, "mine.toml")
    at_rest(page, "Strength of the bias: 2.")
    enter(page, "Strength of the bias", "3")
    at_rest(page, "Strength of the bias: 3.")
    page.go_back()
    at_rest(page, "Strength of the bias: 2.")
    expect(box(page, "Strength of the bias")).to_have_value("2")
    page.get_by_role("button", name="Reset the settings").click()
    expect(box(page, "Strength of the bias")).to_have_value("1")
    expect(page).not_to_have_url(re.compile("strength"))


def test_downloads_match_the_page_and_load_again(page, tmp_path):
    page.goto("/?own.evidence.strength=2&own.policies=peer-vote")
    at_rest(page, DONE)
    scenario = download(page, "Download the scenario", tmp_path / "scenario.toml")
    zipfile.ZipFile(download(page, "Download the results", tmp_path / "r.zip")).extractall(tmp_path)
    shown, again = simulator.load_results(tmp_path / "results"), simulator.compare(scenario)
    assert again.scenario.evidence.strength == 2
    assert again.options["arms"] == ["baseline", "peer-vote"]
    assert_same_tables(shown.tables, again.tables)
    sees(page, again.findings[1])

    page.goto("/")
    at_rest(page, DONE)
    load(page, "scenario.toml", scenario.read_bytes())
    expect(page).to_have_url(re.compile("scenario=upload-"))
    page.reload()
    at_rest(page, again.findings[1])


def test_neither_an_address_nor_an_upload_opens_a_file(page):
    page.goto("/?scenario=private.toml&own.replicates=100000&own.network.file=x&view=network")
    at_rest(page, "names a scenario that is not here")
    sees(page, "The settings in the address were not used. 100,000 replicates")
    load(page, "mine.toml", b'extends = "private.toml"')
    expect(page.get_by_text("can extend only a bundled scenario")).to_be_visible()
    expect(page.get_by_text("Private?")).to_have_count(0)


def test_the_last_view_is_gone_during_a_run(page):
    page.goto("/?own.policies=")
    at_rest(page, DONE)
    side(page, "Length of the run")
    enter(page, "Rounds", "2000")
    sees(page, "Simulating")
    for old in ("Download the results", "Outcomes after", "Every metric", DONE):
        expect(page.get_by_text(old).first).to_be_hidden(timeout=2000)
    page.get_by_role("button", name="Reset the settings").click()
    at_rest(page, DONE)


def test_a_provisional_figure_comes_first_and_going_back_plays_nothing(page):
    page.goto("/?own.policies=&own.rounds=5")
    at_rest(page, "Outcomes after 5 rounds")
    side(page, "Length of the run")
    enter(page, "Replicates", "200")
    enter(page, "Rounds", "100")
    sees(page, "of 200 replicates")
    expect(page.get_by_alt_text("Provisional").first).to_be_visible()
    expect(page.locator(".answer")).to_be_hidden()
    enter(page, "Replicates", str(SMALL["replicates"]))
    at_rest(page, "Outcomes after 100 rounds")
    expect(page).not_to_have_url(re.compile("replicates"))
    expect(page.get_by_text("Provisional")).to_have_count(0)
    page.evaluate(WATCH_FOR_PROGRESS)
    enter(page, "Rounds", "5")
    at_rest(page, "Outcomes after 5 rounds")
    assert not page.evaluate("window.hasPlayed")


def test_the_long_run_holds_in_every_view_and_download(page, tmp_path):
    page.goto("/?own.policies=&own.rounds=4")
    at_rest(page, "Outcomes after 4 rounds")
    side(page, "Length of the run")
    side(page, "Play on until it settles")
    at_rest(page, "Outcomes after 64 rounds")
    scenario = download(page, "Download the scenario", tmp_path / "scenario.toml")
    zipfile.ZipFile(download(page, "Download the results", tmp_path / "r.zip")).extractall(tmp_path)
    for source in (scenario, tmp_path / "results" / "manifest.json"):
        sees(page, simulator.compare(source).findings[0])
    page.get_by_text("Network", exact=True).click()
    at_rest(page, "After 64 rounds")
    page.get_by_text("Tipping point", exact=True).click()
    at_rest(page, "By horizon")
    sees(page, simulator.tipping(scenario, rules=False).findings[0])


def test_a_good_file_loads_after_a_broken_one_and_keeps_its_edits_when_loaded_again(page):
    text = simulator.show("lock-in", SMALL | {"evidence.strength": 2, "policies": {}}).encode()
    page.goto("/?view=data")
    load(page, "broken.toml", b"rounds = [")
    expect(page.get_by_test_id("stPopoverBody").get_by_role("alert")).to_contain_text("broken.toml")
    load(page, "mine.toml", text)
    at_rest(page, DONE)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.keyboard.press("Escape")
    enter(page, "Strength of the bias", "3")
    at_rest(page, "Strength of the bias: 3.")
    page.get_by_text("Your own data", exact=True).click()
    at_rest(page, "Your log or table")
    load(page, "mine.toml", text)
    at_rest(page, "Strength of the bias: 3.")


def test_a_loaded_scenario_opens_on_a_new_server_whatever_its_users_settings(page, folder, browser):
    text = simulator.show("lock-in", SMALL | {"question": "Still here?", "policies": {}}).encode()
    page.goto("/?view=data")
    load(page, "mine.toml", text)
    at_rest(page, DONE)
    settings = {"STREAMLIT_SERVER_BASE_URL_PATH": "x", "STREAMLIT_BROWSER_SERVER_PORT": "9"}
    more = {"env": os.environ | settings | {"PYTHONUNBUFFERED": "1"}, "stdout": subprocess.PIPE}
    with serving(folder, port := free_port(), **more) as server:
        printed = next(line for line in server.stdout if "http" in line).split()[-1]
        assert printed == f"http://127.0.0.1:{port}"
        later = browser.new_page()
        later.goto(f"{printed}/?{page.url.partition('?')[2]}")
        at_rest(later, "Still here?")


@pytest.mark.parametrize("delay", [0, 400])
def test_a_number_that_is_still_being_typed_is_in_the_download(page, tmp_path, delay):
    page.goto("/?own.policies=")
    at_rest(page, DONE)
    for strength in (2, 3):
        box(page, "Strength of the bias").fill(str(strength))
        with page.expect_download() as started:
            page.get_by_role("button", name="Download the scenario").click(delay=delay)
        started.value.save_as(tmp_path / "mine.toml")
        assert simulator.load_scenario(tmp_path / "mine.toml").evidence.strength == strength
        at_rest(page, DONE)


def test_the_judges_and_the_screen_come_first_and_labels_are_plain(page):
    sizes = "".join(f"&overview.{key}={value}" for key, value in SMALL.items())
    page.goto(f"/?scenario=overview&view=tipping&overview.policies=&overview.panel=gpt-4o{sizes}")
    at_rest(page, "How much bias does it take")
    sidebar = page.get_by_test_id("stSidebar")
    expect(sidebar.locator("summary").first).to_contain_text("The judges")
    expect(sidebar.get_by_text("A panel of your own")).to_be_in_viewport()
    expect(sidebar.get_by_text(re.compile("^follow-market"))).to_be_hidden()
    sidebar.get_by_text(re.compile("^veto")).click()
    at_rest(page, "Decision rule of my-panel: veto")
    side(page, "A correction of your own")
    at_rest(page, "A correction of your own: yes")
    sidebar.get_by_role("combobox", name=re.compile("A panel of your own")).click()
    expect(page.get_by_role("option", name="mistral-7b (not measured in current-")).to_be_visible()
    page.keyboard.press("Escape")
    for group in ("Applicants", "When and where policies apply"):
        side(page, group)
    expect(box(page, "Applicants' intensity")).to_be_visible()
    expect(page.locator('[aria-label*="\\\\"]')).to_have_count(0)


def test_the_network_has_its_own_title_and_a_conclusion(page):
    page.goto("/?view=network&own.policies=")
    at_rest(page, "Who writes with which model")
    expect(page.locator(".answer")).to_contain_text(
        re.compile(r"With no policy, \d+% of applicants")
    )


def test_a_box_shows_the_value_that_is_run_or_says_why_not(page):
    page.goto("/?view=network")
    at_rest(page, "Each mark is an applicant")
    for group in ("Length of the run", "Applicants", "Employers"):
        side(page, group)
    for label, typed, shown, said in [
        ("Rounds", "5000", str(SMALL["rounds"]), "“Rounds” was not changed. 5,000 rounds"),
        ("Strength of the bias", "0,5", "0.5", ""),
        ("Strength of the bias", "", "0.5", "Type a number"),
        ("Strength of the bias", "-1", "0.5", "is not allowed. Use at least 0."),
        ("Rounds", "2.5", str(SMALL["rounds"]), "Use a whole number"),
        ("Applicants", "1.000", "1000", ""),
        ("Employers", "2", str(SMALL["employers.count"]), "“Applications per applicant”: 5"),
    ]:
        enter(page, label, typed)
        at_rest(page, said or f"{label}: {shown}")
        expect(box(page, label)).to_have_value(shown)
        expect(alert(page)).to_have_count(bool(said) * 1)


def test_the_headline_answers_what_was_run(page):
    sizes = "".join(f"&no-bias.{key}={value}" for key, value in SMALL.items())
    page.goto(f"/?scenario=no-bias{sizes}")
    at_rest(page, "With no bias at all")
    enter(page, "Strength of the bias", "1")
    at_rest(page, "Where does this market go?")
    page.goto("/?own.policies=peer-vote&own.releases=true")
    at_rest(page, DONE)
    expect(page.locator(".answer")).to_contain_text(
        re.compile(r"the leader has \d.*policy peer-vote", re.S)
    )


def test_the_overview_switches_its_world_and_its_rules(page):
    sizes = "".join(f"&overview.{key}={value}" for key, value in SMALL.items())
    page.goto(f"/?scenario=overview&overview.policies={sizes}")
    at_rest(page, DONE)
    expect(page.get_by_role("rowheader", name="current-models").first).to_be_visible()
    side(page, "How both sides choose")
    page.get_by_text(re.compile("^follow-market")).click()
    at_rest(page, "How employers choose a judge: follow-market")
    page.get_by_text("Network", exact=True).click()
    page.get_by_role("button", name="current-models").click()
    at_rest(page, "Each mark is an applicant")
    page.get_by_text("Answer", exact=True).click()
    at_rest(page, "gpt-6-luna stands for gpt-4o")


def test_a_table_is_kept_becomes_a_market_and_its_names_stay_text(page):
    page.goto("/?view=data")
    at_rest(page, "Your log or table")
    file = {"name": "rates.csv", "mimeType": "text/csv", "buffer": RATES}
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(file)
    at_rest(page, "What does the file hold?")
    expect(alert(page)).to_have_count(0)
    page.get_by_text("A pass-rate table").click()
    at_rest(page, "is 0.44 standard deviations")
    page.get_by_text("Network", exact=True).click()
    at_rest(page, "Each mark is an applicant")
    page.get_by_text("Your own data", exact=True).click()
    at_rest(page, "is 0.44 standard deviations")
    sees(page, "Loaded: rates.csv")
    page.reload()
    at_rest(page, "so upload rates.csv again")
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(file)
    at_rest(page, "is 0.44 standard deviations")
    expect(page.get_by_role("rowheader", name="<b>alpha*").first).to_be_visible()
    page.get_by_role("button", name="See the market that this implies").click()
    sees(page, "Where does a market of these judges go?")
    page.goto(page.url + "&view=data")  # Ends the run, which is of full size.


def test_on_a_phone_it_fits_and_a_message_is_in_view(page):
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto("/?own.vendor=true&own.releases=true&own.policies=prompt")
    at_rest(page, DONE)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 380
    assert page.evaluate(CUT_OFF_TABLES) == 0
    expect(page.locator("img.narrow:visible")).to_have_count(1)
    expect(page.locator("img.wide:visible")).to_have_count(0)
    sees(page, "By segment: baseline")
    page.get_by_test_id("stExpandSidebarButton").click()
    side(page, "Length of the run")
    enter(page, "Rounds", "5000")
    expect(page.get_by_test_id("stSidebar").get_by_role("alert")).to_be_in_viewport()
    enter(page, "Replicates", "200")
    at_rest(page, "Replicates: 200")
    enter(page, "Rounds", "2000")
    too_large = page.get_by_test_id("stSidebar").get_by_text("too large a run")
    expect(too_large).to_be_in_viewport()

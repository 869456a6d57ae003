"""The explorer in Chromium. One server serves all these tests, on small markets."""

import http.client
import re
import zipfile

import pytest
from playwright.sync_api import expect

import simulator
from tests.helpers import SMALL, assert_same_tables, free_port, is_listening, start, wait_for

pytestmark = pytest.mark.slow
PATIENCE = 70_000
DONE = "All 3 replicates are in"
RATES = b"judge,human,<b>alpha*,beta\n<b>alpha*,0.3,0.6,0.4\nbeta,0.3,0.4,0.55\n"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("explorer"), free_port()
    (folder / "mine.toml").write_text(simulator.show("lock-in", SMALL), "utf-8")
    (folder / "private.toml").write_text('question = "Private?"', "utf-8")
    server = start("simulator", "explore", "mine.toml", "--port", port, "--no-browser", cwd=folder)
    try:
        wait_for(lambda: is_listening(port) or server.poll() is not None)
        yield port
    finally:
        server.kill()
        server.wait()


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
    box = page.get_by_role("spinbutton", name=label, exact=True)
    box.fill(value)
    box.press("Enter")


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
    page.get_by_test_id("stPopoverBody").locator("input[type=file]").set_input_files(file)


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
    page.goto("/?view=network&no-bias.rounds=2&no-bias.applicants=100")
    at_rest(page, "Each mark is an applicant")
    enter(page, "Strength of the bias", "2")
    at_rest(page, "Strength of the bias: 2.")
    sees(page, "If each judge favours only its own text")
    choose_scenario(page, "no-bias")
    at_rest(page, "Rounds: 2; Applicants: 100.")
    page.reload()
    at_rest(page, "With no bias at all")
    choose_scenario(page, "mine.toml")
    at_rest(page, "Strength of the bias: 2.")
    enter(page, "Strength of the bias", "3")
    at_rest(page, "Strength of the bias: 3.")
    page.go_back()
    at_rest(page, "Strength of the bias: 2.")
    expect(page.get_by_role("spinbutton", name="Strength of the bias")).to_have_value("2")
    page.get_by_role("button", name="Reset the settings").click()
    expect(page.get_by_role("spinbutton", name="Strength of the bias")).to_have_value("1")
    expect(page).not_to_have_url(re.compile("strength"))


def test_downloads_match_the_page_and_load_again(page, tmp_path):
    page.goto("/?own.strength=2&own.policies=peer-vote")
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


def test_no_old_results_are_offered_during_a_run(page):
    page.goto("/?own.policies=")
    at_rest(page, DONE)
    page.get_by_text("Size of the run").click()
    enter(page, "Replicates", "200")
    at_once = page.get_by_role("button", name="Download the results")
    expect(at_once).to_be_disabled()
    expect(page.get_by_text("Outcomes after")).to_have_count(0)
    page.get_by_role("button", name="Reset the settings").click()
    at_rest(page, DONE)
    expect(at_once).to_be_enabled()


def test_playing_on_and_the_tipping_point(page):
    page.goto("/?own.policies=&own.rounds=4")
    at_rest(page, "Outcomes after 4 rounds")
    page.get_by_role("button", name="Play on until it settles").click()
    at_rest(page, "Outcomes after 64 rounds")  # The table describes the end of the long run.
    page.get_by_text("Tipping point", exact=True).click()
    at_rest(page, "The search is finished")
    sees(page, "Own-text edges")


def test_a_table_becomes_a_market_and_its_names_stay_text(page):
    page.goto("/?view=data")
    at_rest(page, "Your log or table")
    file = {"name": "rates.csv", "mimeType": "text/csv", "buffer": RATES}
    page.get_by_test_id("stMain").locator("input[type=file]").set_input_files(file)
    at_rest(page, "say what it holds: --matrix pass-rate")
    page.get_by_text("A pass-rate table").click()
    at_rest(page, "is 0.44 standard deviations")
    expect(page.get_by_role("rowheader", name="<b>alpha*").first).to_be_visible()
    page.get_by_role("button", name="See the market that this implies").click()
    sees(page, "Where does a market of these judges go?")
    page.goto(page.url + "&view=data")  # Ends the run, which is of full size.


def test_neither_an_address_nor_an_upload_opens_a_file(page):
    page.goto("/?scenario=private.toml&own.replicates=100000&own.network.file=x&view=network")
    at_rest(page, "names a scenario that is not here")
    sees(page, "The address gives '100000' for “Replicates”")
    load(page, "mine.toml", b'extends = "private.toml"')
    expect(page.get_by_text("can extend only a bundled scenario")).to_be_visible()
    expect(page.get_by_text("Private?")).to_have_count(0)


def test_on_a_phone_it_fits_and_a_message_is_in_view(page):
    page.set_viewport_size({"width": 380, "height": 800})
    page.goto("/?own.vendor=0.4&own.releases=yes&own.policies=prompt")
    at_rest(page, DONE)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth") <= 380
    expect(page.locator("img.narrow:visible")).to_have_count(1)
    expect(page.locator("img.wide:visible")).to_have_count(0)
    sees(page, "By segment: baseline")
    page.goto("/?own.start.prompt=50")
    message = page.get_by_test_id("stMain").get_by_role("alert")
    expect(message).to_contain_text("“First round of prompt”")
    expect(message).to_be_in_viewport()

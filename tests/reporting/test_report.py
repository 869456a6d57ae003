import io
import math
from dataclasses import replace

import pytest
from pypdf import PdfReader

import simulator
from simulator.reporting.page import report_files
from simulator.reporting.style import distinct
from simulator.reporting.wording import cell
from tests.helpers import CUT_OFF_TABLES, SAMPLES, finding, small

NAN = math.nan


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.98, 0.96, 0.99, True), "98% [96, 99]"),
        ((0.063, 0.061, 0.066, True), "6.3% [6.1, 6.6]"),
        ((0.014, 0.003, 0.025), "0.014 [0.003, 0.025]"),
        ((-0.001, -0.02, 0.02, False, True), "0.00 [-0.02, 0.02]"),
        ((3, 3, 3), "3.00"),
        ((NAN, NAN, NAN), "n/a"),
    ],
)
def test_numbers(numbers, text):
    assert cell(*numbers) == text


def test_an_interval_that_spans_zero_is_not_called_an_effect():
    played = simulator.compare(small(), "majority-vote")

    def sentence(low, high):
        results = replace(played)  # A copy that has no report yet.
        is_quality = results.summary["metric"] == "hire_quality"
        results.summary.loc[is_quality, ["diff", "diff_low", "diff_high"]] = (
            (low + high) / 2,
            low,
            high,
        )
        return finding(results, "policies")

    unclear = sentence(-0.3, 0.01)
    assert "no clear difference to the quality of hires" in unclear
    assert unclear.count("quality of hires") == 1
    assert "quality of hires by -0.20" in sentence(-0.3, -0.1)
    assert "quality of hires by +0.20" in sentence(0.1, 0.3)


@pytest.mark.parametrize(
    ("name", "said", "noted"),
    [
        ("lock-in", "own style", "own style"),
        ("as-measured", "as measured", "as measured"),
        ("no-bias", "no judge favours any writer", "no bias"),
    ],
)
def test_the_first_assumption_and_the_figure_name_the_hypothesis(name, said, noted):
    results = simulator.run(small(name=name))
    assert said in results.assumptions[0] and noted in results.plot().get_supxlabel()


def test_arms_that_coincide_stay_distinguishable():
    figure = simulator.compare(small({"rounds": 30}, "no-bias")).plot("leaders")
    lines = figure.legends[0].get_lines()
    assert len({(line.get_marker(), line.get_color()) for line in lines}) == 4
    assert len({line.get_markevery() for line in figure.axes[0].lines} - {None}) == 4


@pytest.mark.parametrize(
    "edge",
    [
        {"employers.count": 1, "applicants.applications": 1, "replicates": 1, "rounds": 1},
        {"segments": {"all": {"share": 1, "screener": "human"}}},
        {"applicants.count": 1, "applicants.writers": {"human": 1}},
        {
            "groups": {"all": {"share": 1}},
            "occupations": ["sales"],
            "applicants.writers": {"gpt-4o": 1},
        },
    ],
)
def test_edge_markets_give_a_whole_report(tmp_path, edge):
    simulator.compare(small(edge), "majority-vote", out=tmp_path)
    text = (tmp_path / "report.html").read_text("utf-8")
    assert not any(word in text for word in (" nan", ">nan", "[nan", " inf "))


@pytest.mark.slow
def test_the_page_in_a_browser_needs_no_network_and_fits(tmp_path, browser):
    results = simulator.compare(small(), out=tmp_path)
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert page.locator(".findings p").first.inner_text() == results.findings[0].replace("`", "")
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 4
    for link in page.locator("a").all():
        assert (tmp_path / link.get_attribute("href")).is_file()
    for width in (1200, 380):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_the_overviews_page_gives_answer_figure_and_table_first_and_cuts_off_nothing(browser):
    results = simulator.compare(small(name="overview"))
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_content(report_files(results._report, results)["report.html"].decode())
    parts = page.locator(".findings p, img, table, .details > p").evaluate_all(
        "parts => parts.map(part => part.tagName)"
    )
    assert parts.index("TABLE") == parts.index("IMG") + 1 <= 4
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate(CUT_OFF_TABLES) == 0


@pytest.mark.slow
def test_the_memo_prints_on_one_page(browser):
    results, page = simulator.load_results(SAMPLES / "decide"), browser.new_page()
    page.set_content(report_files(results._report, results)["report.html"].decode())
    assert len(PdfReader(io.BytesIO(page.pdf(format="Letter"))).pages) == 1


@pytest.mark.parametrize("folder", ["decide", "format-1/more-tables/tipping"])
@pytest.mark.slow
def test_no_table_is_cut_off_on_a_phone(browser, folder):
    results = simulator.load_results(SAMPLES / folder)
    files = report_files(replace(results._report, figures=[]), results)
    page = browser.new_page(viewport={"width": 380, "height": 800})
    page.set_content(files["report.html"].decode())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.locator(".scroll").count() >= 2 and page.evaluate(CUT_OFF_TABLES) == 0


def test_the_assumptions_say_what_the_scenario_changed():
    plain = simulator.run(small({"rounds": 1}))
    assert ": each judge reacts only to its own text" in str(plain) and "sets" not in str(plain)
    keys = {
        "rounds": 1,
        "evidence.wording": 0.1,
        "evidence.design": "revision",
        "models.gpt-4o.lifts": {"deepseek-v3": 0.9},
        "policies.p": {"kind": "steering", "removes": 0.6},
    }
    results = simulator.run(small(keys), "p")
    said = " ".join(results.assumptions)
    assert "some lifts set outright" in results.assumptions[0] and ": each judge reacts" not in said
    for words in ("wording = 0.1", "design = revision", "deepseek-v3 = 0.9", "remove 60%"):
        assert words in said
    assert "measured" not in set(results.lifts["status"])


def test_a_released_model_is_not_left_out_of_the_paths():
    release = {"kind": "release", "model": "qwen-2.5-72b", "start": 2}
    market = small({"policies": {"entry": release}, "replicates": 1})
    figure = simulator.lockin(market, knockouts=False).plot("paths")
    assert "qwen-2.5-72b, mean" in [text.get_text() for text in figure.legends[0].texts]
    assert figure.axes[0].get_xlabel() == "Round"


def test_shortened_names_stay_distinct():
    names = [f"vendor/a-long-family-name-{size}-instruct-2025-01-01" for size in ("8b", "70b")]
    assert len(set(distinct(names, 16))) == 2 and distinct(["gpt-4o"], 16) == ["gpt-4o"]

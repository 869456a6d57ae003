"""Figures and tables that go into a paper, a notebook, a phone or a printer."""

import html
import io
import os
import re
import subprocess
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.ticker import FixedLocator
from pypdf import PdfReader

import simulator
from simulator import InputError
from simulator.reporting import style
from simulator.reporting.page import image, report_files
from simulator.reporting.report import MemoSection, ReportTable
from simulator.reporting.terminal import print_report
from tests.helpers import SAMPLES, start

COMMANDS = SAMPLES / "format-1" / "commands"
NAMES = ["R&D_50% #1", "$x^2$ {~} \\y", "[a](b) <i>|*c*", "[2]", "a--b", "two\nlines"]


@pytest.fixture
def results():
    return simulator.load_results(SAMPLES / "format-1" / "results")


def summary(arms):
    numbers = {"mean": 0.5, "low": 0.41, "high": 0.59, "diff": -0.2, "diff_low": -0.3}
    return pd.DataFrame({"arm": arms, "metric": "human_share", **numbers, "diff_high": -0.1})


def test_latex_has_intervals_and_escaped_names(results):
    lines = results.to_latex(summary(NAMES)).splitlines()
    assert lines[0] == r"\begin{tabular}{llrr}"
    assert lines[4].endswith(r"& 50\% [41, 59] & $-$20 points [$-$30, $-$10] \\")
    assert [line.split(" & ")[0] for line in lines[4:10]] == [
        r"R\&D\_50\% \#1",
        r"\$x\textasciicircum{}2\$ \{\textasciitilde{}\} \textbackslash{}y",
        r"{}[a](b) \textless{}i\textgreater{}\textbar{}*c*",
        "{}[2]",
        "a-{}-b",
        "two lines",
    ]


def test_markdown_renders_names_as_they_were_typed(results):
    page = MarkdownIt().enable("table").render(results.to_markdown(summary(NAMES)))
    cells = [html.unescape(text) for text in re.findall(r"<td[^>]*>([^<]*)</td>", page)]
    assert cells[::4] == [name.replace("\n", " ") for name in NAMES]
    assert cells[2:4] == ["50% [41, 59]", "-20 points [-30, -10]"]


@pytest.mark.parametrize("command", ["run", "lockin", "panels", "sensitivity", "calibrate"])
def test_every_stored_table_exports_with_its_intervals_merged(command):
    stored = simulator.load_results(COMMANDS / command)
    for name, table in stored.tables.items():
        head, _, *rows = stored.to_markdown(name).split("\n\n")[0].splitlines()
        assert len(rows) == len(table) and "| low |" not in head and "diff low" not in head
    assert stored.to_latex().startswith(r"\begin{tabular}")
    with pytest.raises(InputError, match="unknown table"):
        stored.to_latex("nothing")


def test_a_first_order_index_is_exported_with_its_interval(results):
    indices = pd.DataFrame({"first_order": [0.3], "first_low": 0.2, "first_high": 0.4})
    assert results.to_markdown(indices).splitlines()[2] == "| 0.30 [0.20, 0.40] |"


@pytest.mark.parametrize("command", sorted(path.name for path in COMMANDS.iterdir()))
def test_at_column_width_text_neither_collides_nor_is_cut_off(command):
    stored = simulator.load_results(COMMANDS / command)
    for name in stored.figures:
        figure = stored.plot(name, width=3.3)
        figure.draw_without_rendering()
        texts = [*figure.legends, *figure.texts]
        for axis in (axis for axis in figure.axes if axis.axison):
            texts += [t for t in (axis._left_title, axis.xaxis.label) if t.get_text()]
            if isinstance(axis.yaxis.get_major_locator(), FixedLocator):
                texts += axis.get_yticklabels()
        boxes = [text.get_window_extent() for text in texts]
        assert figure.get_figwidth() == 3.3
        assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes), name
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2)), name


def test_long_row_names_get_the_height_that_they_need():
    def draw():
        figure, (_, axis) = style.canvas(2, 1, 1.5)
        style.label_rows(
            axis, [f"rejected everywhere, at {n} firms (a miss)" for n in range(9)], 80
        )
        return figure

    figure = style.drawn(draw, 3.3)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[1].get_yticklabels()]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_pdfs_embed_truetype_however_they_are_saved(results):
    figure, own = results.plot(), io.BytesIO()
    figure.savefig(own, format="pdf")
    for pdf in (own.getvalue(), image(figure, "pdf")):
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_a_saved_figure_keeps_its_labels_where_a_fresh_layout_puts_them(results):
    def places(figure):
        labels = [label for axis in figure.axes for label in (axis.xaxis.label, axis.yaxis.label)]
        parts = [*figure.axes, *(label for label in labels if label.get_text())]
        return np.array([part.get_window_extent().extents for part in parts])

    for name in ("convergence", "lifts"):  # The second has a colour bar.
        saved, fresh = results.plot(name), results.plot(name)
        text = PdfReader(io.BytesIO(image(saved, "pdf"))).pages[0].extract_text()
        assert saved.axes[0].get_xlabel() in text
        with style.house_style():
            saved.draw_without_rendering(), fresh.draw_without_rendering()
            assert places(saved) == pytest.approx(places(fresh), abs=3)


def test_a_new_title_replaces_ours_and_the_footnote_can_go(results):
    assert "Assumes" in results.plot().get_supxlabel()
    figure = results.plot("convergence", footnote=False)
    assert not figure.get_supxlabel()
    for axis, place in zip(figure.axes, ({}, {"loc": "center"}), strict=False):
        axis.set_title("Mine", **place)
        assert [t for loc in ("left", "center") if (t := axis.get_title(loc))] == ["Mine"]
    with pytest.raises(InputError, match="inches"):
        results.plot(width=330)


def test_a_model_has_one_look_and_the_leaders_of_many_differ():
    few, many = ["human", "gpt-4o", "mine"], [f"m{n}" for n in range(50)]
    assert style.model_styles(few)["gpt-4o"] == style.model_styles(many)["gpt-4o"]
    shares = pd.DataFrame({"round": 0, "model": many, "share": np.arange(50) % 25 / 600})
    leaders = style.leading_models(shares)
    assert set(leaders) == {f"m{n + half}" for n in range(21, 25) for half in (0, 25)}
    grouped = style.with_others(shares, leaders, ["round"])
    assert list(grouped["model"]) == [*leaders, style.OTHER]
    assert grouped["share"].sum() == pytest.approx(1)
    looks = style.model_styles([*few, *many], leaders)
    for key in ("color", "marker"):
        assert len({looks[name][key] for name in grouped["model"]}) == 9


def test_notes_come_ahead_of_the_findings_everywhere(results, capsys):
    results.notes = ["Beware <b>."]
    results._report = replace(results._report, findings=["The answer."], figures=[])
    print_report(results._report, results.notes)
    page = report_files(results._report, results)["report.html"].decode()
    for text in (capsys.readouterr().out, str(results), page, results._repr_html_()):
        assert text.index("Beware") < text.index("The answer.")
    assert "<b>" not in page + results._repr_html_()


def test_a_notebook_shows_the_findings_and_figures(results):
    assert "data:image/png" in results._repr_html_() and "<table>" in results._repr_html_()
    assert results.plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.slow
def test_on_a_phone_all_fits_and_row_names_stay_and_a_memo_prints_alone(results, browser):
    wide = ReportTable("Wide", list("abcdefghi"), [["name", *["98% [96, 99]"] * 8]])
    first, figure = results._report.figures[:2]
    memo = [MemoSection("Advice", ["Mandate this rule. " * 170], wide)]
    report = replace(results._report, findings=["Yes."], figures=[first, figure], memo=memo)
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.set_content(report_files(report, results)["report.html"].decode())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    picture, other = page.locator("img").all()
    assert picture.bounding_box()["width"] < 360
    assert picture.evaluate("img => img.naturalWidth") < 1000  # It is laid out for a column.
    assert other.bounding_box()["width"] > 600  # It keeps a readable size, and scrolls.
    assert page.locator(".wide").evaluate("box => (box.scrollLeft = 200, box.scrollLeft)")
    assert page.locator(".scroll").first.evaluate("box => box.scrollWidth == box.clientWidth")
    page.set_viewport_size({"width": 640, "height": 700})  # Too wide for a list, so it scrolls.
    assert page.locator(".scroll").first.evaluate("box => (box.scrollLeft = 300, box.scrollLeft)")
    assert 0 <= page.locator("tbody th").first.bounding_box()["x"] < 30
    printed = " ".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages)
    assert printed.count("Mandate") == 170 and "What this rests on" not in printed


def test_a_notebooks_backend_does_not_stop_the_command(tmp_path):
    folder = simulator.load_results(COMMANDS / "panels").save(tmp_path, report=False)
    environment = os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    run = start("simulator", "report", folder, "--quiet", env=environment, stderr=subprocess.PIPE)
    assert run.communicate()[1] == "" and (folder / "figures" / "frontier.pdf").exists()

"""The manual is true of the product."""

import re
import shlex

import pytest

import simulator
from docs.tools.reference import pages
from tests.helpers import ROOT, hiresim

DOCS = ROOT / "docs"


def blocks(page):
    return re.findall(r"```(\w+)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(("page", "makes"), [("tutorial.md", "figure-1.pdf"), ("python.md", ".")])
def test_its_commands_and_code_run(tmp_path, monkeypatch, capsys, page, makes):
    monkeypatch.chdir(tmp_path)
    for language, code in blocks(page):
        if language == "toml":
            (tmp_path / "mine.toml").write_text(code, "utf-8")
        elif language == "python":
            exec(code, {"__name__": "tutorial"})
            assert capsys.readouterr().out
        elif language == "sh":
            for line in code.splitlines():
                result = hiresim(*shlex.split(line)[1:])
                assert result.exit_code == 0, result.stderr
    assert (tmp_path / makes).exists()


def test_the_generated_reference_is_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run: make reference"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *DOCS.glob("*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")
        ):
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8"), re.M)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_public_name_is_documented():
    text = (DOCS / "python.md").read_text("utf-8")
    assert [name for name in simulator.__all__ if name not in text] == ["__version__"]

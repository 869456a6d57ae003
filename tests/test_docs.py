"""The manual is true of the product."""

import re
import shlex

import pytest
import typer

import simulator
from docs.tools.reference import pages
from simulator.cli.main import app
from tests.chat_server import ChatServer
from tests.helpers import ROOT, SMALL_FLAGS, hiresim

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FENCED = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)


def blocks(page):
    return FENCED.findall((DOCS / page).read_text("utf-8"))


def succeeds(line, *more):
    result = hiresim(*shlex.split(line, comments=True)[1:], *more)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("page", "makes"),
    [
        pytest.param(
            "tutorial.md",
            {"figure-1.pdf", "calibrated", "late-vote", "with-my-policy"},
            marks=pytest.mark.slow,
        ),
        pytest.param("../README.md", {"plotted", "convergence.pdf"}, marks=pytest.mark.slow),
        ("results.md", {"figure-1.pdf", "table-1.tex"}),
        ("python.md", set()),
        ("contributing.md", set()),
    ],
)
def test_its_commands_and_code_run(tmp_path, monkeypatch, capsys, page, makes):
    monkeypatch.chdir(tmp_path)
    printed, names = [], {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "toml":
            (tmp_path / "mine.toml").write_text(code, "utf-8")
        elif language == "python":
            exec(code, names)
            printed.append(capsys.readouterr().out or "savefig" in code)
        elif language == "sh":
            printed += [succeeds(line) for line in code.splitlines()]
    assert printed and all(printed)
    assert makes <= {path.name for path in tmp_path.iterdir()}


@pytest.mark.slow
def test_the_path_from_three_models_to_a_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    smaller = {
        "measure": [],
        "tipping": [*SMALL_FLAGS, "--no-rules"],
        "decide": [*SMALL_FLAGS[:6], "--draws", 4, "--pairs", 0, "--policy", "peer-vote"],
    }
    with ChatServer(candidates=40) as server:
        for language, code in blocks("measure.md"):
            if language == "toml":
                plan = code.replace("http://127.0.0.1:11434/v1", server.url)
                (tmp_path / "plan.toml").write_text(plan, "utf-8")
                continue
            for line in code.splitlines():
                succeeds(line, *smaller[line.split()[1]], "--no-report")
    edge = simulator.load_results("measured").edges.query("a == 'all'")["edge"].item()
    assert simulator.load_results("tipped").edges["edge"][0] == pytest.approx(edge, abs=0.05)
    assert set(simulator.load_results("decided").decision["arm"]) == {"baseline", "peer-vote"}


def test_the_scenario_in_the_reference_loads(tmp_path):
    ((_, code),) = blocks("scenarios.md")
    (tmp_path / "mine.toml").write_text(code, "utf-8")
    assert simulator.load_scenario(tmp_path / "mine.toml").segment_sizes()["platform"] == 20


def test_the_generated_reference_is_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run: make reference"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text("utf-8")), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), (target, anchor)


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))
    assert linked == {page.name for page in PAGES[1:]}


def test_every_public_name_is_documented():
    text = (DOCS / "python.md").read_text("utf-8")
    signatures = re.findall(r"(\w+)\(", blocks("python.md")[0][1])
    quoted = re.findall(r"`@?(\w+)[`(]", FENCED.sub("", text))
    assert not set(simulator.__all__) - {*signatures, *quoted}


def test_every_command_and_flag_is_documented():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    commands = typer.main.get_command(app).commands
    listed = re.findall(r"^\| \[`(\w+)`", (DOCS / "commands.md").read_text("utf-8"), re.M)
    assert sorted(listed) == sorted(commands)
    flags = {flag for each in commands.values() for option in each.params for flag in option.opts}
    assert not {flag for flag in flags if flag.startswith("--")} - set(
        re.findall(r"--[\w-]+", text)
    )

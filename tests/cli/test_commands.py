import ast
import graphlib
import os
import subprocess
import sys
import zipfile

import pytest
import typer

import simulator
from hatch_build import obstacle
from simulator.cli.main import app
from simulator.scenario.loading import bundled_names
from tests.helpers import ROOT, SMALL_FLAGS, hiresim


def test_each_command_is_a_function_of_the_same_name():
    for name in typer.main.get_command(app).commands:
        assert callable(getattr(simulator, name)) and hiresim(name, "--help").exit_code == 0
    assert all(hasattr(simulator, name) for name in simulator.__all__)


def test_list_names_every_bundled_scenario():
    listed = hiresim("list").stdout
    assert all(name in listed for name in [*bundled_names(), "judge-cap", "mistral-7b"])


def test_results_go_to_standard_output_and_a_new_folder_and_progress_to_standard_error(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    loud, quiet = (
        hiresim("run", "lock-in", *SMALL_FLAGS, "--no-report", *more) for more in ([], ["--quiet"])
    )
    assert "Simulating" in loud.stderr and "Simulating" not in loud.stdout and not quiet.stderr
    assert "quality of hires" in quiet.stdout
    first, _ = (tmp_path / "outputs").iterdir()
    assert not (first / "report.html").exists()
    assert hiresim("report", first).exit_code == 0 and (first / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "lockin"], "'lock-in'"),
        (["run", "lock-in", "--set", "rounds"], "KEY=VALUE"),
        (["run", "lock-in", "--set", "format.x=1"], "not a table"),
        (["run", "lock-in", "--replicates", "0"], "replicates"),
        (["run", "lock-in", "--workers", "0"], "workers"),
        (["run", "lock-in", "--resume"], "--out"),
        (["compare", "lock-in", "--policy", "promt"], "'prompt'"),
        (["compare", "lock-in", "--policy", "peer-vote+majority-vote"], "contradict"),
        (["panels", "lock-in", "--size", "10"], "from 1 to 9"),
        (["sweep", "lock-in"], "--vary"),
        (["sensitivity", "lock-in", "--method", "sobol", "--samples", "10"], "power of two"),
        (["calibrate", "absent.csv"], "absent.csv"),
        (["calibrate", "absent.csv", "--column", "judge"], "equals sign"),
        (["audit", "absent.csv"], "absent.csv"),
        (["report", "."], "manifest"),
        (["list", "model"], "'models'"),
        (["explore", "--port", "99999"], "--port"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    result = hiresim(*arguments)
    assert result.exit_code == 2 and words in result.stderr and not result.stdout
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [
        (["--help"], {"numpy", "pydantic", "rich"}),
        (["run", "lock-in", "--set", "rounds=0"], {"mesa", "matplotlib"}),
    ],
)
def test_help_and_errors_do_not_pay_for_heavy_imports(arguments, spared):
    command = [sys.executable, "-X", "importtime", "-m", "simulator", *arguments]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported and not imported & spared


LAYERS = ["common", "files", "scenario", "market", "engine", "experiments", "reporting"]
LAYERS += ["policies", "studies", "judges", "explorer", "cli"]


def test_imports_run_one_way():
    uses = {}
    for path in (ROOT / "simulator").glob("*/**/*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        tree, uses[module] = ast.parse(path.read_text("utf-8")), set()
        for node in ast.walk(tree):
            if ".policies" in module:  # The top package imports them.
                assert getattr(node, "module", "") != "simulator", module
            if isinstance(node, ast.ImportFrom) and node.module.startswith("simulator."):
                assert LAYERS.index(node.module.split(".")[1]) <= LAYERS.index(module.split(".")[1])
                for name in (f"{node.module}.{alias.name}" for alias in node.names):
                    is_module = (ROOT / f"{name.replace('.', '/')}.py").exists()
                    uses[module].add(name if is_module else node.module)
    assert (
        len(list(graphlib.TopologicalSorter(uses).static_order())) > 150
    )  # It raises on a circle.


@pytest.mark.slow
def test_the_wheel_works_outside_the_checkout_with_nowhere_to_cache(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    # Files where the cache folders would go stop even the root user from making them.
    for blocked in [
        tmp_path / "home",
        *(p.parent / "__pycache__" for p in (tmp_path / "site").rglob("__init__.py")),
    ]:
        blocked.touch()
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "home"))
    environment = os.environ | homes | {"PYTHONPATH": str(tmp_path / "site"), "DISPLAY": ""}
    code = "import simulator.cli.main as cli; print(cli.__file__); cli.main()"
    command = [sys.executable, "-c", code, "compare", "lock-in", *SMALL_FLAGS, "--out", "out"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.startswith(str(tmp_path / "site")), done.stderr
    assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize(
    ("system", "machine", "python", "cause"),
    [
        ("win-arm64", "ARM64", (3, 13), "pyarrow"),
        ("win-amd64", "ARM64", (3, 13), ""),
        ("macosx-10.15-universal2", "x86_64", (3, 14), "numba"),
        ("macosx-10.15-universal2", "x86_64", (3, 13), ""),
        ("macosx-10.15-universal2", "arm64", (3, 15), ""),
    ],
)
@pytest.mark.slow
def test_an_install_stops_early_only_where_a_wheel_is_lacking(system, machine, python, cause):
    assert (obstacle(system, machine, python) or "").partition(" ")[0] == cause

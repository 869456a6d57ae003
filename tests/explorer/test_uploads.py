"""An upload is read without opening any other file, and a download can be uploaded again."""

import io
import json
import zipfile

import pytest

import simulator
from simulator.explorer import limits, uploads
from simulator.explorer.editing import edited
from simulator.scenario.evidence.schema import DATA
from simulator.scenario.lifts import own_text_edge
from simulator.scenario.loading import bundled_names
from tests.helpers import assert_same_tables

RATES = b"judge,human,alpha,beta\nalpha,0.3,0.6,0.4\nbeta,0.3,0.4,0.55\n"


def upload(text, name="mine.toml"):
    return uploads.read_scenario([(name, text.encode())])


@pytest.fixture
def server_files(tmp_path, monkeypatch):
    """Valid files, so that an upload which reached one would load without complaint."""
    (tmp_path / "private.toml").write_text("rounds = 77", "utf-8")
    (tmp_path / "lock-in").write_text("rounds = 77", "utf-8")
    (tmp_path / "ties.csv").write_text("".join(f"{n},{n + 1}\n" for n in range(99)), "utf-8")
    for name in ("evidence.toml", "123", "None"):
        (tmp_path / name).write_bytes((DATA / "xu-2025.toml").read_bytes())
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("is_manifest", [False, True])
@pytest.mark.parametrize(
    "document",
    [
        {"extends": "HERE/private.toml"},
        {"extends": "private"},
        {"extends": "../scenarios/lock-in"},
        {"evidence": {"source": "HERE/evidence.toml"}},
        {"evidence": {"source": "evidence.toml"}},
        {"evidence": {"source": 123}},
        {"evidence": {"source": None}},
        {"extends": "lock-in", "evidence": {"SOURCE": "HERE/evidence.toml"}},
        {"network": {"file": "HERE/ties.csv"}},
        {"network": {"file": "ties.csv", "data": {}}},
        {"command": "run", "scenario": {"command": "run", "scenario": {"extends": "private"}}},
    ],
)
def test_an_upload_cannot_name_a_file_on_the_server(server_files, document, is_manifest):
    document = {"command": "run", "scenario": document} if is_manifest else document
    text = json.dumps(document).replace("HERE", server_files.as_posix())
    with pytest.raises(simulator.InputError, match=r"^mine\.json: "):
        upload(text, "mine.json")


def test_a_bundled_name_means_the_bundled_scenario(server_files):
    assert upload('extends = "Lock-In"').rounds == 120


def test_a_files_name_is_not_a_path(server_files):
    assert upload("rounds = 5", str(server_files / "private.toml")).name == "private"
    assert (server_files / "private.toml").read_text("utf-8") == "rounds = 77"
    assert upload("rounds = 5", "..").rounds == 5


@pytest.mark.parametrize("name", bundled_names())
def test_a_download_loads_again(name):
    scenario = edited(simulator.load_scenario(name), {"evidence.strength": ["0.5"]}).scenario
    assert upload(uploads.scenario_file(scenario)).model_dump() == scenario.model_dump()


def test_uploaded_evidence_inherits_no_hypothesis():
    rates = b"judge,human,gpt-4o,llama-3.3-70b,deepseek-v3\n"
    rates += b"".join(name + b",0.3,0.5,0.5,0.5\n" for name in rates.strip().split(b",")[2:])
    evidence = uploads.calibrated([("t.csv", rates)], {"matrix": "pass-rate"}).files[
        "evidence.toml"
    ]
    scenario = b'extends = "lock-in"\nevidence.source = "fair.toml"\npolicies = {}'
    market = uploads.read_scenario([("mine.toml", scenario), ("fair.toml", evidence.encode())])
    assert own_text_edge(market)[0] == pytest.approx(0, abs=1e-6)


def test_a_download_carries_its_own_evidence_and_network(server_files):
    written = uploads.calibrated([("t.csv", RATES)], {"matrix": "pass-rate"}).files
    market = uploads.read_scenario([(name, text.encode()) for name, text in written.items()])
    assert list(market.employers.judges) == ["alpha", "beta"]
    sizes = {"network.file": "ties.csv", "applicants.count": 100, "rounds": 4, "replicates": 2}
    market = simulator.load_scenario(market, sizes)
    (server_files / "ties.csv").unlink()
    text = uploads.scenario_file(market)
    assert server_files.name not in text
    (server_files / "again.toml").write_text(text, "utf-8")
    first = simulator.compare(market, workers=1, out="run", report=False)
    manifest = upload((server_files / "run" / "manifest.json").read_text("utf-8"), "manifest.json")
    for again in (upload(text), "again.toml", manifest):
        assert_same_tables(simulator.compare(again, workers=1).tables, first.tables)


@pytest.mark.parametrize(
    "text",
    [
        "applicants.count = 20001",
        "rounds = 2001",
        "network.neighbours = 1000",
        'policies.watch = { kind = "monitor", items = 1000000000 }',
        "segments.large = { share = 0.5, shortlist = 100000 }",
        "\n".join(f'policies.p{n}.kind = "prompt"' for n in range(61)),
    ],
)
def test_an_upload_is_of_bounded_size(text):
    with pytest.raises(simulator.InputError, match="explorer's limit"):
        upload(text)


def test_files_are_of_bounded_size_packed_or_not(monkeypatch):
    half = b" " * (limits.UPLOAD_MEGABYTES * 2**19 + 1)
    with pytest.raises(simulator.InputError, match="20 MB for all files"):
        uploads.calibrated([("a.csv", half), ("b.csv", half)], {})
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("sheet.xml", " " * 1001)
    with pytest.raises(simulator.InputError, match="once unpacked"):
        uploads.calibrated([("a.xlsx", packed.getvalue())], {})


def test_a_message_names_the_file_and_not_where_it_was_kept():
    with pytest.raises(simulator.InputError, match=r"^t\.csv: these columns"):
        uploads.calibrated([("t.csv", RATES)], {})

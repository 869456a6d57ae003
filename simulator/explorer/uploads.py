"""Files from the browser, and for it. An upload can never name a file on the server."""

import base64
import io
import re
import tempfile
import tomllib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import pyarrow
import pyarrow.parquet
import tomli_w

from simulator.common.errors import InputError, error_context, find_name, match_name
from simulator.common.sections import listed
from simulator.experiments.worlds import BUILT_IN
from simulator.explorer import limits
from simulator.files.documents import Document, read_document
from simulator.judges.calibrate import Calibrate
from simulator.scenario import loading
from simulator.scenario.checks import validate
from simulator.scenario.evidence.schema import BUNDLED, bundled_evidence, read_evidence
from simulator.scenario.keys import NAMED_SECTIONS
from simulator.scenario.schema import PLAUSIBLE, Scenario
from simulator.scenario.writing import to_toml
from simulator.studies.results import Results

Files = list[tuple[str, bytes]]  # Names, as the browser gave them, and contents.
MOST_UNPACKED = 1_000_000  # Bytes of a scenario from an address.


def read_scenario(files: Files) -> Scenario:
    """A scenario or a manifest, which may come with the evidence file that it names."""
    with _saved(files) as paths:
        documents = {}
        for path in paths:
            with error_context(path.name):
                documents[path] = read_document(path)
        scenarios = [path for path in paths if "wording" not in documents[path]]
        if len(scenarios) != 1:
            raise InputError("Upload one scenario, together with any evidence file that it names.")
        (path,) = scenarios
        with error_context(path.name):
            document = _resolved(documents[path], path.stem)
            _attach_evidence(document["evidence"], [p for p in paths if p != path])
            _check_entries(document)
            scenario = validate(document)  # Unlike `load_scenario`, this opens no file.
            limits.check_sizes(scenario)
    return scenario


def _resolved(document: Document, name: str) -> Document:
    if loading.is_manifest(document):
        try:
            document = loading.scenario_in_manifest(document)
        except (LookupError, TypeError, AttributeError):
            raise InputError("this manifest is incomplete. Upload it as it was written.") from None
    elif "command" in document:
        raise InputError("this manifest holds no scenario. Upload a scenario.toml instead.")
    document = loading.stated_in(document, name)
    if (parent := document.pop("extends", None)) is not None:
        with error_context("an upload can extend only a bundled scenario"):
            parent = match_name(str(parent), loading.bundled_names(), "scenario")
        inherited = loading.read_scenario(loading.BUNDLED_FOLDER / f"{parent}.toml")
        document = loading.extended(inherited, document)
    is_built_in = all(world in BUILT_IN for world in listed(document.get("worlds", [])))
    fitted = document.get("behaviours") not in (None, PLAUSIBLE)
    if not is_built_in or (fitted and not document.get("behaviour_data")):
        raise InputError("its worlds or behaviours name files, which an upload cannot open.")
    sections = loading.main_sections(document)
    if sections["network"].get("file") and not sections["network"].get("data"):
        raise InputError(
            "it names a network file, which an upload cannot open. Upload the manifest.json of "
            "a run of this scenario instead, since that holds the network."
        )
    return document | sections


def _attach_evidence(evidence: Document, others: list[Path]) -> None:
    source = str(evidence.get("source", BUNDLED[0]))
    bundled = find_name(source, BUNDLED)
    evidence["source"] = name = bundled or _last_part(source)
    if "data" in evidence:
        return
    if bundled:
        evidence["data"] = bundled_evidence(bundled)
    elif uploaded := [path for path in others if path.name == name]:
        evidence["data"] = read_evidence(uploaded[0])
    else:
        raise InputError(f"it needs the evidence in '{name}'. Upload both files together.")


def _check_entries(document: Document) -> None:
    """Ahead of validation, whose time grows with the square of these."""
    data = document["evidence"]["data"]
    tables = {name: document.get(name) for name in (*NAMED_SECTIONS, "arms")}
    models = data.get("models") if isinstance(data, dict) else getattr(data, "models", None)
    tables["models in its evidence"] = models
    for name, table in tables.items():
        if isinstance(table, dict | list) and len(table) > limits.MOST_ENTRIES:
            raise InputError(
                f"it has {len(table):,} {name}, and the explorer's limit is "
                f"{limits.MOST_ENTRIES}. Remove some."
            )


def scenario_file(scenario: Scenario) -> str:
    """TOML that holds any evidence and network of the user's own, and so needs no other file."""
    document = tomllib.loads(to_toml(scenario))
    for section, key in loading.FILE_KEYS:
        table, data = document[section], getattr(scenario, section).data
        bundled = next((name for name in BUNDLED if data == bundled_evidence(name)), None)
        if data is not None and not bundled:
            table["data"] = data.model_dump(mode="json", exclude_none=True)
        if key in table:
            table[key] = bundled or _last_part(table[key])
    return tomli_w.dumps(document)


def packed(scenario: Scenario) -> str:
    """The scenario in letters that an address can hold."""
    return base64.urlsafe_b64encode(zlib.compress(scenario_file(scenario).encode(), 9)).decode()


def unpacked(letters: str) -> Scenario:
    """It is checked as an upload is, since anybody can write an address."""
    try:
        data = zlib.decompressobj().decompress(base64.urlsafe_b64decode(letters), MOST_UNPACKED)
    except (ValueError, zlib.error):
        raise InputError("The scenario in the address is incomplete. Copy all of it.") from None
    return read_scenario([("scenario.toml", data)])


def calibrated(files: Files, options: Mapping[str, Any]) -> Results:
    with _saved(files) as paths:
        for path in paths:
            _check_unpacked_size(path)
        return Calibrate.given(file=paths, **options).run()


def zipped(results: Results) -> bytes:
    """The results folder, with its page and figures."""
    buffer = io.BytesIO()
    with (
        tempfile.TemporaryDirectory() as place,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for path in sorted(results.save(Path(place, "results")).rglob("*")):
            archive.write(path, path.relative_to(place))
    return buffer.getvalue()


def _check_unpacked_size(path: Path) -> None:
    """A file that is neither kind, or is broken, is left to the reader and its messages."""
    is_large = False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as workbook:
        is_large = sum(part.file_size for part in workbook.infolist()) > limits.MOST_UNPACKED_BYTES
    with suppress(pyarrow.ArrowException, OSError):
        about = pyarrow.parquet.read_metadata(path)
        is_large |= about.num_rows * about.num_columns > limits.MOST_CELLS
    if is_large:
        raise InputError(f"{path.name} is too large once unpacked. Keep only the needed columns.")


def _last_part(name: str) -> str:
    """A file's name without its folders, in characters that any system can store."""
    name = re.sub(r'[\0-\x1f<>:"|?*]', "_", PureWindowsPath(name).name)
    return name.encode()[-200:].decode(errors="ignore").strip(". ") or "upload"


@contextmanager
def _saved(files: Files) -> Iterator[list[Path]]:
    """The uploads, in a folder that lasts only while they are read and that no message names."""
    if sum(len(data) for _, data in files) > limits.UPLOAD_MEGABYTES * 2**20:
        raise InputError(
            f"The limit is {limits.UPLOAD_MEGABYTES} MB for all files together. Upload less."
        )
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, _last_part(name)) for name, _ in files]
        for path, (_, data) in zip(paths, files, strict=True):
            if path.exists():
                raise InputError(f"Two files are called {path.name}. Remove or rename one.")
            path.write_bytes(data)
        try:
            yield paths
        except InputError as error:
            raise InputError(re.sub(f"{re.escape(folder)}.", "", str(error))) from None

"""The results folder: claiming one, filling it without risk to what it held, and reading it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from simulator.common.errors import InputError, error_context
from simulator.common.sections import check_format
from simulator.files.atomic import write_text
from simulator.files.documents import Document, read_document
from simulator.files.text import decode, read_bytes
from simulator.scenario.loading import restore_scenario
from simulator.storage.csv_files import column_types, read_csv, write_csv
from simulator.storage.outcome import Outcome, fingerprint

FORMAT = 1
MANIFEST, PAGE, FIGURES = "manifest.json", "report.html", "figures"
DRAWN = ".drawn"  # Lists the figures that hiresim drew, so that only those are ever removed.
UNFINISHED = ".unfinished"
CLUTTER = {UNFINISHED, ".DS_Store", "Thumbs.db"}


@dataclass(frozen=True)
class Claim:
    folder: Path
    finished: bool  # A resumed run that had nothing left to do.

    @property
    def journal(self) -> Path:
        return self.folder / UNFINISHED / "journal"

    def commit(self, outcome: Outcome) -> None:
        """Write everything aside, then move it in. The manifest comes last: it means "whole"."""
        staged = self.folder / UNFINISHED / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        for name, table in outcome.tables.items():
            write_csv(table, staged / f"{name}.csv")
        for name, text in outcome.files.items():
            write_text(staged / name, text)
        write_text(staged / MANIFEST, json.dumps(_manifest(outcome), indent=1, ensure_ascii=False))
        _remove_results(self.folder)
        for path in sorted(staged.iterdir(), key=lambda path: path.name == MANIFEST):
            path.replace(self.folder / path.name)
        shutil.rmtree(self.journal, ignore_errors=True)


@contextmanager
def claim(folder: Path, run: str, force: bool = False, resume: bool = False) -> Iterator[Claim]:
    """Hold a folder for the run with this fingerprint. The lock dies with the process."""
    work, is_new = folder / UNFINISHED, not folder.exists()
    lock = FileLock(work / "lock", timeout=0)
    try:
        work.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{folder}: another run is writing there. Wait, or use another --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write there ({error.strerror}). Use another --out."
        ) from None
    try:
        yield Claim(folder, _admit(folder, run, force, resume))
    finally:
        has_work = any((work / "journal").glob("*.npz"))
        lock.release()
        if not has_work:
            shutil.rmtree(work, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()


def _admit(folder: Path, run: str, force: bool, resume: bool) -> bool:
    journal = folder / UNFINISHED / "journal"
    owner = journal / "fingerprint"
    begun = owner.read_text() if owner.is_file() else None
    holds_files = any(path.name not in CLUTTER for path in folder.iterdir())
    if resume and begun == run:
        return False
    if resume and not begun and _old_manifest(folder).get("fingerprint") == run:
        return True
    if (begun or holds_files) and not force:
        if resume:
            raise InputError(
                f"{folder}: it was made from another scenario, command or version, so it cannot be "
                "resumed. Repeat the first command exactly, or use another --out."
            )
        holding = (
            "an unfinished run. Add --resume to finish it" if begun else "files. Use another --out"
        )
        raise InputError(f"{folder}: it holds {holding}, or add --force to replace the results.")
    shutil.rmtree(journal, ignore_errors=True)
    journal.mkdir()
    write_text(owner, run)
    return False


def _manifest(outcome: Outcome) -> Document:
    scenario = outcome.scenario
    return {
        "format": FORMAT,
        "command": outcome.command,
        "options": outcome.options,
        "seed": scenario.seed if scenario else outcome.options.get("seed"),
        "versions": outcome.versions,
        "fingerprint": fingerprint(outcome.command, scenario, outcome.options),
        "notes": outcome.notes,
        "tables": {name: column_types(table) for name, table in outcome.tables.items()},
        "files": list(outcome.files),
        "scenario": scenario.model_dump(mode="json") if scenario else None,
    }


def _old_manifest(folder: Path) -> Document:
    with suppress(InputError):
        manifest = read_document(folder / MANIFEST)
        if {"command", "tables", "files"} <= manifest.keys():
            return manifest
    return {}


def _inside(folder: Path, name: str) -> Path:
    return folder / Path(name).name  # A manifest from elsewhere must not reach outside its folder.


def _remove_results(folder: Path) -> None:
    """Only what an earlier run wrote. The user's own files stay."""
    if old := _old_manifest(folder):
        for name in (MANIFEST, PAGE, *(f"{table}.csv" for table in old["tables"]), *old["files"]):
            _inside(folder, name).unlink(missing_ok=True)
    listing = folder / FIGURES / DRAWN
    if listing.is_file():
        for name in [*listing.read_text().split(), DRAWN]:
            _inside(listing.parent, name).unlink(missing_ok=True)


def read_outcome(folder: Path) -> Outcome:
    if not (folder / MANIFEST).is_file():
        fix = "Give a folder that a hiresim command wrote."
        if (folder / UNFINISHED).is_dir():
            fix = "Its run is unfinished: repeat the command with --resume."
        raise InputError(f"{folder}: there is no {MANIFEST} in it. {fix}")
    with error_context(folder / MANIFEST):
        manifest = read_document(folder / MANIFEST)
        check_format(manifest, FORMAT)
        keys = {"command", "options", "tables", "files", "notes", "versions", "scenario"}
        if missing := sorted(keys - manifest.keys()):
            raise InputError(f"{', '.join(missing)}: missing. Restore the file as it was written.")
        scenario = restore_scenario(manifest["scenario"]) if manifest["scenario"] else None
    tables, files = {}, {}
    for name, types in manifest["tables"].items():
        try:
            tables[name] = read_csv(_inside(folder, f"{name}.csv"), types)
        except (OSError, ValueError, KeyError) as error:
            raise InputError(
                f"{folder / name}.csv: missing, or changed since it was written ({error}). "
                f"Restore it, or repeat the run from {folder / MANIFEST}."
            ) from None
    for name in manifest["files"]:
        with error_context(folder / name):
            files[Path(name).name] = decode(read_bytes(_inside(folder, name)))
    options, notes, versions = (manifest[key] for key in ("options", "notes", "versions"))
    return Outcome(manifest["command"], scenario, options, tables, files, notes, versions)

"""The results folder: claiming one, filling it without risk to what it held, and reading it.

hiresim replaces only the files that are still as it wrote them, which it tells by their checksums.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from simulator.common.errors import InputError, error_context
from simulator.engine.csv_files import column_types, read_csv, write_csv
from simulator.engine.outcome import Outcome
from simulator.files.documents import Document, read_document
from simulator.files.text import read_bytes, write_text, writing
from simulator.scenario.loading import restore_scenario
from simulator.scenario.migrations import (
    RESULTS_FORMAT,
    drawn_without_checksums,
    stated_scenario,
    upgraded,
)
from simulator.scenario.writing import defaults_of, for_manifest

MOVE_IT = "Nothing was replaced. Use another --out, or move what is named above."

MANIFEST, PAGE, FIGURES, UNFINISHED = "manifest.json", "report.html", "figures", ".unfinished"
CLUTTER = {UNFINISHED, ".DS_Store", "Thumbs.db"}
DRAWN = f"{FIGURES}/.drawn"  # The checksums of the figures and the page.
MOVING = f"{UNFINISHED}/moving"  # Those of the old and the new files, while they change places.


# By path within the folder: the checksums that it may have. With none, an edit cannot be told.
Records = dict[str, frozenset[str]]


@dataclass
class Claim:
    folder: Path
    inputs: Sequence[Path] = ()
    can_resume: bool = False  # Whether the command has --resume.
    finished: bool = False  # A resumed run that had nothing left to do.
    run: str = ""  # Its fingerprint at the start. A study may add to its options as it goes.

    @property
    def journal(self) -> Path:
        return self.folder / UNFINISHED / "journal"

    @property
    def has_work(self) -> bool:
        return any(self.journal.glob("*.npz")) or (self.folder / MOVING).exists()

    @property
    def holds_files(self) -> bool:
        return any(path.name not in CLUTTER for path in self.folder.iterdir())

    def replaceable(self, new: Iterable[str], fix: str = MOVE_IT) -> Records:
        """The old results, if they can make way for these files without any loss."""
        old = report_on_record(self.folder) | results_on_record(self.folder)
        _refuse_any_loss(self.folder, old, [MANIFEST, *new], fix, self.inputs)
        return old

    def commit(self, outcome: Outcome, fix: str = MOVE_IT) -> None:
        """Write everything aside, then move it in. The manifest comes last: it means "whole"."""
        staged = self.folder / UNFINISHED / "staged"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        for name, table in outcome.tables.items():
            write_csv(table, staged / f"{name}.csv")
        for name, text in outcome.files.items():
            write_text(staged / name, text)
        new = {path.name: checksum(path) for path in sorted(staged.iterdir())}
        # Through JSON first, so that the checksum is of what a reader will find.
        manifest = json.loads(json.dumps(_manifest(outcome, self.run) | {"checksums": new}))
        write_text(staged / MANIFEST, manifest_text(manifest))
        new[MANIFEST] = checksum(staged / MANIFEST)

        old = self.replaceable(new, fix)
        write_list(self.folder / MOVING, new, old)
        keep_unverified(self.folder, old)
        for name in (MANIFEST, *old, DRAWN):
            (self.folder / name).unlink(missing_ok=True)
        for name in new:
            (staged / name).replace(self.folder / name)
        (self.folder / MOVING).unlink()
        shutil.rmtree(self.journal, ignore_errors=True)

    def admit(self, run: str, force: bool, resume: bool, new: Iterable[str]) -> None:
        """Refuse before any work is done, or else mark the folder as this run's."""
        self.run, owner = run, self.journal / "fingerprint"
        is_begun = owner.is_file() and owner.read_text() == run
        if resume and force and not is_begun:
            raise InputError("--resume keeps finished work and --force discards it. Use only one.")
        if resume and not is_begun and stored_manifest(self.folder).get("fingerprint") == run:
            self.finished = True
            return
        if not (force or (resume and is_begun)) and (self.has_work or self.holds_files):
            raise InputError(f"{self.folder}: {self._why_not(resume, is_begun)}")
        self.replaceable(new)
        if not (resume and is_begun):
            shutil.rmtree(self.journal, ignore_errors=True)
            self.journal.mkdir()
            write_text(owner, run)

    def _why_not(self, resume: bool, is_begun: bool) -> str:
        if resume:
            return (
                "it was made from another scenario, command or version, so it cannot be "
                "resumed. Repeat the first command exactly, or use another --out."
            )
        if not self.has_work:
            return "it holds files. Use another --out, or add --force to replace the results."
        if is_begun and self.can_resume:
            return (
                "it holds an unfinished run. Add --resume to finish it, or --force to start over."
            )
        return "it holds another, unfinished run. Use another --out, or add --force to discard it."


@contextmanager
def claim(folder: Path, inputs: Sequence[Path] = (), can_resume: bool = False) -> Iterator[Claim]:
    """Hold a folder against other runs. The lock dies with the process."""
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
    held = Claim(folder, inputs, can_resume)
    was_marked = held.journal.exists()
    try:
        yield held
    finally:
        # Keep the fingerprint, or --resume refuses a folder that is not empty.
        is_marked = held.journal.exists() and held.holds_files and (can_resume or was_marked)
        is_needed = held.has_work or is_marked
        shutil.rmtree(work / "staged", ignore_errors=True)
        lock.release()
        if not is_needed:
            shutil.rmtree(work, ignore_errors=True)
            if is_new:
                with suppress(OSError):
                    folder.rmdir()


def store_report(folder: Path, files: dict[str, bytes]) -> None:
    """Replace the figures and the page with these, by path within the folder."""
    old = report_on_record(folder)
    fix = f"The tables are saved. Move what is named above, then run `hiresim report {folder}`."
    _refuse_any_loss(folder, old, files, fix)
    keep_unverified(folder, old)
    (folder / FIGURES).mkdir(exist_ok=True)
    new = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    write_list(folder / DRAWN, new, old)
    for name, data in files.items():
        with writing(folder / name) as file:
            file.write(data)
    for name in old.keys() - new.keys():
        (folder / name).unlink(missing_ok=True)
    write_list(folder / DRAWN, new)


def _manifest(outcome: Outcome, run: str) -> Document:
    scenario = outcome.scenario
    return {
        "format": RESULTS_FORMAT,
        "command": outcome.command,
        "options": outcome.options,
        "seed": scenario.seed if scenario else outcome.options.get("seed"),
        "versions": outcome.versions,
        "fingerprint": run,
        "notes": outcome.notes,
        "tables": {name: column_types(table) for name, table in outcome.tables.items()},
        "files": list(outcome.files),
        "scenario": for_manifest(scenario) if scenario else None,
        "defaults": list(defaults_of(scenario)) if scenario else [],
    }


def _inside(folder: Path, name: str) -> Path:
    return folder / Path(name).name  # A manifest from elsewhere must not reach outside its folder.


def read_outcome(folder: Path) -> Outcome:
    if not (folder / MANIFEST).is_file():
        fix = "Give a folder that a hiresim command wrote."
        if any(Claim(folder).journal.glob("*.npz")):
            fix = "Its run is unfinished. Repeat the command with --resume."
        raise InputError(f"{folder}: there is no {MANIFEST} in it. {fix}")
    with error_context(folder / MANIFEST):
        manifest = upgraded(read_document(folder / MANIFEST))
        keys = {"command", "options", "tables", "files", "notes", "versions", "scenario"}
        if missing := sorted(keys - manifest.keys()):
            raise InputError(f"{', '.join(missing)}: missing. Restore the file as it was written.")
        scenario = restore_scenario(stated_scenario(manifest)) if manifest["scenario"] else None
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
            files[Path(name).name] = read_bytes(_inside(folder, name)).decode(errors="replace")
    options, notes, versions = (manifest[key] for key in ("options", "notes", "versions"))
    return Outcome(manifest["command"], scenario, options, tables, files, notes, versions)


def _is_edited(path: Path, checksums: frozenset[str]) -> bool:
    if path.is_symlink() or not path.is_file():
        return True
    return bool(checksums) and checksum(path) not in checksums


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest_text(manifest: Document) -> str:
    """With the checksum of the rest of it, so that an edit to the manifest shows too."""
    rest = {key: value for key, value in manifest.items() if key != "checksum"}
    own = hashlib.sha256(json.dumps(rest).encode()).hexdigest()
    return json.dumps(rest | {"checksum": own}, indent=1, ensure_ascii=False)


def stored_manifest(folder: Path) -> Document:
    """Empty, unless the folder has a manifest and it is one of ours."""
    with suppress(OSError, ValueError, RecursionError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if isinstance(manifest, dict) and {"command", "tables", "files"} <= manifest.keys():
            return manifest
    return {}


def results_on_record(folder: Path) -> Records:
    """The manifest, the files that it lists, and any that a broken run had begun to move in."""
    records: Records = {}
    if manifest := stored_manifest(folder):
        sums = manifest.get("checksums", {})
        for listed in (*(f"{table}.csv" for table in manifest["tables"]), *manifest["files"]):
            name = Path(listed).name  # A manifest from elsewhere must not reach outside its folder.
            records[name] = frozenset([sums[name]] if name in sums else [])
        as_written = hashlib.sha256(manifest_text(manifest).encode()).hexdigest()
        records[MANIFEST] = frozenset([as_written] if sums else [])
    return records | _read_list(folder / MOVING)


def report_on_record(folder: Path) -> Records:
    records = _read_list(folder / DRAWN)
    if not records and (folder / DRAWN).is_file():
        return dict.fromkeys(drawn_without_checksums((folder / DRAWN).read_text()), frozenset())
    return records


def _read_list(listing: Path) -> Records:
    found: Records = {}
    for line in listing.read_text("utf-8").splitlines() if listing.is_file() else ():
        digest, _, name = line.partition("  ")
        if name and name in (Path(name).name, f"{FIGURES}/{Path(name).name}"):
            found[name] = found.get(name, frozenset()) | {digest}
    return found


def write_list(listing: Path, new: Mapping[str, str], old: Records | None = None) -> None:
    """Checksums by name. Listing the old ones too keeps both ours, should the work break off."""
    pairs = [(digest, name) for name, was in (old or {}).items() for digest in was]
    pairs += [(digest, name) for name, digest in new.items()]
    write_text(listing, "".join(f"{digest}  {name}\n" for digest, name in pairs))


def _refuse_any_loss(
    folder: Path, old: Records, new: Iterable[str], fix: str, inputs: Iterable[Path] = ()
) -> None:
    """If the old files cannot make way for the new, with a line for each that would be lost."""
    read, lines = [path for path in inputs if path.exists()], []
    for name in dict.fromkeys([*old, *new]):
        path = folder / name
        if path.exists() and any(path.samefile(source) for source in read):
            lines.append(f"{path}: this is an input of the command, and would be lost.")
        elif os.path.lexists(path) and name not in old:
            lines.append(f"{path}: hiresim did not write this file, and would overwrite it.")
        elif os.path.lexists(path) and _is_edited(path, old[name]):
            lines.append(f"{path}: this has changed since hiresim wrote it, and would be lost.")
    if lines:
        raise InputError("\n".join([*lines, fix]))


def keep_unverified(folder: Path, old: Records) -> None:
    """Files without checksums may have been edited, so they are moved aside."""
    names = [name for name, was in old.items() if not was and (folder / name).exists()]
    if not names:
        return
    aside = next(path for n in count(1) if not (path := folder / f"replaced-{n}").exists())
    for name in sorted(names, key=lambda name: name != MANIFEST):
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).replace(aside / name)
    logging.getLogger("hiresim").warning(
        "The files replaced had no checksums, so they are kept in %s in case you edited them.",
        aside,
    )

"""Which files in a results folder hiresim may replace: those that are still as it wrote them."""

import hashlib
import json
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from simulator.common.errors import InputError
from simulator.files.atomic import write_text
from simulator.files.documents import Document
from simulator.scenario.migrations import drawn_without_checksums

MANIFEST, PAGE, FIGURES, UNFINISHED = "manifest.json", "report.html", "figures", ".unfinished"
DRAWN = f"{FIGURES}/.drawn"  # The checksums of the figures and the page.
MOVING = f"{UNFINISHED}/moving"  # Those of the old and the new files, while they change places.


# By path within the folder: the checksums that it may have. With none, an edit cannot be told.
Records = dict[str, frozenset[str]]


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
    found: dict[str, frozenset[str]] = {}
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


def obstacles(
    folder: Path, old: Records, new: Iterable[str], inputs: Iterable[Path] = ()
) -> list[str]:
    """Why the old files cannot make way for the new: a line for each that would be lost."""
    read, lines = [path for path in inputs if path.exists()], []
    for name in dict.fromkeys([*old, *new]):
        path = folder / name
        if path.exists() and any(path.samefile(source) for source in read):
            lines.append(f"{path}: this is an input of the command, and would be lost.")
        elif os.path.lexists(path) and name not in old:
            lines.append(f"{path}: hiresim did not write this file, and would overwrite it.")
        elif os.path.lexists(path) and _is_edited(path, old[name]):
            lines.append(f"{path}: this has changed since hiresim wrote it, and would be lost.")
    return lines


def refuse(lines: list[str], fix: str) -> None:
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

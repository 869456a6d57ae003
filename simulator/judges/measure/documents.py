"""The text of résumés and job descriptions: PDF, Word, text and Markdown files."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from simulator.common.english import listing
from simulator.common.errors import InputError
from simulator.files.text import read_text
from simulator.judges.measure.pdf_files import read_pdf
from simulator.judges.measure.word_files import read_word

AS_READ = "texts-as-read.txt"  # A dry run saves it.
ALIKE = 0.8  # Of two files' distinct words, the share that both have.
HIDDEN = re.compile(r"\.|~\$|__MACOSX$")
NOT_A_DOCUMENT = "this is no PDF, .docx, .txt or .md file. If it is a résumé, save it as one."


class Wording(NamedTuple):
    path: Path
    words: set[str]


def read_folder(folder: Path, but: Collection[Path]) -> tuple[dict[str, str], list[str]]:
    """The text of each document, by its path in the folder, and notes that name all other files."""
    texts: dict[str, str] = {}
    first: dict[str, str] = {}  # The name of each text, whatever its spacing.
    kept: list[Wording] = []
    left_out = defaultdict(list)
    results = {path.parent for path in folder.rglob("replies.jsonl")} - {folder}
    results |= set(folder.rglob(AS_READ))
    # Subfolders come last, so that adding one changes no call for the files above it.
    for path in sorted(folder.rglob("*"), key=lambda path: (len(path.parts), path)):
        inside = path.relative_to(folder)
        name = inside.as_posix()
        if results.intersection(path.parents) or any(map(HIDDEN.match, inside.parts[:-1])):
            continue  # Its folder is named.
        if path in results:
            left_out["this holds results."].append(name)
        elif path.is_dir() and path.is_symlink():
            left_out["a link to a folder is not followed."].append(name)
        elif HIDDEN.match(path.name):
            left_out["this is hidden or temporary."].append(name)
        elif path.is_dir():
            continue
        elif path.resolve() in but:
            left_out["this is the job description."].append(name)
        else:
            try:
                text = read_text_of(path)
            except InputError as error:
                left_out[str(error)].append(name)
                continue
            wording = Wording(path, _words(text))
            is_new = first.setdefault("".join(text.split()), name) == name
            if is_new and not any(_is_twin(wording, earlier) for earlier in kept):
                texts[name] = text
                kept.append(wording)
            else:
                left_out["another file has the same text."].append(name)
    return texts, [f"Left out {listing(names)}: {why}" for why, names in left_out.items()]


def read_text_of(path: Path) -> str:
    reader = READERS.get(path.suffix.lower())
    if not reader:
        raise InputError(NOT_A_DOCUMENT)
    if not (text := reader(path).strip()):
        raise InputError("there is no text in it. If it is a scan, run text recognition on it.")
    return text


def _is_twin(one: Wording, other: Wording) -> bool:
    """Whether these are one résumé in two formats, which differ in bullets and page numbers.

    Likeness alone is not enough, since an audit study sends one résumé under several names.
    """
    shared = len(one.words & other.words)
    is_within = shared == min(len(one.words), len(other.words))
    return (
        one.path.suffix.lower() != other.path.suffix.lower()
        and shared >= ALIKE * len(one.words | other.words)
        and (is_within or one.path.stem == other.path.stem)
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"\b[-\xad]\n?\b", "", text.casefold())))


READERS: dict[str, Callable[[Path], str]] = {
    ".pdf": read_pdf,
    ".docx": read_word,
    ".txt": read_text,
    ".md": read_text,
    ".markdown": read_text,
}
